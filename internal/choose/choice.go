package choose

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/message"
)

// given is an object's chosen values as its handler has got them.
type given struct {
	Data jsontext.Value   `json:"data,omitzero"`
	Refs map[string]Links `json:"refs,omitempty"`
	// Seen means that the values of no known source are among them.
	Seen bool `json:"seen,omitzero"`
	// Born is the history's first entry, while that is the only one and so has just these values.
	Born *Cause `json:"born,omitzero"`
	// Leading is what the method of that name has returned.
	Leading []int64 `json:"leading,omitzero"`
	// Parted has keys of the records that have left the object since the history's last entry.
	Parted []int64 `json:"parted,omitzero"`
}

// Links is a chosen reference, or list of them, with the objects that it leads to.
type Links struct {
	List  bool   `json:"list,omitzero"`
	Items []Link `json:"items,omitempty"`
	// Gone means that no source says anything of it any more.
	Gone bool `json:"gone,omitzero"`
}

// Link is one reference. Its ObjectID is empty if the reference is, or if it leads nowhere.
type Link struct {
	Type     string `json:"type,omitempty"`
	ObjectID string `json:"id,omitempty"`
	// Key stands for the identifier that it goes by.
	Key     int64 `json:"key,omitzero"`
	Deleted bool  `json:"-"`
	// Named is the reference as its source wrote it.
	Named message.Reference `json:"-"`

	// source is the one that wrote it.
	source string
}

// Dangling reports whether the reference names an object that the map does not have.
func (l Link) Dangling() bool { return l.ObjectID == "" && len(l.Named.ID) > 0 }

func (l Links) same(other Links) bool {
	return l.List == other.List && l.Gone == other.Gone && slices.EqualFunc(l.Items, other.Items, func(a, b Link) bool {
		return a.ObjectID == b.ObjectID && (a.ObjectID == "" || a.Type == b.Type)
	})
}

// Choice is an object's values as they are to be, beside what its handler has.
type Choice struct {
	*State
	Values
	// Refs holds the chosen references, and an empty one for each that is no longer chosen.
	Refs map[string]Links

	rules *Rules
	// now is the chosen Data, and whole the same with the objects that are one value each as leaves.
	now, whole *node
}

// Choose picks the values. Link has to follow.
func (s *State) Choose(r *Rules) *Choice {
	c := &Choice{State: s, Values: r.Pick(s.Contributions), Refs: map[string]Links{}, rules: r}
	c.whole = c.data()
	if c.now = c.whole; !c.now.every(func(leaf *node) bool { return leaf.Value.Kind() != '{' }) {
		c.now = parseData(c.now.json())
	}
	empty := func(name string) Links {
		if s.given.Refs[name].List || r.leaders[name] != nil {
			return Links{List: true}
		}
		return Links{Items: []Link{{}}}
	}
	for name := range s.given.Refs {
		gone := empty(name)
		gone.Gone = true
		c.Refs[name] = gone
	}
	for _, p := range c.picks {
		won := p.winner()
		if p.path[0] != refsKey || won == nil {
			continue
		}
		name, field := p.path[1], readRefs(won.node)
		links := Links{List: field.List}
		for _, ref := range field.Items {
			links.Items = append(links.Items, Link{Type: ref.Type, Named: ref, source: won.from.Source})
		}
		if !won.hasValue() {
			links = empty(name)
		}
		c.Refs[name] = links
	}
	if len(s.edited) > 0 {
		c.seeEdits()
	}
	return c
}

// LinkAll finds the objects behind the chosen references. resolved may know some of them already.
func LinkAll(
	ctx context.Context, tx pgx.Tx, ids identity.Map, choices []*Choice, resolved map[string]*identity.Resolution,
) error {
	// A reference of no known source was read from a row, so nobody is asked whether its object exists.
	var wanted [2][]message.Reference
	var open [2][]*Link
	for _, c := range choices {
		c.eachLink(func(_ string, l *Link) {
			switch r := resolved[Key(l.Named)]; {
			case len(l.Named.ID) == 0:
			case r != nil:
				l.lead(r)
			case l.source == message.UnknownSource:
				wanted[1], open[1] = append(wanted[1], l.Named), append(open[1], l)
			default:
				wanted[0], open[0] = append(wanted[0], l.Named), append(open[0], l)
			}
		})
	}
	for kind, m := range []identity.Map{ids, identity.Known(ids.Own)} {
		found, err := m.Find(ctx, tx, wanted[kind]...)
		if err != nil {
			return err
		}
		for i, l := range open[kind] {
			l.lead(&found[i])
		}
	}
	for _, c := range choices {
		c.keepStranded()
	}
	return nil
}

// Key returns the name under which LinkAll looks for a reference among those that are resolved.
func Key(ref message.Reference) string {
	return message.Reference{Type: ref.Type, ID: message.Bare(ref.ID)}.String()
}

func (c *Choice) eachLink(fn func(name string, l *Link)) {
	for _, name := range slices.Sorted(maps.Keys(c.Refs)) {
		for i := range c.Refs[name].Items {
			fn(name, &c.Refs[name].Items[i])
		}
	}
}

// lead takes the object of a resolution. Where a repair has parted the reference's identifiers, it goes with the one
// of its source's own system, or else with the first.
func (l *Link) lead(r *identity.Resolution) {
	by := l.Named.ID[max(slices.IndexFunc(l.Named.ID, func(id message.Identifier) bool { return id.SystemID == l.source }), 0)]
	object := r.Object
	for _, m := range r.Foreign {
		if r.Broken() && len(m.Objects) == 1 && (object.ID == "" || m.Same(by)) {
			object = m.Objects[0]
		}
	}
	l.ObjectID, l.Deleted, l.Key = object.ID, object.Deleted, referenceKey(l.Type, by)
}

// keepStranded leaves a reference where it was while its identifier leads nowhere, as between an unlink and a link.
func (c *Choice) keepStranded() {
	c.eachLink(func(name string, l *Link) {
		old := c.given.Refs[name].Items
		i := slices.IndexFunc(old, func(o Link) bool { return o.Key == l.Key && o.ObjectID != "" })
		if l.Dangling() && i >= 0 {
			l.ObjectID = old[i].ObjectID
		}
		if l.Dangling() && l.source == message.UnknownSource && l.Named.ID[0].SystemID == c.own {
			l.ObjectID = l.Named.ID[0].EntityID
			if i := slices.IndexFunc(old, func(o Link) bool { return message.Normalize(o.ObjectID) == l.ObjectID }); i >= 0 {
				l.ObjectID = old[i].ObjectID
			}
		}
	})
}

// Created gives a new object its id, and its references to itself too.
func (c *Choice) Created(objectID string) {
	c.ObjectID, c.given.Seen = objectID, true
	for _, from := range c.Contributions {
		if from.Record.EntityID == "" {
			from.Record = c.ownRecord()
		}
	}
	c.eachLink(func(_ string, l *Link) {
		if l.Dangling() && c.Aliases.Overlaps(l.Named) {
			l.ObjectID = objectID
		}
	})
}

// Operation says what a message does to its object. One source's delete need not be one, and its update may bring
// the object back. live says whether that exists and is not deleted.
func (c *Choice) Operation(sent message.Operation, live bool) message.Operation {
	switch {
	case c.Open:
		return sent
	case c.Deleted:
		return message.Delete
	case !live:
		return message.Upsert
	case sent == message.Delete:
		return message.Update
	}
	return sent
}

// Change is what a handler has to write.
type Change struct {
	// Data has every chosen value, and null for each that has gone. Patch is the part of it that has changed.
	Data, Patch []byte
	// Fields and Refs name what has changed.
	Fields, Refs []string
	// Again names the references that are written although they have not changed. Patch has such fields too.
	Again []string

	repeats bool
}

// Empty reports whether the handler has it all already.
func (c Change) Empty() bool { return len(c.Fields)+len(c.Refs) == 0 && !c.repeats }

// Change compares the chosen values with what the handler has. With whole, it has nothing: the object is new, or comes
// back. The intent may have unchanged values written again.
func (c *Choice) Change(whole bool, intent message.Intent) (change Change) {
	patch := diff(c.givenData(), c.now)
	data := overlay(c.now, patch)
	if whole {
		patch = data
	}
	patch.leaves(nil, func(path []string, _ *node) { change.Fields = append(change.Fields, writePath(path)) })
	for _, name := range slices.Sorted(maps.Keys(c.Refs)) {
		if old, had := c.given.Refs[name]; whole || !had || !old.same(c.Refs[name]) {
			change.Refs = append(change.Refs, name)
		}
	}
	// The last message wins also against an edit that nobody has told us of.
	for i := 0; !whole && i < len(c.picks); i++ {
		p, won := &c.picks[i], c.picks[i].winner()
		if won == nil {
			continue
		}
		said := c.asserted.get(p.path...)
		again := p.rule.Last && said != nil && diff(said, won.node) == nil ||
			intent.Rewrites > 0 && won.turn() > intent.Rewrites || c.feeds(p.path, intent.Refills)
		switch change.repeats = change.repeats || again; {
		case again && p.path[0] == dataKey:
			patch = overlay(patch, only(p.path[1:], cmp.Or(c.now.get(p.path[1:]...), won.node)))
		case again && !slices.Contains(change.Refs, p.path[1]):
			change.Again = append(change.Again, p.path[1])
		}
	}
	if c.rules.table != nil {
		data = c.forTable(patch)
	}
	change.Data, change.Patch = data.json(), patch.json()
	return change
}

// feeds reports whether the value at a path goes into one of the table's columns.
func (c *Choice) feeds(path, columns []string) bool {
	if c.rules.table == nil || len(columns) == 0 {
		return false
	}
	for name, f := range c.rules.table.Columns {
		named := slices.ContainsFunc(columns, func(column string) bool { return strings.EqualFold(column, name) })
		if named && (within(pathOf(f), path) || within(path, pathOf(f))) {
			return true
		}
	}
	return false
}

// forTable returns Data for a table. That writes an object in a column whole, and gives a column its default once
// nothing is said of it.
func (c *Choice) forTable(patch *node) *node {
	data := c.whole
	for _, f := range c.rules.mapped {
		path := pathOf(f)[1:]
		if n := data.get(path...); f.Ref == "" && n.isObject() && len(path) > 0 {
			kept := n.changed(func(leaf node) *node {
				if leaf.isNull() {
					return nil
				}
				return &leaf
			})
			data = overlay(data, only(path, &node{Value: kept.json()}))
		}
	}
	for _, child := range c.rules.table.Children {
		if path := pathOf(child.Rows)[1:]; child.Rows.Mapped() && data.get(path...) == nil && patch.spells(path) {
			data = overlay(data, only(path, &node{Value: null}))
		}
	}
	return data
}

func (s *State) givenData() *node { return parseData(s.given.Data) }

// Give notes that the handler has got the chosen values, or has deleted the object, and adds that to the history.
func (c *Choice) Give(by Cause, wasDeleted, deleted bool) {
	c.addEvent(by, wasDeleted, deleted)
	if c.given.Leading = nil; !deleted {
		c.given.Data, c.given.Refs, c.given.Leading = c.now.json(), c.Refs, c.leading()
	}
}
