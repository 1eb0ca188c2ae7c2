package repair

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/apply"
	"github.com/crosswalk/crosswalk/internal/choose"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/handler/table"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/owner"
	"github.com/crosswalk/crosswalk/internal/step"
)

// before is what the handlers had when a merge began.
type before struct {
	// Remembered means that contributions have all the values of both. Otherwise Dropped and Kept have them,
	// unless the handler cannot read its objects.
	Remembered bool              `json:"remembered,omitzero"`
	Dropped    *handler.Snapshot `json:"dropped"`
	Kept       *handler.Snapshot `json:"kept"`
	// RowsKept means that the rows which it has changed are kept.
	RowsKept bool `json:"rows_kept,omitzero"`
	// Referrers lists the objects that referred to the dropped one.
	Referrers []handler.Ref `json:"referrers"`
}

func read(ctx context.Context, tx pgx.Tx, engine *apply.Engine, typ, objectID string) (s *handler.Snapshot, err error) {
	h := engine.Handlers.For(typ)
	if h.Read == nil || h.Merge == nil {
		return nil, nil //nolint:nilnil // The merge takes nothing that could be given back.
	}
	s, err = engine.Read(ctx, tx, typ, objectID)
	if s != nil && (len(s.Data) == 0 || s.Data[0] != '{') {
		s.Data = []byte("{}")
	}
	return s, err
}

// unmerging is the work on one unmerge.
type unmerging struct {
	engine *apply.Engine
	*identity.Merged
	before
	// holder is the object that stands for both now. It is not the kept one if that has been merged since.
	holder identity.Object
	result *step.Repaired
}

func unmerge(ctx context.Context, tx pgx.Tx, engine *apply.Engine, req step.Repair, r *step.Repaired) (err error) {
	u := &unmerging{engine: engine, result: r}
	if u.Merged, err = identity.FindMerge(ctx, tx, req.Type, req.From); err != nil {
		return err
	}
	if u.Merged == nil {
		return refusef("no merge has dropped %s %s; 'starter audit' lists the merges", req.Type, req.From)
	}
	if u.Before != nil {
		if err := json.Unmarshal(u.Before, &u.before); err != nil {
			return err
		}
	}
	if u.holder, _, err = identity.Follow(ctx, tx, req.Type, req.From); err != nil {
		return err
	}
	if err := takeEdits(ctx, tx, engine, req.Type, u.holder.ID); err != nil {
		return err
	}
	if err := changeStates(ctx, tx, engine, req.Type, []identity.Object{u.holder}, func(_ *pgx.Batch, s []*choose.State) { s[0].Promote(req.From) }); err != nil {
		return err
	}
	kept, err := u.restoreKept(ctx, tx)
	if err != nil {
		return err
	}
	dropped := u.restoreDropped()
	moved, err := u.moveIdentifiers(ctx, tx, req)
	if err != nil {
		return err
	}
	err = changeStates(ctx, tx, engine, req.Type, []identity.Object{u.holder}, func(b *pgx.Batch, s []*choose.State) { s[0].Part(b, moved.ID...) })
	if err != nil {
		return err
	}
	intent := message.Intent{By: req.By.Actor}
	filled, err := table.Filled(ctx, tx, req.Type, u.ObjectID)
	if err != nil {
		return err
	}
	if err := u.restoreRows(ctx, tx, apply.By(intent.By, kept), dropped); err != nil {
		return err
	}
	// A row that has gone back may have been given that very value again since the merge.
	if u.RowsKept {
		intent.Rewrites = u.After
	}
	for i := range kept {
		kept[i].Intent = intent
		// Another record may have joined it since, with an older message that says the same.
		kept[i].Intent.Refills = filled
	}
	repointed, err := metAmong(ctx, tx, u.Referrers)
	if err != nil {
		return err
	}
	var also []message.Parsed
	for typ, objects := range repointed {
		for _, o := range objects {
			also = append(also, chooseAgain(engine, typ, o.ID)...)
		}
	}
	if err := applyWithReferrers(ctx, tx, engine, intent, append(kept, dropped...), moved, r, also...); err != nil {
		return err
	}
	if err := u.listReferrers(ctx, tx); err != nil {
		return err
	}
	return wakeAffected(ctx, tx, moved, u.ObjectID)
}

// leave notes something that stays with the kept object.
func (u *unmerging) leave(format string, args ...any) {
	// The result goes into a workflow's history.
	const listed = 200
	u.result.LeftCount++
	if len(u.result.Left) < listed {
		u.result.Left = append(u.result.Left, fmt.Sprintf(format, args...))
	}
}

// moveIdentifiers gives the dropped object its identifiers, and returns them with our own.
func (u *unmerging) moveIdentifiers(ctx context.Context, tx pgx.Tx, req step.Repair) (moved message.Reference, err error) {
	held, err := u.Held(ctx, tx, u.holder.ID)
	if err != nil {
		return moved, err
	}
	brought, err := u.Brought(ctx, tx)
	if err != nil {
		return moved, err
	}
	moved = withOwn(u.engine.Config, message.Reference{Type: u.Type}, brought...)
	back, err := u.pickIdentifiers(ctx, tx, held, &moved)
	if err != nil {
		return moved, err
	}
	details := audit.Details{Type: u.Type, ObjectID: u.ObjectID, From: []string{u.holder.ID}}
	for _, id := range back {
		details.Identifiers = append(details.Identifiers, id.String())
	}
	r := u.result
	r.ObjectID, r.Identifiers = u.ObjectID, int64(len(back))
	if r.AuditID, err = audit.Record(ctx, tx, req.By, "unmerge", details, req.ID); err != nil {
		return moved, err
	}
	merging := &owner.Merging{
		Config: u.engine.Config, AuditID: r.AuditID, Type: u.Type, Keep: u.holder.ID, Drop: u.ObjectID,
		After: u.After, Brought: brought, Deleted: u.Deleted, Planned: req.Planned,
	}
	for _, id := range back {
		merging.Identifiers = append(merging.Identifiers, owner.Moved{Identifier: id.Identifier, Shared: id.Shared})
	}
	if err := merging.Undo(ctx, tx); err != nil {
		return moved, err
	}
	return moved, identity.ForgetVersions(ctx, tx, u.Type, u.holder.ID)
}

// pickIdentifiers returns those that came with the dropped object, and those that a message has since joined to them
// alone. It adds them to side.
func (u *unmerging) pickIdentifiers(
	ctx context.Context, tx pgx.Tx, held []identity.Held, side *message.Reference,
) (back []identity.Held, err error) {
	var teachers []int64
	for _, id := range held {
		if id.Dropped {
			back, side.ID = append(back, id), append(side.ID, id.Identifier)
		} else {
			teachers = append(teachers, id.TaughtBy)
		}
	}
	bodies, err := journal.Bodies(ctx, tx, false, teachers...)
	for _, id := range held {
		if id.Dropped {
			continue
		}
		i := slices.IndexFunc(bodies, func(b *journal.Body) bool { return b.Number == id.TaughtBy })
		if i < 0 {
			if id.TaughtBy > u.After {
				u.leave("the identifier %s, whose message is no longer kept", id)
			}
			continue
		}
		// The message found the object by its other identifiers.
		by := slices.DeleteFunc(slices.Clone(bodies[i].ID), func(sent message.Identifier) bool {
			return slices.ContainsFunc(held, func(h identity.Held) bool { return h.TaughtBy == id.TaughtBy && h.Same(sent) })
		})
		switch others := slices.DeleteFunc(slices.Clone(by), side.Has); {
		case len(others) == len(by):
		case len(others) > 0:
			u.leave("the identifier %s, whose message named both objects", id)
		default:
			back, side.ID = append(back, id), append(side.ID, id.Identifier)
		}
	}
	return back, err
}
