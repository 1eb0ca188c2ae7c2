package repair

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/audit"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/inbox"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/operate"
	"github.com/crosswalk/crosswalk/internal/queue"
)

// Request is a merge or a split. Both call handlers, and so run on a worker.
// It is stored in Temporal's histories: fields may be added, never renamed.
type Request struct {
	// ID makes a repeated request harmless.
	ID   string       `json:"id"`
	By   audit.Author `json:"by"`
	Type string       `json:"type"`
	// From is the object that loses identifiers, and To the one that gains them. A split may leave To empty.
	From string `json:"from"`
	To   string `json:"to,omitempty"`
	// Split lists the identifiers to move. Without any, the request is a merge.
	Split []message.Identifier `json:"split,omitempty"`
	// Retry retries the messages that a merge mends.
	Retry bool `json:"retry,omitempty"`
}

// Run carries out a merge or a split.
func Run(ctx context.Context, in *inbox.Inbox, req Request) (Result, error) {
	return locked(ctx, in.Pool, req.Type, func(tx pgx.Tx, r *Result) error {
		done, err := audit.ByRequest(ctx, tx, req.ID)
		if done != nil {
			r.ObjectID, r.Identifiers = done.Details.ObjectID, done.Changed
		}
		switch {
		case done != nil || err != nil:
			return err
		case len(req.Split) > 0:
			return split(ctx, tx, in, req, r)
		default:
			return merge(ctx, tx, in, req, r)
		}
	})
}

// existing returns the object that an id stands for, which may be a row that only its handler knows.
func existing(ctx context.Context, tx pgx.Tx, in *inbox.Inbox, typ, id string) (identity.Object, error) {
	o, known, err := identity.Follow(ctx, tx, typ, id)
	if err == nil && !known {
		known, err = in.Map().Exists(ctx, tx, typ, id, false)
	}
	if err == nil && !known {
		err = refusef("there is no %s %s", typ, id)
	}
	return o, err
}

func merge(ctx context.Context, tx pgx.Tx, in *inbox.Inbox, req Request, r *Result) error {
	keep, err := existing(ctx, tx, in, req.Type, req.To)
	if err != nil {
		return err
	}
	drop, err := existing(ctx, tx, in, req.Type, req.From)
	switch r.ObjectID = keep.ID; {
	case err != nil:
		return err
	case req.From == req.To:
		return refusef("an object cannot be merged with itself")
	case keep.ID == drop.ID:
		r.Note = "they are one object already"
		return nil
	case drop.ID != req.From:
		return refusef("%s %s was merged into %s; name that one if it is to go", req.Type, req.From, drop.ID)
	case keep.Deleted && !drop.Deleted:
		return refusef("%s %s is deleted and %s is not; keep that one instead", req.Type, keep.ID, drop.ID)
	}

	own := in.Handlers.For(req.Type)
	if own.Merge == nil {
		r.Note = fmt.Sprintf("the handler of %s takes no part in merges, so whatever it keeps for %s is still there", req.Type, drop.ID)
	}
	for _, h := range append(in.Handlers.Others(req.Type), own) {
		if h.Merge == nil {
			continue
		}
		err := in.Guard(ctx, tx, req.Type, func(ctx context.Context, tx pgx.Tx) error {
			return h.Merge(ctx, tx, handler.Merge{Type: req.Type, Keep: keep.ID, Drop: drop.ID})
		})
		if err != nil {
			return err
		}
	}

	moved, err := identity.Entries(ctx, tx, req.Type, drop.ID)
	if err != nil {
		return err
	}
	details := audit.Details{Type: req.Type, ObjectID: keep.ID, From: []string{drop.ID}}
	changed := message.Reference{Type: req.Type}
	for _, e := range moved {
		details.Identifiers, changed.ID = append(details.Identifiers, e.String()), append(changed.ID, e.Identifier)
	}
	if r.AuditID, err = audit.Record(ctx, tx, req.By, "merge", details, req.ID); err != nil {
		return err
	}
	aliases, err := identity.Merge(ctx, tx, req.Type, keep.ID, drop.ID, r.AuditID)
	if err != nil {
		return err
	}
	r.Identifiers = int64(len(moved))
	if err := stir(ctx, tx, changed, keep.ID); err != nil {
		return err
	}
	return mend(ctx, tx, req, aliases, r)
}

// mend finds the failed messages whose objects are now one, and retries them if asked to.
func mend(ctx context.Context, tx pgx.Tx, req Request, aliases []string, r *Result) error {
	for i, id := range aliases {
		aliases[i] = queue.Suspect(req.Type, id)
	}
	mended, err := queue.MendedBy(ctx, tx, aliases)
	if r.Mended = len(mended); err != nil || !req.Retry || len(mended) == 0 {
		return err
	}
	// They get their place in line back in this transaction, before any newer message can overtake them.
	r.Retried = len(mended)
	return operate.Do(ctx, tx, operate.Request{
		Action: operate.Retry, Filter: journal.Filter{Numbers: mended}, By: req.By,
		Selection: fmt.Sprintf("mended by audit entry %d", r.AuditID),
	})
}
