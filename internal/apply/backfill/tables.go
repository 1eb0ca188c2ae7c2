package backfill

import (
	"github.com/crosswalk/crosswalk/internal/owner"
)

func init() {
	owner.Register(owner.Tables{
		Names: []string{"backfill", "lanes"}, Holds: "queue",
		Erase: owner.Impersonal, Merge: owner.Impersonal, Respell: owner.Impersonal, Retain: owner.Current,
	})
}

// Due is the probe's look for a backfill.
const Due = `from crosswalk.backfill`
