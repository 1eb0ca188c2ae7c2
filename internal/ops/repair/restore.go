package repair

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/apply"
	"github.com/crosswalk/crosswalk/internal/choose"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/handler/table"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/text"
)

// restoreKept returns the message that takes from the kept object what the merge has filled in.
func (u *unmerging) restoreKept(ctx context.Context, tx pgx.Tx) ([]message.Parsed, error) {
	cfg := u.engine.Config
	now, err := read(ctx, tx, u.engine, u.Type, u.holder.ID)
	if err != nil || now == nil || u.Dropped == nil {
		return chooseAgain(u.engine, u.Type, u.holder.ID), err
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
		return chooseAgain(u.engine, u.Type, u.holder.ID), nil
	}
	return []message.Parsed{m}, nil
}

// restoreDropped returns the message that brings the dropped object back.
func (u *unmerging) restoreDropped() []message.Parsed {
	cfg, h := u.engine.Config, u.engine.Handlers.For(u.Type)
	if !u.Remembered {
		u.result.Note = "what has arrived since the merge stays with " + u.holder.ID + ", unless its source is remembered"
	}
	if u.Deleted || h.Merge == nil {
		return chooseAgain(u.engine, u.Type, u.ObjectID)
	}
	m := apply.ChooseAgain(cfg, u.Type, u.ObjectID)
	m.Operation, m.Intent.Whole = message.Upsert, true
	// The merge has removed it from its handler, and an upsert brings a deleted object back under its id.
	u.Deleted = !u.Remembered || !h.Remembered
	if cfg.Types[u.Type].Table != nil && !u.RowsKept {
		u.leave("any rows of tables that the configuration does not map; unmapped columns have their defaults")
	}
	if u.Dropped != nil {
		m.Data, m.Refs = u.Dropped.Data, apply.OwnReferences(cfg, u.Dropped.Refs)
	} else if !u.Remembered {
		u.leave("any values of no known source, since the merge kept no copy of them")
	}
	return []message.Parsed{m}
}

// restoreRows gives back the rows that the merge has removed or changed, in any table.
func (u *unmerging) restoreRows(ctx context.Context, tx pgx.Tx, kept, dropped []message.Parsed) error {
	var left []string
	errTaken := errors.New("the dropped row has not come back")
	err := pgx.BeginFunc(ctx, tx, func(tx pgx.Tx) (err error) {
		if left, err = table.Unmerge(ctx, tx, u.Type, u.ObjectID); err != nil || u.engine.Config.Types[u.Type].Table == nil {
			return err
		}
		back, err := u.engine.Map().Exists(ctx, tx, u.Type, u.ObjectID, true)
		if err == nil && !back && len(left) > 0 {
			return errTaken
		}
		// A row that is back as it was keeps whatever was typed into it.
		if back && len(left) == 0 && len(dropped) > 0 {
			dropped[0].Intent.Whole = false
		}
		return err
	})
	if errors.Is(err, errTaken) {
		// The kept row may hold one of its unique values until it is chosen again.
		if _, err = u.engine.ApplyRepairs(ctx, tx, kept...); err == nil {
			left, err = table.Unmerge(ctx, tx, u.Type, u.ObjectID)
		}
	}
	for _, rows := range left {
		u.leave("%s", rows)
	}
	return err
}

// listReferrers names what may still refer to the kept object and mean the other. After a merge that kept no rows, those
// are the objects that it has repointed, and those without choose that a message has written to since.
func (u *unmerging) listReferrers(ctx context.Context, tx pgx.Tx) error {
	if types := ownMergers(u.engine); len(types) > 0 {
		u.leave("whatever rows the handlers of %s have repointed", text.List(types, 5))
	}
	if u.RowsKept {
		return nil
	}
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
