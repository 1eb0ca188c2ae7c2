package repair

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/apply"
	"github.com/crosswalk/crosswalk/internal/choose"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/ops/operate"
	"github.com/crosswalk/crosswalk/internal/owner"
	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/step"
	"github.com/crosswalk/crosswalk/internal/text"
)

// Run carries out a merge, an unmerge or a split.
func Run(ctx context.Context, engine *apply.Engine, req step.Repair) (step.Repaired, error) {
	return locked(ctx, engine.Pool, engine.Config, req.Type, func(tx pgx.Tx, r *step.Repaired) error {
		done, err := audit.ByRequest(ctx, tx, req.ID)
		if done != nil {
			r.ObjectID, r.Identifiers = done.Details.ObjectID, done.Changed
		}
		if done != nil || err != nil {
			return err
		}
		return ifSeen(ctx, req.Seen, []string{req.To, req.From}, withHandlers(ctx, engine, req))(tx, r)
	})
}

func withHandlers(ctx context.Context, engine *apply.Engine, req step.Repair) change {
	return func(tx pgx.Tx, r *step.Repaired) error {
		switch {
		case req.Unmerge:
			return unmerge(ctx, tx, engine, req, r)
		case len(req.Split) > 0:
			return split(ctx, tx, engine, req, r)
		default:
			return merge(ctx, tx, engine, req, r)
		}
	}
}

// existing returns the object that an id stands for, which may be a row that only its handler knows.
func existing(ctx context.Context, tx pgx.Tx, engine *apply.Engine, typ, id string) (identity.Object, error) {
	o, known, err := identity.Follow(ctx, tx, typ, id)
	if err == nil && !known {
		known, err = engine.Map().Exists(ctx, tx, typ, id, false)
	}
	if err == nil && !known {
		err = refusef("there is no %s %s", typ, id)
	}
	return o, err
}

func merge(ctx context.Context, tx pgx.Tx, engine *apply.Engine, req step.Repair, r *step.Repaired) error {
	keep, err := existing(ctx, tx, engine, req.Type, req.To)
	if err != nil {
		return err
	}
	drop, err := existing(ctx, tx, engine, req.Type, req.From)
	r.ObjectID = keep.ID
	switch {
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

	own := engine.Handlers.For(req.Type)
	if err := takeEdits(ctx, tx, engine, req.Type, keep.ID, drop.ID); err != nil {
		return err
	}
	if err := rememberMerge(ctx, tx, engine, req.Type, keep, drop); err != nil {
		return err
	}
	numbers, err := journal.Draw(ctx, tx, 1)
	if err != nil {
		return err
	}
	err = changeStates(ctx, tx, engine, req.Type, []identity.Object{keep, drop}, func(_ *pgx.Batch, s []*choose.State) {
		if s[1].Demote(s[0], numbers[0]); own.Merge != nil {
			s[0].MayHave(s[1])
		}
	})
	if err != nil {
		return err
	}
	if types := ownMergers(engine); len(types) > 0 {
		r.Note = "an unmerge cannot move back whatever rows the handlers of " + text.List(types, 5) + " repoint"
	}
	if own.Merge == nil {
		r.Note = fmt.Sprintf("the handler of %s takes no part in merges, so whatever it keeps for %s is still there",
			req.Type, drop.ID)
	}
	for _, h := range append(engine.Handlers.Others(req.Type), own) {
		if h.Merge == nil {
			continue
		}
		err := engine.Guard(ctx, tx, req.Type, func(ctx context.Context, tx pgx.Tx) error {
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
	merging := &owner.Merging{Config: engine.Config, AuditID: r.AuditID, Type: req.Type, Keep: keep.ID, Drop: drop.ID}
	if err := merging.Do(ctx, tx); err != nil {
		return err
	}
	aliases, err := identity.MergedInto(ctx, tx, req.Type, keep.ID)
	if err != nil {
		return err
	}
	r.Identifiers = int64(len(moved))
	redirected := withOwn(engine.Config, changed, aliases...)
	if err := applyWithReferrers(ctx, tx, engine, message.Intent{By: req.By.Actor}, chooseAgain(engine, req.Type, keep.ID), redirected, r); err != nil {
		return err
	}
	if err := wakeAffected(ctx, tx, changed, keep.ID); err != nil {
		return err
	}
	return mend(ctx, tx, req, append(aliases, keep.ID), r)
}

// mend finds the failed messages whose objects are now one, and retries them if asked to.
func mend(ctx context.Context, tx pgx.Tx, req step.Repair, aliases []string, r *step.Repaired) error {
	for i, id := range aliases {
		aliases[i] = queue.Suspect(req.Type, id)
	}
	mended, err := queue.MendedBy(ctx, tx, aliases)
	r.Mended = len(mended)
	if err != nil || !req.Retry || len(mended) == 0 {
		return err
	}
	// They get their place in line back in this transaction, before any newer message can overtake them.
	r.Retried = len(mended)
	// The reason stays with the merge's entry, where an erasure finds it.
	req.By.Why = ""
	return operate.Do(ctx, tx, operate.Request{
		Action: operate.Retry, Filter: journal.Filter{Numbers: mended}, By: req.By,
		Selection: fmt.Sprintf("mended by audit entry %d", r.AuditID),
	})
}

// ownMergers returns the types whose handlers, being the user's own, do in a merge what nothing here keeps track of.
func ownMergers(engine *apply.Engine) []string {
	return slices.DeleteFunc(engine.Handlers.Types(), func(typ string) bool {
		return engine.Remembers(typ) || engine.Handlers.For(typ).Merge == nil
	})
}
