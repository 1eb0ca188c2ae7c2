package waits

import (
	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/owner"
)

func init() {
	owner.Register(owner.Tables{
		Names: []string{"needs", "holds", "wakeups", "signals"}, Holds: "queue",
		Erase: owner.Erase{
			Remove: owner.Batched(func(b *pgx.Batch, e *owner.Erasure) {
				all := append(e.ChangedNumbers(), e.Removed...)
				Clear(b, all...)
				b.Queue(`delete from crosswalk.signals where item_id = any($1::bigint[])`, all)
			}),
			Finish: owner.Batched(func(b *pgx.Batch, e *owner.Erasure) { e.RemoveFromLists(b, "wakeups") }),
		},
		Merge:   owner.FollowsIdentifier,
		Respell: owner.Respell{Rows: map[string]string{"needs": "item_id, need"}},
		Retain:  owner.Current,
	})
}

// Due has the probe's looks for wake-ups and signals, and Parked those for any wait at all.
var (
	Due    = []string{`from crosswalk.wakeups order by id`, `from crosswalk.signals order by id`}
	Parked = []string{`from crosswalk.needs order by item_id`, `from crosswalk.holds order by item_id`}
)
