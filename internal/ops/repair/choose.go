package repair

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/apply"
	"github.com/crosswalk/crosswalk/internal/choose"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/step"
)

// Contributions hang on identifiers, so they need no moving. What is left to do is to choose again: for the objects
// that have gained or lost some, and for those that refer to them.

// referringTypes returns the listed types that may refer to one. Locking them at the start, in order, keeps a
// repair from a deadlock with their messages.
func referringTypes(cfg *config.Config, to string) (types []string) {
	for typ, t := range cfg.Types {
		refers := t.Table == nil || slices.ContainsFunc(t.Table.Fields(), func(f config.Field) bool { return f.Target() == to })
		if refers && (t.Webhook == nil || cfg.Chooses(typ)) {
			types = append(types, typ)
		}
	}
	return types
}

// chooseAgain returns a message for each of the objects, if their type is remembered.
func chooseAgain(engine *apply.Engine, typ string, objectIDs ...string) (messages []message.Parsed) {
	for _, id := range objectIDs {
		if engine.Remembers(typ) {
			messages = append(messages, apply.ChooseAgain(engine.Config, typ, id))
		}
	}
	return messages
}

// chooseReferrers returns a message for each object that refers to one of the identifiers.
func chooseReferrers(ctx context.Context, tx pgx.Tx, cfg *config.Config, moved message.Reference) ([]message.Parsed, error) {
	var referrers []choose.Object
	// The index of references needs a bitmap scan.
	err := pg.Unpinned(ctx, tx, 0, pg.LockKey("referrers"), func() (err error) {
		referrers, err = choose.Referrers(ctx, tx, cfg.SystemID, moved)
		return err
	})
	var messages []message.Parsed
	for _, o := range referrers {
		messages = append(messages, apply.ChooseAgain(cfg, o.Type, o.ID))
	}
	return messages, err
}

// applyWithReferrers applies each message in turn, since one may free a unique value for the next. Then it moves the
// references to the identifiers, and those of also.
func applyWithReferrers(
	ctx context.Context, tx pgx.Tx, engine *apply.Engine, intent message.Intent, messages []message.Parsed, moved message.Reference,
	r *step.Repaired, also ...message.Parsed,
) error {
	referrers, err := chooseReferrers(ctx, tx, engine.Config, moved)
	if err != nil {
		return err
	}
	byObject := func(a, b message.Parsed) int {
		return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(a.ID[0].EntityID, b.ID[0].EntityID))
	}
	referrers = slices.SortedFunc(slices.Values(append(referrers, also...)), byObject)
	referrers = slices.CompactFunc(referrers, func(a, b message.Parsed) bool { return byObject(a, b) == 0 })
	for i := range referrers {
		referrers[i].Intent = intent
	}
	for _, some := range append(slices.Collect(slices.Chunk(messages, 1)), referrers) {
		queued, err := engine.ApplyRepairs(ctx, tx, apply.By(intent.By, some)...)
		if err != nil {
			return err
		}
		r.Queued, r.Numbers = r.Queued+len(queued), append(r.Numbers, queued...)
	}
	return nil
}

// changeStates stores all that is known of some objects, which a repair is about to blur, with what change does to that.
func changeStates(
	ctx context.Context, tx pgx.Tx, engine *apply.Engine, typ string, objects []identity.Object, change func(*pgx.Batch, []*choose.State),
) error {
	if !engine.Remembers(typ) {
		return nil
	}
	states, err := engine.States(ctx, tx, typ, objects...)
	if err != nil {
		return err
	}
	var b pgx.Batch
	change(&b, states)
	// One at a time, since two objects may share an identifier.
	for _, s := range states {
		if err := choose.Save(&b, s); err != nil {
			return err
		}
	}
	return pg.Send(ctx, tx, &b)
}

// seeReferrers has the references that a merge is about to repoint remembered as they are, so that they can go back.
func seeReferrers(ctx context.Context, tx pgx.Tx, engine *apply.Engine, referrers []handler.Ref) error {
	met, err := metAmong(ctx, tx, referrers)
	for _, typ := range slices.Sorted(maps.Keys(met)) {
		for objects := range slices.Chunk(met[typ], 1000) {
			if err := changeStates(ctx, tx, engine, typ, objects, func(*pgx.Batch, []*choose.State) {}); err != nil {
				return err
			}
		}
	}
	return err
}

// metAmong returns, by their types, those of some objects that Crosswalk has met. The others are rows of the user's alone.
func metAmong(ctx context.Context, db pg.DB, refs []handler.Ref) (met map[string][]identity.Object, err error) {
	ids, met := map[string][]string{}, map[string][]identity.Object{}
	for _, r := range refs {
		ids[r.Type] = append(ids[r.Type], r.ID)
	}
	for typ := range ids {
		if met[typ], err = identity.Objects(ctx, db, typ, ids[typ]); err != nil {
			return nil, err
		}
	}
	return met, nil
}

// takeEdits makes the local edits of some objects part of their contributions, before their rows change hands.
func takeEdits(ctx context.Context, tx pgx.Tx, engine *apply.Engine, typ string, objectIDs ...string) error {
	edited, err := choose.ClaimEdits(ctx, tx, typ, objectIDs)
	if err == nil {
		_, err = engine.ApplyRepairs(ctx, tx, chooseAgain(engine, typ, edited...)...)
	}
	return err
}

// withOwn adds our own ids of objects to their identifiers, since a message may refer by those too.
func withOwn(cfg *config.Config, ref message.Reference, objectIDs ...string) message.Reference {
	ref.ID = slices.Clone(ref.ID)
	for _, id := range objectIDs {
		ref.ID = append(ref.ID, message.Identifier{SystemID: cfg.SystemID, EntityID: message.Normalize(id)})
	}
	return ref
}

// chooseImported has a worker follow imported identifiers, as it does a link. One that leads to several objects waits for a person.
func chooseImported(ctx context.Context, tx pgx.Tx, cfg *config.Config, by audit.Author, rows []identity.Row) error {
	ambiguities, err := identity.Ambiguities(ctx, tx, rows)
	if err != nil {
		return err
	}
	rows = slices.Clone(rows)
	for _, a := range ambiguities {
		rows[a.Place-1] = identity.Row{}
	}
	rows = slices.DeleteFunc(rows, func(r identity.Row) bool { return r.Type == "" })
	speaking, err := choose.WithContributions(ctx, tx, rows)
	if err != nil {
		return err
	}
	var again []message.Parsed
	for _, o := range speaking {
		again = append(again, apply.ChooseAgain(cfg, o.Type, o.ID))
	}
	moved := map[string][]message.Identifier{}
	for _, r := range rows {
		moved[r.Type] = append(moved[r.Type], r.Identifier)
	}
	for typ, ids := range moved {
		referrers, err := chooseReferrers(ctx, tx, cfg, message.Reference{Type: typ, ID: ids})
		if err != nil {
			return err
		}
		again = append(again, referrers...)
	}
	_, err = apply.QueueRepairs(ctx, tx, cfg, apply.By(by.Actor, again), "")
	return err
}
