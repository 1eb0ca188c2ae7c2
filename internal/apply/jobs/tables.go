package jobs

import (
	"github.com/crosswalk/crosswalk/internal/owner"
)

func init() {
	owner.Register(owner.Tables{
		Names: []string{"periodic_jobs"}, Holds: "settings",
		Erase: owner.Impersonal, Merge: owner.Impersonal, Respell: owner.Impersonal, Retain: owner.Current,
	})
}
