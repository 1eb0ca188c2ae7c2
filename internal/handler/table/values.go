package table

import (
	"slices"
	"strings"

	"github.com/crosswalk/crosswalk/internal/format/jsonpath"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/handler/table/pgvalue"
)

// cell is a value that its column holds exactly, if PostgreSQL accepts it at all.
type cell struct {
	*column
	pgvalue.Value
}

func (c cell) blank() bool { return c.Null || strings.TrimSpace(c.Text) == "" }

func indexOf(cells []cell, c *column) int {
	return slices.IndexFunc(cells, func(other cell) bool { return other.column == c })
}

func valueOf(text *string) pgvalue.Value {
	if text == nil {
		return pgvalue.Null
	}
	return pgvalue.Value{Text: *text}
}

// refusal names the column that cannot hold a value. It returns nil for nil.
func (r *relation) refusal(c *column, why error) error {
	if why == nil {
		return nil
	}
	return handler.Failf("the value for the column %s of %s (%s) %w", c.Name, r.SQL, c.typ.SQL, why)
}

func (m *mapped) dataCell(f field, node *jsonpath.Node) (cell, error) {
	v, err := f.typ.FromJSON(node, f.options)
	return cell{f.column, v}, m.refusal(f.column, err)
}

func (m *mapped) refCell(f field, ref handler.Ref) (cell, error) {
	switch {
	case ref.ID == "":
		return cell{f.column, pgvalue.Null}, nil
	case ref.Type != f.Target():
		return cell{}, handler.Failf("the column %s of %s refers to a %s, and the message to a %s", f.Name, m.SQL,
			f.Target(), ref.Type)
	}
	return m.textCell(f.column, ref.ID)
}

// sent returns a cell for each chosen field that the message has a value for. place is the row's
// index in a child table's lists of references, or -1.
func (m *mapped) sent(d *handler.Delivery, data *jsonpath.Node, place int, chosen func(field) bool) (cells []cell, err error) {
	for _, f := range m.fields {
		from := f.From(writingSource(d))
		if from == "" || !chosen(f) {
			continue
		}
		var c cell
		refs, hasRef := d.Refs[from]
		switch {
		case f.Ref == "":
			v := data.Get(from)
			if v == nil {
				continue
			}
			c, err = m.dataCell(f, v)
		case !hasRef:
			continue
		case place >= 0:
			c, err = m.refCell(f, refs[place])
		case len(refs) > 1:
			err = handler.Failf("the column %s of %s takes one reference, and the message has a list", f.Name, m.SQL)
		default:
			c, err = m.refCell(f, d.Ref(from))
		}
		if err != nil {
			return nil, err
		}
		cells = append(cells, c)
	}
	return cells, nil
}
