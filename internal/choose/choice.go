package choose

import (
	"context"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/message"
)

// given is an object's chosen values as its handler has got them.
type given struct {
	Data jsontext.Value   `json:"data,omitzero"`
	Refs map[string]Links `json:"refs,omitempty"`
}

// Links is a chosen reference, or list of them, with the objects that it leads to.
type Links struct {
	List  bool   `json:"list,omitzero"`
	Items []Link `json:"items,omitempty"`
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
	return l.List == other.List && slices.EqualFunc(l.Items, other.Items, func(a, b Link) bool {
		return a.ObjectID == b.ObjectID && (a.ObjectID == "" || a.Type == b.Type)
	})
}

// Choice is an object's values as they are to be, beside what its handler has.
type Choice struct {
	*State
	Values
	// Refs holds the chosen references, and an empty one for each that is no longer chosen.
	Refs map[string]Links

	now *node
}

// Choose picks the values. Link has to follow.
func (s *State) Choose(r *Rules) *Choice {
	c := &Choice{State: s, Values: r.Pick(s.Contributions), Refs: map[string]Links{}}
	c.now = c.data()
	empty := func(name string) Links {
		if s.given.Refs[name].List || r.leaders[name] != nil {
			return Links{List: true}
		}
		return Links{Items: []Link{{}}}
	}
	for name := range s.given.Refs {
		c.Refs[name] = empty(name)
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
	var wanted []message.Reference
	var open []*Link
	for _, c := range choices {
		c.eachLink(func(_ string, l *Link) {
			if r := resolved[Key(l.Named)]; r != nil && len(l.Named.ID) > 0 {
				l.lead(r)
			} else if len(l.Named.ID) > 0 {
				wanted, open = append(wanted, l.Named), append(open, l)
			}
		})
	}
	found, err := ids.Find(ctx, tx, wanted...)
	if err != nil {
		return err
	}
	for i, l := range open {
		l.lead(&found[i])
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
	})
}

// Created gives a new object its id, and its references to itself too.
func (c *Choice) Created(objectID string) {
	c.ObjectID = objectID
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
	case len(c.Contributions) == 0:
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
}

// Empty reports whether the handler has it all already.
func (c Change) Empty() bool { return len(c.Fields)+len(c.Refs) == 0 }

// Change compares the chosen values with what the handler has. With whole, it has nothing: the object is new, or comes
// back. beneath is Data for the fields that no source has ever supplied, and may be nil.
func (c *Choice) Change(whole bool, beneath []byte) (change Change) {
	patch := diff(c.givenData(), c.now)
	data := overlay(c.now, patch)
	if len(beneath) > 0 {
		filled := overlay(parseData(beneath), data)
		data, patch = filled, overlay(diff(data, filled), patch)
	}
	if whole {
		patch = data
	}
	change.Data, change.Patch = data.json(), patch.json()
	patch.leaves(nil, func(path []string, _ *node) { change.Fields = append(change.Fields, writePath(path)) })
	for _, name := range slices.Sorted(maps.Keys(c.Refs)) {
		if old, had := c.given.Refs[name]; whole || !had || !old.same(c.Refs[name]) {
			change.Refs = append(change.Refs, name)
		}
	}
	return change
}

func (s *State) givenData() *node { return parseData(s.given.Data) }

// Give notes that the handler has got the chosen values.
func (c *Choice) Give() { c.given = given{Data: c.now.json(), Refs: c.Refs} }
