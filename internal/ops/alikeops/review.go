package alikeops

import (
	"cmp"
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/alike"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/loop"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/objectops"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Open counts a type's proposals, up to one more than ops.MostCounted.
func (o *Ops) Open(ctx context.Context, typ string) (int, error) {
	return ops.Read(ctx, o.Ops, func(tx pgx.Tx) (int, error) { return alike.CountProposals(ctx, tx, typ, ops.MostCounted+1) })
}

// Of returns an object's proposals.
func (o *Ops) Of(ctx context.Context, typ, objectID string) ([]alike.Pair, error) {
	return ops.Read(ctx, o.Ops, func(tx pgx.Tx) ([]alike.Pair, error) { return alike.ProposalsOf(ctx, tx, typ, []string{objectID}) })
}

// Proposed returns a pair if it is an open proposal, and otherwise nil.
func (o *Ops) Proposed(ctx context.Context, typ string, pair alike.Names) (*alike.Pair, error) {
	found, err := ops.Read(ctx, o.Ops, func(tx pgx.Tx) ([]alike.Pair, error) { return alike.Named(ctx, tx, typ, []alike.Names{pair}) })
	if len(found) == 0 || found[0].Status != alike.Proposed && found[0].Status != alike.Stuck {
		return nil, err
	}
	return &found[0], nil
}

// Next returns the proposal for a reviewer at a desk, or nil. No other desk gets it for a while.
func (o *Ops) Next(ctx context.Context, typ, reviewer, desk string) (*alike.Pair, error) {
	if _, err := o.finder(typ); err != nil {
		return nil, err
	}
	return pg.FromTx(ctx, o.Pool, func(tx pgx.Tx) (*alike.Pair, error) { return alike.TakeNext(ctx, tx, typ, reviewer, desk) })
}

// PutOff keeps a proposal from a reviewer or, with no pair, gives them back all that they have put off.
func (o *Ops) PutOff(ctx context.Context, typ, reviewer string, pair alike.Names) error {
	return pg.InTx(ctx, o.Pool, func(tx pgx.Tx) error {
		if pair.A == "" {
			return alike.TakeUp(ctx, tx, typ, reviewer)
		}
		return alike.PutOff(ctx, tx, typ, reviewer, pair)
	})
}

// TakeBack undoes the decision about one pair that an audit entry tells of, and returns once the pair has been looked at again.
func (o *Ops) TakeBack(ctx context.Context, by ops.Author, e *audit.Entry) (err error) {
	typ := e.Details.Type
	if len(e.Details.From) != 1 || e.Action != "alike accept" && e.Action != "alike reject" {
		return ops.Refusedf("audit entry %d is no decision about one pair", e.ID)
	}
	pair := alike.Names{A: e.Details.ObjectID, B: e.Details.From[0]}
	if e.Action == "alike accept" {
		err = o.unjoin(ctx, by, typ, pair)
	} else {
		err = pg.InTx(ctx, o.Pool, func(tx pgx.Tx) error {
			var b pgx.Batch
			alike.Remove(&b, typ, []alike.Names{pair}, alike.Apart)
			entry, err := audit.Record(ctx, tx, by, "alike reopen", e.Details, "")
			return cmp.Or(err, audit.Count(ctx, tx, entry, 1), alike.Void(ctx, tx, typ, pair.A, pair.B), pg.Send(ctx, tx, &b))
		})
	}
	if err != nil {
		return err
	}
	// It is taken back either way, so the wait may run out.
	patient, stop := context.WithTimeout(ctx, 5*time.Second)
	defer stop()
	_ = loop.Poll(patient, 50*time.Millisecond, func() (bool, error) {
		p, err := o.Proposed(patient, typ, pair)
		return p != nil, err
	})
	return nil
}

func (o *Ops) unjoin(ctx context.Context, by ops.Author, typ string, pair alike.Names) error {
	for _, side := range []alike.Names{pair, {A: pair.B, B: pair.A}} {
		merged, err := identity.FindMerge(ctx, o.Pool, typ, side.A)
		if err == nil && merged != nil && merged.KeptID == side.B {
			_, err = objectops.On(o.Ops).Unmerge(ctx, objectops.UnmergeRequest{Type: typ, Drop: side.A, Mistaken: true, By: by})
			return err
		}
		if err != nil {
			return err
		}
	}
	return ops.Stalef("the two are not merged now")
}
