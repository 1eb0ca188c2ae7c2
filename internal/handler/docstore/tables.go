package docstore

import (
	"github.com/crosswalk/crosswalk/internal/owner"
)

func init() {
	const asHandler = owner.Untouched("the store is a handler, and is called as one")
	owner.Register(owner.Tables{
		Names: []string{"documents"}, Holds: "documents", Erase: asHandler, Merge: asHandler, Respell: owner.NoIdentifiers, Retain: owner.Current,
	})
}
