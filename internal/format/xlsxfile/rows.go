package xlsxfile

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/crosswalk/crosswalk/internal/format/grid"
)

// Rows yields the rows that have not been read yet.
func (s *Sheet) Rows(yield func(grid.Row) bool) {
	for !s.ended {
		row, err := s.nextRow()
		s.ended = err != nil
		// The part is read to its end, where package zip compares the checksum.
		if errors.Is(err, io.EOF) {
			return
		}
		if err != nil {
			row = grid.Stop(s.line, err)
		}
		if !yield(row) {
			return
		}
	}
}

// piece is the beginning of a row element, or what has been met in its place. Some programs write several for one row.
type piece struct {
	line int
	err  error
}

func (s *Sheet) nextPiece() *piece {
	for {
		token, err := s.decoder.Token()
		if err != nil {
			return &piece{err: err}
		}
		if start, ok := token.(xml.StartElement); ok && start.Name.Local == "row" {
			line, _ := strconv.Atoi(attribute(start, "r")) // A row need not have its number.
			if line = cmp.Or(max(line, 0), s.line+1); line < s.line {
				return &piece{err: fmt.Errorf("the sheet has row %d after row %d; open the file in a spreadsheet and save it", line, s.line)}
			}
			return &piece{line: line}
		}
	}
}

func (s *Sheet) nextRow() (grid.Row, error) {
	if s.ahead == nil {
		s.ahead = s.nextPiece()
	}
	if s.ahead.err != nil {
		return grid.Row{}, s.ahead.err
	}
	s.line = s.ahead.line
	r := rowReader{Row: grid.Row{Line: s.line}, column: -1}
	for ; s.ahead.line == s.line; s.ahead = s.nextPiece() {
		if err := s.readPiece(&r); err != nil {
			return r.Row, err
		}
	}
	err := s.fillMerges(&r.Row)
	return r.Row, err
}

// rowReader is a row in the making, with its last cell's column and the bytes of all.
type rowReader struct {
	grid.Row
	column, size int
}

func (s *Sheet) readPiece(r *rowReader) error {
	for {
		token, err := s.decoder.Token()
		if err != nil {
			return err
		}
		if end, ok := token.(xml.EndElement); ok && end.Name.Local == "row" {
			return nil
		}
		start, ok := token.(xml.StartElement)
		if !ok || start.Name.Local != "c" || r.Err != nil {
			continue
		}
		r.column = columnOf(attribute(start, "r"), r.column+1)
		if r.column < 0 || r.column >= grid.MaxColumns {
			return fmt.Errorf("a row's cells are more than the limit of %d", grid.MaxColumns)
		}
		cell, err := s.readCell(start)
		if err != nil {
			return err
		}
		if cell.Text == "" {
			continue
		}
		if err := s.count(len(cell.Text) + max(r.column-len(r.Cells), 0)); err != nil {
			return err
		}
		switch r.size += len(cell.Text); {
		case r.size > s.longestRow:
			r.Err = grid.TooLarge(s.longestRow)
		case r.At(r.column).Text != "":
			r.Err = fmt.Errorf("the row has two values for column %d; open the file in a spreadsheet and save it", r.column+1)
		default:
			r.Set(r.column, cell)
		}
	}
}

// count bounds what a small file can grow to by referring to one long text again and again.
func (s *Sheet) count(size int) error {
	s.given += int64(size)
	if most := max(4*smallPart, 5*highestRatio*s.file.Size()); s.given > most {
		return fmt.Errorf("the sheet's cells are over the limit of %d bytes for a file of this size", most)
	}
	return nil
}

func attribute(start xml.StartElement, name string) string {
	for _, a := range start.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

// columnOf reads a reference such as AB12, which a cell need not have.
func columnOf(reference string, otherwise int) int {
	letters := strings.TrimRight(reference, "0123456789")
	if letters == "" {
		return otherwise
	}
	column := 0
	for _, letter := range strings.ToUpper(letters) {
		column = min(26*column+int(letter-'A')+1, grid.MaxColumns+1)
	}
	return column - 1
}

func (s *Sheet) readCell(start xml.StartElement) (grid.Cell, error) {
	c := stored{typ: attribute(start, "t")}
	c.style, _ = strconv.Atoi(attribute(start, "s")) // The default is 0.
	for {
		token, err := s.decoder.Token()
		if err != nil {
			return grid.Cell{}, err
		}
		if _, end := token.(xml.EndElement); end {
			return s.value(c)
		}
		child, ok := token.(xml.StartElement)
		if !ok {
			continue
		}
		text, err := readText(s.decoder, child.Name.Local == "v", s.longestRow)
		if err != nil {
			return grid.Cell{}, err
		}
		switch child.Name.Local {
		case "v", "is":
			c.text, c.hasValue = text, true
		case "f":
			c.formula = true
		}
	}
}
