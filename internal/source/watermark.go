package source

import (
	"cmp"
	"encoding/json"
	"math/big"
	"regexp"
	"time"

	"github.com/crosswalk/crosswalk/internal/caller"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format/jq"
	"github.com/crosswalk/crosswalk/internal/format/notation"
)

// watermark is how far a source has been read: a time, or a number.
type watermark struct {
	Time time.Time `json:"time,omitzero"`
	// Wall means that the source writes its times without a zone, and so is asked that way.
	Wall   bool     `json:"wall,omitzero"`
	Number *big.Rat `json:"number,omitzero"`
}

func (w watermark) isZero() bool { return w.Time.IsZero() && w.Number == nil }

func (w watermark) String() string {
	switch {
	case w.Number != nil:
		places, _ := w.Number.FloatPrec()
		return w.Number.FloatString(places)
	case w.isZero():
		return ""
	}
	return w.Time.UTC().Format(time.RFC3339Nano)
}

func (w watermark) or(other watermark) watermark {
	if w.Number != nil && other.Number != nil && w.Number.Cmp(other.Number) >= 0 || other.isZero() ||
		other.Number == nil && w.Time.After(other.Time) {
		return w
	}
	return other
}

// unit returns that of a number which counts the time since 1970, or 0 if it is none of the last thirty years.
func (w watermark) unit(now time.Time) time.Duration {
	if w.Number == nil {
		return 0
	}
	n, _ := w.Number.Float64()
	for _, unit := range []time.Duration{time.Second, time.Millisecond, time.Microsecond} {
		if nanos := n * float64(unit); nanos > float64(now.AddDate(-30, 0, 0).UnixNano()) && nanos <= float64(now.UnixNano()) {
			return unit
		}
	}
	return 0
}

// after reports whether it is a moment after another. unit is that of the source's numbers, or 0.
func (w watermark) after(moment time.Time, unit time.Duration) bool {
	if w.Number == nil {
		return w.Time.After(moment)
	}
	return unit > 0 && w.Number.Cmp(big.NewRat(moment.UnixNano(), int64(unit))) > 0
}

const usualOverlap = 15 * time.Minute

// since returns where a run begins, as the source writes it, or nil.
func (w watermark) since(overlap *config.Lookback, zone *time.Location) jq.Value {
	back := cmp.Or(overlap, &config.Lookback{Duration: usualOverlap})
	switch {
	case w.isZero():
		return nil
	case w.Number != nil:
		less := back.Number
		if unit := w.unit(time.Now()); unit > 0 {
			less += int64(back.Duration / unit)
		}
		return json.Number(watermark{Number: new(big.Rat).Sub(w.Number, big.NewRat(less, 1))}.String())
	case w.Wall:
		// The wall clock goes back an hour each autumn, so the overlap is taken off both ways.
		const layout = "2006-01-02T15:04:05"
		wall, _ := time.Parse(layout, w.Time.In(zone).Format(layout))
		return min(wall.Add(-back.Duration).Format(layout), w.Time.Add(-back.Duration).In(zone).Format(layout))
	}
	return w.Time.Add(-back.Duration - time.Duration(back.Number)*time.Second).UTC().Format(time.RFC3339)
}

// settling is the overlap for numbers that are no times, such as a row version. A transaction may draw one and commit
// after a higher one has been read, so each stretch of numbers is read once more when the overlap has passed.
type settling struct {
	// Settled is how far that has been done. Seen is the end of the next stretch, and SeenAt when that was read.
	Settled watermark `json:"settled,omitzero"`
	Seen    watermark `json:"seen,omitzero"`
	SeenAt  time.Time `json:"seen_at,omitzero"`
}

// due reports whether a run that begins now reads the stretch again.
func (s settling) due(overlap *config.Lookback) bool {
	wait := cmp.Or(overlap, &config.Lookback{Duration: usualOverlap}).Duration
	return !s.Seen.isZero() && wait > 0 && time.Since(s.SeenAt) >= wait
}

// follow takes the watermark after a run, which may have read the stretch again.
func (s *settling) follow(w watermark, reread bool) {
	if reread {
		*s = settling{Settled: s.Seen}
	}
	if s.Seen.isZero() && w.Number != nil && w.unit(time.Now()) == 0 && w.String() != s.Settled.String() {
		s.Seen, s.SeenAt = w, time.Now()
	}
}

var (
	plainNumber = regexp.MustCompile(`^-?\d{1,30}(\.\d{1,12})?$`)
	hasZone     = regexp.MustCompile(`\d:\d\d.*([A-Za-z]|[-+]\d\d(:?\d\d)?)$`)
)

// readWatermark returns the zero watermark for null.
func readWatermark(v jq.Value, n notation.Notation) (w watermark, err error) {
	written, isText := v.(string)
	if !isText && v != nil {
		written = jq.Preview(v)
	}
	if plainNumber.MatchString(written) {
		w.Number, _ = new(big.Rat).SetString(written) // It has been matched.
		return w, nil
	}
	if w.Time, err = time.Parse(time.RFC3339Nano, written); err == nil {
		return w, nil
	}
	moment, err := n.Moment(written)
	if err != nil {
		return w, &caller.Failure{Cause: "watermark yields neither a time nor a number", Detail: jq.Preview(v)}
	}
	if !moment.None() {
		w.Time, w.Wall = moment.Instant(), !hasZone.MatchString(written)
	}
	return w, nil
}

// stamps gathers the watermarks of a run's records.
type stamps struct {
	Highest watermark     `json:"highest,omitzero"`
	Unit    time.Duration `json:"unit,omitzero"`
	// Moved means that a record has changed while the run was reading.
	Moved bool `json:"moved,omitzero"`
}

// add takes no stamp that is after the start of the run, since what changes until then may have a lower one.
func (s *stamps) add(w watermark, began time.Time) {
	if s.Unit == 0 {
		if s.Unit = w.unit(began); s.Highest.after(began, s.Unit) {
			s.Highest = watermark{}
		}
	}
	if w.after(began.Add(-time.Second), s.Unit) && !w.after(time.Now().Add(time.Minute), s.Unit) {
		s.Moved = true
	}
	if !w.after(began, s.Unit) {
		s.Highest = s.Highest.or(w)
	}
}
