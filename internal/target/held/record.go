// Package held knows what a target holds of one record, and how each value got there. It is pure.
// docs/write-back/echoes.md has the rules.
//
// Three things change a Record: a write of ours (write.go), a report that the target has sent and that may be of any
// age (hear.go), and a reading, which shows the record as it is now (read.go).
package held

import (
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/crosswalk/crosswalk/internal/format/jq"
)

// Record is what is known of one record at a target.
type Record struct {
	Fields map[string]*field `json:"fields,omitempty"`
	// Written means that we have sent it anything, and Program stands for the body's program at that time.
	Written bool   `json:"written,omitzero"`
	Program string `json:"program,omitzero"`
	// Object stands for our id of the object that it was last written for. A repair may have given it to another since.
	Object string `json:"object,omitzero"`
	// Unknown means that the target may hold anything in the fields of which nothing is noted.
	Unknown bool `json:"unknown,omitzero"`
	// Last stands for the last request, which may be repeated while it can still take effect.
	Last string `json:"last,omitzero"`
	// Reply is the target's last about it, if a call uses $held.
	Reply jsontext.Value `json:"reply,omitzero"`
	// Owed means that the reply to a write has not shown how the target spells the values.
	Owed bool `json:"owed,omitzero"`
	// Unanswered counts the writes since the last report, and Bounces those in a row that the target has changed again.
	Unanswered int `json:"unanswered,omitzero"`
	Bounces    int `json:"bounces,omitzero"`
	// Untold means that no report has come since the last write, whether sent or fetched.
	Untold bool `json:"untold,omitzero"`
	// Deleting means that we have asked for its delete. Returned means that a report has come after a delete.
	Deleting bool `json:"deleting,omitzero"`
	Returned bool `json:"returned,omitzero"`
	// Erasing means that the delete was for an erasure, so its object gets no new record unless a person asks for that.
	Erasing bool `json:"erasing,omitzero"`
	// Adopted means that find has brought it up.
	Adopted bool `json:"adopted,omitzero"`
	// Spoke means that a value of the target's own has counted.
	Spoke bool `json:"spoke,omitzero"`
	// Mark is the newest of any report or reading.
	Mark Mark `json:"mark,omitzero"`
	// Before is set for a record from before schema 033.
	Before *Before `json:"before,omitzero"`

	// Echoes says that the target is known to report our writes, and Gets that its records can be read.
	Gets   bool `json:"-"`
	Echoes bool `json:"-"`
}

// Before is what an earlier release has kept of its calls.
type Before struct {
	// Sent stands for the last body that the target has taken, and Values for those that each field has had of late.
	Sent   string              `json:"sent,omitzero"`
	Values map[string][]string `json:"values,omitzero"`
	// Taken means that it has been compared with the object.
	Taken bool `json:"taken,omitzero"`
}

// field is one value's story.
type field struct {
	// Holds is nil if that is not known.
	Holds *value `json:"holds,omitzero"`
	// Trying has the values of writes that have not been confirmed.
	Trying []value `json:"trying,omitempty"`
	// Rival is what it held before an edit whose report may have been older than that.
	Rival *rival `json:"rival,omitzero"`
	// Crossing lasts until a reading shows that edit, or another value takes its place in the object.
	Crossing *crossing `json:"crossing,omitzero"`
	// Past has the earlier values, of which reports may still come. Newest last.
	Past   []past  `json:"past,omitempty"`
	Doubts []doubt `json:"doubts,omitempty"`
	// Drops means that the target has not kept our last value, as far as a first write or a person could tell.
	Drops bool `json:"drops,omitzero"`
	// Since and Mark are the first and the last at which it is known to have held Holds.
	// Edited is that of the newest edit that has counted.
	Since  Mark `json:"since,omitzero"`
	Mark   Mark `json:"mark,omitzero"`
	Edited Mark `json:"edited,omitzero"`
	// Message is the number of one that brings Holds to the object, and may not have been applied yet.
	Message int64 `json:"message,omitzero"`
}

// value is one that the target holds or has held.
type value struct {
	// Is has the target's spelling. For has ours, if that differs.
	Is  jsontext.Value `json:"is"`
	For jsontext.Value `json:"for,omitzero"`
	// Own means that it was made at the target.
	Own bool `json:"own,omitzero"`
	// Unread means that Is is only what we have sent, and Heard that a report has had it.
	Unread bool `json:"unread,omitzero"`
	Heard  bool `json:"heard,omitzero"`
	// Checked means that our write cannot have overwritten an edit which we had not seen.
	Checked bool `json:"checked,omitzero"`
	// Call names the write that is trying it.
	Call string `json:"call,omitzero"`
}

type rival struct {
	value
	// Overtook means that our write was under way, or its echo still to come, when the edit was reported.
	Overtook bool `json:"overtook,omitzero"`
	// Told counts the reports of it since.
	Told int `json:"told,omitzero"`
}

// past keeps no value, since that may be another person's after an unmerge.
type past struct {
	Digest string `json:"d"`
	// Start stands for the beginning of a value whose spelling was never seen, and Spelt for the report that was taken for it.
	Start string `json:"s,omitzero"`
	Spelt string `json:"t,omitzero"`
	Own   bool   `json:"o,omitzero"`
	Heard bool   `json:"h,omitzero"`
	// Since is as in field, and Until is the first mark at which that is known to have had a later value.
	Since Mark `json:"f,omitzero"`
	Until Mark `json:"u,omitzero"`
}

// doubt is a reported value that is either an edit, or comes of a write of ours.
type doubt struct {
	Is   jsontext.Value `json:"is"`
	Mark Mark           `json:"mark,omitzero"`
	// Early means that it came while a write was under way, and is heard again after that.
	Early bool `json:"early,omitzero"`
	// First means that an echo of it was still to come.
	First bool `json:"first,omitzero"`
}

// Report is some of a record's values, as its target's mapping reads them.
type Report struct {
	Values Values
	Mark   Mark
}

func raw(v jq.Value) jsontext.Value { return jsontext.Value(Spell(v)) }

func decoded(raw jsontext.Value) jq.Value {
	const deepest = 1000
	v, _ := jq.Decode(raw, deepest) // It was written by Spell.
	return v
}

func (v *value) is(told jq.Value) bool {
	return v != nil && (Same(decoded(v.Is), told) || Same(v.ours(), told))
}

func (v *value) mayBe(told jq.Value) bool {
	return v != nil && v.Unread && MayStandFor(told, decoded(v.Is))
}

// ours returns the value in our spelling.
func (v *value) ours() jq.Value {
	if v.For != nil {
		return decoded(v.For)
	}
	return decoded(v.Is)
}

// spelt notes how the target spells it.
func (v *value) spelt(told jq.Value) {
	ours := v.ours()
	if v.Is, v.For, v.Unread = raw(told), nil, false; !Same(ours, told) {
		v.For = raw(ours)
	}
}

func digestOf(v jq.Value) string { return Digest(meaning(asNumber(v))) }

func startOf(v jq.Value) string {
	const enough = 4
	letters := []rune(fold(v))
	return Digest(string(letters[:min(len(letters), enough)]))[:6]
}

func (r *Record) field(name string) *field {
	if r.Fields[name] == nil {
		if r.Fields == nil {
			r.Fields = map[string]*field{}
		}
		r.Fields[name] = &field{}
	}
	return r.Fields[name]
}

// retire moves a value to the past.
func (f *field) retire(v *value) {
	const mostKept = 50
	if v == nil {
		return
	}
	p := past{Digest: digestOf(decoded(v.Is)), Own: v.Own, Heard: v.Heard}
	if v == f.Holds {
		p.Since = f.Since
	}
	if v.Unread {
		p.Start = startOf(decoded(v.Is))
	}
	f.Past = append(f.Past[max(len(f.Past)+1-mostKept, 0):], p)
}

func (f *field) retireRival() {
	f.retire(f.rivalValue())
	f.Rival = nil
}

// earlier returns the latest past value that a report may be of, or nil.
func (f *field) earlier(told jq.Value) *past {
	digest, start, before33 := digestOf(told), startOf(told), Digest(Spell(told))
	for _, fits := range []func(past) bool{
		func(p past) bool { return p.Digest == digest || p.Digest == before33 || p.Spelt == digest },
		func(p past) bool { return p.Start == start && !p.Heard },
	} {
		for i, p := range slices.Backward(f.Past) {
			if fits(p) {
				return &f.Past[i]
			}
		}
	}
	return nil
}

// hasHad reports whether just this value is among the past ones.
func (f *field) hasHad(told jq.Value) bool {
	before := f.earlier(told)
	return before != nil && before.Digest == digestOf(told)
}

// shown notes that the field had Holds at a mark.
func (f *field) shown(at Mark) {
	if f.Mark = f.Mark.Or(at); f.Since.IsZero() || f.Since.After(at) {
		f.Since = at
	}
	for i := range f.Past {
		if f.Past[i].Until.IsZero() {
			f.Past[i].Until = at
		}
	}
}

// hold replaces what it holds.
func (f *field) hold(v value, at Mark) {
	f.retireRival()
	f.retire(f.Holds)
	v.Call = ""
	f.Holds, f.Since, f.Mark, f.Message = &v, Mark{}, Mark{}, 0
	f.shown(at)
}

func (f *field) trying(fits func(*value) bool) *value {
	for i := range slices.Backward(f.Trying) {
		if fits(&f.Trying[i]) {
			return &f.Trying[i]
		}
	}
	return nil
}

func (r *Record) names() []string { return slices.Sorted(maps.Keys(r.Fields)) }

// Holds returns what the target holds, in our spelling.
func (r *Record) Holds() Values {
	holds := Values{}
	for name, f := range r.Fields {
		if f.Holds != nil {
			holds[name] = f.Holds.ours()
		}
	}
	return holds
}

// Basis changes whenever something does on which a write was worked out.
func (r *Record) Basis() string {
	parts := []string{Spell(map[string]jq.Value(r.Holds()))}
	for _, name := range r.names() {
		for _, d := range r.Fields[name].Doubts {
			parts = append(parts, name, string(d.Is))
		}
	}
	return Digest(parts...)
}

// Coming returns, by the number of the message that brings them, the fields whose edits may not have reached the object.
func (r *Record) Coming() map[int64][]string {
	coming := map[int64][]string{}
	for name, f := range r.Fields {
		if f.Message != 0 {
			coming[f.Message] = append(coming[f.Message], name)
		}
	}
	return coming
}

// Brings notes the message that takes some edits to the object.
func (r *Record) Brings(number int64, edits Values) {
	for name := range edits {
		r.field(name).Message = number
	}
}

// Arrived notes that such a message has been applied.
func (r *Record) Arrived(number int64) {
	for _, f := range r.Fields {
		if f.Message == number {
			f.Message = 0
		}
	}
}

func (f *field) rivalValue() *value {
	if f.Rival == nil {
		return nil
	}
	return &f.Rival.value
}

// is also takes what may be the target's spelling of it.
func (v *rival) is(told jq.Value) bool {
	return v != nil && (v.value.is(told) || v.mayBe(told) && !Empty(told))
}

// echoed reports whether all that has been told of it since the edit is the one echo that was due.
func (v *rival) echoed() bool { return v.Overtook && v.Told <= 1 }
