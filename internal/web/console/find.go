package console

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/crosswalk/crosswalk/internal/index/search"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/ops/indexops"
	"github.com/crosswalk/crosswalk/internal/ops/messageops"
	"github.com/crosswalk/crosswalk/internal/ops/objectops"
)

// types returns those that the caller may see.
func (c *Console) types(r *request) ([]string, error) {
	known, err := messageops.On(c.Ops).Known(r.Context())
	return r.visible(slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(known.Types, maps.Keys(c.Ops.Config.Types)))))), err
}

// found is objects that a text names.
type found struct {
	Objects []objectops.FoundObject
	// More has the types of which there are others, and Behind counts objects that cannot be found by name yet.
	More   []string
	Behind int
}

// findObjects puts those first that it identifies, and then those with such words in their names.
func (c *Console) findObjects(r *request, text string) (f found, err error) {
	const each = 20
	types := r.Form["type"]
	if r.Form.Get("type") == "" {
		if types, err = c.types(r); err != nil {
			return f, err
		}
	}
	f.Objects, err = objectops.On(c.Ops).FindObjects(r.Context(), objectops.ObjectQuery{Text: text, Type: r.Form.Get("type")})
	f.Objects = slices.DeleteFunc(f.Objects, func(o objectops.FoundObject) bool { return !r.caller.Sees().Has(o.Type) })
	// With its system, an identifier is nobody's name.
	if err != nil || slices.ContainsFunc(f.Objects, func(o objectops.FoundObject) bool { return strings.EqualFold(o.Matched, text) }) {
		return f, err
	}
	for _, typ := range types {
		page, err := objectops.On(c.Ops).Browse(r.Context(), objectops.BrowseRequest{Type: typ, Words: text, Limit: each})
		if err != nil {
			return f, err
		}
		for _, l := range page.Objects {
			if !slices.ContainsFunc(f.Objects, func(o objectops.FoundObject) bool { return o.Type == typ && o.ObjectID == l.ObjectID }) {
				f.Objects = append(f.Objects, l.FoundObject)
			}
		}
		if f.Behind += page.Behind; page.Next != "" {
			f.More = append(f.More, typ)
		}
	}
	return f, nil
}

type findPage struct {
	Text     string
	Found    found
	Messages []journal.Entry
	// Hits has messages that say it somewhere.
	Hits []search.Hit
}

// find goes straight to the one message or object that a text names, and otherwise lists what there is.
func (c *Console) find(r *request) (err error) {
	p := findPage{Text: strings.TrimSpace(r.Form.Get("q"))}
	if p.Text == "" {
		return r.redirect("/objects")
	}
	if p.Found, err = c.findObjects(r, p.Text); err != nil {
		return err
	}
	if p.Messages, err = messageops.On(c.Ops).Find(r.Context(), p.Text); err != nil {
		return err
	}
	p.Messages = slices.DeleteFunc(p.Messages, func(m journal.Entry) bool { return !r.caller.Sees().Has(m.Type) })
	objects := p.Found.Objects
	switch {
	case len(p.Messages) == 1 && (len(objects) == 0 || strings.HasPrefix(p.Text, "#")):
		return r.redirect(numberURL(p.Messages[0].Number))
	case len(objects) == 1 && (strings.EqualFold(objects[0].Matched, p.Text) || len(p.Messages) == 0):
		return r.redirect(objectURL(objects[0].Type, objects[0].ObjectID))
	}
	// A text that is no term finds nothing in the index.
	listing, unfit := indexops.On(c.Ops).Search(indexops.SearchRequest{Terms: []string{search.AnyField + "==" + p.Text}})
	if unfit == nil && r.caller.Sees() == nil {
		const listed = 10
		if _, err := listing.Each(r.Context(), listed, collect(&p.Hits)); err != nil {
			return err
		}
	}
	return c.show(r, "find", "Find "+p.Text, p)
}

type pickPage struct {
	Task, Text, Type, Back string
	Kept                   map[string][]string
	Objects                []picked
}

type picked struct {
	objectops.FoundObject
	URL string
}

// pick has a person find the other object of a merge, or the object of a link.
func (c *Console) pick(r *request) (err error) {
	p := pickPage{Text: strings.TrimSpace(r.Form.Get("q")), Kept: r.without("q"), Back: cmp.Or(localAddress(r.Form.Get("back")), "/objects")}
	if p.Type, err = r.typ(); err != nil {
		return err
	}
	next, blank := address("/change/merge", r.without("q", "for")), "drop"
	p.Task = "Merge with another " + p.Type
	if r.Form.Get("for") == "link" {
		next, blank = address("/change/link", r.without("q", "for")), "object"
		p.Task = "Link " + r.Form.Get("system") + ":" + r.Form.Get("entity") + " to an existing " + p.Type
	}
	if p.Text != "" {
		f, err := c.findObjects(r, p.Text)
		if err != nil {
			return err
		}
		for _, o := range f.Objects {
			if o.ObjectID != r.Form.Get("keep") {
				p.Objects = append(p.Objects, picked{o, with(next, blank, o.ObjectID)})
			}
		}
	}
	if len(p.Objects) == 1 {
		return r.redirect(p.Objects[0].URL)
	}
	return c.show(r, "pick", p.Task, p)
}
