package console

import (
	"cmp"
	"errors"
	"strings"

	"github.com/crosswalk/crosswalk/internal/choose"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/messageops"
	"github.com/crosswalk/crosswalk/internal/ops/objectops"
)

// find goes straight to the one message or object that a text names, and otherwise lists what there is.
func (c *Console) find(r *request) error {
	text, typ := strings.TrimSpace(r.Form.Get("q")), r.Form.Get("type")
	if text == "" {
		return r.redirect("/objects")
	}
	found, err := objectops.On(c.Ops).FindObjects(r.Context(), objectops.ObjectQuery{Text: text, Type: typ})
	if err != nil {
		return err
	}
	if len(found) == 1 {
		return r.redirect(objectURL(found[0].Type, found[0].ObjectID))
	}
	if len(found) == 0 && typ == "" {
		m, err := c.Ops.Message(r.Context(), text)
		if err == nil {
			return r.redirect(numberURL(m.Number))
		}
		if !errors.Is(err, ops.ErrNotFound) {
			return err
		}
	}
	return r.redirect(to("/objects", "q", text, "type", typ))
}

type objectsPage struct {
	Query   objectops.ObjectQuery
	Types   []choice
	Tabs    []link
	Objects []objectops.FoundObject
	Pager   pager
}

func (c *Console) objects(r *request) error {
	known, err := messageops.On(c.Ops).Known(r.Context())
	if err != nil {
		return err
	}
	p := objectsPage{Query: objectops.ObjectQuery{Text: strings.TrimSpace(r.Form.Get("q")), Type: r.Form.Get("type")}}
	p.Types = choices(p.Query.Type, known.Types, asItIs)
	for _, typ := range known.Types {
		p.Tabs = append(p.Tabs, link{Text: typ, URL: to("/objects", "type", typ)})
	}
	switch {
	case p.Query.Text != "":
		if p.Objects, err = objectops.On(c.Ops).FindObjects(r.Context(), p.Query); err != nil {
			return err
		}
	case p.Query.Type != "":
		list, err := objectops.On(c.Ops).Objects(r.Context(), p.Query.Type, r.Form.Get("after"), pageSize)
		if err != nil {
			return err
		}
		p.Objects, p.Pager = list.Objects, r.pager(list.Next)
	}
	return c.show(r, "objects", "Objects", p)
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

// pick has a person find the other object of a merge, or the object of a link, by an identifier.
func (c *Console) pick(r *request) error {
	p := pickPage{
		Text: strings.TrimSpace(r.Form.Get("q")), Type: r.Form.Get("type"), Kept: r.without("q"),
		Back: cmp.Or(localAddress(r.Form.Get("back")), "/objects"),
	}
	next, blank := address("/change/merge", r.without("q", "for")), "drop"
	p.Task = "Merge with another " + p.Type
	if r.Form.Get("for") == "link" {
		next, blank = address("/change/link", r.without("q", "for")), "object"
		p.Task = "Link " + r.Form.Get("system") + ":" + r.Form.Get("entity") + " to an existing " + p.Type
	}
	if p.Text != "" {
		found, err := objectops.On(c.Ops).FindObjects(r.Context(), objectops.ObjectQuery{Text: p.Text, Type: p.Type})
		if err != nil {
			return err
		}
		for _, o := range found {
			p.Objects = append(p.Objects, picked{o, with(next, blank, o.ObjectID)})
		}
	}
	if len(p.Objects) == 1 {
		return r.redirect(p.Objects[0].URL)
	}
	return c.show(r, "pick", p.Task, p)
}

type objectPage struct {
	*objectops.Described
	Label string
	// Asked is the id in the address, if a merge has dropped that.
	Asked string
	// Self is its address.
	Self    string
	Systems []string
}

func (c *Console) object(r *request) error {
	id := r.Form.Get("id")
	d, err := objectops.On(c.Ops).Describe(r.Context(), r.Form.Get("type"), id)
	if err != nil {
		return err
	}
	known, err := messageops.On(c.Ops).Known(r.Context())
	if err != nil {
		return err
	}
	p := objectPage{Described: d, Label: d.Name(), Self: objectURL(d.Type, d.ObjectID), Systems: known.Systems}
	if id != d.ObjectID {
		p.Asked = id
	}
	return c.show(r, "object", p.Label, p)
}

// ChosenRef returns why a reference stands, if rules have chosen it.
func (p objectPage) ChosenRef(name string) *choose.Reason {
	if p.Explanation == nil {
		return nil
	}
	return p.Explanation.Refs[name]
}

// teacherURL leads to the message or the audit entry that has stored an identifier.
func teacherURL(taughtBy string) string {
	if id, ok := strings.CutPrefix(taughtBy, "audit entry "); ok && !strings.Contains(id, "/") {
		return "/audit/" + id
	}
	return messageURL(taughtBy)
}
