package index

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/owner"
	"github.com/crosswalk/crosswalk/internal/pg"
)

func init() {
	const asAccepted = owner.Untouched("the index tells of messages as they were accepted")
	owner.Register(owner.Tables{
		Names: []string{"index_documents", "index_terms", "index_updates", "index_sync", "index_service", "reindexes"}, Holds: "index",
		Erase: owner.Erase{Remove: erase}, Merge: asAccepted, Respell: asAccepted,
		Retain: owner.Retain{
			Setting: "index", Keep: func(r config.Retention) time.Duration { return time.Duration(r.Index) }, Prune: pruneIndex,
			Before: owner.Needs{
				"bodies":   owner.Those(`select message from crosswalk.index_sync where message = any($1::bigint[]) and operation = 'ADD'`),
				"messages": release,
			},
		},
	})
}

// Due is the probe's look for entries of the sync table.
const Due = `from crosswalk.index_sync order by id`

func erase(ctx context.Context, tx pgx.Tx, e *owner.Erasure) error {
	if err := Redact(ctx, tx, append(e.ChangedNumbers(), e.Unmentioned...), e.Named.ID); err != nil {
		return err
	}
	n, err := Remove(ctx, tx, e.Removed)
	e.Count("index entries", n)
	return err
}

// release takes messages out of the index before they leave the journal, except those that it has yet to update.
func release(ctx context.Context, tx pgx.Tx, _ *config.Config, numbers []int64) ([]int64, error) {
	if err := Hold(ctx, tx); err != nil {
		return nil, err
	}
	needed, err := pg.Column[int64](ctx, tx, `select message from crosswalk.index_sync where message = any($1::bigint[])`, numbers)
	if err != nil {
		return nil, err
	}
	_, err = Remove(ctx, tx, slices.DeleteFunc(slices.Clone(numbers), func(n int64) bool { return slices.Contains(needed, n) }))
	return needed, err
}

// pruneIndex keeps the documents of a message that an operator has lately touched, or that the index has yet to update.
func pruneIndex(ctx context.Context, p owner.Pruning) (int64, error) {
	return p.Walk(ctx, "index_documents", `
		select d.message, accepted_at < now() - $2::interval,
			finished_at is not null and greatest(finished_at, d.at) < now() - $2::interval
				and not exists (select from crosswalk.index_sync s where s.message = m.id offset 0)
		from (select message, at from crosswalk.index_documents where message > $1 and place = 0 order by message limit $3) d
		cross join lateral (select * from crosswalk.messages where id = d.message offset 0) m order by 1`,
		func(tx pgx.Tx, numbers []int64) (int64, error) {
			if err := Hold(ctx, tx); err != nil {
				return 0, err
			}
			return Remove(ctx, tx, numbers)
		})
}
