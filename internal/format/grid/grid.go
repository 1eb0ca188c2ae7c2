// Package grid holds what CSV files and sheets have in common: rows of cells under a header.
package grid

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// MaxColumns bounds a row. It is what a spreadsheet can hold.
const MaxColumns = 16384

// Kind is a cell's type.
type Kind uint8

// The kinds. A CSV file has only text.
const (
	Text    Kind = iota
	Literal      // A number or a boolean, as JSON writes it.
	Fault        // The cell has no value, and its text says why.
)

// Cell is one value of a row.
type Cell struct {
	Text string
	Kind Kind
}

// Empty reports whether the cell holds nothing but blanks.
func (c Cell) Empty() bool { return strings.TrimSpace(c.Text) == "" }

// Row is a row of cells, or the fault in its place.
type Row struct {
	// Line is where it begins. Number counts the rows of data from 1, and is not moved by titles or empty rows.
	Line, Number int
	Cells        []Cell
	Merged       []Merged
	Err          error
	// Misaligned says that the cells may not stand under their columns.
	Misaligned bool
	// Incomplete says that other rows may have been lost with this one, and Last that nothing more could be read.
	Incomplete, Last bool
}

// Stop returns the row that ends an input which cannot be read on.
func Stop(line int, err error) Row {
	return Row{Line: line, Err: fmt.Errorf("%w; the rest of the file was not read", err), Incomplete: true, Last: true}
}

// TooLarge refuses a row of more than limit bytes.
func TooLarge(limit int) error { return &TooLargeError{limit} }

// TooLargeError is the fault of a row that is over its limit.
type TooLargeError struct{ limit int }

func (e *TooLargeError) Error() string {
	return fmt.Sprintf("a row is over the limit of %d bytes", e.limit)
}

// Blank reports whether the row is sound and holds nothing.
func (r Row) Blank() bool { return r.Err == nil && allEmpty(r.Cells) }

// Label returns the first text in the row.
func (r Row) Label() string {
	for _, c := range r.Cells {
		if !c.Empty() {
			return strings.TrimSpace(c.Text)
		}
	}
	return ""
}

func allEmpty(cells []Cell) bool {
	return !slices.ContainsFunc(cells, func(c Cell) bool { return !c.Empty() })
}

// Filled counts the cells that hold anything.
func (r Row) Filled() (n int) {
	for _, c := range r.Cells {
		if !c.Empty() {
			n++
		}
	}
	return n
}

// figure matches a number, an amount, a date or a time.
var figure = regexp.MustCompile(`^[-+(\p{Sc}\s]*\d[-+\d.,:/'T)%\p{Sc}\p{Zs}]*$`)

func (r Row) figures() (n int) {
	for _, c := range r.Cells {
		if figure.MatchString(c.Text) {
			n++
		}
	}
	return n
}

var totalsLabel = regexp.MustCompile(`(?i)^(?:(?:grand |sub-? ?)?total(?:s|e|es)?|totaal|sum|summa|` +
	`(?:gesamt|end|zwischen)?summe|gesamt(?:ergebnis)?|\(?\d+ (?:rows?|records?)(?: selected| affected)?\)?)[ :.]*$`)

// Totals reports whether the row looks like a report's totals: a word for them, and otherwise only figures.
func (r Row) Totals() bool {
	return totalsLabel.MatchString(r.Label()) && r.figures() == r.Filled()-1
}

// Fold makes "System ID", "system_id" and "SystemID" one name.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '_' || r == '-' {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}
