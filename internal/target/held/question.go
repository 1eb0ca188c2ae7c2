package held

import (
	"maps"
	"slices"

	"github.com/crosswalk/crosswalk/internal/format/jq"
)

// Question is a field of which nobody can tell who has set it.
type Question struct {
	Name   string
	Theirs jq.Value
}

// Questions returns the fields that are in doubt.
func (r *Record) Questions() (open []Question) {
	for _, name := range r.names() {
		switch f := r.Fields[name]; {
		case len(f.Doubts) > 0:
			open = append(open, Question{name, decoded(f.Doubts[len(f.Doubts)-1].Is)})
		case f.Rival != nil && !f.Rival.Own && f.Rival.Told > 0 && !f.Rival.echoed():
			open = append(open, Question{name, decoded(f.Rival.Is)})
		}
	}
	return open
}

// Unsure reports whether a reading would settle anything.
func (r *Record) Unsure() bool {
	return r.Returned || slices.ContainsFunc(slices.Collect(maps.Values(r.Fields)), func(f *field) bool {
		return len(f.Doubts) > 0 || f.Rival != nil
	})
}

// Answer takes a person's word on every question. With theirs it returns the values that now count as edits.
// Otherwise the target is sent ours again.
func (r *Record) Answer(theirs bool) (edits Values) {
	edits = Values{}
	for _, q := range r.Questions() {
		f := r.Fields[q.Name]
		hidden := slices.ContainsFunc(f.Doubts, f.hides)
		f.Doubts, f.Crossing = nil, nil
		switch {
		case theirs && hidden:
			f.retire(&value{Is: raw(q.Theirs), Own: true, Heard: true})
			edits[q.Name], r.Spoke = q.Theirs, true
		case theirs:
			f.hold(value{Is: raw(q.Theirs), Own: true, Heard: true}, Mark{})
			edits[q.Name], r.Spoke = q.Theirs, true
		case f.Holds.mayBe(q.Theirs) && !Empty(q.Theirs):
			f.Holds.spelt(q.Theirs)
			r.Echoes = true
		default:
			unread := func(v *value) bool { return v.mayBe(q.Theirs) }
			f.Drops = Empty(q.Theirs) && (unread(f.Holds) || f.trying(unread) != nil)
			f.retireRival()
			f.Trying = append(f.Trying, value{Is: raw(q.Theirs), Heard: true, Call: "a person"})
		}
	}
	return edits
}
