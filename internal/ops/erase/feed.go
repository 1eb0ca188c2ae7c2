package erase

import (
	"context"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/feed"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// cleanFeed comes after the handlers, whose deletes add events. A numbered event is emptied, since the feed has no gaps.
func (e *erasure) cleanFeed(ctx context.Context, tx pgx.Tx) error {
	if !e.DryRun {
		if err := feed.HoldSequence(ctx, tx); err != nil {
			return err
		}
	}
	var b pgx.Batch
	e.counted(&b, "events", `delete from crosswalk.new_events where object_type = $1 and object_id = any($2::text[])`,
		e.Type, e.objectIDs)
	e.counted(&b, "events", `
		update crosswalk.events set kind = $3, object_id = '', group_name = '', flags = '{}', via = null
		where object_id collate "C" = any($2::text[]) and object_type = $1`, e.Type, e.objectIDs, feed.Erased)
	e.counted(&b, "outbound messages", `delete from crosswalk.outbox where object_type = $1 and object_id = any($2::text[])`,
		e.Type, e.objectIDs)
	// An error may quote what it was about. The next attempt writes it anew.
	for _, table := range []string{"consumers", "targets", "subscribers"} {
		b.Queue(`
			update crosswalk.`+table+` set last_error = '(erased)'
			where exists (select from unnest($1::text[]) word where strpos(last_error, word) > 0)`, e.words())
	}
	if err := pg.Send(ctx, tx, &b); err != nil {
		return err
	}
	return e.redactOutbox(ctx, tx)
}

// redactOutbox empties the references to the object in the messages that targets have yet to take.
func (e *erasure) redactOutbox(ctx context.Context, tx pgx.Tx) error {
	var entities []string
	for _, id := range e.named.ID {
		raw, err := json.Marshal(id.EntityID)
		if err != nil {
			return err
		}
		entities = append(entities, `"EntityID":`+string(raw))
	}
	type stored struct {
		ID   int64
		Body string
	}
	rows, err := pg.All[stored](ctx, tx, `
		select id, body from crosswalk.outbox where exists (select from unnest($1::text[]) word where strpos(body, word) > 0)`,
		entities)
	if err != nil {
		return err
	}
	var b pgx.Batch
	for _, row := range rows {
		m, err := message.Decode([]byte(row.Body))
		if err != nil {
			return err
		}
		if m.Subject().Overlaps(e.named) {
			e.counted(&b, "outbound messages", `delete from crosswalk.outbox where id = $1`, row.ID)
			continue
		}
		if len(message.EmptyRefs(&m, e.named.Overlaps)) == 0 {
			continue
		}
		body, err := message.Encode(&m)
		if err != nil {
			return err
		}
		e.counted(&b, "outbound messages changed", `
			update crosswalk.outbox set body = $2, refusal = case when refusal is not null then '(erased)' end where id = $1`,
			row.ID, string(body))
	}
	return pg.Send(ctx, tx, &b)
}
