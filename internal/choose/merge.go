package choose

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/crosswalk/crosswalk/internal/pg"
)

// unknown stands in for a value that the handler may or may not have. It differs from any that is chosen.
var unknown = jsontext.Value(`["\u0001unknown"]`)

// MayHave notes that the handler may have copied another object's values to this one, as in a merge or a split.
// Whatever of those is not chosen here is then cleared.
func (s *State) MayHave(other *State) {
	s.writeBorn()
	data := s.givenData()
	other.givenData().leaves(nil, func(path []string, leaf *node) {
		if leaf.hasValue() && !data.get(path...).hasValue() {
			data.set(path, &node{Value: unknown})
		}
	})
	s.given.Data = data.json()
	for name, links := range other.given.Refs {
		if !slices.ContainsFunc(s.given.Refs[name].Items, func(l Link) bool { return l.ObjectID != "" }) {
			s.giveRef(name, Links{List: links.List, Items: []Link{{ObjectID: string(unknown)}}})
		}
	}
}

// CopyOf is for an object that a split has made as a copy of another. Of those values it keeps the ones of no known source.
func (s *State) CopyOf(r *Rules, other *State) {
	s.given.Seen = true
	rest := &node{}
	for _, p := range r.Pick(other.Contributions).picks {
		if won := p.winner(); won != nil && won.unknown() {
			rest.set(p.path, won.node)
		}
	}
	s.inherit(rest)
}

// Demote is for the object that a merge drops. Where the last message wins, the kept one's values come first.
// number is above those of all messages so far.
func (s *State) Demote(kept *State, number int64) {
	d := demotion{Merge: pg.LockKey(s.Aliases.Type, s.ObjectID), Turn: max(s.turn(number), kept.turn(number))}
	for _, c := range s.Contributions {
		if !kept.Aliases.Has(c.Record) {
			c.Behind, c.unsaved = slices.Insert(c.Behind, 0, d), true
		}
	}
}

// Promote ends what Demote has done to an object that was merged into this one.
func (s *State) Promote(dropped string) {
	merge := pg.LockKey(s.Aliases.Type, dropped)
	for _, c := range s.Contributions {
		if i := slices.IndexFunc(c.Behind, func(d demotion) bool { return d.Merge == merge }); i >= 0 {
			c.Behind, c.unsaved = slices.Delete(c.Behind, i, i+1), true
		}
	}
}

// Unfill returns the patch that takes from a kept object's Data what a merge has filled in from the dropped one's and
// nobody has changed since, or nil if there is nothing.
func Unfill(kept, dropped, now []byte) []byte {
	patch := unfill(parseData(kept), parseData(dropped), parseData(now))
	if patch == nil {
		return nil
	}
	return patch.json()
}

func unfill(kept, dropped, now *node) *node {
	patch := &node{}
	for key, theirs := range dropped.Members {
		own, current := kept.get(key), now.get(key)
		lacked := !own.hasValue() || string(own.Value) == "[]"
		switch {
		case !theirs.hasValue() || diff(own, current) == nil:
		case lacked && diff(theirs, current) == nil:
			patch.set([]string{key}, cmp.Or(own, &node{Value: null}))
		case theirs.isObject() && current.isObject():
			if inner := unfill(own, theirs, current); inner != nil {
				patch.set([]string{key}, inner)
			}
		}
	}
	if len(patch.Members) == 0 {
		return nil
	}
	return patch
}
