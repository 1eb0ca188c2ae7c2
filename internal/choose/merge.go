package choose

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// unknown stands in for a value that the handler may or may not have. It differs from any that is chosen.
var unknown = jsontext.Value(`["\u0001unknown"]`)

// MayHave notes that the handler may have copied another object's values to this one, as in a merge or a split.
// Whatever of those is not chosen here is then cleared.
func (s *State) MayHave(other *State) {
	data := s.givenData()
	other.givenData().leaves(nil, func(path []string, leaf *node) {
		if leaf.hasValue() && !data.get(path...).hasValue() {
			data.set(path, &node{Value: unknown})
		}
	})
	s.given.Data = data.json()
	for name, links := range other.given.Refs {
		if !slices.ContainsFunc(s.given.Refs[name].Items, func(l Link) bool { return l.ObjectID != "" }) {
			if s.given.Refs == nil {
				s.given.Refs = map[string]Links{}
			}
			s.given.Refs[name] = Links{List: links.List, Items: []Link{{ObjectID: string(unknown)}}}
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
