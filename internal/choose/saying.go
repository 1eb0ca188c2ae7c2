package choose

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/crosswalk/crosswalk/internal/format/jsonpath"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/message"
)

// saying is one message's part in a contribution.
type saying struct {
	// Number is the message's. It is 0 for a base, and negative for the local edits that a message has taken in.
	Number int64 `json:"-"`
	Undone bool  `json:"-"`

	Operation message.Operation `json:"op,omitzero"`
	Version   *int64            `json:"version,omitzero"`
	Time      *time.Time        `json:"time,omitzero"`
	Stamp     Stamp             `json:"stamp,omitzero"`
	// Place is where it stands in the order of acceptance, unless that is its number.
	Place int64 `json:"place,omitzero"`
	// After, if it is set, has it come after all sayings up to that turn, whatever their Version and Time.
	After int64 `json:"after,omitzero"`
	// Restates and Follows are as in message.Intent, and so is Release.
	Restates bool     `json:"restates,omitzero"`
	Follows  int64    `json:"follows,omitzero"`
	Release  []string `json:"release,omitzero"`
	// Fresh is as in Sent.
	Fresh bool `json:"fresh,omitzero"`
	// Also has the source's other ids of its own that the message has named.
	Also []string `json:"also,omitzero"`

	// Patch is stored only once for a run of sayings that repeat it. The others name that one as Same.
	Patch *node `json:"patch,omitzero"`
	Same  int64 `json:"same,omitzero"`
	// Stamped means that the patch has stamps of its own, and that each value is news, as those of local edits are.
	// With Whole, it is also all that the source says, as another Crosswalk has passed that on.
	Stamped bool `json:"stamped,omitzero"`
	Whole   bool `json:"whole,omitzero"`
	// Base is set for the saying that stands for all which can no longer be told apart. Its Patch is what they said.
	Base *sum `json:"base,omitzero"`
}

// sum is what a record's sayings come to.
type sum struct {
	Deleted bool `json:"deleted,omitzero"`
	// Mark is how far the source has got with this record. Two records on one object have a Version each.
	Mark identity.Mark `json:"mark,omitzero"`
	// Last is the number of the newest message by its place.
	Last int64 `json:"last,omitzero"`
	standing

	said *node
}

// standing is the part of a sum that has no column of its own.
type standing struct {
	// These are the turns of the last upsert, of the last delete, and the highest of all.
	Upserted int64 `json:"upserted,omitzero"`
	Removed  int64 `json:"removed,omitzero"`
	Turn     int64 `json:"turn,omitzero"`
	// Since is the number of the newest message that is in the base.
	Since int64 `json:"since,omitzero"`
	// Also has the source's other ids of its own for this record.
	Also []string `json:"also,omitzero"`
}

// earlier returns the sum of messages of which only the mark is known.
func earlier(mark identity.Mark, deleted bool, said *node) sum {
	turn := max(mark.Message, 1)
	s := sum{Deleted: deleted, Mark: mark, said: said, standing: standing{Upserted: turn, Turn: turn, Since: mark.Message}}
	if deleted {
		s.Upserted, s.Removed = 1, max(turn, 2)
	}
	return s
}

func (s *saying) mark() identity.Mark {
	if s.Stamped {
		return identity.Mark{}
	}
	return identity.Mark{Version: s.Version, Time: s.Time, Message: cmp.Or(s.Place, s.Number)}
}

// yields reports whether a saying belongs before one with a mark. Of two with one Version, the first stands.
func (s *saying) yields(other identity.Mark) bool {
	repeats := s.Version != nil && other.Version != nil && *s.Version == *other.Version
	return s.After == 0 && (other.Outranks(s.mark()) || repeats && !s.Restates)
}

// inOrder returns the sayings that count, as if they had come in the order of their Version or Time.
func inOrder(log []*saying) (ordered []*saying) {
	var base *saying
	var arrived []*saying
	followed := map[int64]bool{}
	for _, s := range slices.Backward(log) {
		counts := !s.Undone && !followed[s.Number]
		// A replay of a replay stands for the first message too.
		followed[s.Follows] = followed[s.Follows] || counts || followed[s.Number]
		if s.Base != nil {
			base = s
		} else if counts {
			arrived = append(arrived, s)
		}
	}
	slices.SortFunc(arrived, func(a, b *saying) int {
		return cmp.Or(cmp.Compare(max(a.Stamp.Turn, a.After), max(b.Stamp.Turn, b.After)), cmp.Compare(a.Number, b.Number))
	})
	var highest identity.Mark
	for _, s := range arrived {
		if base != nil && s.yields(base.Base.Mark) {
			continue // Nothing says which of the base's values are older than it.
		}
		at := -1
		if s.yields(highest) || s.yields(identity.Mark{Time: highest.Time}) {
			at = slices.IndexFunc(ordered, func(other *saying) bool { return s.yields(other.mark()) })
		}
		if at < 0 {
			at = len(ordered)
		}
		ordered, highest = slices.Insert(ordered, at, s), highest.With(s.mark())
	}
	if base != nil {
		return slices.Insert(ordered, 0, base)
	}
	return ordered
}

// sumOf adds up a log. It has no tree if no saying counts.
func (r *Rules) sumOf(log []*saying) (total sum) {
	for _, s := range inOrder(log) {
		total = r.plus(total, s)
	}
	return total
}

// plus returns a sum with one more saying at its end, and changes neither.
func (r *Rules) plus(total sum, s *saying) sum {
	if s.Base != nil {
		total = *s.Base
		total.said = s.Patch
		return total
	}
	total.said = r.say(cmp.Or(total.said, &node{}), s)
	if total.Deleted = s.Operation.Deletes(total.Deleted); total.Deleted {
		total.said = allGone(total.said)
	}
	switch s.Operation {
	case message.Upsert:
		total.Upserted = s.Stamp.Turn
	case message.Delete:
		total.Removed = s.Stamp.Turn
	default:
	}
	if mark := s.mark(); mark.Message >= total.Mark.Message && !s.Stamped {
		total.Last = s.Number
	}
	total.Mark, total.Turn = total.Mark.With(s.mark()), max(total.Turn, s.Stamp.Turn, s.After)
	if len(s.Also) > 0 {
		total.Also = slices.Compact(slices.Sorted(slices.Values(slices.Concat(total.Also, s.Also))))
	}
	return total
}

// say returns a tree with the values of a saying.
func (r *Rules) say(said *node, s *saying) *node {
	for _, path := range s.Release {
		said = cmp.Or(said.without(only(append([]string{dataKey}, jsonpath.Split(path)...), &node{Value: null})), &node{})
	}
	if s.Whole {
		// These stay gone where a record that comes back would have its values.
		said = said.changed(func(node) *node { return &node{Value: null, Stamp: Stamp{Gone: true}} })
		if !said.isObject() {
			said = &node{}
		}
	}
	if s.Patch == nil {
		return said
	}
	said = merged(said, s.Patch, s)
	// A change to a reference is also one to the list that it stands beside.
	for name, path := range r.leaders {
		if ref, list := said.get(refsKey, name), said.get(path...); ref != nil && list != nil && !s.Stamped && ref.Message == s.Number {
			said = merged(said, only(path, parseData(list.json())), &saying{Stamped: true, Stamp: s.Stamp})
		}
	}
	return said
}

// merged returns a tree with a saying's patch over it. A value that is only repeated does not get newer.
func merged(n, patch *node, s *saying) *node {
	stamp := s.Stamp
	if s.Stamped && patch.Message != 0 {
		stamp = patch.Stamp
	}
	if patch.isObject() {
		both := &node{Members: make(map[string]*node, len(patch.Members)), Stamp: stamp}
		if n.isObject() {
			maps.Copy(both.Members, n.Members)
		}
		for key, change := range patch.Members {
			both.Members[key] = merged(both.Members[key], change, s)
		}
		return both
	}
	if s.Stamped || s.Fresh || !sameLeaf(n, patch) || n.Gone {
		stamp.Clears = patch.isNull() && (s.Fresh || s.Stamped && !s.Whole || n != nil && !n.every(func(l *node) bool { return l.Gone || !l.hasValue() }))
		return &node{Value: patch.Value, Stamp: stamp}
	}
	if n.isNull() {
		return n
	}
	// Of two messages that have crossed, the one that came first has made the change.
	if stamp.Turn > n.Turn || stamp.compare(n.Stamp) > 0 {
		turn := stamp.Turn
		stamp = n.Stamp
		stamp.Turn = turn
	}
	return &node{Value: n.Value, Stamp: stamp}
}

func allGone(said *node) *node {
	return said.changed(func(leaf node) *node {
		leaf.Gone = true
		return &leaf
	})
}
