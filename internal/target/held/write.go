package held

import "slices"

// Instead returns, for each way in which the target may hold other values than Holds, those values.
func (r *Record) Instead() (others []Values) {
	for name, f := range r.Fields {
		maybe := slices.Clone(f.Trying)
		if f.Rival != nil {
			maybe = append(maybe, f.Rival.value)
		}
		for i, v := range maybe {
			if i == len(others) {
				others = append(others, Values{})
			}
			others[i][name] = v.ours()
		}
	}
	return others
}

// Begin notes a write before it goes out, since its echo may come before its reply.
// checked says that it can overwrite no edit which we have not seen.
func (r *Record) Begin(call string, sent Values, checked bool) {
	r.Refused(call)
	r.Written, r.Untold = true, true
	for name, v := range sent {
		f, next := r.field(name), value{Is: raw(v), Unread: true, Call: call, Checked: checked}
		if f.Holds != nil && Same(f.Holds.ours(), v) {
			next.Is, next.For, next.Unread = f.Holds.Is, f.Holds.For, f.Holds.Unread
		}
		// A repeat stands for the earlier tries, which may have had their effect.
		if same := f.trying(func(t *value) bool { return Same(t.ours(), v) }); same == nil {
			f.Trying = append(f.Trying, next)
		} else {
			same.Checked = same.Checked && checked
		}
	}
}

// Refused notes that a write has had no effect.
func (r *Record) Refused(call string) {
	for _, f := range r.Fields {
		f.Trying = slices.DeleteFunc(f.Trying, func(v value) bool { return v.Call == call })
	}
}

// Wrote notes that the target has taken a write. reply has what it has answered with, if anything.
func (r *Record) Wrote(sent Values, reply Report) {
	respelt := false
	r.Unanswered++
	r.Owed, r.Unknown, r.Deleting, r.Returned, r.Mark = false, false, false, false, r.Mark.Or(reply.Mark)
	for name, v := range sent {
		f := r.field(name)
		tried := f.trying(func(t *value) bool { return Same(t.ours(), v) })
		if tried == nil {
			continue
		}
		now := *tried
		if told, shown := reply.Values[name]; shown {
			now.spelt(told)
		}
		if f.Holds != nil && !f.Holds.Own && f.Rival == nil && !Same(f.Holds.ours(), v) {
			r.Bounces = 0
		}
		if f.Crossing != nil && f.Crossing.Edit != digestOf(v) {
			f.Crossing = nil
		}
		respelt = respelt || f.Holds != nil && f.Holds.For != nil
		r.Owed = r.Owed || now.Unread
		f.settle(now, reply.Mark)
	}
	// An echo shows the spelling as well, unless that is too unlike ours to be recognised.
	r.Owed = r.Owed && (respelt || !r.Echoes)
}

// settle ends the tries with a value that the field now holds.
func (f *field) settle(now value, at Mark) {
	for _, other := range f.Trying {
		if !Same(other.ours(), now.ours()) {
			f.retire(&other)
		}
	}
	f.Trying = nil
	f.hold(now, at)
}

// Assume is for a record of an earlier release, which has sent these values. Without sure, they may not have arrived.
func (r *Record) Assume(sent Values, sure bool) {
	for name, digests := range r.Before.Values {
		for _, digest := range digests {
			r.field(name).Past = append(r.field(name).Past, past{Digest: digest})
		}
	}
	if r.Begin("", sent, false); sure {
		r.Wrote(sent, Report{})
		r.Owed, r.Unanswered = false, 0
	}
}
