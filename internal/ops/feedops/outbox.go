package feedops

import (
	"context"

	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/target/api"
	"github.com/crosswalk/crosswalk/internal/target/outbound"
)

type (
	// TargetStanding is a target's backlog and last trouble.
	TargetStanding = outbound.Standing
	// OutboxEntry is a message that its target has not taken.
	OutboxEntry = outbound.Entry
)

// Outbox streams the refused and held messages of a target, or of all if that is empty. withDue adds those in line.
func (o *Ops) Outbox(ctx context.Context, target string, withDue bool, emit func(OutboxEntry) error) error {
	return outbound.List(ctx, o.Pool, target, withDue, emit)
}

// OutboxRequest selects messages of one target.
type OutboxRequest struct {
	Target string
	// MessageIDs, if empty, stands for all that the target has refused. A discard then needs All.
	MessageIDs []string
	All        bool
	// ID and Create are for a resend to an API target. ID names its record of the one object; Create says that it has none.
	ID     string
	Create bool
	// Keep is ours or theirs, for objects that are set aside with two values.
	Keep string
	By   ops.Author
}

// Resend has messages that a target refused sent again, unchanged, and counts them.
// An API target is sent its objects as they are now.
func (o *Ops) Resend(ctx context.Context, req OutboxRequest) (int64, error) {
	isAPI, err := o.isAPI(ctx, req.Target)
	switch {
	case err != nil:
		return 0, err
	case isAPI:
		return o.resendObjects(ctx, req)
	case req.ID != "" || req.Create || req.Keep != "":
		return 0, ops.Invalidf("%s, %s and %s are for a target with api", ops.Field("id"), ops.Field("create"), ops.Field("keep"))
	}
	n, err := outbound.Resend(ctx, o.Pool, req.By, req.Target, req.MessageIDs)
	return n, ops.Classify(err)
}

// DiscardOutbound removes messages from a target's outbox for good, and counts them. Those behind them go on.
func (o *Ops) DiscardOutbound(ctx context.Context, req OutboxRequest) (int64, error) {
	if req.All == (len(req.MessageIDs) > 0) {
		return 0, ops.Invalidf("give either the ids of messages, or %s for all that were refused", ops.Field("all"))
	}
	isAPI, err := o.isAPI(ctx, req.Target)
	if err != nil {
		return 0, err
	}
	if isAPI {
		n, err := api.Discard(ctx, o.Pool, req.selection())
		return n, ops.Classify(err)
	}
	n, err := outbound.Discard(ctx, o.Pool, req.By, req.Target, req.MessageIDs)
	return n, ops.Classify(err)
}
