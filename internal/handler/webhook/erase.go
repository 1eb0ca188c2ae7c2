package webhook

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/caller"
)

// erase asks at an address of its own, since an endpoint that knows only messages might take it for a delete.
func (e *Endpoint) erase(ctx context.Context, _ pgx.Tx, typ, objectID string) error {
	body, err := json.Marshal(map[string]map[string]string{"erase": {"type": typ, "id": objectID}})
	if err != nil {
		return err
	}
	headers, err := e.sign("erase_"+uuid.NewString(), body)
	if err != nil {
		return err
	}
	response, err := caller.PostJSON(ctx, e.eraseURL, headers, body, longestReply)
	if err != nil {
		return fmt.Errorf("the webhook did not answer: %w", err)
	}
	// 202 would only be a promise, and a reply with a body may be a refusal.
	if response.Code != http.StatusNoContent {
		return fmt.Errorf("the webhook answered %d, where 204 means erased: %s", response.Code, newReply(response).reason())
	}
	return nil
}
