package webhook

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/queue"
)

// call is one question to the endpoint. It is repeated under one key until the endpoint applies the message or declines
// to. What comes after that is a new call, which a receiver that remembers keys must not take for a repeat.
type call struct {
	Item  int64
	Round int
	// Attempt is the one in which the call was first made, and Digest that of its body then, or nil before that.
	Attempt int
	Digest  []byte
}

func currentCall(ctx context.Context, tx pgx.Tx, d *handler.Delivery) (*call, error) {
	c, err := pg.First[call](ctx, tx, `
		select id, call_round, coalesce(call_attempt, $3), call_digest from crosswalk.items
		where id = (select id from crosswalk.messages where (source, message_id) = ($1, $2))`,
		d.Message.Source, d.Message.MessageID, d.Attempt)
	if err == nil && c == nil {
		return nil, queue.ErrFenced
	}
	return c, err
}

// keys returns the Webhook-Id, which is the same in every repeat, and the Idempotency-Key, which may never have a second
// body. They differ only if the object or a reference has changed since the call was first made.
func (c *call) keys(d *handler.Delivery, body []byte) (id, idempotencyKey string) {
	id = d.IdempotencyKey
	if c.Round > 0 {
		id = fmt.Sprintf("%s_%d", id, c.Round)
	}
	if digest := sha256.Sum256(body); !bytes.Equal(digest[:], c.Digest) {
		return id, fmt.Sprintf("%s_%x", id, digest[:8])
	}
	return id, id
}

// begin has the first body committed before it is sent, so that a worker's death cannot lose it.
func (c *call) begin(body []byte) error {
	digest := sha256.Sum256(body)
	return &handler.RecordError{Record: func(ctx context.Context, db pg.DB) error {
		return queue.BeginCall(ctx, db, c.Item, c.Round, c.Attempt, digest[:])
	}}
}

// end returns the error by which the endpoint has declined, and has the next call made under a new key.
func (c *call) end(declined error) error {
	return &handler.RecordError{Err: declined, Record: func(ctx context.Context, db pg.DB) error {
		return queue.EndCall(ctx, db, c.Item, c.Round)
	}}
}
