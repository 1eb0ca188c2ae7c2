package objectops

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/apply"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/repair"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/step"
)

// RepairPreview is what a repair would do. It comes from the repair itself, in a transaction that is rolled back.
type RepairPreview struct {
	// Refusal says why it would fail. Then only Before and Version are set.
	Refusal string `json:"refusal,omitempty"`
	// Result is what it would return, without an audit entry.
	Result Repaired `json:"result"`
	// Before and After have the objects that it concerns. A merge's kept object comes first.
	Before *Comparison `json:"before"`
	After  *Comparison `json:"after,omitempty"`
	// Repointed counts the objects whose references a merge would move, up to MostCounted for each handler.
	Repointed int `json:"repointed"`
	// Settles names the failed messages that would no longer be in conflict, among the first 100 about these objects.
	Settles []string `json:"settles"`
	// Version is for the request's Seen.
	Version string `json:"version"`
}

// PreviewMerge says what Merge would do.
func (o *Ops) PreviewMerge(ctx context.Context, req MergeRequest) (*RepairPreview, error) {
	r, err := req.repair()
	if err != nil {
		return nil, err
	}
	return o.previewRepair(ctx, r)
}

// PreviewUnmerge says what Unmerge would do.
func (o *Ops) PreviewUnmerge(ctx context.Context, req UnmergeRequest) (*RepairPreview, error) {
	r, err := req.repair()
	if err != nil {
		return nil, err
	}
	return o.previewRepair(ctx, r)
}

// PreviewSplit says what Split would do. A new object will get another id than the one that is shown.
func (o *Ops) PreviewSplit(ctx context.Context, req SplitRequest) (*RepairPreview, error) {
	r, err := o.split(req)
	if err != nil {
		return nil, err
	}
	return o.previewRepair(ctx, r)
}

// PreviewLink says what Link would do.
func (o *Ops) PreviewLink(ctx context.Context, req LinkRequest) (*RepairPreview, error) {
	edit, err := o.link(ctx, req)
	if err != nil {
		return nil, err
	}
	return o.previewEdit(ctx, edit)
}

// PreviewUnlink says what Unlink would do.
func (o *Ops) PreviewUnlink(ctx context.Context, req LinkRequest) (*RepairPreview, error) {
	edit, err := o.unlink(ctx, req)
	if err != nil {
		return nil, err
	}
	return o.previewEdit(ctx, edit)
}

func (o *Ops) previewRepair(ctx context.Context, r step.Repair) (*RepairPreview, error) {
	engine, err := o.Engine(ctx)
	if err != nil {
		return nil, err
	}
	p := &previewing{Ops: o, engine: engine, typ: r.Type, objectIDs: []string{r.To, r.From}}
	if !r.Unmerge && len(r.Split) == 0 {
		p.dropped = r.From
	}
	return p.end(repair.Rehearse(ctx, engine, r, p.look(ctx)))
}

func (o *Ops) previewEdit(ctx context.Context, e repair.Edit) (*RepairPreview, error) {
	engine, err := o.Engine(ctx)
	if err != nil {
		return nil, err
	}
	p := &previewing{Ops: o, engine: engine, typ: e.Row.Type, objectIDs: []string{e.Row.ID}}
	return p.end(e.Rehearse(ctx, engine, p.look(ctx)))
}

// previewing is the work on one preview.
type previewing struct {
	*Ops
	engine    *apply.Engine
	typ       string
	objectIDs []string
	// dropped is set for a merge.
	dropped string
	// conflicts has the failed messages that were in conflict over the objects before.
	conflicts []*journal.Body
	preview   RepairPreview
}

func (p *previewing) look(ctx context.Context) repair.Look {
	return func(tx pgx.Tx, r *step.Repaired) error {
		if r == nil {
			return p.before(ctx, tx)
		}
		return p.after(ctx, tx, r)
	}
}

// existing compares those of the objects that exist. The repair says what is wrong with the others.
func (p *previewing) existing(ctx context.Context, tx pgx.Tx, objectIDs ...string) (*Comparison, error) {
	var found []string
	for _, id := range objectIDs {
		if id == "" {
			continue
		}
		_, known, err := identity.Follow(ctx, tx, p.typ, id)
		if err == nil && !known {
			_, err = p.state(ctx, tx, p.engine, p.typ, id)
		}
		switch {
		case err == nil:
			found = append(found, id)
		case !errors.Is(err, ops.ErrNotFound):
			return nil, err
		}
	}
	return p.compare(ctx, tx, p.engine, p.typ, found)
}

func (p *previewing) before(ctx context.Context, tx pgx.Tx) (err error) {
	p.preview = RepairPreview{Settles: []string{}}
	if p.preview.Version, err = identity.Version(ctx, tx, p.typ, p.objectIDs...); err != nil {
		return err
	}
	if p.preview.Before, err = p.existing(ctx, tx, p.objectIDs...); err != nil {
		return err
	}
	if p.dropped != "" {
		referrers, err := p.engine.Referrers(ctx, tx, p.typ, p.dropped, ops.MostCounted)
		if err != nil {
			return err
		}
		p.preview.Repointed = len(referrers)
	}
	return p.findConflicts(ctx, tx)
}

func (p *previewing) findConflicts(ctx context.Context, tx pgx.Tx) error {
	const most = 100
	var suspects []string
	for _, id := range p.objectIDs {
		suspects = append(suspects, queue.Suspect(p.typ, id))
	}
	numbers, err := queue.Suspecting(ctx, tx, suspects, most)
	if err != nil {
		return err
	}
	bodies, err := journal.Bodies(ctx, tx, false, numbers...)
	if err != nil {
		return err
	}
	p.conflicts, err = p.inConflict(ctx, tx, bodies)
	return err
}

func (p *previewing) inConflict(ctx context.Context, tx pgx.Tx, bodies []*journal.Body) (some []*journal.Body, err error) {
	for _, b := range bodies {
		clashes, err := p.clashes(ctx, tx, &b.Message)
		if err != nil {
			return nil, err
		}
		if len(clashes) > 0 {
			some = append(some, b)
		}
	}
	return some, nil
}

func (p *previewing) after(ctx context.Context, tx pgx.Tx, r *step.Repaired) (err error) {
	p.preview.Result = *r
	p.preview.Result.AuditID, p.preview.Result.Numbers = 0, nil
	ids := []string{r.ObjectID}
	for _, s := range p.preview.Before.Objects {
		ids = append(ids, s.ObjectID)
	}
	if p.preview.After, err = p.existing(ctx, tx, ids...); err != nil {
		return err
	}
	left, err := p.inConflict(ctx, tx, p.conflicts)
	for _, b := range p.conflicts {
		if !slices.Contains(left, b) {
			p.preview.Settles = append(p.preview.Settles, message.Name(b.Source, b.MessageID))
		}
	}
	return err
}

// end makes a refusal part of the preview.
func (p *previewing) end(err error) (*RepairPreview, error) {
	switch {
	case err == nil:
	case pg.Code(err) == pg.LockNotAvailable:
		return nil, ops.Refusedf("the objects of the type %s are busy, as during a backfill; try again shortly", p.typ)
	case p.preview.Before != nil && (errors.Is(err, repair.ErrRefused) || handler.AtFault(err, false)):
		p.preview.Refusal = strings.TrimPrefix(err.Error(), repair.ErrRefused.Error()+": ")
		p.preview.Repointed = 0
	default:
		return nil, err
	}
	return &p.preview, nil
}
