package held

import (
	"cmp"
	"slices"

	"github.com/crosswalk/crosswalk/internal/format/jq"
)

// Reading is a record as its target has just shown it, with no write of ours under way.
type Reading struct {
	Report
	// Earlier is the record as it was known when the request went out. What has been heard since may be newer.
	Earlier *Record
	// Ours has the object's values.
	Ours Values
	// Trusted means that the mapping is meant for such replies. Any other is believed only where it settles a doubt.
	Trusted bool
	// Unquiet means that a write which got no answer may still take effect.
	Unquiet bool
}

// Lags reports whether a reading is older than what is known, as one from a search may be.
func (r *Record) Lags(reading Report) bool { return r.Mark.After(reading.Mark) }

// Read takes in a reading, and returns the edits that nothing had told of.
func (r *Record) Read(reading Reading) (edits Report) {
	edits = Report{Values: Values{}, Mark: reading.Mark}
	for _, name := range reading.Values.Names() {
		now, f := reading.Values[name], r.Fields[name]
		if f == nil && Empty(now) && !r.Unknown || f.changedSince(reading.Earlier.Fields[name]) {
			continue
		}
		if f == nil && !reading.Trusted {
			continue
		}
		if v, isEdit := r.read(name, now, reading); isEdit {
			edits.Values[name], r.Spoke = v, true
		}
	}
	r.Owed, r.Mark = false, r.Mark.Or(reading.Mark)
	r.Unknown = r.Unknown && !reading.Trusted
	return edits
}

func (f *field) changedSince(earlier *field) bool {
	if f == nil || earlier == nil {
		return f != earlier
	}
	if (f.Holds == nil) != (earlier.Holds == nil) || f.Holds != nil && !f.Holds.is(decoded(earlier.Holds.Is)) {
		return true
	}
	return slices.ContainsFunc(f.Doubts, func(d doubt) bool {
		return !slices.ContainsFunc(earlier.Doubts, func(e doubt) bool { return string(e.Is) == string(d.Is) })
	})
}

func (r *Record) read(name string, now jq.Value, reading Reading) (edited jq.Value, isEdit bool) {
	f, at := r.field(name), reading.Mark
	doubted := slices.ContainsFunc(f.Doubts, func(d doubt) bool { return Same(decoded(d.Is), now) })
	tried := f.trying(func(v *value) bool { return v.is(now) })
	if tried == nil && !f.Holds.is(now) {
		tried = f.trying(func(v *value) bool { return v.mayBe(now) })
		// The write may have had no effect, on a field that a person has cleared.
		if tried != nil && Empty(now) && f.Holds != nil && !f.Drops {
			f.doubt(doubt{Is: raw(now), Mark: at})
			return nil, false
		}
	}
	switch {
	case tried != nil:
		v := *tried
		v.spelt(now)
		f.settle(v, at)
	case f.Holds.is(now), r.presumes(f, now), r.Owed && f.Holds.mayBe(now) && (!Empty(now) || f.mayDrop()):
		f.Holds.spelt(now)
		f.Drops = Empty(now) && !Empty(f.Holds.ours())
		f.retireRival()
		f.shown(at)
	case f.Rival.is(now) && !f.Rival.Own:
		if !f.Rival.echoed() {
			// Either our write has overwritten the edit, or the person has taken it back.
			f.Rival.Told, f.Doubts = max(f.Rival.Told, 1), nil
			return nil, false
		}
		ours, coming := f.Rival.value, f.Message
		ours.spelt(now)
		f.Rival = nil
		f.hold(ours, at)
		f.Message = coming
	case f.Holds.mayBe(now) && !f.hasHad(now):
		if reading.Trusted {
			f.doubt(doubt{Is: raw(now), Mark: at})
		}
		return nil, false
	case !reading.Trusted && !doubted && !f.Rival.is(now):
		return nil, false
	case f.Holds == nil && (r.Unknown && r.Written || !r.Written && (Empty(now) || !Empty(reading.Ours[name]))):
		// Nothing says who has put it there, and it is about to be replaced.
		f.hold(value{Is: raw(now), Heard: true}, at)
	default:
		r.bounce(f)
		f.hold(value{Is: raw(now), Own: true}, at)
		f.Edited, f.Doubts, edited, isEdit = f.Edited.Or(at), nil, now, true
	}
	if !reading.Unquiet {
		for _, v := range f.Trying {
			f.retire(&v)
		}
		f.Trying = nil
		if f.Holds.Own {
			f.Crossing = nil
		}
	}
	return r.overwritten(f, edited, isEdit)
}

// mayDrop reports whether a field that is empty right after our write is so because the target does not keep that value.
// In a record that was in use, a person may as well have cleared it.
func (f *field) mayDrop() bool { return len(f.Past) == 0 || f.Drops }

// overwritten ends the doubts of a field that holds none of their values. Each was a late report, unless it is from
// a time at which the field had left that value behind, and before the one that it holds now. One that our write hides stays.
func (r *Record) overwritten(f *field, edited jq.Value, isEdit bool) (jq.Value, bool) {
	doubts := f.Doubts
	f.Doubts = nil
	for _, d := range doubts {
		switch {
		case f.Holds.is(decoded(d.Is)):
		case f.hides(d):
			f.Doubts = append(f.Doubts, d)
		case f.madeAnew(d) && f.Mark.After(d.Mark) && r.edited(f, d) == edit:
			edited, isEdit = decoded(d.Is), true
		}
	}
	return edited, isEdit
}

// Differs names the values of a listed record that the target is not known to hold. It changes nothing.
func (r *Record) Differs(listed, ours Values) (names []string) {
	for _, name := range listed.Names() {
		now, f := listed[name], cmp.Or(r.Fields[name], &field{})
		_, has := ours[name]
		switch {
		case f.Holds.is(now), f.Holds.mayBe(now) && !Empty(now):
		case f.Holds == nil && (!has || Same(now, ours[name])):
		default:
			names = append(names, name)
		}
	}
	return names
}
