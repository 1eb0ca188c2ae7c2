package feed

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/owner"
	"github.com/crosswalk/crosswalk/internal/pg"
)

func init() {
	owner.Register(owner.Tables{
		Names: []string{"events", "new_events", "feed", "consumers"}, Holds: "events", Erase: owner.Erase{Finish: erase},
		Merge: owner.Untouched("the handlers' writes make events of their own"), Respell: owner.NoIdentifiers,
		Retain: owner.Retain{Setting: "events", Keep: config.Retention.KeepEvents, Prune: func(ctx context.Context, p owner.Pruning) (int64, error) {
			return Prune(ctx, p.Pool, p.Keep)
		}},
	})
}

// Due is the probe's look for events that have no number yet.
const Due = `from crosswalk.new_events order by id`

// HoldConsumer waits for a consumer's batch, and keeps it from the next until the transaction ends.
func HoldConsumer(ctx context.Context, tx pgx.Tx, name string) error {
	_, err := tx.Exec(ctx, `select from crosswalk.consumers where name = $1 for update`, name)
	return err
}

// erase empties a numbered event and does not remove it, since the feed has no gaps.
func erase(ctx context.Context, tx pgx.Tx, e *owner.Erasure) error {
	if !e.DryRun {
		if err := HoldSequence(ctx, tx); err != nil {
			return err
		}
	}
	var b pgx.Batch
	e.Counted(&b, "events", `delete from crosswalk.new_events where object_type = $1 and object_id = any($2::text[])`, e.Named.Type, e.ObjectIDs)
	e.Counted(&b, "events", `
		update crosswalk.events set kind = $3, object_id = '', group_name = '', flags = '{}', via = null
		where object_id collate "C" = any($2::text[]) and object_type = $1`, e.Named.Type, e.ObjectIDs, Erased)
	e.RedactErrors(&b, "consumers")
	return pg.Send(ctx, tx, &b)
}
