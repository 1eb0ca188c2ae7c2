package repair

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/alike"
	"github.com/crosswalk/crosswalk/internal/alike/weigh"
	"github.com/crosswalk/crosswalk/internal/apply"
	"github.com/crosswalk/crosswalk/internal/choose"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/step"
	"github.com/crosswalk/crosswalk/internal/target/api"
)

func split(ctx context.Context, tx pgx.Tx, engine *apply.Engine, req step.Repair, r *step.Repaired) error {
	from, err := existing(ctx, tx, engine, req.Type, req.From)
	if err != nil {
		return err
	}
	to, err := splitTarget(ctx, tx, engine, req, from.ID)
	if err != nil {
		return err
	}
	err = changeStates(ctx, tx, engine, req.Type, []identity.Object{from, {ID: to, Deleted: req.To == ""}}, func(b *pgx.Batch, s []*choose.State) {
		if req.To == "" {
			s[1].CopyOf(choose.RulesFor(engine.Config, req.Type), s[0])
			s[1].MayHave(s[0])
		}
		for _, id := range req.Split {
			s[0].Part(b, message.Identifier(id))
		}
	})
	if err != nil {
		return err
	}
	details := audit.Details{Type: req.Type, ObjectID: to, From: []string{from.ID}}
	var rows []identity.Row
	moved := message.Reference{Type: req.Type}
	for _, written := range req.Split {
		id := message.Identifier(written)
		moved.ID = append(moved.ID, id)
		stored, err := identity.Remove(ctx, tx, req.Type, id, from.ID)
		if err != nil {
			return err
		}
		if stored == nil {
			return refusef("%s is no identifier of %s %s", id, req.Type, from.ID)
		}
		rows = append(rows, identity.Row{Type: req.Type, Identifier: *stored, Object: identity.Object{ID: to}})
		details.Identifiers = append(details.Identifiers, id.String())
	}
	if r.AuditID, err = audit.Record(ctx, tx, req.By, "split", details, req.ID); err != nil {
		return err
	}
	if _, err := identity.Insert(ctx, tx, r.AuditID, rows); err != nil {
		return err
	}
	if err := identity.ForgetVersions(ctx, tx, req.Type, from.ID); err != nil {
		return err
	}
	if err := alike.Part(ctx, tx, req.Type, weigh.Pair{A: from.ID, B: to}); err != nil {
		return err
	}
	if err := api.Parted(ctx, tx, engine.Config, req.Type, from.ID, to); err != nil {
		return err
	}
	r.ObjectID, r.Identifiers = to, int64(len(rows))
	r.Note = "a reference that was stored with no identifier to go by, or by a handler of your own without choose, still points at " + from.ID
	by := message.Intent{By: req.By.Actor}
	if err := applyWithReferrers(ctx, tx, engine, by, chooseAgain(engine, req.Type, from.ID, to), moved, r); err != nil {
		return err
	}
	return wakeAffected(ctx, tx, moved, to)
}

func splitTarget(ctx context.Context, tx pgx.Tx, engine *apply.Engine, req step.Repair, from string) (id string, err error) {
	h := engine.Handlers.For(req.Type)
	switch {
	case req.To != "":
		var to identity.Object
		to, err = existing(ctx, tx, engine, req.Type, req.To)
		id = to.ID
	case h.Split == nil:
		return "", refusef("the handler of %s cannot make a new object; create one, and name it with --to", req.Type)
	default:
		err = engine.Guard(ctx, tx, req.Type, func(ctx context.Context, tx pgx.Tx) (err error) {
			id, err = h.Split(ctx, tx, req.Type, from)
			return err
		})
	}
	if err == nil && (id == from || id == "") {
		err = refusef("the identifiers must move to another object")
	}
	return id, err
}
