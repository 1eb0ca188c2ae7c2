package xlsxfile

import (
	"regexp"
	"strings"
)

// numberKind is what a number stands for. Only its format tells a date from any other.
type numberKind uint8

const (
	plainNumber numberKind = iota
	calendarDay
	dayAndTime
	timeOfDay
	duration
	// dayOrTime is a built-in format that shows a day in some East Asian countries, and a time in others.
	dayOrTime
)

// style is what a cell's format says of its number.
type style struct {
	kind numberKind
	mask mask
}

func (s *Sheet) loadStyles(part string) error {
	if part == "" {
		return nil
	}
	type format struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	}
	var styles struct {
		Formats []format `xml:"numFmts>numFmt"`
		Cells   []struct {
			Format int `xml:"numFmtId,attr"`
		} `xml:"cellXfs>xf"`
	}
	if err := s.decode(part, &styles); err != nil {
		return err
	}
	own := map[int]style{}
	for _, f := range styles.Formats {
		format := style{kind: kindOfCode(f.Code)}
		if format.kind == plainNumber && len(f.Code) <= longestFormat {
			format.mask = maskOf(f.Code)
		}
		own[f.ID] = format
	}
	for _, cell := range styles.Cells {
		format, ok := own[cell.Format]
		if !ok {
			format.kind = builtInKind(cell.Format)
		}
		s.styles = append(s.styles, format)
	}
	return nil
}

// longestFormat is what a spreadsheet allows.
const longestFormat = 255

// builtInKind knows the formats that a workbook need not spell out: ECMA-376, part 1, 18.8.30. Those from 27 to 36 and 50
// to 58 are East Asian, and those from 71 to 81 Thai.
func builtInKind(id int) numberKind {
	switch id {
	case 22, 77:
		return dayAndTime
	case 46, 79:
		return duration
	case 18, 19, 20, 21, 32, 33, 45, 47, 75, 76, 78, 80:
		return timeOfDay
	case 34, 35, 52, 53, 55, 56:
		return dayOrTime
	case 14, 15, 16, 17, 27, 28, 29, 30, 31, 36, 50, 51, 54, 57, 58, 71, 72, 73, 74, 81:
		return calendarDay
	}
	return plainNumber
}

var (
	// decoration matches a format's quoted and escaped text, padding, colours, conditions and currencies.
	decoration  = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]]*\]|general|am/pm`)
	thaiLetters = strings.NewReplacer("ว", "d", "ด", "m", "ป", "y", "ช", "h", "น", "m", "ท", "s")
	elapsed     = regexp.MustCompile(`\[(h+|m+|s+)\]`)
)

func kindOfCode(code string) numberKind {
	code = thaiLetters.Replace(strings.ToLower(code))
	bare := decoration.ReplaceAllString(code, "")
	hasTime := strings.ContainsAny(bare, "hs")
	switch {
	case elapsed.MatchString(code):
		return duration
	case strings.Contains(bare, "#") || strings.Contains(bare, "0") && !strings.Contains(bare, "s.0"):
		return plainNumber // Its letters are a unit or a currency.
	case hasTime && strings.ContainsAny(bare, "yd"):
		return dayAndTime
	case hasTime:
		return timeOfDay
	case strings.ContainsAny(bare, "ymd"):
		return calendarDay
	}
	return plainNumber
}
