package repair

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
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
	"github.com/crosswalk/crosswalk/internal/pg"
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
	done, err := MergeAll(ctx, tx, engine, req)
	if err == nil {
		*r = done[0]
	}
	return err
}

// Unmerge undoes a merge in the caller's transaction, which holds Lock.
func Unmerge(ctx context.Context, tx pgx.Tx, engine *apply.Engine, req step.Repair) error {
	r := step.Repaired{Type: req.Type}
	if err := unmerge(ctx, tx, engine, req, &r); err != nil {
		return err
	}
	return Account(ctx, tx, &r)
}

// merging is the work on one merge.
type merging struct {
	step.Repair
	keep, drop identity.Object
	before     before
	result     *step.Repaired
	// changed has the identifiers that move, and aliases the ids of all that the kept object stands for.
	changed message.Reference
	aliases []string
}

// merges is some of one type, of which no two have an object in common.
type merges struct {
	engine *apply.Engine
	typ    string
	all    []*merging
}

// MergeAll makes merges of one type, of which no two name one object. The caller's transaction holds Lock.
func MergeAll(ctx context.Context, tx pgx.Tx, engine *apply.Engine, requests ...step.Repair) ([]step.Repaired, error) {
	ms, results := &merges{engine: engine, typ: requests[0].Type}, make([]step.Repaired, len(requests))
	var ids []string
	for _, req := range requests {
		ids = append(ids, req.To, req.From)
	}
	met, err := identity.Objects(ctx, tx, ms.typ, ids)
	if err != nil {
		return nil, err
	}
	for i, req := range requests {
		m := &merging{Repair: req, result: &results[i]}
		if err := m.check(ctx, tx, engine, met); err != nil {
			return nil, err
		}
		if m.keep.ID != m.drop.ID {
			ms.all = append(ms.all, m)
		}
	}
	for _, stage := range []func(context.Context, pgx.Tx) error{ms.remember, ms.demote, ms.callHandlers, ms.move, ms.choose} {
		if len(ms.all) == 0 {
			break
		}
		if err := stage(ctx, tx); err != nil {
			return nil, err
		}
	}
	return results, nil
}

func (m *merging) check(ctx context.Context, tx pgx.Tx, engine *apply.Engine, met []identity.Object) (err error) {
	find := func(id string) (identity.Object, error) {
		if i := slices.IndexFunc(met, func(o identity.Object) bool { return o.ID == id }); i >= 0 {
			return met[i], nil
		}
		return existing(ctx, tx, engine, m.Type, id)
	}
	if m.keep, err = find(m.To); err != nil {
		return err
	}
	m.drop, err = find(m.From)
	m.result.Type, m.result.ObjectID = m.Type, m.keep.ID
	switch {
	case err != nil:
		return err
	case m.From == m.To:
		return refusef("an object cannot be merged with itself")
	case m.keep.ID == m.drop.ID:
		m.result.Note = "they are one object already"
	case m.drop.ID != m.From:
		return refusef("%s %s was merged into %s; name that one if it is to go", m.Type, m.From, m.drop.ID)
	case m.keep.Deleted && !m.drop.Deleted:
		return refusef("%s %s is deleted and %s is not; keep that one instead", m.Type, m.keep.ID, m.drop.ID)
	}
	return nil
}

// objects returns the kept and the dropped one of each, in turn.
func (ms *merges) objects() (all []identity.Object, ids []string) {
	for _, m := range ms.all {
		all, ids = append(all, m.keep, m.drop), append(ids, m.keep.ID, m.drop.ID)
	}
	return all, ids
}

// each sends the statements of all merges together.
func (ms *merges) each(ctx context.Context, tx pgx.Tx, fn func(*merging, pgx.Tx) error) error {
	return pg.Pipeline(ctx, tx, len(ms.all), func(i int, tx pgx.Tx) error { return fn(ms.all[i], tx) })
}

// remember keeps what an unmerge will need.
func (ms *merges) remember(ctx context.Context, tx pgx.Tx) (err error) {
	engine := ms.engine
	_, ids := ms.objects()
	if err := takeEdits(ctx, tx, engine, ms.typ, ids...); err != nil {
		return err
	}
	var dropped []string
	for _, m := range ms.all {
		dropped, m.before = append(dropped, m.drop.ID), before{Remembered: engine.Remembers(ms.typ), RowsKept: true}
		if m.before.Remembered {
			continue
		}
		if m.before.Dropped, err = read(ctx, tx, engine, ms.typ, m.drop.ID); err != nil {
			return err
		}
		if m.before.Kept, err = read(ctx, tx, engine, ms.typ, m.keep.ID); err != nil {
			return err
		}
	}
	referrers, err := engine.ReferrersOfEach(ctx, tx, ms.typ, dropped, 0)
	if err != nil {
		return err
	}
	if err := seeReferrers(ctx, tx, engine, slices.Concat(referrers...)); err != nil {
		return err
	}
	for i, m := range ms.all {
		m.before.Referrers = referrers[i]
	}
	return ms.each(ctx, tx, func(m *merging, tx pgx.Tx) error {
		raw, err := json.Marshal(m.before)
		if err != nil {
			return err
		}
		return identity.RememberMerge(ctx, tx, identity.Merged{Type: m.Type, ObjectID: m.drop.ID, KeptID: m.keep.ID, Deleted: m.drop.Deleted, Before: raw})
	})
}

// demote puts the dropped objects' values behind those of the kept ones.
func (ms *merges) demote(ctx context.Context, tx pgx.Tx) error {
	numbers, err := journal.Draw(ctx, tx, 1)
	if err != nil {
		return err
	}
	objects, _ := ms.objects()
	return changeStates(ctx, tx, ms.engine, ms.typ, objects, func(_ *pgx.Batch, states []*choose.State) {
		for s := range slices.Chunk(states, 2) {
			if s[1].Demote(s[0], numbers[0]); ms.engine.Handlers.For(ms.typ).Merge != nil {
				s[0].MayHave(s[1])
			}
		}
	})
}

func (ms *merges) callHandlers(ctx context.Context, tx pgx.Tx) error {
	engine, own := ms.engine, ms.engine.Handlers.For(ms.typ)
	for _, m := range ms.all {
		if types := ownMergers(engine); len(types) > 0 {
			m.result.Note = "an unmerge cannot move back whatever rows the handlers of " + text.List(types, 5) + " repoint"
		}
		if own.Merge == nil {
			m.result.Note = fmt.Sprintf("the handler of %s takes no part in merges, so whatever it keeps for %s is still there", m.Type, m.drop.ID)
		}
	}
	for _, h := range append(engine.Handlers.Others(ms.typ), own) {
		if h.Merge == nil {
			continue
		}
		err := engine.Guard(ctx, tx, ms.typ, func(ctx context.Context, tx pgx.Tx) (err error) {
			for _, m := range ms.all {
				if err := h.Merge(ctx, tx, handler.Merge{Type: m.Type, Keep: m.keep.ID, Drop: m.drop.ID}); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// move has each owner of tables take its part.
func (ms *merges) move(ctx context.Context, tx pgx.Tx) error {
	return ms.each(ctx, tx, func(m *merging, tx pgx.Tx) error {
		moved, err := identity.Entries(ctx, tx, m.Type, m.drop.ID)
		if err != nil {
			return err
		}
		details := audit.Details{Type: m.Type, ObjectID: m.keep.ID, From: []string{m.drop.ID}, Evidence: m.Evidence}
		m.changed.Type, m.result.Identifiers = m.Type, int64(len(moved))
		for _, e := range moved {
			details.Identifiers, m.changed.ID = append(details.Identifiers, e.String()), append(m.changed.ID, e.Identifier)
		}
		if m.result.AuditID, err = audit.Record(ctx, tx, m.By, "merge", details, m.ID); err != nil {
			return err
		}
		taking := &owner.Merging{Config: ms.engine.Config, AuditID: m.result.AuditID, Type: m.Type, Keep: m.keep.ID, Drop: m.drop.ID, Planned: m.Planned}
		if err := taking.Do(ctx, tx); err != nil {
			return err
		}
		m.aliases, err = identity.MergedInto(ctx, tx, m.Type, m.keep.ID)
		return err
	})
}

// choose gives the kept objects their values, and lets the messages go on that the merges concern.
func (ms *merges) choose(ctx context.Context, tx pgx.Tx) error {
	redirected := message.Reference{Type: ms.typ}
	var kept []message.Parsed
	for _, m := range ms.all {
		redirected.ID = append(redirected.ID, withOwn(ms.engine.Config, m.changed, m.aliases...).ID...)
		kept = append(kept, apply.By(m.By.Actor, chooseAgain(ms.engine, m.Type, m.keep.ID))...)
	}
	first := ms.all[0]
	queued, err := ms.engine.ApplyRepairs(ctx, tx, kept...)
	if first.result.Queued, first.result.Numbers = len(queued), queued; err != nil {
		return err
	}
	if err := applyWithReferrers(ctx, tx, ms.engine, message.Intent{By: first.By.Actor}, nil, redirected, first.result); err != nil {
		return err
	}
	return ms.each(ctx, tx, func(m *merging, tx pgx.Tx) error {
		if err := wakeAffected(ctx, tx, m.changed, m.keep.ID); err != nil {
			return err
		}
		return mend(ctx, tx, m.Repair, append(m.aliases, m.keep.ID), m.result)
	})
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
	r.Retried, r.Numbers = len(mended), append(r.Numbers, mended...)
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
