package outbound

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/alike"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/feed"
	"github.com/crosswalk/crosswalk/internal/identity/due"
	"github.com/crosswalk/crosswalk/internal/owner"
	"github.com/crosswalk/crosswalk/internal/pg"
)

func init() {
	owner.Register(owner.Tables{
		Names: []string{"withheld"}, Holds: "targets",
		Erase:   owner.Erase{Finish: owner.Batched(func(b *pgx.Batch, e *owner.Erasure) { e.DeleteByObject(b, "target entries", "withheld") })},
		Merge:   owner.Untouched("an object that is merged away is released, and nothing is sent of it"),
		Respell: owner.NoIdentifiers, Retain: owner.Current,
	})
}

// AnyWithheld finds an object that is held back.
const AnyWithheld = `from crosswalk.withheld order by type, object_id`

// withhold holds back the new objects that may be duplicates, and returns the events that can be told.
func (b builder) withhold(ctx context.Context, tx pgx.Tx, page []feed.Event) ([]feed.Event, error) {
	var batch pgx.Batch
	held := make([]bool, len(page))
	for i, e := range page {
		getsIt := func(t config.Target) bool { return t.API == nil && slices.Contains(t.Types, e.ObjectType) }
		if e.Kind == feed.Identified || b.config.Types[e.ObjectType].Alike == nil ||
			!slices.ContainsFunc(slices.Collect(maps.Values(b.config.Feed.Targets)), getsIt) {
			continue
		}
		if e.Kind == feed.Created {
			batch.Queue(`insert into crosswalk.withheld select $1, $2, coalesce($3::text[], '{}') where `+alike.Holds("$1::text", "$2::text")+
				` on conflict do nothing`, e.ObjectType, e.ObjectID, e.Via)
			due.Alike.Add(&batch, e.ObjectType, e.ObjectID)
		}
		pg.QueueEach(&batch, func(struct{ Held bool }) error { held[i] = true; return nil }, `
			update crosswalk.withheld set via = array(select unnest(via) intersect select unnest($3::text[]))
			where (type, object_id) = ($1, $2) returning true`, e.ObjectType, e.ObjectID, e.Via)
	}
	err := pg.Send(ctx, tx, &batch)
	var told []feed.Event
	for i, e := range page {
		if !held[i] {
			told = append(told, e)
		}
	}
	return told, err
}

// Release publishes the objects that need be held back no longer.
func Release(ctx context.Context, tx pgx.Tx, cfg *config.Config) error {
	type object struct {
		Type, ID string
		Via      []string
	}
	released, err := pg.All[object](ctx, tx, `
		delete from crosswalk.withheld where ctid = any(array(
			select ctid from crosswalk.withheld w where `+alike.Releases("w.type", "w.object_id", "$1")+` for update skip locked))
		returning type, object_id, via`, cfg.AlikeTypes())
	var b pgx.Batch
	for _, o := range released {
		feed.Add(&b, feed.Published, o.Type, o.ID, o.Via)
	}
	return cmp.Or(err, pg.Send(ctx, tx, &b))
}
