package console

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/feedops"
)

func (c *Console) standings(ctx context.Context) (feedops.FeedStatus, error) {
	s, err := feedops.On(c.Ops).FeedStatus(ctx)
	// A target has no standing until it has had a message.
	for _, name := range slices.Sorted(maps.Keys(c.Ops.Config.Feed.Targets)) {
		if !slices.ContainsFunc(s.Targets, func(t feedops.TargetStanding) bool { return t.Name == name }) {
			s.Targets = append(s.Targets, feedops.TargetStanding{Name: name})
		}
	}
	return s, err
}

func (c *Console) targets(r *request) error {
	s, err := c.standings(r.Context())
	if err != nil {
		return err
	}
	return c.show(r, "targets", "Targets and feeds", s)
}

type targetPage struct {
	feedops.TargetStanding
	*feedops.OutboxPage
	// Configured is false for a target that this worker's file does not have.
	Configured bool
	// API means that it is sent objects through its own API.
	API   bool
	Tabs  []link
	Pager pager
}

func (c *Console) target(r *request) error {
	skip, err := r.cursor()
	if err != nil {
		return err
	}
	s, err := c.standings(r.Context())
	if err != nil {
		return err
	}
	name, due := r.Form.Get("name"), r.flag("due")
	i := slices.IndexFunc(s.Targets, func(t feedops.TargetStanding) bool { return t.Name == name })
	if i < 0 {
		return fmt.Errorf("the target %q was %w", name, ops.ErrNotFound)
	}
	list, err := feedops.On(c.Ops).OutboxPage(r.Context(), name, due, skip, pageSize)
	if err != nil {
		return err
	}
	p := targetPage{TargetStanding: s.Targets[i], OutboxPage: list, Pager: r.pagerAt(list.Next), Tabs: []link{
		{Text: "Set aside or held", URL: to("/target", "name", name), Current: !due},
		{Text: "Also what is in line", URL: to("/target", "name", name, "due", "true"), Current: due},
	}}
	settings, configured := c.Ops.Config.Feed.Targets[name]
	p.Configured, p.API = configured, settings.API != nil
	return c.show(r, "target", "Target "+name, p)
}

func outboxRequest(r *request) feedops.OutboxRequest {
	return feedops.OutboxRequest{Target: r.Form.Get("target"), MessageIDs: r.Form["entry"], ID: r.Form.Get("id"), Create: r.flag("create")}
}

// previewOutbound starts the confirmation of a resend or a discard.
func (c *Console) previewOutbound(r *request, verb string, points ...string) (*confirmation, error) {
	const mostListed = 20
	req := outboxRequest(r)
	selected, err := feedops.On(c.Ops).SelectOutbound(r.Context(), req)
	n := len(selected.Entries)
	p := &confirmation{
		Title: verb + " " + count(n) + " for " + req.Target, Button: verb + " " + count(n), Points: points,
		Seen: selected.Version, Outbound: selected.Entries[:min(n, mostListed)],
	}
	if n == 0 {
		p.Title, p.Obstacles = verb+" for "+req.Target, []string{"This is no longer set aside. Someone may have dealt with it."}
	}
	return p, err
}

func (c *Console) previewResend(r *request) (*confirmation, error) {
	req := outboxRequest(r)
	p, err := c.previewOutbound(r, "Resend")
	switch {
	case req.ID != "":
		p.Button, p.Points = "Use the record "+req.ID, []string{
			"The object is linked to the record " + req.ID + " of " + req.Target + ", which is then overwritten with its values.",
			"Check there first that this record is the same thing.",
		}
	case req.Create:
		p.Button, p.Final, p.Points = "Create it", true, []string{
			"A new record is created at " + req.Target + ". Check there first that it has none, or it will have two.",
		}
	default:
		p.Points = []string{"What was set aside goes back in line. If the cause is still there, it is set aside again."}
	}
	return p, err
}

func (c *Console) resend(ctx context.Context, r *request, seen string, by ops.Author) error {
	return c.changeOutbound(ctx, r, seen, by, feedops.On(c.Ops).Resend)
}

func (c *Console) previewDiscardOutbound(r *request) (*confirmation, error) {
	p, err := c.previewOutbound(r, "Discard",
		"What is discarded is not sent, and what is held behind it goes on. That cannot be undone.",
		"The target hears of the object again when it next changes.")
	p.Final = true
	return p, err
}

func (c *Console) discardOutbound(ctx context.Context, r *request, seen string, by ops.Author) error {
	return c.changeOutbound(ctx, r, seen, by, feedops.On(c.Ops).DiscardOutbound)
}

func (c *Console) changeOutbound(
	ctx context.Context, r *request, seen string, by ops.Author, op func(context.Context, feedops.OutboxRequest) (int64, error),
) error {
	req, err := feedops.On(c.Ops).AsSeen(ctx, outboxRequest(r), seen)
	if err != nil {
		return err
	}
	req.By = by
	_, err = op(ctx, req)
	return err
}
