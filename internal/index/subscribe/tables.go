package subscribe

import (
	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/owner"
)

func init() {
	owner.Register(owner.Tables{
		Names: []string{"subscribers", "notices"}, Holds: "subscribers",
		Erase: owner.Erase{Finish: owner.Batched(func(b *pgx.Batch, e *owner.Erasure) { e.RedactErrors(b, "subscribers") })},
		Merge: owner.Impersonal, Respell: owner.Impersonal,
		Retain: owner.Retain{Before: owner.Needs{
			"messages": owner.Those(`select unnest($1::bigint[]) intersect select message from crosswalk.notices`),
		}},
	})
}
