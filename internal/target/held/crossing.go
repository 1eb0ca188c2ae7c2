package held

import "slices"

// crossing is an edit that a write of ours may have overwritten, and with it whatever the person did next.
type crossing struct {
	// Edit stands for its value, and Earlier for those before it of which no echo is due.
	Edit    string   `json:"edit"`
	Earlier []string `json:"earlier,omitempty"`
}

// crossingOf is for an edit that is about to count.
func (r *Record) crossingOf(f *field, d doubt) *crossing {
	c := &crossing{Edit: digestOf(decoded(d.Is))}
	add := func(digest string, told bool) {
		if digest != c.Edit && (told || !r.Echoes) {
			c.Earlier = append(c.Earlier, digest)
		}
	}
	for _, p := range f.Past {
		add(p.Digest, p.Heard || p.Own)
	}
	// With no write under way, a value of ours is the one that may have overwritten the edit.
	if v := f.Holds; v != nil && (v.Own || len(f.Trying) > 0) {
		add(digestOf(decoded(v.Is)), v.Heard || v.Own)
	}
	return c
}

// mayTakeBack reports whether a value may have followed a crossing edit, with no mark to tell.
func (f *field) mayTakeBack(d doubt) bool {
	return f.Crossing != nil && slices.Contains(f.Crossing.Earlier, digestOf(decoded(d.Is))) &&
		!d.Mark.After(f.Edited) && !f.Edited.After(d.Mark)
}

// hides reports whether our write has overwritten both an edit and the value that may have taken it back. No reading can then tell.
func (f *field) hides(d doubt) bool { return f.mayTakeBack(d) && f.Holds != nil && !f.Holds.Own }
