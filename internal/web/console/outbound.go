package console

import (
	"context"
	"slices"

	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/feedops"
	"github.com/crosswalk/crosswalk/internal/text"
)

func outboxRequest(r *request) feedops.OutboxRequest {
	return feedops.OutboxRequest{Target: r.Form.Get("target"), MessageIDs: r.Form["entry"], ID: r.Form.Get("id"), Create: r.flag("create")}
}

// selectOutbound refuses entries of a type that the caller does not look after.
func (c *Console) selectOutbound(ctx context.Context, r *request) (feedops.OutboxRequest, feedops.SelectedOutbound, error) {
	req := outboxRequest(r)
	selected, err := feedops.On(c.Ops).SelectOutbound(ctx, req)
	if slices.ContainsFunc(selected.Entries, func(e feedops.OutboxEntry) bool { return !r.caller.Keeps().Has(e.Type) }) {
		err = errNotYours
	}
	return req, selected, err
}

// previewOutbound starts the confirmation of a resend or a discard.
func (c *Console) previewOutbound(r *request, verb string, points ...string) (*confirmation, error) {
	const mostListed = 20
	req, selected, err := c.selectOutbound(r.Context(), r)
	n := len(selected.Entries)
	p := &confirmation{
		Title: verb + " " + text.Thousands(n) + " for " + req.Target, Button: verb + " " + text.Thousands(n), Points: points,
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
	req, _, err := c.selectOutbound(ctx, r)
	if err == nil {
		req, err = feedops.On(c.Ops).AsSeen(ctx, req, seen)
	}
	if err != nil {
		return err
	}
	req.By = by
	_, err = op(ctx, req)
	return err
}
