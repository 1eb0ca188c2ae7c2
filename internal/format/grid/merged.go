package grid

import (
	"fmt"
	"slices"
)

// Merged is a part of a row that shows one value, which stands in its first cell.
type Merged struct {
	// Line is the first of the rows that show it.
	Line, From, To int
}

// Set puts a cell into a column, which may lie past the row's end.
func (r *Row) Set(column int, c Cell) {
	if lacking := column + 1 - len(r.Cells); lacking > 0 {
		r.Cells = append(r.Cells, make([]Cell, lacking)...)
	}
	r.Cells[column] = c
}

// continues reports whether a row is the lower part of a header that is several rows high.
func (h *Header) continues(row Row) bool {
	return slices.ContainsFunc(row.Merged, func(m Merged) bool { return m.Line <= h.Line })
}

// Spread gives a merged cell's value to each named column that it stands under. It refuses a row that is nothing else,
// which is a heading or a note. That comes after the look for footers, which knows one by its single text.
func (h *Header) Spread(row Row, limit int) Row {
	size := 0
	for _, m := range row.Merged {
		value, named := row.At(m.From), 0
		for column := m.From; column <= m.To && column < len(h.names); column++ {
			if h.named(column) {
				row.Set(column, value)
				named, size = named+1, size+len(value.Text)
			}
		}
		switch {
		case row.Err != nil:
		case size > limit:
			row.Err = TooLarge(limit)
		case named > 1 && row.Filled() == named:
			row.Err = fmt.Errorf("the row is one merged cell, as a heading is; set the mapping's footer to [%q] to pass over it", row.Label())
		case value.Kind == Fault:
			row.Err = h.checkCells(row)
		}
	}
	return row
}
