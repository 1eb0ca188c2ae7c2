package console

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/feedops"
	"github.com/crosswalk/crosswalk/internal/step"
	"github.com/crosswalk/crosswalk/internal/target/api"
	"github.com/crosswalk/crosswalk/internal/web/access"
)

// standings returns the targets of the caller's types. Of one that has others too, it counts only theirs.
func (c *Console) standings(r *request) (feedops.FeedStatus, error) {
	s, err := feedops.On(c.Ops).FeedStatus(r.Context())
	// A target has no standing until it has had a message.
	for _, name := range slices.Sorted(maps.Keys(c.Ops.Config.Feed.Targets)) {
		if !slices.ContainsFunc(s.Targets, func(t feedops.TargetStanding) bool { return t.Name == name }) {
			s.Targets = append(s.Targets, feedops.TargetStanding{Name: name})
		}
	}
	if !r.caller.May(access.Read) {
		s.Consumers = nil
	}
	sees, typesOf := r.caller.Sees(), func(t feedops.TargetStanding) []string { return c.Ops.Config.Feed.Targets[t.Name].Types }
	s.Targets = slices.DeleteFunc(s.Targets, func(t feedops.TargetStanding) bool { return sees != nil && len(r.visible(typesOf(t))) == 0 })
	for i, t := range s.Targets {
		if err != nil || sees.Has(typesOf(t)...) {
			continue
		}
		own := &s.Targets[i]
		*own = feedops.TargetStanding{Name: t.Name, PausedUntil: t.PausedUntil}
		counts := map[string]*int64{"refused": &own.Refused, "unknown": &own.Refused, "held": &own.Held, "waiting": &own.Held}
		err = feedops.On(c.Ops).Outbox(r.Context(), t.Name, true, func(e feedops.OutboxEntry) error {
			if sees.Has(e.Type) {
				*cmp.Or(counts[e.Status], &own.Due)++
			}
			return nil
		})
	}
	return s, err
}

func (c *Console) targets(r *request) error {
	s, err := c.standings(r)
	if err != nil {
		return err
	}
	return c.show(r, "targets", "Targets and feeds", s)
}

type targetPage struct {
	feedops.TargetStanding
	Entries []unsent
	// Configured is false for a target that this worker's file does not have.
	Configured bool
	// API means that it is sent objects through its own API, and Lists that the caller may have it compared.
	API, Lists bool
	Compared   *feedops.Reconciled
	Tabs       []link
	Pager      pager
}

// unsent is what a target has not taken.
type unsent struct {
	feedops.OutboxEntry
	// RecordID is the target's id of it, if that is known.
	RecordID string
	Keeps    bool
}

var saysGone = regexp.MustCompile(`\b(404|410)\b`)

// MayLack reports whether a person could rightly say that the target has no record of it.
func (u unsent) MayLack() bool { return u.RecordID == "" || saysGone.MatchString(u.Refusal) }

func (c *Console) target(r *request) error {
	skip, err := r.cursor()
	s, failure := c.standings(r)
	if err := cmp.Or(err, failure); err != nil {
		return err
	}
	name, due := r.Form.Get("name"), r.flag("due")
	i := slices.IndexFunc(s.Targets, func(t feedops.TargetStanding) bool { return t.Name == name })
	if i < 0 {
		return fmt.Errorf("the target %q was %w", name, ops.ErrNotFound)
	}
	list, err := feedops.On(c.Ops).OutboxPage(r.Context(), name, r.caller.Sees(), due, skip, pageSize)
	if err != nil {
		return err
	}
	if len(list.Entries) == 0 && skip > 0 {
		return r.redirect(with(with(r.here(), "after", ""), "done", r.Form.Get("done")))
	}
	p := targetPage{TargetStanding: s.Targets[i], Pager: r.pagerAt(list.Next), Tabs: []link{
		{Text: "Set aside or held", URL: to("/target", "name", name), Current: !due},
		{Text: "Also what is in line", URL: to("/target", "name", name, "due", "true"), Current: due},
	}}
	settings, configured := c.Ops.Config.Feed.Targets[name]
	p.Configured, p.API = configured, settings.API != nil
	for _, e := range list.Entries {
		ids, err := api.RecordsOf(r.Context(), c.Ops.Pool, api.Key{Type: e.Type, ObjectID: e.ObjectID, Target: name})
		if p.Entries = append(p.Entries, unsent{e, cmp.Or(ids...), r.caller.Keeps().Has(e.Type)}); err != nil {
			return err
		}
	}
	if err := c.addComparison(r, &p, settings); err != nil {
		return err
	}
	return c.show(r, "target", "Target "+name, p)
}

func (c *Console) addComparison(r *request, p *targetPage, t config.Target) (err error) {
	p.Lists = r.caller.Keeps().Has(t.Types...) && slices.ContainsFunc(slices.Collect(maps.Values(t.API)), func(a *config.API) bool { return a.List != nil })
	if p.Compared, err = feedops.On(c.Ops).LastReconciled(r.Context(), p.Name); err != nil {
		return err
	}
	if r.done != nil && r.done.Action == "feed reconcile" && time.Since(r.done.At) < 5*time.Minute {
		r.refresh = p.Compared == nil || p.Compared.Began.Before(r.done.At)
	}
	if all := p.Compared; all != nil && !r.caller.Sees().Has(t.Types...) {
		p.Compared = &feedops.Reconciled{Began: all.Began, Repaired: all.Repaired}
		counts := map[string]*int64{api.Missing: &p.Compared.Missing, api.Extra: &p.Compared.Extra, api.Different: &p.Compared.Different}
		for _, f := range all.Findings {
			if r.caller.Sees().Has(f.Type) {
				p.Compared.Findings = append(p.Compared.Findings, f)
				*counts[f.Kind]++
			}
		}
	}
	return nil
}

// steerTarget starts a comparison, or settles an object that has two values.
func (c *Console) steerTarget(r *request) error {
	name := r.Form.Get("target")
	if !r.PostForm.Has("keep") && !r.caller.Keeps().Has(c.Ops.Config.Feed.Targets[name].Types...) {
		return errNotYours
	}
	return c.atOnce(r, to("/target", "name", name), func(ctx context.Context, by ops.Author) error {
		if !r.PostForm.Has("keep") {
			_, err := feedops.On(c.Ops).Reconcile(ctx, by, step.Reconcile{Target: name, Repair: r.flag("repair")}, false)
			return err
		}
		req, now, err := c.selectOutbound(ctx, r)
		if err != nil || len(now.Entries) != 1 || unixLines(now.Entries[0].Refusal) != unixLines(r.PostForm.Get("seen")) {
			return cmp.Or(err, ops.Stalef("it has been settled, or its values have changed, since you saw it"))
		}
		req.By, req.Keep = by, r.PostForm.Get("keep")
		_, err = feedops.On(c.Ops).Resend(ctx, req)
		return err
	})
}
