package notation

import (
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/crosswalk/crosswalk/internal/text"
)

// Unit is what a time that is written as a number counts since 1970.
type Unit string

// places gives each unit's decimal places of a second.
var places = map[Unit]int{"s": 0, "ms": 3, "us": 6, "ns": 9}

// The units that count days, which name a day and a clock but no zone.
const (
	Days      Unit = "days"
	Excel1900 Unit = "excel_1900"
	Excel1904 Unit = "excel_1904"
)

// firstDays gives each of those its day 0. For Excel's count from 1900, that holds from March 1900 on.
var firstDays = map[Unit]time.Time{
	Days: time.Unix(0, 0).UTC(), Excel1900: time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC), Excel1904: time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC),
}

// Known reports whether it is a unit.
func (u Unit) Known() bool {
	_, ok := places[u]
	_, countsDays := firstDays[u]
	return ok || countsDays
}

// DateFormat is a sender's spelling of dates. The zero DateFormat takes those that cannot mean two days.
type DateFormat struct {
	// day and clock are layouts of package time. clock includes the day.
	day, clock string
	// Unit is set for a sender that writes numbers.
	Unit Unit
}

var (
	dayTokens = strings.NewReplacer(
		"YYYYMMDD", "20060102", "YYYY", "2006", "YY", "06", "MMMM", "January", "MMM", "Jan", "MM", "1", "DD", "2")
	clockTokens = strings.NewReplacer("hh", "15", "HH", "15", "mm", "04", "ss", "05")
	beforeClock = regexp.MustCompile(`^(.*?)[ T,_-]*(?:hh|HH)[^YMD]*(?:[AP]M\b[^YMD]*)?$`)
	dayParts    = []*regexp.Regexp{regexp.MustCompile(`YYYY|YY`), regexp.MustCompile(`M{2,4}`), regexp.MustCompile(`DD`)}

	errDateFormat = errors.New("date_format needs YYYY or YY, MM and DD, and may end in hh:mm:ss, " +
		"as in DD.MM.YYYY; or it is one of epoch_s, epoch_ms, epoch_us, epoch_ns, epoch_days, excel_1900 and excel_1904")
)

// ParseDateFormat reads a format such as DD.MM.YYYY, DD.MM.YY hh:mm:ss or epoch_ms.
func ParseDateFormat(s string) (DateFormat, error) {
	if s == "" {
		return DateFormat{}, nil
	}
	if unit, ok := strings.CutPrefix(s, "epoch_"); ok != strings.HasPrefix(unit, "excel_") && Unit(unit).Known() {
		return DateFormat{Unit: Unit(unit)}, nil
	}
	day, clock := s, ""
	if m := beforeClock.FindStringSubmatch(s); m != nil {
		day, clock = m[1], s[len(m[1]):]
	}
	for _, token := range dayParts {
		if len(token.FindAllString(day, -1)) != 1 {
			return DateFormat{}, errDateFormat
		}
	}
	day = dayTokens.Replace(day)
	return DateFormat{day: day, clock: clockTokens.Replace(day + clock)}, nil
}

// readDay takes ISO 8601 beside the format, since a sender's dates are seldom all alike.
func (f DateFormat) readDay(s string) (time.Time, bool) {
	if day, err := time.Parse(time.DateOnly, s); err == nil {
		return day, true
	}
	if f.day == "" {
		return text.Day(s)
	}
	day, err := time.Parse(f.day, s)
	return day, err == nil
}
