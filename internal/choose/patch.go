package choose

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format/jsonpath"
	"github.com/crosswalk/crosswalk/internal/message"
)

// ErrNoObject refuses Data that has no fields to choose among.
var ErrNoObject = errors.New("the message's Data must be a JSON object")

// patchOf returns what a message says, as a patch to its contribution.
func (r *Rules) patchOf(m *message.Message) (*node, error) {
	patch := &node{Members: map[string]*node{dataKey: {}, refsKey: {}}}
	if len(m.Data) > 0 {
		patch.Members[dataKey] = parseData(m.Data)
	}
	if !patch.Members[dataKey].isObject() {
		return nil, ErrNoObject
	}
	for name, field := range m.Refs {
		patch.set([]string{refsKey, name}, &node{Value: writeRefs(field)})
	}
	if m.Source != message.CorrectionSource {
		r.respell(patch, m)
		r.seal(patch)
	}
	return patch, nil
}

// respell moves what a table would read to the table's default paths. A source may have a path of its own there, or
// write a key in another case, and would otherwise get past the rule for that column.
func (r *Rules) respell(patch *node, m *message.Message) {
	data := jsonpath.New(m.Data)
	moved := make([]*node, len(r.mapped))
	var movers []int
	for i, f := range r.mapped {
		from, path := f.From(m.Source), pathOf(f)
		switch {
		case f.Ref != "" && from == f.Ref, f.Ref == "" && from == f.From("") && patch.spells(path):
			continue
		case f.Ref != "":
			moved[i] = patch.get(refsKey, from)
		case from != "" && data.Get(from) != nil:
			moved[i] = parseData(data.Get(from).Value)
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
	for i := 0; r.table != nil && i < len(r.table.Children); i++ {
		if c := &r.table.Children[i]; c.Rows.Mapped() {
			respellEntries(patch.get(pathOf(c.Rows)...), c, m.Source)
		}
	}
}

// respellEntries does the same within the entries of a child table's list.
func respellEntries(list *node, c *config.Child, source string) {
	var moving []config.Field
	for _, f := range c.Columns {
		if f.Ref == "" && f.From(source) != f.From("") {
			moving = append(moving, f)
		}
	}
	var entries []jsontext.Value
	if len(moving) == 0 || list == nil || list.Value.Kind() != '[' || json.Unmarshal(list.Value, &entries) != nil {
		return
	}
	for i, raw := range entries {
		sent, entry := jsonpath.New(raw), parseData(raw)
		for _, f := range moving {
			path := jsonpath.Split(f.From(""))
			if len(path) == 0 {
				continue
			}
			if from := f.From(source); from != "" && sent.Get(from) != nil {
				entry.set(path, parseData(sent.Get(from).Value))
			} else if parent := entry.get(path[:len(path)-1]...); parent != nil {
				delete(parent.Members, path[len(path)-1])
			}
		}
		entries[i] = entry.json()
	}
	list.Value, _ = json.Marshal(entries) // They were JSON before.
}

// seal makes one value of an object that goes whole into a column, where the last message wins that.
func (r *Rules) seal(patch *node) {
	for _, path := range r.sealed {
		if n := patch.get(path...); n.isObject() {
			patch.set(path, &node{Value: n.json()})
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

// patchFor is patchOf, and nil for a delete.
func (r *Rules) patchFor(m *message.Message) (*node, error) {
	if m.Operation == message.Delete {
		return nil, nil //nolint:nilnil // It says nothing.
	}
	return r.patchOf(m)
}

// refFor returns the name under which a source's reference meets those of the others.
func (r *Rules) refFor(source, name string) string {
	for _, f := range r.mapped {
		if f.Ref != "" && f.From(source) == name {
			return f.Ref
		}
	}
	return name
}
