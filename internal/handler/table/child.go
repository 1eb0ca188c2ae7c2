package table

import (
	"context"
	"slices"
	"strconv"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format/jsonpath"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/handler/table/pgvalue"
)

type child struct {
	mapped
	cfg      *config.Child
	parent   key
	position *column
	// compared lists the mapped columns, and then the position.
	compared []*column
	// unsent holds what a column has where an entry lacks it, unless its default differs from row to row.
	unsent  map[*column]pgvalue.Value
	address []*column
}

// entry is one row as the message has it.
type entry struct {
	sent []cell
	// wanted is sent, and the defaults for what the entry lacks.
	wanted []cell
	// values holds the text of each wanted cell, as its column would give it back.
	values map[*column]pgvalue.Value
	// row is the row that stays for it, or nil.
	row *childRow
}

// write makes the parent's rows those of the message, if that has the list, and leaves alone those that it can.
func (c *child) write(ctx context.Context, w *writer, d *handler.Delivery, data *jsonpath.Node, id string) error {
	entries, sent, err := c.entries(d, data)
	if err != nil || !sent {
		return err
	}
	parent, err := c.parent.cells(c.relation, id)
	if err != nil {
		return err
	}
	rows, err := c.stored(ctx, w, parent)
	if err != nil {
		return err
	}
	if len(rows) > 0 || len(c.cfg.Key) > 0 {
		if err := c.pair(ctx, w, entries, rows); err != nil {
			return err
		}
	}
	if err := c.change(ctx, w, parent, rows); err != nil {
		return err
	}
	for _, e := range entries {
		if e.row != nil {
			continue
		}
		var s statement
		n, err := w.exec(ctx, c.relation, &s, s.insert(c.relation, slices.Concat(parent, e.sent)))
		if err != nil {
			return err
		}
		// A trigger that routes the row to a table that inherits from this one counts nothing either.
		if n == 0 && !c.HasPartition {
			return c.dropped("new row")
		}
	}
	return nil
}

// entries returns the message's list. While a reference is pending it counts as not sent, and is left to complete.
func (c *child) entries(d *handler.Delivery, data *jsonpath.Node) (entries []*entry, sent bool, err error) {
	nodes, sent, err := c.list(d, data)
	if err != nil {
		return nil, false, err
	}
	firsts := map[string]int{}
	for i, node := range nodes {
		e := &entry{}
		e.sent, err = c.sent(d, node, i, func(field) bool { return true })
		if err != nil {
			return nil, false, err
		}
		// An empty reference in a plain list is no link.
		if node == nil && !slices.ContainsFunc(e.sent, func(c cell) bool { return !c.Null }) {
			continue
		}
		if node == nil && c.repeats(d, i, firsts) {
			continue
		}
		if c.position != nil {
			position, err := c.textCell(c.position, strconv.Itoa(i+1))
			if err != nil {
				return nil, false, err
			}
			e.sent = append(e.sent, position)
		}
		e.wanted = slices.Clone(e.sent)
		for _, f := range c.fields {
			v, known := c.unsent[f.column]
			if known && f.Ref == "" && f.From(writingSource(d)) != "" && indexOf(e.sent, f.column) < 0 {
				e.wanted = append(e.wanted, cell{f.column, v})
			}
		}
		entries = append(entries, e)
	}
	return entries, sent, nil
}

// list returns the entries in Data, or a nil for each where the rows are made of references alone.
func (c *child) list(d *handler.Delivery, data *jsonpath.Node) (nodes []*jsonpath.Node, sent bool, err error) {
	var lengths []int
	if c.cfg.Rows.Mapped() {
		list := data.Get(c.cfg.Rows.From(writingSource(d)))
		if list == nil {
			return nil, false, nil
		}
		if list.Kind() != '[' && !list.Null() {
			return nil, false, handler.Failf("the rows of %s must be a list in Data", c.SQL)
		}
		nodes = list.Entries()
		lengths = append(lengths, len(nodes))
	}
	for _, f := range c.fields {
		if refs, sent := d.Refs[f.From(writingSource(d))]; sent && f.Ref != "" {
			if slices.ContainsFunc(refs, func(r handler.Ref) bool { return r.Pending }) {
				return nil, false, nil
			}
			lengths = append(lengths, len(refs))
		}
	}
	switch {
	case len(lengths) == 0:
		return nil, false, nil
	case slices.Min(lengths) != slices.Max(lengths):
		return nil, false, handler.Failf("the lists that make the rows of %s differ in length: %v", c.SQL, lengths)
	case nodes == nil:
		nodes = make([]*jsonpath.Node, lengths[0])
	}
	return nodes, true, nil
}

func (c *child) clear(ctx context.Context, w *writer, id string) error {
	parent, err := c.parent.cells(c.relation, id)
	if err != nil {
		return err
	}
	var s statement
	_, err = w.exec(ctx, c.relation, &s, `delete from `+c.from()+` where `+s.equal(parent))
	return err
}

// repeats reports whether an entry of a plain list leads to an earlier one's object only because the two were merged.
func (c *child) repeats(d *handler.Delivery, i int, firsts map[string]int) bool {
	if len(c.fields) > 1 {
		return false
	}
	refs, named := d.Refs[c.fields[0].Ref], d.Message.Refs[c.fields[0].Ref].Items
	first, met := firsts[refs[i].ID]
	if !met {
		firsts[refs[i].ID] = i
	}
	return met && !named[first].Overlaps(named[i])
}
