package search

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/crosswalk/crosswalk/internal/index/document"
)

// Columns lays hits out as a table.
type Columns struct {
	Fields []string
	// State adds the column of a work list.
	State bool
}

// Choose takes the fields that a user asked for. With none, and none set, it takes the usual ones and those of the terms.
func (c *Columns) Choose(defs *document.Definitions, asked []string, terms []Term) (err error) {
	for _, field := range asked {
		err = cmp.Or(err, CheckField(defs, field))
	}
	if len(asked) > 0 {
		c.Fields = asked
	}
	if len(c.Fields) == 0 {
		c.Fields = []string{"type", "status"}
		for _, t := range terms {
			if t.Among == nil && !slices.Contains(c.Fields, t.Field) {
				c.Fields = append(c.Fields, t.Field)
			}
		}
	}
	return err
}

// Header returns the columns' names.
func (c Columns) Header() []string {
	header := []string{"name", "row", "time"}
	if c.State {
		header = append(header, "state")
	}
	return append(header, c.Fields...)
}

// Cells returns a hit's line.
func (c Columns) Cells(h Hit) []string {
	cells := []string{h.Name, "", h.Time.UTC().Format(time.RFC3339)}
	if h.Row > 0 {
		cells[1] = strconv.Itoa(h.Row)
	}
	if c.State {
		cells = append(cells, string(h.State))
	}
	for _, field := range c.Fields {
		cells = append(cells, h.Fields.Cell(field))
	}
	return cells
}
