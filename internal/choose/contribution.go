package choose

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/crosswalk/crosswalk/internal/format/jsonpath"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Contribution is what one source now says about one of its records.
type Contribution struct {
	Source string
	// Record is the identifier that it hangs on. It counts for whichever object that leads to.
	Record  message.Identifier
	Deleted bool
	// Mark is how far the source has got with this record. Two records on one object have a Version each.
	Mark identity.Mark
	// Revision grows with each change that is made here.
	Revision int64

	said *node
	// unsaved means that Save has to write it, and hungOn is the identifier that it has left, if any.
	unsaved bool
	hungOn  *message.Identifier
	// changed means that it says something new.
	changed bool
}

// revise notes a change. The clock keeps the revision above those from before a restore of the database.
func (c *Contribution) revise() {
	c.Revision, c.changed, c.unsaved = max(c.Revision+1, time.Now().UnixMicro()), true, true
}

func (c *Contribution) compare(other *Contribution) int {
	return cmp.Or(cmp.Compare(c.Source, other.Source), cmp.Compare(c.Record.SystemID, other.Record.SystemID),
		cmp.Compare(c.Record.EntityID, other.Record.EntityID))
}

// ownRecord reports whether it hangs on an identifier of its source's own system.
func (c *Contribution) ownRecord() bool { return c.Record.SystemID == c.Source }

// ErrNoObject refuses Data that has no fields to choose among.
var ErrNoObject = errors.New("a type with choose needs Data to be a JSON object")

// patchOf returns what a message says, as a patch to its contribution.
func (r *Rules) patchOf(m *message.Message, stamp Stamp) (*node, error) {
	patch := &node{Members: map[string]*node{dataKey: {}, refsKey: {}}}
	if len(m.Data) > 0 {
		patch.Members[dataKey] = parse([]byte(m.Data), stamp)
	}
	if !patch.Members[dataKey].isObject() {
		return nil, ErrNoObject
	}
	for name, field := range m.Refs {
		patch.set([]string{refsKey, name}, &node{Value: writeRefs(field), Stamp: stamp})
	}
	r.respell(patch, m, stamp)
	return patch, nil
}

// respell moves what a table would read to the table's default paths. A source may have a path of its own there, or
// write a key in another case, and would otherwise get past the rule for that column.
func (r *Rules) respell(patch *node, m *message.Message, stamp Stamp) {
	data := jsonpath.New(m.Data)
	moved := make([]*node, len(r.mapped))
	var movers []int
	for i, f := range r.mapped {
		from, path := f.From(m.Source), pathOf(f)
		switch {
		case f.Ref != "" && from == f.Ref, f.Ref == "" && from == string(f.Path) && patch.spells(path):
			continue
		case f.Ref != "":
			moved[i] = patch.get(refsKey, from)
		case data.Get(from) != nil:
			moved[i] = parse(data.Get(from).Value, stamp)
		}
		movers = append(movers, i)
	}
	for _, f := range r.mapped {
		if f.Ref == "" {
			patch.dropOtherCases(pathOf(f), r)
		}
	}
	for _, i := range movers {
		path := pathOf(r.mapped[i])
		if parent := patch.get(path[:len(path)-1]...); moved[i] == nil && parent != nil {
			delete(parent.Members, path[len(path)-1])
		}
		if moved[i] != nil {
			patch.set(path, moved[i])
		}
	}
}

// spells reports whether a path can be followed key by key, to its end or into a leaf.
func (n *node) spells(path []string) bool {
	for _, key := range path {
		if !n.isObject() {
			break
		}
		n = n.Members[key]
	}
	return n != nil
}

// dropOtherCases removes the keys that spell a part of a path in another case, unless the table maps those too.
func (n *node) dropOtherCases(path []string, r *Rules) {
	for depth := 1; depth < len(path) && n.get(path[:depth]...).isObject(); depth++ {
		maps.DeleteFunc(n.get(path[:depth]...).Members, func(key string, _ *node) bool {
			return key != path[depth] && strings.EqualFold(key, path[depth]) && !r.maps(append(slices.Clone(path[:depth]), key))
		})
	}
}

func (r *Rules) maps(path []string) bool {
	for _, f := range r.mapped {
		if within(pathOf(f), path) {
			return true
		}
	}
	return false
}

// take merges a message into the contribution.
func (c *Contribution) take(r *Rules, operation message.Operation, patch *node, stamp Stamp, mark identity.Mark) {
	said, deleted := overlay(c.said, patch), operation.Deletes(c.Deleted)
	if deleted {
		said = &node{}
	}
	if c.Revision == 0 || deleted != c.Deleted || diff(c.said, said) != nil {
		c.revise()
	}
	c.said, c.Deleted, c.Mark, c.unsaved = said, deleted, c.Mark.With(mark), true
	// A change to a reference is also one to the list that it stands beside.
	for name, path := range r.leaders {
		if ref, list := c.said.get(refsKey, name), c.said.get(path...); ref != nil && list != nil && ref.Stamp == stamp {
			list.Stamp = stamp
		}
	}
}

// writeRefs gives the same text for the same references. An empty one is null, and so withdraws.
func writeRefs(field message.References) []byte {
	if !field.List && (len(field.Items) == 0 || len(field.Items[0].ID) == 0) {
		return null
	}
	field.Items = slices.Clone(field.Items)
	for i := range field.Items {
		field.Items[i].ID = message.Bare(field.Items[i].ID)
	}
	raw, _ := json.Marshal(field) // Its texts have been checked.
	return raw
}

func readRefs(n *node) (field message.References) {
	if n.hasValue() {
		_ = json.Unmarshal(n.Value, &field) // writeRefs wrote it.
	}
	return field
}

// referenceKey stands for an identifier in the index of references. A collision only has an object chosen again in vain.
func referenceKey(typ string, id message.Identifier) int64 {
	return pg.LockKey(typ, id.SystemID, id.EntityID)
}

// refers returns the keys of all identifiers that the contribution refers to.
func (c *Contribution) refers() (keys []int64) {
	refs := c.said.get(refsKey)
	for _, name := range keysOf(refs) {
		for _, ref := range readRefs(refs.Members[name]).Items {
			for _, id := range ref.ID {
				keys = append(keys, referenceKey(ref.Type, id))
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(keys)))
}

// ChangeRefs lets change alter each reference, and reports whether it has. No value gets newer by that.
func (c *Contribution) ChangeRefs(change func(*message.Reference)) (changed bool) {
	refs := c.said.get(refsKey)
	for _, name := range keysOf(refs) {
		leaf := refs.Members[name]
		field := readRefs(leaf)
		for i := range field.Items {
			change(&field.Items[i])
		}
		if now := writeRefs(field); string(now) != string(leaf.Value) {
			leaf.Value, changed = now, true
		}
	}
	c.unsaved = c.unsaved || changed
	return changed
}

// Absorb takes in another contribution that has turned out to be about the same record. The later one prevails.
func (c *Contribution) Absorb(other *Contribution) {
	earlier, later := other, c
	if other.Mark.Message > c.Mark.Message {
		earlier, later = c, other
	}
	said := later.said
	if !later.Deleted {
		said = overlay(earlier.said, later.said)
	}
	c.said, c.Deleted, c.Mark, c.unsaved = said, later.Deleted, c.Mark.With(other.Mark), true
	c.revise()
}
