package table

import (
	"fmt"
	"slices"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format/jsonpath"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/text"
)

// Paths finds the mapped paths and references that none of some messages has. Those may be mistyped.
type Paths struct {
	types map[string]config.Type
	had   map[mappedPath]bool
}

type mappedPath struct{ typ, kind, from, table, column string }

// NewPaths returns one that has seen no message.
func NewPaths(types map[string]config.Type) *Paths {
	return &Paths{types: types, had: map[mappedPath]bool{}}
}

// Note looks for the paths that the message's source could have written.
func (p *Paths) Note(m *message.Message) {
	cfg := p.types[m.Type].Table
	if cfg == nil || m.Operation == message.Delete || m.Operation == message.Identify {
		return
	}
	data := jsonpath.New(m.Data)
	for name, f := range cfg.Columns {
		p.note(m, f, cfg.Name, "the column "+name, data)
	}
	for _, c := range cfg.Children {
		p.note(m, c.Rows, c.Name, "the rows", data)
		var entries []*jsonpath.Node
		if list := data.Get(c.Rows.From(m.Source)); list != nil && c.Rows.Mapped() {
			entries = list.Entries()
		}
		for name, f := range c.Columns {
			if f.Ref != "" || len(entries) > 0 {
				p.note(m, f, c.Name, "the column "+name, entries...)
			}
		}
	}
}

func (p *Paths) note(m *message.Message, f config.Field, table, column string, within ...*jsonpath.Node) {
	from := f.From(m.Source)
	if from == "" {
		return
	}
	path := mappedPath{typ: m.Type, kind: "reference", from: from, table: table, column: column}
	_, has := m.Refs[from]
	if f.Ref == "" {
		path.kind, has = "path", slices.ContainsFunc(within, func(n *jsonpath.Node) bool { return n.Get(from) != nil })
	}
	p.had[path] = p.had[path] || has
}

// Unused returns a sentence for each, sorted.
func (p *Paths) Unused() (sentences []string) {
	for path, had := range p.had {
		if !had {
			sentences = append(sentences, fmt.Sprintf("No %s had the %s %q, which is mapped to %s of %s.",
				path.typ, path.kind, path.from, path.column, path.table))
		}
	}
	slices.Sort(sentences)
	return sentences
}

// refuseUnmapped keeps a message whose values are all mistyped from making a row of NULLs.
func (t *table) refuseUnmapped(d *handler.Delivery, data *jsonpath.Node) error {
	var fields []config.Field
	for _, f := range t.fields {
		fields = append(fields, f.Field)
	}
	for _, c := range t.children {
		fields = append(fields, c.cfg.Lists()...)
	}
	var paths, nearest []string
	for _, f := range fields {
		from := f.From(writingSource(d))
		if _, has := d.Refs[from]; f.Ref != "" && has || f.Ref == "" && from != "" && data.Get(from) != nil {
			return nil
		}
		if f.Ref == "" && from != "" {
			paths, nearest = append(paths, from), append(nearest, text.Nearest(from, data.Keys(), 1)...)
		}
	}
	if len(paths) == 0 || len(data.Keys()) == 0 || message.Reserved(d.Message.Source) {
		return nil
	}
	if len(nearest) == 0 {
		nearest = data.Keys()
	}
	return handler.Failf("Data has none of the fields that are mapped to %s (%s), so its row would be empty; it has %s",
		t.SQL, text.List(paths, 5), text.Clip(text.List(slices.Compact(slices.Sorted(slices.Values(nearest))), 5), 300))
}
