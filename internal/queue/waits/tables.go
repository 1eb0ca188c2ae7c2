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
			Finish: owner.Batched(func(b *pgx.Batch, e *owner.Erasure) {
				const about = ` where type = $1 and object_id = any($2::text[])`
				b.Queue(`delete from crosswalk.wakeups`+about+` and coalesce(item_id, 0) = 0`, e.Named.Type, e.ObjectIDs)
				b.Queue(`update crosswalk.wakeups set type = null, object_id = null`+about, e.Named.Type, e.ObjectIDs)
			}),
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
