package undo

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/apply"
	"github.com/crosswalk/crosswalk/internal/choose"
	"github.com/crosswalk/crosswalk/internal/feed"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/handler/table"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/intake/export"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/journal/bulk"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/ops/lookalike"
	"github.com/crosswalk/crosswalk/internal/ops/operate"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/text"
)

// The actions in the audit trail.
const (
	Undo = "undo"
	Redo = "redo"
)

// Submit writes an undo down. Workers take it from there.
func Submit(ctx context.Context, tx pgx.Tx, req Request, by audit.Author, selection string) (auditID int64, err error) {
	action := Undo
	if req.Redo {
		action = Redo
	}
	if auditID, err = audit.Record(ctx, tx, by, action, audit.Details{Type: req.Type, Selection: text.Clip(selection, 4096)}, ""); err != nil {
		return 0, err
	}
	_, err = bulk.Submit(ctx, tx, auditID, "", req.Query, maps.Clone(req.Args))
	return auditID, err
}

// ContinueOldest carries out one batch of the oldest unfinished undo. It reports whether there was one.
func ContinueOldest(ctx context.Context, engine *apply.Engine) (more bool, err error) {
	id, err := bulk.Oldest(ctx, engine.Pool, Undo, Redo)
	if err != nil || id == 0 {
		return false, err
	}
	return true, pg.InTx(ctx, engine.Pool, func(tx pgx.Tx) error {
		entry, err := audit.Lock(ctx, tx, id)
		if err != nil {
			return err
		}
		return (&running{engine: engine, entry: entry}).batch(ctx, tx)
	})
}

// running is the work on one batch.
type running struct {
	engine *apply.Engine
	entry  *audit.Entry
	// failed has the messages whose objects have refused, and lost those of which nothing was found.
	failed, lost []bulk.Left
}

func (r *running) batch(ctx context.Context, tx pgx.Tx) error {
	numbers, retried, err := bulk.Last(ctx, tx, r.entry.ID, batch)
	if err != nil || len(numbers) == 0 {
		return err
	}
	messages, err := r.finished(ctx, tx, numbers)
	if err != nil {
		return err
	}
	all := parts(r.engine, messages, r.entry.Action == Redo)
	if err := r.takeBack(ctx, tx, all); err != nil {
		return err
	}
	var b pgx.Batch
	// One object may have to wait for another that refers to it, or that holds its unique value.
	if failed := numbersOf(r.failed); len(failed) > 0 && (!retried || len(failed) < len(messages)) {
		bulk.Postpone(&b, r.entry.ID, failed)
		numbers, r.failed = slices.DeleteFunc(numbers, func(n int64) bool { return slices.Contains(failed, n) }), nil
	}
	left := slices.Concat(r.failed, r.lost)
	bulk.Leave(&b, r.entry.ID, left)
	if err := pg.Send(ctx, tx, &b); err != nil {
		return err
	}
	if err := audit.Count(ctx, tx, r.entry.ID, int64(len(numbers)-len(left))); err != nil {
		return err
	}
	return bulk.Reach(ctx, tx, r.entry.ID, numbers, numbersOf(left))
}

// finished locks the messages' types, and discards those that have not finished. It returns the others that are still to do.
func (r *running) finished(ctx context.Context, tx pgx.Tx, numbers []int64) ([]journal.Undoable, error) {
	entries, err := journal.ByNumber(ctx, tx, numbers...)
	if err != nil {
		return nil, err
	}
	var types []string
	var unfinished []int64
	for _, e := range entries {
		if types = append(types, e.Type); e.Status != status.Done && e.Status != status.Superseded {
			unfinished = append(unfinished, e.Number)
		}
	}
	if err := identity.LockTypes(ctx, tx, slices.Compact(slices.Sorted(slices.Values(types)))...); err != nil {
		return nil, err
	}
	if len(unfinished) > 0 {
		err := operate.Do(ctx, tx, operate.Request{
			Action: operate.Discard, Filter: journal.Filter{Numbers: unfinished}, By: audit.Author{Actor: r.entry.Actor},
			Selection: fmt.Sprintf("undone by audit entry %d", r.entry.ID),
		})
		if err != nil {
			return nil, err
		}
	}
	messages, err := journal.Undoables(ctx, tx, numbers)
	return slices.DeleteFunc(messages, func(m journal.Undoable) bool {
		return m.Status == status.Discarded || (m.UndoneBy != 0) != (r.entry.Action == Redo)
	}), err
}

func numbersOf(left []bulk.Left) (numbers []int64) {
	for _, l := range left {
		numbers = append(numbers, l.Number)
	}
	return numbers
}

// takeBack tries each part whole, and else in halves. The messages about one object stay together.
func (r *running) takeBack(ctx context.Context, tx pgx.Tx, all []*part) error {
	for _, p := range all {
		err := pgx.BeginFunc(ctx, tx, func(tx pgx.Tx) error { return r.apply(ctx, tx, p) })
		if err == nil {
			r.lost = append(r.lost, p.left...)
			continue
		}
		if !handler.AtFault(err, true) || tx.Conn().IsClosed() || pg.Code(err) == pg.LockNotAvailable {
			return err
		}
		slices.SortStableFunc(p.messages, func(a, b journal.Undoable) int { return cmp.Compare(a.ObjectID, b.ObjectID) })
		middle := p.messages[len(p.messages)/2].ObjectID
		half := slices.IndexFunc(p.messages, func(m journal.Undoable) bool { return m.ObjectID == middle })
		if half == 0 {
			half = slices.IndexFunc(p.messages, func(m journal.Undoable) bool { return m.ObjectID != middle })
		}
		if half < 0 {
			for _, m := range p.messages {
				r.failed = append(r.failed, bulk.Left{Number: m.Number, Why: err.Error()})
			}
			continue
		}
		halves := slices.Concat(parts(r.engine, p.messages[:half], p.redo), parts(r.engine, p.messages[half:], p.redo))
		if err := r.takeBack(ctx, tx, halves); err != nil {
			return err
		}
	}
	return nil
}

func (r *running) apply(ctx context.Context, tx pgx.Tx, p *part) error {
	if err := p.readNames(ctx, tx); err != nil {
		return err
	}
	if err := p.relearn(ctx, tx); err != nil {
		return err
	}
	selected := map[int64]bool{}
	for _, m := range p.messages {
		selected[m.Number] = true
	}
	if err := p.think(ctx, tx, selected); err != nil {
		return err
	}
	parted, err := lookalike.Withdraw(ctx, tx, r.engine, p.typ, r.entry.Actor, p.undoing.States)
	if parted && err == nil {
		err = p.think(ctx, tx, selected)
	}
	if err != nil {
		return err
	}
	for _, l := range p.left {
		delete(selected, l.Number)
	}
	var repairs []message.Parsed
	var unmade []string
	// An object that goes keeps its identifiers, under which a target is told of that and it can come back.
	var staying []string
	for _, s := range p.all {
		if s.ObjectID != "" && s.Remembered() && s.Made() {
			staying = append(staying, s.ObjectID)
		}
	}
	for _, c := range p.choices() {
		m := apply.ChooseAgain(r.engine.Config, p.typ, c.ObjectID)
		if m.Operation = sent; p.unmade(c) {
			unmade = append(unmade, c.ObjectID)
		}
		repairs = append(repairs, m)
	}
	going := func(typ, id string) bool { return typ == p.typ && slices.Contains(unmade, id) }
	why, err := table.Dependents(ctx, tx, r.engine.Config.Types, p.typ, unmade, going)
	if err != nil {
		return err
	}
	for _, reason := range why {
		return &handler.Fault{Err: handler.Failf("%s", reason)}
	}
	if err := r.save(ctx, tx, p, slices.Collect(maps.Keys(selected))); err != nil {
		return err
	}
	if _, err := r.engine.ApplyRepairs(ctx, tx, apply.By(r.entry.Actor, repairs)...); err != nil {
		return err
	}
	return p.unlearn(ctx, tx, staying)
}

// save stores the contributions, and marks the messages.
func (r *running) save(ctx context.Context, tx pgx.Tx, p *part, numbers []int64) error {
	var b pgx.Batch
	var emptied message.Keys
	var objectIDs, sources []string
	for _, s := range p.undoing.States {
		for _, c := range s.Emptied() {
			emptied.Add(p.typ, c.Record)
			objectIDs, sources = append(objectIDs, s.ObjectID), append(sources, c.Source)
		}
		if s.ObjectID != "" && r.engine.Config.Feed.Publishes(p.typ) && s.Changed() {
			feed.Add(&b, feed.Contributed, p.typ, s.ObjectID, nil)
		}
	}
	identity.ForgetMarks(&b, emptied, objectIDs, sources)
	export.Forget(&b, emptied, sources)
	undoneBy := r.entry.ID
	if p.redo {
		undoneBy = 0
	}
	journal.MarkUndone(&b, numbers, undoneBy)
	if err := choose.Save(&b, p.undoing.States...); err != nil {
		return err
	}
	return pg.Send(ctx, tx, &b)
}
