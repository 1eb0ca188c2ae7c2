package choose

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/crosswalk/crosswalk/internal/format/jsonpath"
	"github.com/crosswalk/crosswalk/internal/message"
)

// Edit is a local change to a row of a watched table, as its trigger has noted it.
type Edit struct {
	ID int64
	// Table is 1 for the type's own table, 2 and up for its children, and 0 for one that the configuration does not map.
	Table    int
	Inserted bool
	Changed  map[string]jsontext.Value
	At       time.Time
}

// AddEdits makes local edits part of our own system's contribution. row is the object as its handler has read it just
// before the edits were, or nil if it is deleted. wasDeleted is what Crosswalk knew.
func (s *State) AddEdits(r *Rules, edits []Edit, row *message.Message, wasDeleted bool, number int64) error {
	turn := s.turn(number)
	record := s.ownRecord()
	i := slices.IndexFunc(s.Contributions, func(c *Contribution) bool { return c.Source == s.own && c.Record == record })
	own := &Contribution{Source: s.own, Record: record}
	if i >= 0 {
		own = s.Contributions[i]
	}
	// A message of our own system may come with the edits, and has that number for its own saying.
	said := &saying{Number: -number, Operation: message.Upsert, Stamped: true, Stamp: Stamp{Message: -number, Turn: turn}}
	for _, e := range edits {
		s.taken = append(s.taken, e.ID)
	}
	if row == nil {
		said.Operation = message.Delete
		s.deleteOwn(r, own, said, i < 0, wasDeleted)
		return nil
	}
	now, err := r.patchOf(row)
	if err != nil {
		return err
	}
	s.row = now
	for n, e := range edits {
		patch := s.patchOfEdit(r, e, wasDeleted && n == 0)
		if len(patch.Members) == 0 && !e.Inserted && !wasDeleted {
			continue
		}
		at := e.At.UnixMicro()
		patch.leaves(nil, func(path []string, _ *node) { s.edited, at = append(s.edited, path), max(at, s.lastChange(path)+1) })
		// An edit is news even where it repeats our own earlier value, since the row had another in between.
		r.seal(patch)
		said.Patch = overwrite(said.Patch, patch, Stamp{Message: number, Micros: at, Turn: turn})
	}
	if said.Patch == nil {
		return nil
	}
	own.follow(r, said)
	own.revise()
	if i < 0 {
		s.Contributions = append(s.Contributions, own)
	}
	return nil
}

// lastChange returns when any source has last changed the value at a path. An edit of that value comes after this,
// even if our clock is behind that source's.
func (s *State) lastChange(path []string) (micros int64) {
	for _, c := range s.Contributions {
		if n := c.said.get(path...); n != nil {
			micros = max(micros, n.newest().Micros)
		}
	}
	return micros
}

// deleteOwn withdraws all that our own system has said, also about the objects that were merged into this one.
func (s *State) deleteOwn(r *Rules, own *Contribution, said *saying, isNew, wasDeleted bool) {
	if isNew && !wasDeleted {
		s.Contributions = append(s.Contributions, own)
	}
	for _, c := range s.Contributions {
		if c.Source == s.own && !c.Deleted {
			c.follow(r, said)
		}
	}
}

// patchOfEdit returns what an edit says. whole is for a row that has come back, and says all that it has.
func (s *State) patchOfEdit(r *Rules, e Edit, whole bool) *node {
	patch := &node{}
	fromRow := func(path []string) {
		if n := s.row.get(path...); n != nil {
			patch.set(path, n)
		}
	}
	if whole || e.Table == 0 {
		s.row.leaves(nil, func(path []string, leaf *node) {
			if len(path) > 1 && (whole && leaf.hasValue() || !whole && s.differs(path, leaf)) {
				patch.set(path, leaf)
			}
		})
	}
	if e.Table > 1 {
		for _, f := range r.table.Children[e.Table-2].Lists() {
			fromRow(pathOf(f))
		}
	}
	columns := &node{}
	if e.Table == 1 {
		columns = s.columnsOf(r, e)
	}
	// A path that is chosen whole has to be supplied whole.
	for _, n := range r.named {
		if n.path[0] == dataKey && (patch.get(n.path...) != nil || columns.get(n.path...) != nil) {
			fromRow(n.path)
		}
	}
	return overlay(patch, columns)
}

// columnsOf returns the values that an edit of the type's own table has written.
func (s *State) columnsOf(r *Rules, e Edit) *node {
	columns := &node{}
	for name, f := range r.table.Columns {
		for column, v := range e.Changed {
			if column != name && (e.Changed[name] != nil || !strings.EqualFold(column, name)) {
				continue
			}
			path, value := pathOf(f), parse(v, Stamp{})
			switch old := s.givenData().get(path[1:]...); {
			case f.Ref != "" && value.hasValue():
				id := message.Identifier{SystemID: s.own, EntityID: message.Normalize(jsonpath.New(v).Text())}
				value.Value = writeRefs(message.References{Items: []message.Reference{{Type: f.Target(), ID: []message.Identifier{id}}}})
			case f.Ref == "" && old.isObject() && value.isObject() && !r.ruleAt(path).Last:
				value = diff(old, value)
			}
			if value != nil {
				columns.set(path, value)
			}
		}
	}
	return columns
}

// differs reports whether a value of the row is not the one that its handler was given.
func (s *State) differs(path []string, leaf *node) bool {
	if path[0] == refsKey {
		return !s.rowLinks(path[1]).same(s.given.Refs[path[1]]) && (leaf.hasValue() || len(s.given.Refs[path[1]].Items) > 0)
	}
	given := s.givenData().get(path[1:]...)
	return (leaf.hasValue() || given.hasValue()) && diff(given, parseData(leaf.json())) != nil
}

// rowLinks returns a reference as the row has it.
func (s *State) rowLinks(name string) Links {
	field := readRefs(s.row.get(refsKey, name))
	links := Links{List: field.List}
	for _, ref := range field.Items {
		link := Link{Type: ref.Type}
		if len(ref.ID) > 0 {
			link.ObjectID = ref.ID[0].EntityID
		}
		links.Items = append(links.Items, link)
	}
	if !links.List && len(links.Items) == 0 {
		links.Items = []Link{{}}
	}
	return links
}

// seeEdits notes that the handler has the row's values where that was edited, so that an edit which has lost is undone.
// A field that the rules have no value for is left to whoever edits it.
func (c *Choice) seeEdits() {
	c.before = cmp.Or(c.before, new(c.given))
	data := c.givenData()
	for _, path := range c.edited {
		_, chosen := c.Refs[path[1]]
		switch {
		case path[0] == refsKey && chosen:
			c.giveRef(path[1], c.rowLinks(path[1]))
		case path[0] == dataKey && c.now.get(path[1:]...) != nil:
			data.set(path[1:], cmp.Or(c.row.get(path...), &node{Value: null}))
		}
	}
	c.given.Data = data.json()
}

// overwrite is overlay for a patch whose every value is new at the stamp.
func overwrite(n, patch *node, stamp Stamp) *node {
	if !patch.isObject() {
		return &node{Value: patch.Value, Stamp: stamp}
	}
	merged := &node{Members: map[string]*node{}, Stamp: stamp}
	if n.isObject() {
		maps.Copy(merged.Members, n.Members)
	}
	for key, change := range patch.Members {
		merged.Members[key] = overwrite(merged.Members[key], change, stamp)
	}
	return merged
}
