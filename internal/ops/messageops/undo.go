package messageops

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/journal/bulk"
	"github.com/crosswalk/crosswalk/internal/loop"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/undo"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/text"
)

// UndoRequest selects the messages that meet all its conditions.
type UndoRequest struct {
	Names           []string
	Filter          ops.Filter
	Mapping, Export string
	// Revert, instead of all those, is the audit entry of an undo whose messages are to count again.
	Revert int64
	// Partly goes ahead although some of the messages cannot be taken back.
	Partly bool
	// Allowed, unless it is nil, has the only types that it may touch.
	Allowed []string
	// Seen, if set, is the version of the plan that its author has agreed to.
	Seen     string
	By       ops.Author
	Warn     ops.Warn
	Progress ops.Progress
}

// Undone is how far an undo has got.
type Undone struct {
	AuditID  int64 `json:"audit_id"`
	Finished bool  `json:"finished"`
	// Selected counts the messages. Undone counts those that are taken back or, for Revert, count again.
	Selected int64 `json:"selected"`
	Undone   int64 `json:"undone"`
	// LeftCount counts those that could not be, and Left has the first of them.
	LeftCount int64       `json:"left_count"`
	Left      []undo.Left `json:"left,omitempty"`
}

// PlanUndo says what Undo would do, and changes nothing.
func (o *Ops) PlanUndo(ctx context.Context, req UndoRequest) (undo.Plan, error) {
	plan, _, _, err := o.planUndo(ctx, &req)
	return plan, err
}

func (o *Ops) planUndo(ctx context.Context, req *UndoRequest) (plan undo.Plan, r undo.Request, selection string, err error) {
	if r, selection, err = o.selectUndo(ctx, req); err != nil {
		return plan, r, "", err
	}
	if err := r.Settle(ctx, o.Pool); err != nil {
		return plan, r, "", err
	}
	selected, err := ops.SumUp(ctx, o.Pool, r.Query, r.Args)
	if err != nil {
		return plan, r, "", err
	}
	if selected.Count == 0 {
		return plan, r, "", ops.NotFoundf("%s selects no message that has had an effect and is not undone already; "+
			"a mapping's messages are found only as long as retention keeps their bodies", selection)
	}
	types, err := pg.Column[string](ctx, o.Pool, `
		select distinct (select type from crosswalk.messages m where m.id = s.id) from (`+r.Query+`) s`, r.Args)
	if err != nil || req.Allowed != nil && slices.ContainsFunc(types, func(typ string) bool { return !slices.Contains(req.Allowed, typ) }) {
		return plan, r, "", cmp.Or(err, ops.Refusedf("some of these messages are about a type that you do not look after"))
	}
	if len(types) == 1 {
		r.Type = types[0]
	}
	plan, err = undo.Foresee(ctx, o.replayEngine(), r)
	plan.Version = selected.Version
	if plan.LeftCount > 0 && (!req.Partly || plan.LeftCount == plan.Messages) {
		obstacle := fmt.Sprintf("%d of the %d messages cannot be taken back, such as %s: %s",
			plan.LeftCount, plan.Messages, plan.Left[0].Message, plan.Left[0].Why)
		if plan.LeftCount < plan.Messages {
			obstacle += "; to take back the others, ask for it partly"
		}
		plan.Obstacles = append(plan.Obstacles, obstacle)
	}
	return plan, r, selection, err
}

func (o *Ops) selectUndo(ctx context.Context, req *UndoRequest) (r undo.Request, selection string, err error) {
	if err := cmp.Or(ops.CheckFilter(req.Filter), ops.CheckTexts(req.Mapping, req.Export)); err != nil {
		return r, "", err
	}
	terms := append(slices.Clone(req.Names), ops.FilterTerms(req.Filter)...)
	for _, flag := range [][2]string{{"mapping", req.Mapping}, {"export", req.Export}} {
		if flag[1] != "" {
			terms = append(terms, "--"+flag[0]+"="+flag[1])
		}
	}
	switch {
	case req.Revert != 0 && len(terms) > 0:
		return r, "", ops.Invalidf("%s takes all the messages of one undo, and goes with no other selection", ops.Field("revert"))
	case req.Revert != 0:
		r.Redo = true
		r.Query, r.Args = journal.SelectUndone(req.Revert)
		return r, fmt.Sprint("--revert=", req.Revert), nil
	case len(terms) == 0:
		return r, "", ops.Invalidf("name the messages, or give a filter, %s or %s", ops.Field("mapping"), ops.Field("export"))
	case req.Filter.Queue != "" && req.Filter.Queue != queue.Messages:
		return r, "", ops.Invalidf("%s selects an application's items, which cannot be undone", ops.Field("queue"))
	}
	filter := req.Filter
	filter.Numbers = slices.Clone(filter.Numbers)
	for _, name := range req.Names {
		e, err := o.Message(ctx, name)
		if err != nil {
			return r, "", err
		}
		filter.Numbers = append(filter.Numbers, e.Number)
	}
	r.Query, r.Args = journal.SelectUndoable(filter, journal.Selection{Mapping: req.Mapping, Export: req.Export})
	return r, strings.Join(terms, " "), nil
}

// StartUndo writes an undo down for the workers, unless its plan has an obstacle. It returns its audit entry.
func (o *Ops) StartUndo(ctx context.Context, req UndoRequest) (int64, error) {
	plan, r, selection, err := o.planUndo(ctx, &req)
	switch {
	case err != nil:
		return 0, err
	case len(plan.Obstacles) > 0:
		return 0, ops.Refusedf("nothing is undone: %s", text.List(plan.Obstacles, 3))
	}
	var auditID int64
	err = pgx.BeginFunc(ctx, o.Pool, func(tx pgx.Tx) (err error) {
		if auditID, err = undo.Submit(ctx, tx, r, req.By, selection); err != nil {
			return err
		}
		return ops.Seen{Version: req.Seen}.Check(ctx, tx, "messages", bulk.Pending, auditID)
	})
	return auditID, err
}

// Undo is StartUndo, and waits for the end. If the wait is cut short, the undo goes on.
func (o *Ops) Undo(ctx context.Context, req UndoRequest) (done Undone, err error) {
	if done.AuditID, err = o.StartUndo(ctx, req); err != nil {
		return done, err
	}
	ctx = pg.Fenced(ctx, nil) // Waiting goes by no rule.
	hint := time.AfterFunc(10*time.Second, func() {
		req.Warn.Printf("The undo is audit entry %d. Workers carry it out, also if this wait is ended.", done.AuditID)
	})
	defer hint.Stop()
	var now Undone
	err = loop.Poll(ctx, 100*time.Millisecond, func() (_ bool, err error) {
		now, err = o.UndoProgress(ctx, done.AuditID)
		req.Progress.Report(now.Undone+now.LeftCount, now.Selected)
		return now.Finished, err
	})
	now.AuditID = done.AuditID
	return now, err
}

// UndoProgress returns how far the undo with an audit entry has got.
func (o *Ops) UndoProgress(ctx context.Context, auditID int64) (Undone, error) {
	b, err := o.Bulk(ctx, auditID)
	if err != nil {
		return Undone{}, err
	}
	done := Undone{AuditID: auditID, Finished: b.Finished, Selected: b.Selected, Undone: b.Changed, LeftCount: b.Refused}
	if !b.Finished || b.Refused == 0 {
		return done, nil
	}
	left, err := bulk.LeftBy(ctx, o.Pool, auditID, ops.ListedRemarks)
	for i := 0; i < len(left) && err == nil; i++ {
		var entries []journal.Entry
		entries, err = journal.ByNumber(ctx, o.Pool, left[i].Number)
		done.Left = append(done.Left, undo.Left{Message: cmp.Or(entries...).Name, Why: left[i].Why})
	}
	return done, err
}
