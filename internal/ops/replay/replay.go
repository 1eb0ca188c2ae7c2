// Package replay puts kept records through their mappings as they are today. docs/connect/replay.md has the rules.
//
// It compares each result with the messages that stand for the record now, so a run that is repeated or resumed
// does only what is left. Whether a mended message may still be applied is for the engine to decide.
package replay

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/apply"
	"github.com/crosswalk/crosswalk/internal/format"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
)

const (
	batchRecords = 200
	batchBytes   = 4 << 20
)

// Replay is one run.
type Replay struct {
	// Engine needs no handlers but those that say whether an object exists.
	Engine    *apply.Engine
	Selection journal.Selection
	// Filter, if not nil, keeps the records of which one message passes it.
	Filter *journal.Filter
	// Through names a mapping to use from now on, instead of each record's own.
	Through string
	// DryRun rolls every batch back.
	DryRun bool
	// Backfill has the new messages applied in batches.
	Backfill bool
	// AuditID is the entry that counts the changed records.
	AuditID int64
	// Report is told of each record once its batch has ended.
	Report func(*Result) error
}

// Action is what a replay does about one message.
type Action string

// The actions.
const (
	Replace Action = "replace" // It takes the place of an unfinished message.
	Follow  Action = "follow"  // It is stored after a finished one.
	Add     Action = "add"     // The record had no such message before.
	Drop    Action = "drop"    // The record no longer yields it.
)

// Change is one message that differs.
type Change struct {
	Action Action `json:"action"`
	// Message names the message that is stored or, with Drop, the old one.
	Message string `json:"message"`
	// Overtaken says why it will not be applied, if it will not.
	Overtaken string `json:"overtaken,omitempty"`
	// Note says what becomes of one that is dropped or suspended.
	Note        string               `json:"note,omitempty"`
	Differences []message.Difference `json:"differences,omitempty"`
	// Number is that of the message that is stored, or 0.
	Number int64 `json:"-"`
}

// Result is what became of one record. With no changes and no error, its result is the same as before.
type Result struct {
	Record  string   `json:"record"`
	Mapping string   `json:"mapping"`
	Changes []Change `json:"changes,omitempty"`
	// Left names the messages that would differ, and stay as they are because a person has discarded or suspended them.
	Left []string `json:"left,omitempty"`
	// Error says why today's mapping cannot be used for it. Nothing about it has changed.
	Error string `json:"error,omitempty"`
	// ID is that of the kept record, or of the failed delivery that it came in.
	ID int64 `json:"-"`
}

// task is a kept record and what its mapping makes of it today.
type task struct {
	journal.Kept
	today  intake.Record
	result Result
}

// Run replays the records that are kept at its start, in their first order.
func (r *Replay) Run(ctx context.Context, progress func(done, total int64)) error {
	last, err := journal.LastRecord(ctx, r.Engine.Pool)
	if err != nil {
		return err
	}
	for after := int64(0); ; {
		page, err := pg.FromTx(ctx, r.Engine.Pool, func(tx pgx.Tx) ([]journal.Kept, error) {
			return journal.NextRecords(ctx, tx, r.Selection, after, last, batchRecords, batchBytes)
		})
		if err != nil || len(page) == 0 {
			return err
		}
		after = page[len(page)-1].ID
		if page, err = r.passing(ctx, page); err != nil {
			return err
		}
		if err := r.page(ctx, page); err != nil {
			return err
		}
		progress(after, last)
	}
}

func (r *Replay) passing(ctx context.Context, page []journal.Kept) ([]journal.Kept, error) {
	if r.Filter == nil {
		return page, nil
	}
	f := *r.Filter
	f.Numbers = nil
	for i := range page {
		f.Numbers = append(append(f.Numbers, page[i].Messages...), page[i].Failure)
	}
	passes := map[int64]bool{}
	err := pg.InTx(ctx, r.Engine.Pool, func(tx pgx.Tx) error {
		return journal.List(ctx, tx, f, 0, func(e journal.Entry) error { passes[e.Number] = true; return nil })
	})
	return slices.DeleteFunc(page, func(k journal.Kept) bool {
		return !passes[k.Failure] && !slices.ContainsFunc(k.Messages, func(n int64) bool { return passes[n] })
	}), err
}

// page maps records outside any transaction, since that may take long, and stores them in batches.
func (r *Replay) page(ctx context.Context, page []journal.Kept) error {
	for len(page) > 0 {
		if page[0].Failure != 0 {
			if err := r.delivery(ctx, page[0]); err != nil {
				return err
			}
			page = page[1:]
			continue
		}
		var tasks []*task
		for size := 0; len(page) > 0 && page[0].Failure == 0 && size < batchBytes; page = page[1:] {
			t := r.remap(ctx, page[0])
			tasks, size = append(tasks, t), size+t.today.Size
		}
		if err := r.transact(ctx, func(tx pgx.Tx) ([]*task, error) { return r.records(ctx, tx, tasks) }); err != nil {
			return err
		}
	}
	return nil
}

func (r *Replay) mapper(k *journal.Kept) (*intake.Mapper, error) {
	k.Mapping = cmp.Or(r.Through, k.Mapping)
	return intake.MapperFor(r.Engine.Config, &k.Original)
}

func (r *Replay) remap(ctx context.Context, k journal.Kept) *task {
	mapper, err := r.mapper(&k)
	if err != nil {
		return &task{Kept: k, today: intake.Record{Err: err}}
	}
	return &task{Kept: k, today: mapper.Map(ctx, format.Record{Line: 1, Number: k.Number, JSON: k.JSON})}
}

// records mends those of the records that retention has left, as they stand once they are locked.
func (r *Replay) records(ctx context.Context, tx pgx.Tx, tasks []*task) (done []*task, err error) {
	ids, byID := make([]int64, len(tasks)), map[int64]*task{}
	for i, t := range tasks {
		ids[i], byID[t.ID] = t.ID, t
	}
	locked, err := journal.LockRecords(ctx, tx, ids)
	if err != nil {
		return nil, err
	}
	var numbers []int64
	for i := range locked {
		numbers = append(numbers, locked[i].Messages...)
	}
	standings, err := journal.Standings(ctx, tx, numbers)
	if err != nil {
		return nil, err
	}
	for _, k := range locked {
		t := &task{Kept: k, today: byID[k.ID].today}
		t.Mapping = cmp.Or(r.Through, k.Mapping)
		if err := r.mend(ctx, tx, t, standings); err != nil {
			return nil, err
		}
		done = append(done, t)
		same := t.Mapping == k.Mapping && slices.Equal(t.Messages, k.Messages) && bytes.Equal(t.Key, k.Key)
		if same || t.result.Error != "" {
			continue
		}
		var b pgx.Batch
		journal.UpdateRecord(&b, &t.Kept)
		if err := pg.Send(ctx, tx, &b); err != nil {
			return nil, err
		}
	}
	return done, nil
}

var errDryRun = errors.New("a dry run")

// transact runs one batch, and reports its records.
func (r *Replay) transact(ctx context.Context, batch func(pgx.Tx) ([]*task, error)) error {
	var done []*task
	err := pg.InTx(ctx, r.Engine.Pool, func(tx pgx.Tx) (err error) {
		if err := identity.CheckForms(ctx, tx, r.Engine.Config.Forms()); err != nil {
			return err
		}
		if done, err = batch(tx); err != nil {
			return err
		}
		changed, err := r.foretell(ctx, tx, done)
		if err != nil {
			return err
		}
		if r.DryRun {
			return errDryRun
		}
		var stored []int64
		for _, t := range done {
			for _, c := range t.result.Changes {
				stored = append(stored, c.Number)
			}
		}
		return cmp.Or(audit.Count(ctx, tx, r.AuditID, changed), audit.Follow(ctx, tx, r.AuditID, slices.DeleteFunc(stored, func(n int64) bool { return n == 0 })))
	})
	if err != nil && !errors.Is(err, errDryRun) {
		return err
	}
	for _, t := range done {
		t.result.ID = cmp.Or(t.result.ID, t.ID)
		if err := r.Report(&t.result); err != nil {
			return err
		}
	}
	return nil
}

// foretell marks the changes that will not be applied, and counts the records that have any change.
func (r *Replay) foretell(ctx context.Context, tx pgx.Tx, done []*task) (changed int64, err error) {
	stored := map[int64]*Change{}
	for _, t := range done {
		changed += int64(min(len(t.result.Changes), 1))
		for i, c := range t.result.Changes {
			if c.Number != 0 {
				stored[c.Number] = &t.result.Changes[i]
			}
		}
	}
	if len(stored) == 0 {
		return changed, nil
	}
	overtaken, err := r.Engine.Overtaken(ctx, tx, slices.Collect(maps.Keys(stored)))
	for number, why := range overtaken {
		stored[number].Overtaken = why
	}
	return changed, err
}
