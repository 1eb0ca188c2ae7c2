package repair

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/apply"
	"github.com/crosswalk/crosswalk/internal/choose"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/step"
)

// Contributions hang on identifiers, so they need no moving. What is left to do is to choose again: for the objects
// that have gained or lost some, and for those that refer to them.

// referringTypes returns the types with choose that may refer to one. Locking them at the start, in order, keeps a
// repair from a deadlock with their messages.
func referringTypes(cfg *config.Config, to string) (types []string) {
	for typ, t := range cfg.Types {
		refers := t.Table == nil || slices.ContainsFunc(t.Table.Fields(), func(f config.Field) bool { return f.Target() == to })
		if refers && cfg.Chooses(typ) {
			types = append(types, typ)
		}
	}
	return types
}

// chooseAgain returns a message for each of the objects, if their type has choose.
func chooseAgain(cfg *config.Config, typ string, objectIDs ...string) (messages []message.Message) {
	if !cfg.Chooses(typ) {
		return nil
	}
	for _, id := range objectIDs {
		messages = append(messages, apply.ChooseAgain(cfg, typ, id))
	}
	return messages
}

// chooseReferrers returns a message for each object that refers to one of the identifiers.
func chooseReferrers(ctx context.Context, tx pgx.Tx, cfg *config.Config, moved message.Reference) ([]message.Message, error) {
	var referrers []choose.Object
	// The index of references needs a bitmap scan.
	err := pg.Unpinned(ctx, tx, 0, pg.LockKey("referrers"), func() (err error) {
		referrers, err = choose.Referrers(ctx, tx, cfg.SystemID, moved)
		return err
	})
	var messages []message.Message
	for _, o := range referrers {
		messages = append(messages, chooseAgain(cfg, o.Type, o.ID)...)
	}
	return messages, err
}

// applyWithReferrers applies each message in turn, since one may free a unique value for the next. Then it moves the
// references to the identifiers.
func applyWithReferrers(
	ctx context.Context, tx pgx.Tx, engine *apply.Engine, messages []message.Message, moved message.Reference, r *step.Repaired,
) error {
	referrers, err := chooseReferrers(ctx, tx, engine.Config, moved)
	if err != nil {
		return err
	}
	for _, some := range append(slices.Collect(slices.Chunk(messages, 1)), referrers) {
		queued, err := engine.ApplyRepairs(ctx, tx, some...)
		if err != nil {
			return err
		}
		r.Queued += queued
	}
	return nil
}

// keepStates stores what a repair is about to blur: which sources had written to each object before there were rules.
// With copied, the handler may give the first object values of the second.
func keepStates(ctx context.Context, tx pgx.Tx, cfg *config.Config, typ string, copied bool, objectIDs ...string) error {
	if !cfg.Chooses(typ) {
		return nil
	}
	states, err := choose.LoadObjects(ctx, tx, cfg.SystemID, typ, objectIDs...)
	if err != nil {
		return err
	}
	if copied {
		states[0].MayHave(states[1])
	}
	var b pgx.Batch
	// One at a time, since two objects may share an identifier.
	for _, s := range states {
		if err := choose.Save(&b, s); err != nil {
			return err
		}
	}
	return pg.Send(ctx, tx, &b)
}

// withOwn adds our own ids of objects to their identifiers, since a message may refer by those too.
func withOwn(cfg *config.Config, ref message.Reference, objectIDs ...string) message.Reference {
	ref.ID = slices.Clone(ref.ID)
	for _, id := range objectIDs {
		ref.ID = append(ref.ID, message.Identifier{SystemID: cfg.SystemID, EntityID: message.Normalize(id)})
	}
	return ref
}
