package console

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/crosswalk/crosswalk/internal/format/jsonpath"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/objectops"
)

// entry is one field of the form.
type entry struct {
	Path string
	// Typed is what the field shows, and Was what the object has.
	Typed, Was string
	// Moved means that the object has got Was only since the form was filled in.
	Moved bool
	raw   json.RawMessage
}

// Lines reports whether it needs a field of several.
func (e entry) Lines() bool { return strings.Contains(e.Typed+e.Was, "\n") }

type correctionPage struct {
	Type, ObjectID, Label, Why, Problem string
	Entries                             []entry
	// Open means that the object may have any field, so the form has room for another.
	Open               bool
	NewField, NewValue string
}

// inField returns a value as a field of a form has it, and gives it back.
func inField(raw json.RawMessage) string {
	if absent(raw) {
		return ""
	}
	return unixLines(jsonpath.New(raw).Text())
}

var unixLines = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace

func (c *Console) correctionPage(r *request) (*correctionPage, error) {
	d, err := c.describeObject(r)
	if err != nil {
		return nil, err
	}
	p := &correctionPage{Type: d.Type, ObjectID: d.ObjectID, Label: d.Name(), Open: c.Ops.Config.Types[d.Type].Table == nil}
	for _, v := range d.Values {
		p.Entries = append(p.Entries, entry{Path: v.Path, Typed: inField(v.Now()), Was: inField(v.Now()), raw: v.Now()})
	}
	return p, nil
}

func (c *Console) correctionForm(r *request) error {
	p, err := c.correctionPage(r)
	if err != nil {
		return err
	}
	return c.show(r, "correct", "Correct "+p.Label, p)
}

// typedValue keeps text text. Only where the object has a number, a list or such is it read as one.
func typedValue(typed string, now json.RawMessage) json.RawMessage {
	if typed == "" {
		return json.RawMessage("null")
	}
	if !absent(now) && now[0] != '"' {
		return objectops.ValueOf(typed, now)
	}
	quoted, _ := json.Marshal(typed) // Text can always be written.
	return quoted
}

// changes returns what the person has typed over, and keeps that in the form.
func (p *correctionPage) changes(form url.Values) (set map[string]json.RawMessage, stale bool) {
	set = map[string]json.RawMessage{}
	// A field may have lost its value meanwhile.
	for key := range form {
		if path, ok := strings.CutPrefix(key, "is."); ok && !slices.ContainsFunc(p.Entries, func(e entry) bool { return e.Path == path }) {
			p.Entries = append(p.Entries, entry{Path: path})
		}
	}
	for i := range p.Entries {
		e := &p.Entries[i]
		typed, saw := unixLines(form.Get("is."+e.Path)), unixLines(form.Get("was."+e.Path))
		if typed != saw {
			e.Typed, e.Moved, set[e.Path] = typed, saw != e.Was, typedValue(typed, e.raw)
			stale = stale || e.Moved
		}
	}
	p.Why, p.NewField, p.NewValue = form.Get("why"), strings.TrimSpace(form.Get("field")), form.Get("value")
	if p.NewField != "" {
		set[p.NewField] = typedValue(p.NewValue, nil)
	}
	return set, stale
}

func (c *Console) correct(r *request) error {
	p, err := c.correctionPage(r)
	if err != nil {
		return err
	}
	set, stale := p.changes(r.PostForm)
	release := r.PostForm["release"]
	err = c.atOnce(r, objectURL(p.Type, p.ObjectID), func(ctx context.Context, by ops.Author) error {
		switch {
		case stale:
			return ops.Stalef("a value that you are correcting has changed since you opened this form")
		case len(set)+len(release) == 0:
			return ops.Invalidf("nothing is changed in the form")
		}
		_, err := objectops.On(c.Ops).Correct(ctx, objectops.CorrectRequest{Key: c.ownKey(p.Type, p.ObjectID), Set: set, Release: release, By: by})
		return err
	})
	if len(release) > 0 || !errors.Is(err, ops.ErrStale) && !errors.Is(err, ops.ErrRefused) && !isInvalid(err) {
		return err
	}
	p.Problem, r.status = err.Error(), http.StatusConflict
	return c.show(r, "correct", "Correct "+p.Label, p)
}
