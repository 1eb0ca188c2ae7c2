package outbound

import (
	"context"
	"encoding/json"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/owner"
	"github.com/crosswalk/crosswalk/internal/pg"
)

func init() {
	owner.Register(owner.Tables{
		Names: []string{"outbox", "clocks"}, Holds: "targets", Erase: owner.Erase{Finish: erase},
		Merge:   owner.Untouched("the feed tells of both objects again"),
		Respell: owner.Untouched("a message that has been made goes out as it is"), Retain: owner.Current,
	})
}

func erase(ctx context.Context, tx pgx.Tx, e *owner.Erasure) error {
	if err := pg.Lock(ctx, tx, "reread"); err != nil {
		return err
	}
	var b pgx.Batch
	e.Counted(&b, "outbound messages", `delete from crosswalk.outbox where object_type = $1 and object_id = any($2::text[])`,
		e.Named.Type, e.ObjectIDs)
	e.DeleteByObject(&b, "target entries", "clocks")
	if err := pg.Send(ctx, tx, &b); err != nil {
		return err
	}
	return redactOutbox(ctx, tx, e)
}

// redactOutbox empties the references to the object in the messages that targets have yet to take.
func redactOutbox(ctx context.Context, tx pgx.Tx, e *owner.Erasure) error {
	var entities []string
	for _, id := range e.Named.ID {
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
		if m.Subject().Overlaps(e.Named) {
			e.Counted(&b, "outbound messages", `delete from crosswalk.outbox where id = $1`, row.ID)
			continue
		}
		if len(message.EmptyRefs(&m, e.Named.Overlaps)) == 0 {
			continue
		}
		body, err := message.Encode(&m)
		if err != nil {
			return err
		}
		e.Counted(&b, "outbound messages changed", `
			update crosswalk.outbox set body = $2, refusal = case when refusal is not null then '(erased)' end where id = $1`,
			row.ID, string(body))
	}
	return pg.Send(ctx, tx, &b)
}
