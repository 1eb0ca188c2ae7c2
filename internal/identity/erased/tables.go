package erased

import (
	"github.com/crosswalk/crosswalk/internal/owner"
)

func init() {
	const hashes = owner.Untouched("they hold only keyed hashes, one for every form that an id could have")
	owner.Register(owner.Tables{
		Names: []string{"erased", "erasure_key"}, Holds: "erasures", Erase: hashes, Merge: hashes, Respell: hashes,
		// An erasure that is still in force keeps its audit entry.
		Retain: owner.Retain{Before: owner.Needs{"audit": owner.Those(`
			select id from unnest($1::bigint[]) id where exists (select from crosswalk.erased where erasure = id offset 0)`)}},
	})
}
