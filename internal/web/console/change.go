package console

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"strconv"

	"github.com/crosswalk/crosswalk/internal/action"
	"github.com/crosswalk/crosswalk/internal/choose"
	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/feedops"
	"github.com/crosswalk/crosswalk/internal/ops/messageops"
	"github.com/crosswalk/crosswalk/internal/ops/objectops"
	"github.com/crosswalk/crosswalk/internal/web/access"
)

// change is something that a person can do. Its address says what it is about, and where to go back to.
type change struct {
	section string
	right   access.Right
	// preview says what would happen, and changes nothing.
	preview func(*request) (*confirmation, error)
	// do gets the Seen of the confirmation that the person has agreed to.
	do func(ctx context.Context, r *request, seen string, by ops.Author) error
}

func (c *Console) changes() map[string]change {
	all := map[string]change{
		"replay": {"/messages", access.Operate, c.previewReplay, c.replay},
		"erase":  {"/objects", access.Erase, c.previewErase, c.erase},

		"resend":           {"/targets", access.Steward, c.previewResend, c.resend},
		"undo":             {"/loads", access.Steward, c.previewUndo, c.undo},
		"discard-outbound": {"/targets", access.Operate, c.previewDiscardOutbound, c.discardOutbound},
	}
	for _, act := range []messageops.Action{messageops.Retry, messageops.Suspend, messageops.Discard} {
		all[string(act)] = change{"/messages", access.Operate, c.previewAct, c.act}
	}
	for _, a := range action.All() {
		if a.Page != "" {
			all[a.Page] = c.changeOf(a)
		}
	}
	return all
}

// changeOf makes the pages of an action on objects.
func (c *Console) changeOf(a *action.Action) change {
	read := func(r *request) (action.Request, error) {
		req := a.New()
		if _, err := r.typ(); err != nil && r.caller.Keeps() != nil {
			return req, errNotYours
		}
		// A person has seen the object, so it is there.
		form := maps.Clone(r.Form)
		form.Set("adopt", "true")
		return req, req.SetFrom(form, func(f action.Field) string { return f.Form })
	}
	preview := func(r *request) (*confirmation, error) {
		req, err := read(r)
		if err != nil {
			return nil, err
		}
		out, err := req.Preview(r.Context(), action.Call{Ops: c.Ops, By: r.caller.Author("")})
		if err != nil {
			return nil, err
		}
		said := out.Confirmation
		p := &confirmation{Title: said.Title, Points: said.Points, Obstacles: said.Obstacles, Button: said.Button, Seen: said.Seen}
		p.Repair, _ = out.Value.(*objectops.RepairPreview)
		if said.Option != "" {
			p.Option = &option{Name: said.Option, Text: said.OptionText, On: true}
		}
		if said.Other != "" {
			p.Other = &link{Text: said.Other, URL: r.here()}
			for name, value := range said.OtherWith {
				p.Other.URL = with(p.Other.URL, name, value)
			}
		}
		return p, nil
	}
	return change{a.Section, access.Steward, preview, func(ctx context.Context, r *request, seen string, by ops.Author) error {
		req, err := read(r)
		if err == nil {
			_, err = req.Do(ctx, action.Call{Ops: c.Ops, By: by, Seen: seen})
		}
		return err
	}}
}

// confirmation is the page before a change.
type confirmation struct {
	Title string
	// Points says what will happen.
	Points []string
	// Obstacles says why it cannot be done. With any, there is no button.
	Obstacles []string
	Button    string
	// Final marks a change that cannot be undone.
	Final   bool
	Option  *option
	WhyHint string
	// Seen is the version of what the page shows.
	Seen string
	// Other leads to another way of doing it.
	Other *link

	// At most one of these has the details.
	Repair   *objectops.RepairPreview
	Erasure  *objectops.Erased
	Replayed []*messageops.ReplayedRecord
	Outbound []feedops.OutboxEntry
	Tally    *choose.Tally

	Back, Why string
}

// option is a checkbox.
type option struct {
	Name, Text   string
	On, Required bool
}

func (c *Console) confirm(r *request, ch change) error {
	p, err := ch.preview(r)
	if err != nil {
		return err
	}
	p.Why, p.Back = r.Form.Get("why"), cmp.Or(localAddress(r.Form.Get("back")), ch.section)
	return c.show(r, "confirm", p.Title, p)
}

// once does a change once for each key, and returns its audit entry, or nil if it has none.
func (c *Console) once(r *request, key string, do func(context.Context, ops.Author) error) (*audit.Entry, error) {
	if r.PostForm.Get("key") == "" {
		return nil, badRequest("this is not the form of a page")
	}
	attempt := ops.Attempt{Key: key, Request: r.URL.Path + "?" + r.Form.Encode(), By: r.caller.Author(r.PostForm.Get("why"))}
	entry, err := c.Ops.Once(r.Context(), attempt, do)
	if entry == nil && err == nil {
		// A repeat that does nothing finds the entry that the change has just written.
		return c.Ops.Once(r.Context(), attempt, func(context.Context, ops.Author) error { return nil })
	}
	return entry, err
}

// atOnce is for a button that needs no confirmation. Each of a page's buttons acts once, and leads to a page with its report.
func (c *Console) atOnce(r *request, next string, do func(context.Context, ops.Author) error) error {
	entry, err := c.once(r, r.URL.Path+r.Form.Encode(), do)
	if err != nil {
		return err
	}
	if entry != nil {
		next = with(next, "done", strconv.FormatInt(entry.ID, 10))
	}
	return r.redirect(next)
}

// carryOut leads every try of a confirmed change to the same report.
func (c *Console) carryOut(r *request, ch change) error {
	seen := r.PostForm.Get("seen")
	if seen == "" {
		return badRequest("this is not the form of a page that has shown what would happen")
	}
	entry, err := c.once(r, r.PostForm.Get("key"), func(ctx context.Context, by ops.Author) error { return ch.do(ctx, r, seen, by) })
	if err != nil {
		return err
	}
	back := localAddress(r.Form.Get("back"))
	switch {
	case entry == nil:
		return r.redirect(cmp.Or(back, ch.section))
	case ch.right == access.Erase:
		// The page that the person came from is gone, and its address is personal.
		return r.redirect(auditURL(entry.ID))
	case back == "" || ch.section == "/loads" || ch.section == "/messages" && !r.Form.Has("number"):
		return r.redirect(to(auditURL(entry.ID), "back", back))
	}
	return r.redirect(with(back, "done", strconv.FormatInt(entry.ID, 10)))
}

// with sets one parameter in an address that is known to be valid.
func with(address, name, value string) string {
	u, _ := url.Parse(address)
	query := u.Query()
	if query.Set(name, value); value == "" {
		query.Del(name)
	}
	u.RawQuery = query.Encode()
	return u.String()
}
