package held

import (
	"slices"

	"github.com/crosswalk/crosswalk/internal/format/jq"
)

// Heard is what a report comes to.
type Heard struct {
	// Edits names the values that are the target's own word, and Doubted those that it has to be asked about.
	Edits, Doubted []string
	// Echo means that it is the first report of a write of ours, and has nothing else.
	Echo bool
	// Lifted means that it has ended a doubt.
	Lifted bool
	// Fresh means that each edit has taken the place of another value there.
	Fresh bool
}

// verdict is what one reported value is.
type verdict int

const (
	known verdict = iota // It says nothing new.
	echo                 // It is the first report of what we have sent.
	edit
	doubted
)

// Hear takes in a report, which may be late, repeated or out of order.
func (r *Record) Hear(report Report) (h Heard) {
	h.Fresh, r.Untold = r.Written, r.Untold && r.Mark.After(report.Mark)
	open, repeats := len(r.Questions()), false
	for _, name := range report.Values.Names() {
		told := report.Values[name]
		if r.Fields[name] == nil && Empty(told) {
			if r.Written && r.Before == nil {
				continue
			}
			h.Fresh = false
		}
		switch r.hear(name, doubt{Is: raw(told), Mark: report.Mark}) {
		case echo:
			h.Echo = true
		case edit:
			h.Edits = append(h.Edits, name)
		case doubted:
			h.Doubted = append(h.Doubted, name)
		case known:
			// It may be an edit's report again.
			repeats = repeats || r.Fields[name].Holds != nil && r.Fields[name].Holds.Own
		}
	}
	r.Mark = r.Mark.Or(report.Mark)
	h.Lifted = len(r.Questions()) < open
	r.Untold = r.Untold || len(h.Doubted) > 0
	h.Echo = h.Echo && !repeats && len(h.Edits)+len(h.Doubted) == 0
	return h
}

func (r *Record) hear(name string, d doubt) verdict {
	f, told := r.field(name), decoded(d.Is)
	tried, before := f.trying(func(v *value) bool { return v.is(told) }), f.earlier(told)
	switch {
	case tried != nil && !tried.Heard:
		return tried.heard()
	case f.Holds.is(told):
		v := f.confirm(d.Mark)
		if v == echo || len(f.Trying) == 0 || !slices.ContainsFunc(f.Doubts, func(other doubt) bool { return other.Early }) {
			return v
		}
		// It may take back an edit that has yet to count.
		d.Early = true
		return f.doubt(d)
	case tried != nil:
		return known
	case f.Rival.is(told) && f.Rival.Own && len(f.Trying) == 0 && d.Mark.After(f.Mark):
		// No write of ours has followed the edit, so a person has set the value back.
		f.retireRival()
		return r.edited(f, d)
	case f.Rival.is(told):
		return f.hearRival(d)
	case before != nil && before.Until.After(d.Mark):
		return before.heard(told)
	case len(f.Trying) > 0:
		// Only the reply can say how the target spells what it is being sent.
		d.Early = true
		return f.doubt(d)
	case r.presumes(f, told) && before == nil:
		f.Holds.spelt(told)
		return f.confirm(d.Mark)
	case before != nil:
		d.First = before.heard(told) == echo
		return f.doubt(d)
	case f.Holds.mayBe(told):
		return f.doubt(d)
	case r.Gets && f.Holds != nil && f.Holds.Checked && !d.Mark.After(f.Mark):
		// Our write has overwritten no edit. So either the target holds this one, or the person has replaced it.
		return f.doubt(d)
	}
	return r.edited(f, d)
}

func (f *field) hearRival(d doubt) verdict {
	if f.Mark.After(d.Mark) {
		return known
	}
	f.Rival.Told++
	if f.mayTakeBack(d) {
		d.Early = false // To hear it again would count it twice.
		return f.doubt(d)
	}
	return doubted
}

// presumes reports whether a value is the echo that is due, in the target's spelling. An empty one may well be an edit.
func (r *Record) presumes(f *field, told jq.Value) bool {
	return r.Echoes && f.Holds.mayBe(told) && !Empty(told)
}

func (v *value) heard() verdict {
	first := !v.Heard && !v.Own
	if v.Heard, v.Unread = true, false; first {
		return echo
	}
	return known
}

func (p *past) heard(told jq.Value) verdict {
	if digest := digestOf(told); digest != p.Digest {
		p.Spelt = digest
	}
	first := !p.Heard && !p.Own
	if p.Heard = true; first {
		return echo
	}
	return known
}

// confirm is for a report of what the field holds. That lifts the doubts which are surely older, or were echoes that were due.
func (f *field) confirm(at Mark) verdict {
	f.Doubts = slices.DeleteFunc(f.Doubts, func(d doubt) bool {
		return !d.Early && !f.madeAnew(d) && !f.hides(d) && (at.After(d.Mark) || d.First && !d.Mark.After(at))
	})
	f.shown(at)
	return f.Holds.heard()
}

// madeAnew reports whether a doubted value is from a time at which the field had left it behind.
func (f *field) madeAnew(d doubt) bool {
	before := f.earlier(decoded(d.Is))
	return before != nil && d.Mark.After(before.Until)
}

func (f *field) doubt(d doubt) verdict {
	const mostKept = 20
	same := func(other doubt) bool { return Same(decoded(other.Is), decoded(d.Is)) }
	if i := slices.IndexFunc(f.Doubts, same); i >= 0 {
		d.Mark, d.First = d.Mark.Or(f.Doubts[i].Mark), false
	}
	f.Doubts = slices.DeleteFunc(f.Doubts, same)
	f.Doubts = append(f.Doubts[max(len(f.Doubts)+1-mostKept, 0):], d)
	return doubted
}

// edited is for a value that we have never sent, so somebody has entered it there. It may have been overwritten since.
func (r *Record) edited(f *field, d doubt) verdict {
	v := value{Is: d.Is, Own: true, Heard: true}
	for i := range f.Past {
		if p := &f.Past[i]; d.Mark.After(p.Since) && p.Until.After(d.Mark) {
			p.Until = d.Mark
		}
	}
	// A later edit has counted, or the field has had one value both before and after, so the person has taken it back.
	if f.Edited.After(d.Mark) || d.Mark.After(f.Since) && f.Mark.After(d.Mark) {
		f.retire(&v)
		f.Past[len(f.Past)-1].Until = f.Mark.Or(f.Edited)
		return known
	}
	r.Spoke, f.Edited, f.Crossing = true, f.Edited.Or(d.Mark), r.crossingOf(f, d)
	r.bounce(f)
	switch was := f.Holds; {
	case f.Mark.After(d.Mark):
		f.retire(&v)
		f.Past[len(f.Past)-1].Since, f.Past[len(f.Past)-1].Until = d.Mark, f.Since
	case was == nil || d.Mark.After(f.Mark) && f.Rival == nil:
		f.hold(v, d.Mark)
	case f.Rival != nil && !f.Rival.Own:
		ours := f.Rival
		f.Rival = nil
		f.hold(v, d.Mark)
		f.Rival = ours
	default:
		f.Holds, was.Own = nil, was.Own || was.Checked
		f.hold(v, d.Mark)
		f.Rival = &rival{value: *was, Overtook: d.Early && len(f.Trying) == 0 || r.Echoes && !was.Heard}
	}
	if len(f.Trying) == 0 && f.Holds.Own && (f.Rival == nil || f.Rival.Own) {
		f.Crossing = nil
	}
	return edit
}

// bounce is for a field that the target has changed.
func (r *Record) bounce(f *field) {
	if f.Holds != nil && !f.Holds.Own && !f.Holds.Heard {
		r.Bounces++
	}
}

// IsOurs reports whether a value of a replayed report has come of our own writes.
func (r *Record) IsOurs(name string, told jq.Value) bool {
	f := r.Fields[name]
	if f == nil {
		return r.Written && Empty(told)
	}
	digest := digestOf(told)
	if f.Holds.is(told) && f.Holds.Own || slices.ContainsFunc(f.Past, func(p past) bool { return p.Own && p.Digest == digest }) {
		return false
	}
	near := func(v *value) bool { return v != nil && !v.Own && (v.is(told) || MayStandFor(told, v.ours())) }
	before := f.earlier(told)
	return near(f.Holds) || near(f.rivalValue()) || f.trying(near) != nil || before != nil && !before.Own
}

// Reconsider hears the reports again that came during a write, and returns those that are edits.
// No call may be under way.
func (r *Record) Reconsider() (edits Report) {
	edits.Values = Values{}
	for _, name := range r.names() {
		f := r.Fields[name]
		doubts := f.Doubts
		f.Doubts = nil
		for _, d := range doubts {
			told := decoded(d.Is)
			v := doubted
			switch {
			case !d.Early:
				f.doubt(d)
			case len(f.Trying) == 0 || f.Holds.is(told) || f.Rival.is(told):
				v = r.hear(name, d)
			case f.earlier(told) == nil && f.trying(func(v *value) bool { return v.mayBe(told) }) == nil && !f.Holds.mayBe(told):
				v = r.edited(f, d)
			default:
				f.doubt(d)
			}
			if v == edit {
				edits.Values[name], edits.Mark = told, edits.Mark.Or(d.Mark)
			}
		}
		for i := range f.Doubts {
			f.Doubts[i].Early = len(f.Trying) > 0 && f.Doubts[i].Early
		}
	}
	return edits
}

// Reason is for a record that cannot be read. It settles what the order of the target's own reports proves.
func (r *Record) Reason() (edits Report) {
	edits.Values = Values{}
	for _, name := range r.names() {
		f := r.Fields[name]
		doubts := f.Doubts
		f.Doubts = nil
		for _, d := range doubts {
			told := decoded(d.Is)
			before := f.earlier(told)
			switch {
			case f.madeAnew(d):
				if r.edited(f, d) == edit {
					edits.Values[name], edits.Mark = told, edits.Mark.Or(d.Mark)
				}
			case before != nil && (f.Mark.After(d.Mark) || before.Until.After(d.Mark)):
			case !f.hasHad(told) && r.presumes(f, told):
				f.Holds.spelt(told)
			default:
				f.Doubts = append(f.Doubts, d)
			}
		}
		// Of two edits there, the one that was reported last stands.
		if f.Rival != nil && f.Rival.Own {
			f.retireRival()
		}
	}
	return edits
}
