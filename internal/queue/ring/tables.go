package ring

import (
	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/owner"
)

func init() {
	owner.Register(owner.Tables{
		Names: []string{"ring_tries", "later_waits"}, Holds: "queue",
		Erase: owner.Erase{Redact: owner.Batched(func(b *pgx.Batch, e *owner.Erasure) {
			b.Queue(`delete from crosswalk.later_waits where item_id = any($1::bigint[])`, e.ChangedNumbers())
		})},
		Merge:   owner.FollowsIdentifier,
		Respell: owner.Respell{Rows: map[string]string{"later_waits": "item_id, behind, type"}},
		Retain:  owner.Current,
	})
}
