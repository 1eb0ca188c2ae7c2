package revision

import (
	"github.com/crosswalk/crosswalk/internal/owner"
)

func init() {
	owner.Register(owner.Tables{
		Names: []string{"revisions", "workers"}, Holds: "settings",
		Erase: owner.Impersonal, Merge: owner.Impersonal, Respell: owner.Impersonal, Retain: owner.Untouched("revisions are few, and a worker that has gone is removed by the others"),
	})
}
