package grid

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/crosswalk/crosswalk/internal/text"
)

// ErrNotUTF8 is the fault of text in another character set.
var ErrNotUTF8 = errors.New(`is not UTF-8; save the file as "CSV UTF-8"`)

// Header gives a file's cells their names.
type Header struct {
	Line int
	// Width is the most cells that a row may have, where a separator too many would shift them. It is 0 for a sheet.
	Width int

	names, folded []string
	// places has the wanted columns. It is nil if all are read.
	places   map[string]int
	lastUsed int
	members  []member
	// known gives each name its member.
	known map[string]int
}

// member is a key of a row's object, with the columns of that name.
type member struct {
	key     []byte
	columns []int
}

// Header takes a row as the header.
func (w Wanted) Header(row Row) (*Header, error) {
	h := &Header{Line: row.Line, folded: folded(row), known: map[string]int{}}
	for i, cell := range row.Cells {
		name := strings.TrimSpace(cell.Text)
		if err := cell.fault(); err != nil {
			if len(w.Required) == 0 {
				return nil, fmt.Errorf("the header on line %d %w", h.Line, err)
			}
			name = ""
		}
		h.names = append(h.names, name)
		if name == "" {
			continue
		}
		if _, ok := h.known[name]; !ok {
			key, _ := jsontext.AppendQuote(nil, name) // It is UTF-8.
			h.known[name], h.members = len(h.members), append(h.members, member{key: key})
		}
		m := &h.members[h.known[name]]
		m.columns, h.lastUsed = append(m.columns, i), i
	}
	if len(w.Required) == 0 {
		return h, nil
	}
	h.places, h.lastUsed = map[string]int{}, 0
	for _, column := range slices.Concat(w.Required, w.Optional) {
		if !slices.Contains(h.folded, Fold(column)) {
			continue
		}
		i, err := h.Place(column)
		if err != nil {
			return nil, err
		}
		h.places[column], h.lastUsed = i, max(h.lastUsed, i)
	}
	return h, nil
}

// Place returns the index of the one column with that name.
func (h *Header) Place(column string) (int, error) {
	i := slices.Index(h.folded, Fold(column))
	switch {
	case i < 0:
		return 0, fmt.Errorf("the header on line %d has no column %s, but %s", h.Line, column, text.List(h.names, 20))
	case slices.Contains(h.folded[i+1:], h.folded[i]):
		return 0, fmt.Errorf("the header on line %d has the column %s twice", h.Line, column)
	}
	return i, nil
}

// Cell returns a row's text in a wanted column, or "" if the file lacks that.
func (h *Header) Cell(row Row, column string) string {
	if i, ok := h.places[column]; ok {
		return row.At(i).Text
	}
	return ""
}

// At returns the cell with that index, which is empty beyond the row's end.
func (r Row) At(i int) Cell {
	if i >= len(r.Cells) {
		return Cell{}
	}
	return r.Cells[i]
}

// Repeats reports whether a row is the header again, as in exports that were joined.
func (h *Header) Repeats(row Row) bool {
	return row.Err == nil && slices.EqualFunc(row.Cells, h.folded, func(c Cell, name string) bool {
		return Fold(strings.TrimPrefix(c.Text, "\uFEFF")) == name
	})
}

// Data numbers and checks the rows below the header, and leaves out those that hold nothing.
func (h *Header) Data(rows iter.Seq[Row]) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		number := 0
		for row := range rows {
			if row.Blank() || h.Repeats(row) || h.continues(row) {
				continue
			}
			if !row.Last {
				number++
				row.Number = number
			}
			if row.Err == nil {
				row.Err = h.checkWidth(row.Cells)
			}
			row.Misaligned = row.Err != nil
			if row.Err == nil {
				row.Err = h.checkCells(row)
			}
			if !yield(row) {
				return
			}
		}
	}
}

func (h *Header) checkWidth(cells []Cell) error {
	if h.Width == 0 {
		return nil
	}
	const counts = "the row has %d values and the header has %d columns"
	if len(cells) <= h.lastUsed {
		return fmt.Errorf(counts, len(cells), len(h.names))
	}
	// Extra cells that are empty still shift a row whose last columns are, unless those would be all its columns.
	extra := len(cells) - h.Width
	if !allEmpty(cells[min(len(h.names), len(cells)):]) || extra > 0 && extra < len(h.names) {
		return fmt.Errorf(counts+"; put quotes around a value that holds the separator", len(cells), len(h.names))
	}
	return nil
}

func (h *Header) checkCells(row Row) error {
	for i, cell := range row.Cells {
		err := cell.fault()
		if err == nil || !h.reads(i) {
			continue
		}
		if cell.Kind == Text {
			return fmt.Errorf("the row %w", err)
		}
		return fmt.Errorf("the column %s %w", h.name(i), err)
	}
	return nil
}

func (c Cell) fault() error {
	switch {
	case c.Kind == Fault:
		return errors.New(c.Text)
	case !utf8.ValidString(c.Text):
		return ErrNotUTF8
	}
	return nil
}

func (h *Header) reads(column int) bool {
	for _, i := range h.places {
		if i == column {
			return true
		}
	}
	return h.places == nil
}

func (h *Header) named(i int) bool { return i < len(h.names) && h.names[i] != "" }

// name calls a column that has none by its number, as in #3.
func (h *Header) name(i int) string {
	if h.named(i) {
		return h.names[i]
	}
	return "#" + strconv.Itoa(i+1)
}

// AppendObject appends a sound row as a JSON object. A cell that is missing or cannot be stored, in a column that
// is not wanted, is left out, since null would mean an empty one.
func (h *Header) AppendObject(out []byte, row Row) []byte {
	lacks := func(i int) bool {
		c := row.At(i)
		return h.Width > 0 && i >= len(row.Cells) || c.fault() != nil || strings.Contains(c.Text, "\x00") && !h.reads(i)
	}
	start := len(out)
	for _, m := range h.members {
		if slices.ContainsFunc(m.columns, lacks) {
			continue
		}
		out = append(append(append(out, ','), m.key...), ':')
		if len(m.columns) == 1 {
			out = row.At(m.columns[0]).appendJSON(out)
			continue
		}
		list := len(out)
		for _, i := range m.columns {
			out = row.At(i).appendJSON(append(out, ','))
		}
		out[list] = '['
		out = append(out, ']')
	}
	for i, cell := range row.Cells {
		if h.named(i) || cell.Empty() || lacks(i) {
			continue
		}
		if _, taken := h.known[h.name(i)]; !taken {
			out = cell.appendJSON(fmt.Appendf(out, `,"%s":`, h.name(i)))
		}
	}
	if len(out) == start {
		return append(out, "{}"...)
	}
	out[start] = '{'
	return append(out, '}')
}

func (c Cell) appendJSON(out []byte) []byte {
	switch {
	case c.Empty():
		return append(out, "null"...)
	case c.Kind == Literal:
		return append(out, c.Text...)
	}
	out, _ = jsontext.AppendQuote(out, strings.TrimSpace(c.Text)) // It is UTF-8.
	return out
}
