package dispatch

import (
	"github.com/crosswalk/crosswalk/internal/owner"
)

func init() {
	owner.Register(owner.Tables{
		Names: []string{"listing"}, Holds: "settings",
		Erase: owner.Impersonal, Merge: owner.Impersonal, Respell: owner.Impersonal, Retain: owner.Current,
	})
}
