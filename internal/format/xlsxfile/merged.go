package xlsxfile

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"

	"github.com/crosswalk/crosswalk/internal/format/grid"
)

// merge is a range of cells that shows the value of its first.
type merge struct {
	top, bottom, left, right int32
}

// openMerge is one whose first row has been read.
type openMerge struct {
	merge
	value grid.Cell
}

const mostMerges = 2_000_000

var mergeCell = regexp.MustCompile(`^(?:[\w.-]+:)?mergeCell\s[^>]*?\bref\s*=\s*["']\$?([A-Za-z]+)\$?(\d{1,7}):\$?([A-Za-z]+)\$?(\d{1,7})`)

// loadMerges reads ahead, since a sheet lists them after its rows. A < in XML always begins a tag, so that needs no parser.
func (s *Sheet) loadMerges(part io.Reader) error {
	r := bufio.NewReaderSize(part, 64<<10)
	for {
		tag, err := r.ReadSlice('<')
		if bytes.Contains(tag[:min(len(tag), 40)], []byte("mergeCell")) {
			if m := mergeCell.FindSubmatch(tag); m != nil {
				s.merges = append(s.merges, mergeOf(m))
			}
		}
		switch {
		case len(s.merges) > mostMerges:
			return fmt.Errorf("the sheet is over the limit of %d merged cells", mostMerges)
		case errors.Is(err, io.EOF):
			slices.SortFunc(s.merges, func(a, b merge) int { return cmp.Compare(a.top, b.top) })
			return nil
		case err != nil && !errors.Is(err, bufio.ErrBufferFull):
			return fmt.Errorf("the workbook is cut short or damaged: %w", err)
		}
	}
}

func mergeOf(m [][]byte) merge {
	row := func(digits []byte) int32 {
		n, _ := strconv.ParseInt(string(digits), 10, 32) // The pattern has checked it.
		return int32(n)
	}
	column := func(letters []byte) int32 { return int32(min(columnOf(string(letters), 0), grid.MaxColumns-1)) } //nolint:gosec // Bounded.
	return merge{top: row(m[2]), bottom: row(m[4]), left: column(m[1]), right: column(m[3])}
}

// fillMerges gives the first cell of each range in a row its value, and notes how far to the right that shows.
// What a range hides in its other cells is not seen, and so not read.
func (s *Sheet) fillMerges(row *grid.Row) error {
	for ; len(s.merges) > 0 && int(s.merges[0].top) <= row.Line; s.merges = s.merges[1:] {
		open := openMerge{merge: s.merges[0]}
		if int(open.top) == row.Line {
			open.value = row.At(int(open.left))
		}
		s.openMerges = append(s.openMerges, open)
	}
	s.openMerges = slices.DeleteFunc(s.openMerges, func(m openMerge) bool { return int(m.bottom) < row.Line })
	for _, m := range s.openMerges {
		if err := s.count(len(m.value.Text) + max(int(m.right-m.left), 0) + 1); err != nil {
			return err
		}
		for column := int(m.left); column <= int(m.right) && column < len(row.Cells); column++ {
			if int(m.top) < row.Line || column > int(m.left) {
				row.Cells[column] = grid.Cell{}
			}
		}
	}
	// A row with nothing of its own only makes the one above it higher.
	if row.Blank() {
		return nil
	}
	size := 0
	for _, m := range s.openMerges {
		if size += len(m.value.Text); size > s.longestRow {
			row.Err = grid.TooLarge(s.longestRow)
			break
		}
		if !m.value.Empty() {
			row.Set(int(m.left), m.value)
			row.Merged = append(row.Merged, grid.Merged{Line: int(m.top), From: int(m.left), To: int(m.right)})
		}
	}
	return nil
}
