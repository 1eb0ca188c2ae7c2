package feedops

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/target/api"
	"github.com/crosswalk/crosswalk/internal/target/outbound"
)

// OutboxPage is a page of what a target has not taken, in order.
type OutboxPage struct {
	Entries []OutboxEntry `json:"entries"`
	// Next is the value of skip for the next page, if there is one.
	Next int64 `json:"next,omitempty"`
}

var errPageFull = errors.New("the page is full")

// OutboxPage is Outbox, less the first few entries and up to a limit.
// Unless types is nil, it keeps those.
func (o *Ops) OutboxPage(ctx context.Context, target string, types []string, withDue bool, skip int64, limit int) (*OutboxPage, error) {
	if err := errors.Join(ops.CheckLimit(limit), ops.CheckTexts(target)); err != nil {
		return nil, err
	}
	p, place := &OutboxPage{Entries: []OutboxEntry{}}, int64(0)
	err := o.Outbox(ctx, target, withDue, func(e OutboxEntry) error {
		if types != nil && !slices.Contains(types, e.Type) {
			return nil
		}
		if len(p.Entries) == limit {
			p.Next = place
			return errPageFull
		}
		place++
		if place > skip {
			p.Entries = append(p.Entries, e)
		}
		return nil
	})
	if err != nil && !errors.Is(err, errPageFull) {
		return nil, err
	}
	return p, nil
}

// SelectedOutbound is what a resend or a discard would take.
type SelectedOutbound struct {
	// Entries have no bodies.
	Entries []OutboxEntry `json:"entries"`
	// Version changes when one joins or leaves them, or gets another status.
	Version string `json:"version"`
}

// SelectOutbound returns the named entries that are held up or, without names, all that the target has refused.
func (o *Ops) SelectOutbound(ctx context.Context, req OutboxRequest) (s SelectedOutbound, err error) {
	if req.Target == "" || !ops.Storable(req.Target) {
		return s, ops.Invalidf("name a target")
	}
	if len(req.MessageIDs) == 0 && (req.Create || req.ID != "") {
		return s, ops.Invalidf("%s and %s need the object by name", ops.Field("id"), ops.Field("create"))
	}
	sum := sha256.New()
	err = o.Outbox(ctx, req.Target, false, func(e OutboxEntry) error {
		if slices.Contains(req.MessageIDs, e.MessageID) || len(req.MessageIDs) == 0 && e.Status == "refused" {
			e.Body = nil
			s.Entries = append(s.Entries, e)
			_, _ = fmt.Fprintf(sum, "%q %s", e.MessageID, e.Status) // A hash takes every write.
		}
		return nil
	})
	s.Version = fmt.Sprintf("%.8x", sum.Sum(nil))
	return s, err
}

// AsSeen returns the request with the names of the entries that had a version, so that it takes no other.
func (o *Ops) AsSeen(ctx context.Context, req OutboxRequest, version string) (OutboxRequest, error) {
	now, err := o.SelectOutbound(ctx, req)
	if err != nil {
		return req, err
	}
	if now.Version != version || len(now.Entries) == 0 {
		return req, ops.Stalef("what is set aside for %s has changed since you saw it", req.Target)
	}
	req.All, req.MessageIDs = false, nil
	for _, e := range now.Entries {
		req.MessageIDs = append(req.MessageIDs, e.MessageID)
	}
	return req, nil
}

// AtTarget is how an object stands with one target.
type AtTarget struct {
	Target string
	// IDs has the target's ids of it.
	IDs []string
	// Status is empty if nothing is left to send, and Note then too.
	Status, Note string
}

// AtTargets returns that for each target of an object's type.
func (o *Ops) AtTargets(ctx context.Context, typ, objectID string) ([]AtTarget, error) {
	return ops.Read(ctx, o.Ops, func(tx pgx.Tx) (all []AtTarget, _ error) {
		for _, name := range slices.Sorted(maps.Keys(o.Config.Feed.Targets)) {
			if !slices.Contains(o.Config.Feed.Targets[name].Types, typ) {
				continue
			}
			at := AtTarget{Target: name}
			var err, failure error
			at.IDs, err = api.RecordsOf(ctx, tx, api.Key{Type: typ, ObjectID: objectID, Target: message.Normalize(name)})
			if at.Status, at.Note, failure = outbound.StatusOf(ctx, tx, name, typ, objectID); err != nil || failure != nil {
				return nil, cmp.Or(err, failure)
			}
			all = append(all, at)
		}
		return all, nil
	})
}
