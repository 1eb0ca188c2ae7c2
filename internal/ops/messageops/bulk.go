package messageops

import (
	"cmp"
	"context"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/apply"
	"github.com/crosswalk/crosswalk/internal/journal/bulk"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/operate"
	"github.com/crosswalk/crosswalk/internal/ops/replay"
)

// Bulk is how far a retry, suspend, discard or replay has got. A replay counts records, and the others messages.
type Bulk struct {
	bulk.Progress
	Finished bool `json:"finished"`
	// Refusals says why the first few of those are refused now. It is set once the replay has finished.
	Refusals []ReplayedRecord `json:"refusals,omitempty"`
}

// CountAct returns what an action would take, and changes nothing.
func (o *Ops) CountAct(ctx context.Context, req ActRequest) (ops.Selected, error) {
	r, _, err := o.selection(ctx, &req)
	if err != nil {
		return ops.Selected{}, err
	}
	sql, args := r.Targets().Select("id, status")
	return ops.Read(ctx, o.Ops, func(tx pgx.Tx) (ops.Selected, error) { return ops.SumUp(ctx, tx, sql, args) })
}

// StartAct is Act, but leaves all except the first batch to the workers.
func (o *Ops) StartAct(ctx context.Context, req ActRequest) (*Bulk, error) {
	submitted, err := o.submit(ctx, &req)
	if err != nil {
		return nil, err
	}
	if _, _, err := operate.Continue(ctx, o.Pool, submitted.AuditID); err != nil {
		return nil, err
	}
	return o.Bulk(ctx, submitted.AuditID)
}

// CountReplay returns the records that a replay would take, and changes nothing.
func (o *Ops) CountReplay(ctx context.Context, req ReplayRequest) (ops.Selected, error) {
	run, _, err := o.newReplay(ctx, &req)
	if err != nil {
		return ops.Selected{}, err
	}
	sql, args := run.Selection.Select(run.Filter)
	return ops.Read(ctx, o.Ops, func(tx pgx.Tx) (ops.Selected, error) {
		return ops.SumUp(ctx, tx, `select id, '' from (`+sql+`) r`, args)
	})
}

// StartReplay records a replay of the records that are selected now, and leaves all except the first batch to the workers.
func (o *Ops) StartReplay(ctx context.Context, req ReplayRequest) (*Bulk, error) {
	run, terms, err := o.newReplay(ctx, &req)
	if err != nil {
		return nil, err
	}
	err = pgx.BeginFunc(ctx, o.Pool, func(tx pgx.Tx) error {
		if err := run.Submit(ctx, tx, req.By, strings.Join(terms, " ")); err != nil {
			return err
		}
		return req.Seen.Check(ctx, tx, "records", bulk.Pending, run.AuditID)
	})
	if err != nil {
		return nil, err
	}
	if _, err := replay.Continue(ctx, run.Engine, run.AuditID); err != nil {
		return nil, err
	}
	return o.Bulk(ctx, run.AuditID)
}

// ContinueReplay carries out one batch of the oldest unfinished replay. It reports whether it did.
func (o *Ops) ContinueReplay(ctx context.Context) (more bool, err error) {
	return replay.ContinueOldest(ctx, o.replayEngine())
}

func (o *Ops) replayEngine() *apply.Engine {
	return &apply.Engine{Pool: o.Pool, Config: o.Config, Handlers: ops.WithoutHandlers()}
}

// Bulk returns the progress of the action with an audit entry.
func (o *Ops) Bulk(ctx context.Context, auditID int64) (*Bulk, error) {
	progress, err := bulk.ProgressOf(ctx, o.Pool, auditID)
	if progress == nil {
		return nil, cmp.Or(err, ops.NotFoundf("no progress is kept for audit entry %d", auditID))
	}
	b := &Bulk{Progress: *progress, Finished: progress.Reached == progress.Selected}
	if b.Finished && b.Refused > 0 && b.Action == "replay" {
		b.Refusals, err = replay.Refusals(ctx, o.replayEngine(), auditID)
	}
	return b, err
}
