// Package xlsxfile streams the rows of a sheet, with each cell's stored value and type. Excelize's own stream gives
// cells only as text, takes a damaged sheet for one that has ended, and keeps an index of all strings in memory.
package xlsxfile

import (
	"fmt"
	"io"
	"strings"

	"github.com/crosswalk/crosswalk/internal/format/xmlstream"
	"github.com/crosswalk/crosswalk/internal/text"
)

// Sheet is one sheet of a workbook. It must be closed.
type Sheet struct {
	archive
	book    workbook
	name    string
	strings sharedStrings
	// styles says for each style what a number in it stands for.
	styles []style
	// merges has those that begin below the last row, from the top.
	merges     []merge
	openMerges []openMerge

	decoder    *xmlstream.Decoder
	longestRow int
	// line is the last row's, and given counts the bytes of all cells.
	line  int
	given int64
	ended bool
	// ahead is the piece of a row that has been read after the last row's.
	ahead *piece
}

type workbook struct {
	Properties struct {
		Date1904 bool `xml:"date1904,attr"`
		// Compatible is false in a Strict workbook whose days are counted without 29 February 1900.
		Compatible *bool `xml:"dateCompatibility,attr"`
	} `xml:"workbookPr"`
	Calculation struct {
		// OnLoad is set by programs that write formulas and leave their results to the spreadsheet.
		OnLoad bool `xml:"fullCalcOnLoad,attr"`
	} `xml:"calcPr"`
	Sheets []struct {
		Name  string `xml:"name,attr"`
		State string `xml:"state,attr"`
		Link  string `xml:"id,attr"`
	} `xml:"sheets>sheet"`
}

// Open reads a workbook and opens the named sheet, or else the first that is not hidden.
func Open(r io.Reader, name string, longestRow int) (*Sheet, error) {
	s := &Sheet{longestRow: longestRow}
	if err := s.openSheet(r, name); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Sheet) openSheet(r io.Reader, name string) error {
	if err := s.load(r); err != nil {
		return err
	}
	root, err := s.links("")
	if err != nil {
		return err
	}
	book := root.target("officeDocument", "")
	if err := s.decode(book, &s.book); err != nil {
		return err
	}
	parts, err := s.links(book)
	if err != nil {
		return err
	}
	part, err := s.choose(parts, name)
	if err != nil {
		return err
	}
	ahead, err := s.stream(part)
	if err != nil {
		return err
	}
	if err := s.loadMerges(ahead); err != nil {
		return err
	}
	rows, err := s.stream(part)
	if err != nil {
		return err
	}
	s.decoder = xmlstream.NewDecoder(rows, longestToken)
	if err := s.loadStyles(parts.target("styles", "")); err != nil {
		return err
	}
	return s.loadStrings(parts.target("sharedStrings", ""))
}

func (s *Sheet) choose(parts links, name string) (part string, err error) {
	for _, sheet := range s.book.Sheets {
		fits := strings.EqualFold(strings.TrimSpace(sheet.Name), strings.TrimSpace(name))
		if name == "" {
			fits = sheet.State == "" || sheet.State == "visible"
		}
		if !fits {
			continue
		}
		if part := parts.target("worksheet", sheet.Link); part != "" {
			s.name = sheet.Name
			return part, nil
		}
	}
	return "", fmt.Errorf("the workbook has no sheet %q, but %s", name, text.List(s.Names(), 20))
}

// Names lists the workbook's sheets.
func (s *Sheet) Names() (names []string) {
	for _, sheet := range s.book.Sheets {
		names = append(names, sheet.Name)
	}
	return names
}

// Describe adds to an error which sheet was read, if there is a choice.
func (s *Sheet) Describe(err error) error {
	if len(s.book.Sheets) == 1 {
		return err
	}
	return fmt.Errorf("the sheet %s: %w; the mapping's sheet chooses among %s", s.name, err, text.List(s.Names(), 20))
}

// Close removes the temporary files.
func (s *Sheet) Close() {
	s.file.Close()
	s.strings.text.Close()
	s.strings.offsets.Close()
}
