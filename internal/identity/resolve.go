// Package identity owns the id map: which local object each foreign identifier leads to.
package identity

import (
	"slices"
	"strings"

	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/text"
)

// Verdict is a row of the resolution table.
type Verdict string

// The verdicts.
const (
	NotFound  Verdict = "not-found"
	Found     Verdict = "found"
	Ambiguous Verdict = "ambiguous" // One identifier leads to several objects.
	Conflict  Verdict = "conflict"  // Different identifiers lead to different objects.
)

// Object is a local object.
type Object struct {
	ID      string
	Deleted bool
}

// Match is an identifier with the objects that it leads to.
type Match struct {
	message.Identifier
	Objects []Object
}

// Resolve is the resolution table. Our own ids count only when the foreign ones find nothing.
func Resolve(foreign, own []Match) (Verdict, Object) {
	if len(objects(foreign)) == 0 {
		foreign = own
	}
	switch found := objects(foreign); {
	case len(found) == 0:
		return NotFound, Object{}
	case len(found) == 1:
		return Found, found[0]
	case slices.ContainsFunc(foreign, func(m Match) bool { return len(m.Objects) > 1 }):
		return Ambiguous, Object{}
	default:
		return Conflict, Object{}
	}
}

func objects(matches []Match) (distinct []Object) {
	for _, m := range matches {
		for _, o := range m.Objects {
			if !slices.Contains(distinct, o) {
				distinct = append(distinct, o)
			}
		}
	}
	return distinct
}

// Resolution is what a reference leads to, and how.
type Resolution struct {
	Type    string
	Verdict Verdict
	// Object is set when the verdict is Found.
	Object Object
	// Foreign also holds the identifiers that a tombstone remembers together with the reference's.
	Foreign, Own []Match
	Tombstones   []int64
	// Vanished means that an own id names an object which Crosswalk knows and the handler denies.
	Vanished bool
}

// Reference returns every identifier that the resolution looked at.
func (r *Resolution) Reference() message.Reference {
	ref := message.Reference{Type: r.Type}
	for _, m := range slices.Concat(r.Foreign, r.Own) {
		ref.ID = append(ref.ID, m.Identifier)
	}
	return ref
}

// Unknown returns the foreign identifiers that the map lacks.
func (r *Resolution) Unknown() (ids []message.Identifier) {
	for _, m := range r.Foreign {
		if len(m.Objects) == 0 {
			ids = append(ids, m.Identifier)
		}
	}
	return ids
}

// Teaches reports whether a found object has something to learn.
func (r *Resolution) Teaches() bool {
	return r.Verdict == Found && (len(r.Unknown()) > 0 || len(r.Tombstones) > 0)
}

// Broken reports whether the resolution needs a person.
func (r *Resolution) Broken() bool { return r.Verdict == Ambiguous || r.Verdict == Conflict }

// ObjectIDs returns every object that the identifiers lead to.
func (r *Resolution) ObjectIDs() (ids []string) {
	if r.Verdict == Found {
		return []string{r.Object.ID}
	}
	for _, o := range objects(slices.Concat(r.Foreign, r.Own)) {
		ids = append(ids, o.ID)
	}
	return ids
}

// Explain lists each identifier with the objects that it leads to.
func (r *Resolution) Explain() string {
	var known, unknown []string
	for _, m := range slices.Concat(r.Foreign, r.Own) {
		var ids []string
		for _, o := range m.Objects {
			ids = append(ids, o.ID)
		}
		switch {
		case len(ids) > 0:
			known = append(known, m.String()+" leads to "+r.Type+" "+text.List(ids, 20))
		case len(unknown) < len(r.Unknown()):
			unknown = append(unknown, m.String()+" leads to nothing")
		}
	}
	return strings.Join(append(known, unknown...), "; ")
}
