package repair

import (
	"cmp"
	"context"
	"encoding/json"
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
	"github.com/crosswalk/crosswalk/internal/owner"
	"github.com/crosswalk/crosswalk/internal/step"
)

// before is what the handlers had when a merge began.
type before struct {
	// Dropped and Kept are nil where the handler cannot read its objects.
	Dropped *handler.Snapshot `json:"dropped"`
	Kept    *handler.Snapshot `json:"kept"`
	// Referrers lists the objects that referred to the dropped one.
	Referrers []handler.Ref `json:"referrers"`
}

// rememberMerge keeps what an unmerge will need.
func rememberMerge(ctx context.Context, tx pgx.Tx, engine *apply.Engine, typ string, keep, drop identity.Object) (err error) {
	var b before
	if b.Dropped, err = read(ctx, tx, engine, typ, drop.ID); err != nil {
		return err
	}
	if b.Kept, err = read(ctx, tx, engine, typ, keep.ID); err != nil {
		return err
	}
	if b.Referrers, err = engine.Referrers(ctx, tx, typ, drop.ID, 0); err != nil {
		return err
	}
	raw, err := json.Marshal(b)
	if err != nil {
		return err
	}
	return identity.RememberMerge(ctx, tx,
		identity.Merged{Type: typ, ObjectID: drop.ID, KeptID: keep.ID, Deleted: drop.Deleted, Before: raw})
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
	if err := keepStates(ctx, tx, engine.Config, req.Type, false, u.holder.ID); err != nil {
		return err
	}
	messages, err := u.restoreKept(ctx, tx)
	if err != nil {
		return err
	}
	messages = append(messages, u.restoreDropped()...)
	moved, err := u.moveIdentifiers(ctx, tx, req)
	if err != nil {
		return err
	}
	if err := applyWithReferrers(ctx, tx, engine, messages, moved, r); err != nil {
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
		After: u.After, Brought: brought, Deleted: u.Deleted,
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

// restoreKept returns the message that takes from the kept object what the merge has filled in.
func (u *unmerging) restoreKept(ctx context.Context, tx pgx.Tx) ([]message.Message, error) {
	cfg := u.engine.Config
	now, err := read(ctx, tx, u.engine, u.Type, u.holder.ID)
	if err != nil || now == nil || u.Dropped == nil {
		return chooseAgain(cfg, u.Type, u.holder.ID), err
	}
	kept := cmp.Or(u.Kept, &handler.Snapshot{})
	m := apply.ChooseAgain(cfg, u.Type, u.holder.ID)
	m.Data, m.Refs = choose.Unfill(kept.Data, u.Dropped.Data, now.Data), map[string]message.References{}
	isSet := func(r handler.Ref) bool { return r.ID != "" }
	for name, links := range u.Dropped.Refs {
		filled := slices.ContainsFunc(links.Refs, isSet) && !slices.ContainsFunc(kept.Refs[name].Refs, isSet)
		if filled && slices.Equal(links.Refs, now.Refs[name].Refs) {
			m.Refs[name] = message.References{List: links.List}
		}
	}
	if m.Data == nil && len(m.Refs) == 0 {
		return chooseAgain(cfg, u.Type, u.holder.ID), nil
	}
	return []message.Message{m}, nil
}

// restoreDropped returns the message that brings the dropped object back.
func (u *unmerging) restoreDropped() []message.Message {
	cfg := u.engine.Config
	if !cfg.Chooses(u.Type) {
		u.result.Note = "without choose, the values that have arrived since the merge stay with " + u.holder.ID
	}
	if u.Deleted || u.engine.Handlers.For(u.Type).Merge == nil {
		return chooseAgain(cfg, u.Type, u.ObjectID)
	}
	// The merge has removed it from its handler, and an upsert brings a deleted object back under its id.
	u.Deleted = true
	m := apply.ChooseAgain(cfg, u.Type, u.ObjectID)
	m.Operation = message.Upsert
	if cfg.Types[u.Type].Table != nil {
		u.leave("any rows of tables that the configuration does not map; unmapped columns have their defaults")
	}
	if u.Dropped == nil {
		u.leave("any values that no source has sent under choose, since the merge kept no copy of them")
		return []message.Message{m}
	}
	m.Data, m.Refs = u.Dropped.Data, apply.OwnReferences(cfg, u.Dropped.Refs)
	return []message.Message{m}
}

// listReferrers names the objects that still refer to the kept one and may mean the other: those that the merge has
// repointed, and those without choose that a message has written to since.
func (u *unmerging) listReferrers(ctx context.Context, tx pgx.Tx) error {
	now, err := u.engine.Referrers(ctx, tx, u.Type, u.holder.ID, 0)
	if err != nil {
		return err
	}
	repointed := map[handler.Ref]bool{}
	for _, r := range u.Referrers {
		repointed[r] = true
	}
	for _, r := range now {
		unsure := u.Before == nil
		if !repointed[r] && !unsure && !u.engine.Config.Chooses(r.Type) {
			if unsure, err = identity.WrittenAfter(ctx, tx, r.Type, r.ID, u.After); err != nil {
				return err
			}
		}
		switch {
		case repointed[r]:
			u.leave("%s %s, which referred to %s before the merge", r.Type, r.ID, u.ObjectID)
		case unsure:
			u.leave("%s %s, which may mean either", r.Type, r.ID)
		}
	}
	return nil
}
