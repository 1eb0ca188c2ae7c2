package xlsxfile

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/crosswalk/crosswalk/internal/format/grid"
	"github.com/crosswalk/crosswalk/internal/text"
)

// stored is a cell as the sheet has it.
type stored struct {
	typ, text         string
	style             int
	hasValue, formula bool
}

func fault(format string, args ...any) grid.Cell {
	return grid.Cell{Kind: grid.Fault, Text: fmt.Sprintf(format, args...)}
}

func (s *Sheet) value(c stored) (grid.Cell, error) {
	isText := c.typ == "str" || c.typ == "inlineStr"
	value := strings.TrimSpace(c.text)
	// Programs that cannot calculate leave a result out, or write 0.
	uncalculated := !c.hasValue || value == "" && !isText || value == "0" && c.typ != "s" && s.book.Calculation.OnLoad
	switch {
	case c.formula && uncalculated:
		return fault("has a formula that was never calculated; open the file in a spreadsheet and save it"), nil
	case isText:
		return grid.Cell{Text: c.text}, nil
	case value == "":
		return grid.Cell{}, nil
	}
	switch c.typ {
	case "s":
		shared, err := s.strings.get(value)
		return grid.Cell{Text: shared}, err
	case "b":
		return grid.Cell{Kind: grid.Literal, Text: strconv.FormatBool(value == "1" || value == "true")}, nil
	case "e":
		return fault("has the error %s; mend the cell or clear it", text.Clip(value, 40)), nil
	case "d":
		return isoDate(value, s.style(c.style).kind), nil
	}
	return s.numeric(value, s.style(c.style)), nil
}

func (s *Sheet) style(number int) style {
	if number < 0 || number >= len(s.styles) {
		return style{}
	}
	return s.styles[number]
}

// isoDate gives a Strict workbook's date the spelling that the same cell has in any other.
func isoDate(value string, kind numberKind) grid.Cell {
	for _, layout := range []string{"2006-01-02T15:04:05", "15:04:05", "T15:04:05"} {
		at, err := time.Parse(layout, strings.TrimSuffix(value, "Z"))
		switch at = at.Round(time.Millisecond); {
		case err != nil:
		case at.Year() < 1900 && (at.Year() == 0 || kind == timeOfDay):
			return grid.Cell{Text: at.Format("15:04:05.999")}
		case kind == calendarDay && at.Equal(at.Truncate(24*time.Hour)):
			return grid.Cell{Text: at.Format(time.DateOnly)}
		default:
			return grid.Cell{Text: at.Format("2006-01-02T15:04:05.999")}
		}
	}
	// A duration is written like PT36H30M.
	if d, err := time.ParseDuration(strings.ToLower(strings.TrimPrefix(value, "PT"))); err == nil && d >= 0 {
		return elapsedTime(d.Round(time.Millisecond).Milliseconds())
	}
	return grid.Cell{Text: value}
}

func elapsedTime(ms int64) grid.Cell {
	return grid.Cell{Text: fmt.Sprintf("%02d", ms/time.Hour.Milliseconds()) + time.UnixMilli(ms).UTC().Format(":04:05.999")}
}

func (s *Sheet) numeric(value string, style style) grid.Cell {
	n, err := strconv.ParseFloat(value, 64)
	if err != nil || math.IsInf(n, 0) || math.IsNaN(n) {
		return fault("has %q where a number belongs", text.Clip(value, 40))
	}
	switch {
	case style.kind != plainNumber:
		return s.date(n, style.kind)
	case style.mask != nil && n >= 0 && n < 1e15 && n == math.Trunc(n):
		return grid.Cell{Text: style.mask.show(n)}
	}
	return grid.Cell{Kind: grid.Literal, Text: number(value, n)}
}

var integer = regexp.MustCompile(`^-?[1-9]\d*$`)

// number writes 59.96999999999999 as the 59.97 that is shown, since a spreadsheet keeps 15 digits. An integer that
// may have lost more gets an exponent, which is the same amount but is refused as an identifier.
func number(written string, n float64) string {
	if len(written) > 15 {
		n, _ = strconv.ParseFloat(strconv.FormatFloat(n, 'e', 14, 64), 64) // It has just been written.
	}
	switch {
	case math.Abs(n) < 1e15:
		return strconv.FormatFloat(n, 'f', -1, 64)
	case integer.MatchString(written) && len(strings.Trim(written, "-0")) > 15:
		return written
	}
	return strconv.FormatFloat(n, 'E', -1, 64)
}

// date reads a count of days. It has no time zone.
func (s *Sheet) date(days float64, kind numberKind) grid.Cell {
	const day, lastDay = 24 * 60 * 60 * 1000, 2958465 // In milliseconds; 31 December 9999.
	if days < 0 || days >= lastDay+1 {
		return fault("is formatted as a date or time, and %v is none", days)
	}
	ms := int64(math.Round(days * day))
	clock := time.UnixMilli(ms % day).UTC()
	if kind == duration || (kind == timeOfDay || kind == dayOrTime) && ms < day {
		return elapsedTime(ms)
	}
	// The count from 1900 includes a 29 February that the year did not have.
	whole, epoch := int(ms/day), time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
	switch {
	case s.book.Properties.Date1904:
		epoch = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	case ms == 0:
		return grid.Cell{} // What a formula makes of an empty date.
	case s.book.Properties.Compatible != nil && !*s.book.Properties.Compatible:
	case whole == 0 || whole == 60:
		return fault("is formatted as a date, and %v is none", days)
	case whole < 60:
		whole++
	}
	date := epoch.AddDate(0, 0, whole).Format(time.DateOnly)
	if (kind == calendarDay || kind == dayOrTime) && ms%day == 0 {
		return grid.Cell{Text: date}
	}
	return grid.Cell{Text: date + clock.Format("T15:04:05.999")}
}
