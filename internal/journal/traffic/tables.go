package traffic

import (
	"github.com/crosswalk/crosswalk/internal/owner"
)

func init() {
	owner.Register(owner.Tables{
		Names: []string{"traffic", "arrivals"}, Holds: "traffic",
		Erase: owner.Impersonal, Merge: owner.Impersonal, Respell: owner.Impersonal, Retain: owner.Untouched("an hour takes one row for each source and type"),
	})
}
