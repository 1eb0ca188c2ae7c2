package replay

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/apply"
	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/journal/bulk"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/text"
)

// A replay that nobody waits for is written down as the records that it selects, and workers take it from there.

// Submit writes the replay down, and sets its AuditID. selection describes it for the audit trail.
func (r *Replay) Submit(ctx context.Context, tx pgx.Tx, by audit.Author, selection string) (err error) {
	if r.AuditID, err = audit.Record(ctx, tx, by, "replay", audit.Details{Selection: text.Clip(selection, 4096)}, ""); err != nil {
		return err
	}
	sql, args := r.Selection.Select(r.Filter)
	_, err = bulk.Submit(ctx, tx, r.AuditID, r.Through, `select id, '' from (`+sql+`) r`, args)
	return err
}

// ContinueOldest is Continue for the oldest unfinished replay.
func ContinueOldest(ctx context.Context, engine *apply.Engine) (more bool, err error) {
	id, err := bulk.Oldest(ctx, engine.Pool, "replay")
	if err != nil || id == 0 {
		return false, err
	}
	return Continue(ctx, engine, id)
}

// Continue replays the next records of a replay that was written down, and reports whether it did. Two callers may take
// the same records. The later one finds them unchanged, and only one takes them off the list.
func Continue(ctx context.Context, engine *apply.Engine, auditID int64) (more bool, err error) {
	var refused []int64
	r := &Replay{Engine: engine, AuditID: auditID, Report: func(result *Result) error {
		if result.Error != "" {
			refused = append(refused, result.ID)
		}
		return nil
	}}
	if r.Through, _, err = bulk.Options(ctx, engine.Pool, auditID); err != nil {
		return false, err
	}
	entries, err := bulk.Next(ctx, engine.Pool, auditID, batchRecords)
	r.Selection.IDs = bulk.Numbers(entries)
	if err != nil || len(r.Selection.IDs) == 0 {
		return false, err
	}
	if err := r.Run(ctx, func(_, _ int64) {}); err != nil {
		return false, err
	}
	return true, pg.InTx(ctx, engine.Pool, func(tx pgx.Tx) error {
		return bulk.Reach(ctx, tx, auditID, r.Selection.IDs, refused)
	})
}

// Refusals tries again, without storing anything, the first records that a replay had to refuse. Their errors quote
// them, and so are not kept.
func Refusals(ctx context.Context, engine *apply.Engine, auditID int64) (refusals []Result, err error) {
	r := &Replay{Engine: engine, DryRun: true, Report: func(result *Result) error {
		if result.Error != "" && len(refusals) < bulk.MostExamples {
			refusals = append(refusals, *result)
		}
		return nil
	}}
	r.Through, r.Selection.IDs, err = bulk.Options(ctx, engine.Pool, auditID)
	if err != nil || len(r.Selection.IDs) == 0 {
		return nil, err
	}
	err = r.Run(ctx, func(_, _ int64) {})
	return refusals, err
}
