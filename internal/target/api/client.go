package api

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/crosswalk/crosswalk/internal/caller"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format/jq"
)

const longestNote = 2000

func newClient(t config.Target) (*caller.Client, error) {
	return caller.New(caller.Settings{
		URL: t.URL, Token: t.Token, Headers: t.Headers, OAuth2: t.OAuth2, Timeout: t.Timeout, Connections: concurrency(t),
	})
}

// call is a request that is about to go out.
type call struct {
	request
	token, idempotencyKey string
}

// do makes a call, which must end by a deadline within the lease.
func (s *Sender) do(ctx context.Context, out call, deadline time.Time, written func()) answer {
	c := caller.Call{
		Method: out.method, Path: out.path, Query: out.query, Body: out.body,
		Token: out.token, IdempotencyKey: out.idempotencyKey, Deadline: deadline, Written: written,
	}
	// Making the request has shown that these can be read and written.
	headers, _ := jq.Decode([]byte(out.headers), deepest)
	c.Header, _ = caller.Header(headers)
	if out.form && out.body != "" {
		body, _ := jq.Decode([]byte(out.body), deepest)
		c.Body, _ = caller.Form(body)
		c.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	reply, err := s.client.Do(ctx, c)
	if unanswered, ok := errors.AsType[*caller.UnansweredError](err); ok {
		return answer{err: fmt.Errorf("the target %w", err), lost: unanswered.Connected}
	}
	return answer{Reply: reply, err: err}
}
