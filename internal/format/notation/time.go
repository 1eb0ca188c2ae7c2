package notation

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/crosswalk/crosswalk/internal/text"
)

// Moment is a day, or an instant in the zone in which it was written. The zero Moment is none.
type Moment struct {
	at     time.Time
	detail detail
}

type detail int

const (
	none detail = iota
	dayOnly
	withClock
)

// None reports whether the sender wrote a blank or an all-zero date.
func (m Moment) None() bool { return m.detail == none }

// Instant returns the moment in UTC. For a day, that is its beginning.
func (m Moment) Instant() time.Time { return m.at.UTC() }

// Day returns the day as 2024-12-31.
func (m Moment) Day() string { return m.at.Format(time.DateOnly) }

// Time returns Instant in RFC 3339.
func (m Moment) Time() string { return m.Instant().Format(time.RFC3339Nano) }

// String returns all that the sender wrote: the day alone, or with its time and offset.
func (m Moment) String() string {
	if m.detail == dayOnly {
		return m.Day()
	}
	if _, offset := m.at.Zone(); offset%60 != 0 {
		return m.Time() // RFC 3339 has no seconds in an offset.
	}
	return m.at.Format(time.RFC3339Nano)
}

var (
	allZero   = regexp.MustCompile(`^(0*|0+[-./]0+[-./]0+([T ][0:.]+Z?)?)$`)
	dotNet    = regexp.MustCompile(`^/Date\((-?\d+)([-+]\d{4})?\)/$`)
	longCount = regexp.MustCompile(`^-?\d{9,}(\.\d+)?$`)
	anyCount  = regexp.MustCompile(`^-?\d+(\.\d+)?$`)
	// A day and then a clock, a zone or both. A weekday before it, as in mail, says nothing.
	dayAndMore = regexp.MustCompile(
		`^(?:[A-Z][a-z]{2}, )?(?:(.+?)(?:[Tt]|,? +)(\d\d?:\d\d.*)|([\d-]{8,10})T(\d{4}.*)|(\d{4}-\d\d-\d\d)(Z|[-+]\d\d:\d\d))$`)

	errDayNumber = errors.New("which looks like a day number, or a small count of seconds; set the mapping's date_format to " +
		`excel_1900, excel_1904, epoch_days or epoch_s, or name the unit as in time("days")`)
	errNoDate = errors.New("which is no date, or could be two; set the mapping's date_format, such as DD/MM/YYYY")
)

// Moment reads a date or a time from text.
func (n Notation) Moment(s string) (Moment, error) {
	s = strings.TrimSpace(s)
	if at, err := time.Parse(time.RFC3339, s); err == nil {
		return within(at)
	}
	if n.Dates.Unit != "" && anyCount.MatchString(s) {
		return n.epoch(s, n.Dates.Unit)
	}
	if allZero.MatchString(s) {
		return Moment{}, nil
	}
	if day, ok := n.Dates.readDay(s); ok {
		return n.startOf(day), nil
	}
	if m := dotNet.FindStringSubmatch(s); m != nil {
		if zone, err := text.Zone(m[2]); err == nil {
			n.Zone = cmp.Or(zone, n.Zone)
		}
		return n.epoch(m[1], "ms")
	}
	if m := dayAndMore.FindStringSubmatch(s); m != nil {
		if m[3] != "" {
			n.Dates = DateFormat{} // ISO 8601's basic form, whatever the format.
		}
		if day, ok := n.Dates.readDay(m[1] + m[3] + m[5]); ok {
			return n.onDay(day, m[2]+m[4], m[6])
		}
	}
	for _, layout := range []string{n.Dates.clock, "20060102150405"} {
		wall, err := time.Parse(layout, s)
		if err != nil {
			continue
		}
		// To a layout, a Z is only a letter.
		if strings.HasSuffix(s, "Z") || strings.HasSuffix(s, "UTC") {
			n.Zone = time.UTC
		}
		return place(wall, n.zone())
	}
	// Fewer digits are more likely a date in some other spelling than a time before 1973.
	if longCount.MatchString(s) {
		return n.epoch(s, "")
	}
	if anyCount.MatchString(s) && len(strings.Split(s, ".")[0]) < 6 {
		return Moment{}, errDayNumber
	}
	return Moment{}, errNoDate
}

// Count reads a time from a JSON number: seconds since 1970, unless the format says otherwise.
func (n Notation) Count(number string) (Moment, error) {
	number, err := Shift(number, 0)
	if err != nil {
		return Moment{}, err
	}
	// 20241231 and 20241231235900 are spellings that systems without a type for dates keep in numbers.
	if len(number) == 8 || len(number) == 14 || n.Dates.day != "" && number != "0" {
		return n.Moment(number)
	}
	// As seconds, that would be within the first weeks of 1970.
	if whole, _, _ := strings.Cut(strings.TrimPrefix(number, "-"), "."); n.Dates.Unit == "" && len(whole) < 8 && number != "0" {
		return Moment{}, errDayNumber
	}
	return n.epoch(number, n.Dates.Unit)
}

func (n Notation) zone() *time.Location { return cmp.Or(n.Zone, time.UTC) }

func (n Notation) startOf(day time.Time) Moment {
	at := time.Date(day.Year(), day.Month(), day.Day(), 0, 0, 0, 0, n.zone())
	if at.Day() != day.Day() {
		_, at = at.ZoneBounds() // The clocks skipped midnight.
	}
	return Moment{at, dayOnly}
}

// onDay reads the clock that follows a day or, as XML Schema's dates may have, only a zone.
func (n Notation) onDay(day time.Time, clock, zoneAlone string) (Moment, error) {
	if clock == "" {
		zone, err := text.Zone(zoneAlone)
		if err != nil {
			return Moment{}, fmt.Errorf("which %w", err)
		}
		return Notation{Zone: zone}.startOf(day), nil
	}
	since, zone, err := text.Clock(clock)
	if err != nil {
		return Moment{}, fmt.Errorf("which %w", err)
	}
	return place(day.Add(since), cmp.Or(zone, n.zone()))
}

func place(wall time.Time, zone *time.Location) (Moment, error) {
	at, err := text.Place(wall, zone)
	if err != nil {
		return Moment{}, fmt.Errorf("which %w; it needs an offset, or a time_zone that has no such change, such as Etc/GMT-1", err)
	}
	return within(at.In(zone))
}

// epoch reads a decimal count. Without a unit it takes seconds, and refuses a count too large to be meant so.
func (n Notation) epoch(count string, unit Unit) (Moment, error) {
	if first, ok := firstDays[unit]; ok {
		return n.days(count, unit, first)
	}
	const mostSeconds = 11
	seconds, err := Shift(count, -places[unit])
	if err != nil {
		return Moment{}, err
	}
	whole, fraction, _ := strings.Cut(seconds, ".")
	if len(strings.TrimPrefix(whole, "-")) > mostSeconds {
		return Moment{}, fmt.Errorf(`which is too large for %s since 1970; name its unit, as in date_format: epoch_ms or time("ms")`,
			cmp.Or(string(unit), "seconds"))
	}
	// Both are digits, and few enough.
	s, _ := strconv.ParseInt(whole, 10, 64)
	ns, _ := strconv.ParseInt((fraction + "000000000")[:9], 10, 64)
	if whole[0] == '-' {
		ns = -ns
	}
	return within(time.Unix(s, ns).In(n.zone()))
}

func (n Notation) days(count string, unit Unit, first time.Time) (Moment, error) {
	const most, marchOf1900 = 3e6, 61
	days, err := strconv.ParseFloat(count, 64)
	switch {
	case err != nil || math.Abs(days) > most:
		return Moment{}, errors.New("which is too large for a count of days")
	case unit != Days && days == 0:
		return Moment{}, nil // What a formula makes of an empty date.
	case unit == Excel1900 && days < marchOf1900:
		return Moment{}, errors.New("which is before March 1900, where spreadsheets disagree about the day")
	}
	whole := math.Floor(days)
	day := first.AddDate(0, 0, int(whole))
	if _, err := within(day); err != nil || days == whole {
		return n.startOf(day), err
	}
	return place(day.Add(time.Duration((days-whole)*float64(24*time.Hour)).Round(time.Millisecond)), n.zone())
}

func within(at time.Time) (Moment, error) {
	if year := at.UTC().Year(); year < 0 || year > 9999 {
		return Moment{}, errors.New("which is outside the years 0 to 9999")
	}
	return Moment{at, withClock}, nil
}
