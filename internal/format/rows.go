package format

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/crosswalk/crosswalk/internal/format/grid"
	"github.com/crosswalk/crosswalk/internal/text"
)

func (o Options) wanted() grid.Wanted {
	w := grid.Wanted{Required: o.Columns, Likely: o.Likely, Line: o.Header}
	if len(o.Columns) > 0 && o.GroupBy != "" {
		w.Required = append(slices.Clone(o.Columns), o.GroupBy)
	}
	return w
}

// rowRecords makes records of the rows of a CSV file or a sheet.
func rowRecords(h *grid.Header, rows iter.Seq[grid.Row], o Options) iter.Seq[Record] {
	if o.Footer == nil {
		rows = refuseFooter(rows, h.Line)
	} else {
		rows = skipFooter(rows, o.Footer)
	}
	if o.Format == XLSX {
		rows = spread(h, rows, o.MaxBytes)
	}
	if o.GroupBy != "" {
		return groupRecords(h, rows, o)
	}
	return func(yield func(Record) bool) {
		size := 0
		for row := range rows {
			record := refusedRow(row)
			if row.Err == nil {
				record.JSON = h.AppendObject(make([]byte, 0, size+size/8), row)
				size = len(record.JSON)
			}
			if !yield(record) {
				return
			}
		}
	}
}

func spread(h *grid.Header, rows iter.Seq[grid.Row], limit int) iter.Seq[grid.Row] {
	return func(yield func(grid.Row) bool) {
		for row := range rows {
			if !yield(h.Spread(row, limit)) {
				return
			}
		}
	}
}

func refusedRow(row grid.Row) Record {
	return Record{Line: row.Line, Number: row.Number, Err: withAdvice(row.Err), Incomplete: row.Incomplete}
}

// skipFooter leaves out the rows whose first text is in the list. An entry that ends in * stands for a beginning.
func skipFooter(rows iter.Seq[grid.Row], labels []string) iter.Seq[grid.Row] {
	plain := func(s string) string { return strings.ToLower(strings.TrimRight(s, ": ")) }
	return func(yield func(grid.Row) bool) {
		for row := range rows {
			listed := slices.ContainsFunc(labels, func(label string) bool {
				if start, ok := strings.CutSuffix(label, "*"); ok {
					return strings.HasPrefix(strings.ToLower(row.Label()), strings.ToLower(start))
				}
				return plain(row.Label()) == plain(label)
			})
			if listed && !row.Incomplete {
				continue
			}
			if !yield(row) {
				return
			}
		}
	}
}

// footerError refuses a row that may be data or a report's totals. It holds the row's first text.
type footerError string

func (e footerError) Error() string {
	return fmt.Sprintf("the row looks like a footer; set the mapping's footer to [%q] to pass over it, or to [] if it is data",
		text.Clip(string(e), 80))
}

// refuseFooter refuses totals and notes at the end of the rows, and subtotals anywhere.
func refuseFooter(rows iter.Seq[grid.Row], lastLine int) iter.Seq[grid.Row] {
	const longestFooter = 10
	return func(yield func(grid.Row) bool) {
		// These are a footer unless data follows.
		var held []grid.Row
		for row := range rows {
			apart := row.Line > lastLine+1
			lastLine = row.Line
			note := (apart || len(held) > 0) && row.Filled() == 1 && strings.Contains(row.Label(), " ")
			suspect := !row.Incomplete && (note || row.Totals())
			if suspect && isSubtotal(row.Label()) {
				row.Err = footerError(row.Label())
			}
			held = append(held, row)
			if suspect && len(held) <= longestFooter {
				continue
			}
			for _, row := range held {
				if !yield(row) {
					return
				}
			}
			held = held[:0]
		}
		for _, row := range held {
			row.Err = footerError(row.Label())
			if !yield(row) {
				return
			}
		}
	}
}

func isSubtotal(label string) bool {
	label = grid.Fold(label)
	return strings.HasPrefix(label, "subtotal") || strings.HasPrefix(label, "zwischensumme")
}
