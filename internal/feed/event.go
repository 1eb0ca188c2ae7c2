// Package feed is the event feed: what changed, in one order, for consumers that each keep a watermark.
//
// A number drawn before the commit can become visible after a higher one, and a watermark would
// skip it. So events are written without a number, and Sequence numbers those that have committed.
// That depends on no transaction id, so no long transaction stalls it and no restore breaks it.
package feed

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/crosswalk/crosswalk/crosswalktype"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Kind says what happened to an object.
type Kind = crosswalktype.EventKind

// The kinds that consumers get.
const (
	Created  = crosswalktype.Created
	Modified = crosswalktype.Modified
)

// The kinds that only the outbound consumer asks for.
const (
	Identified  Kind = "identified"  // A message's object has got its local id.
	Published   Kind = "published"   // An operator wants the object sent as it is.
	Contributed Kind = "contributed" // A source says something new about it, whether or not that is chosen.
)

// Erased is the kind of an event that an erasure has emptied. No consumer gets it.
const Erased Kind = "erased"

// Event says that an object changed.
type Event = crosswalktype.Event

// Emit adds an event.
func Emit(ctx context.Context, db pg.DB, e Event) error {
	_, err := db.Exec(ctx, `select crosswalk.emit($1, $2, $3, $4, $5::text[])`, e.Kind, e.ObjectType, e.ObjectID, e.Group, e.Flags)
	return err
}

// EmitAll adds an event of any kind for each id that a query returns. In the query, $2 is the type.
func EmitAll(ctx context.Context, db pg.DB, kind Kind, objectType, query string) (int64, error) {
	tag, err := db.Exec(ctx, `
		insert into crosswalk.new_events (kind, object_type, object_id) select $1::text, $2::text, id from (`+query+`) ids(id)`, kind, objectType)
	return tag.RowsAffected(), err
}

// Identify adds an event that has our id for an object sent to the systems that its message came through.
func Identify(ctx context.Context, tx pgx.Tx, objectType, objectID string) error {
	_, err := tx.Exec(ctx,
		`insert into crosswalk.new_events (kind, object_type, object_id, via) values ($1, $2, $3, crosswalk.via($2))`,
		Identified, objectType, objectID)
	return err
}

// Add adds an event. via is nil for a local edit.
func Add(b *pgx.Batch, kind Kind, objectType, objectID string, via []string) {
	b.Queue(`insert into crosswalk.new_events (kind, object_type, object_id, via) values ($1, $2, $3, $4)`, kind, objectType, objectID, via)
}

// Cause marks the transaction's events about one type as having come through these systems.
func Cause(ctx context.Context, tx pgx.Tx, objectType string, via []string) error {
	_, err := tx.Exec(ctx, `select set_config('crosswalk.cause', $1::text[]::text, true)`, append([]string{objectType}, via...))
	return err
}

const sequenceBatch = 5000

// Sequence numbers one batch of committed events, and reports whether more may be left.
// Changes to one row are written under that row's lock, so their order here is the order they were made in.
func Sequence(ctx context.Context, pool *pgxpool.Pool) (more bool, err error) {
	return pg.FromTx(ctx, pool, func(tx pgx.Tx) (bool, error) {
		if err := HoldSequence(ctx, tx); err != nil {
			return false, err
		}
		moved, err := pg.Column[int](ctx, tx, `
			with taken as (
				delete from crosswalk.new_events where ctid = any(array(select ctid from crosswalk.new_events order by id limit $1))
				returning *
			), numbered as (
				insert into crosswalk.events
				select (select newest from crosswalk.feed) + row_number() over (order by id), kind, object_type, object_id, group_name, flags, via, at
				from taken returning 1
			)
			update crosswalk.feed set newest = newest + n from (select count(*) as n from numbered) c where n > 0 returning n`, sequenceBatch)
		return len(moved) > 0 && moved[0] == sequenceBatch, err
	})
}

// HoldSequence keeps others from numbering events until the transaction ends.
func HoldSequence(ctx context.Context, tx pgx.Tx) error { return pg.Lock(ctx, tx, "sequence") }

func sequenceAll(ctx context.Context, pool *pgxpool.Pool) (err error) {
	for more := true; more && err == nil; {
		more, err = Sequence(ctx, pool)
	}
	return err
}
