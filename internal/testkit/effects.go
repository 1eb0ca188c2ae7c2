package testkit

import (
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/handler/docstore"
)

// EffectsTable is where Counted writes.
const EffectsTable = `create table effects (n bigint generated always as identity primary key, name text, type text, object_id text);
	create index on effects (object_id)`

// Before runs before a message is applied, and can fail the call.
type Before func(context.Context, *handler.Delivery) error

// CountedInSets returns the document store, made not idempotent: each message that it applies leaves a row in effects.
// before may be nil.
func CountedInSets(before Before) handler.Applier {
	h := docstore.Handler()
	store, complete := h.ApplySet, h.Complete
	// It stands for a handler of the user's, which gets each message as it was sent unless its type has choose.
	h.Remembered = false
	h.Complete = func(ctx context.Context, tx pgx.Tx, d *handler.Delivery) error { return complete(ctx, tx, AllNew(d)) }
	h.ApplySet = func(ctx context.Context, tx pgx.Tx, set []*handler.Delivery) ([]string, error) {
		for i := 0; before != nil && i < len(set); i++ {
			if err := before(ctx, set[i]); err != nil {
				return nil, err
			}
		}
		chosen := make([]*handler.Delivery, len(set))
		for i, d := range set {
			chosen[i] = AllNew(d)
		}
		ids, err := store(ctx, tx, chosen)
		for i := 0; err == nil && i < len(set); i++ {
			err = countEffect(ctx, tx, set[i], ids[i])
		}
		return ids, err
	}
	return h
}

// Counted is CountedInSets as a user would write it, for one message at a time.
func Counted(before Before) handler.Applier {
	inSets := CountedInSets(before)
	h := inSets.Handler
	h.ApplySet = nil
	h.Apply = func(ctx context.Context, tx pgx.Tx, d *handler.Delivery) (string, error) {
		ids, err := inSets.ApplySet(ctx, tx, []*handler.Delivery{d})
		if err != nil {
			return "", err
		}
		return ids[0], nil
	}
	return handler.Applier{Handler: h, Referrers: inSets.Referrers, Unlink: inSets.Unlink}
}

func countEffect(ctx context.Context, tx pgx.Tx, d *handler.Delivery, id string) error {
	_, err := tx.Exec(ctx, `insert into effects (name, type, object_id) values ($1, $2, $3)`, d.Message.Name(), d.Message.Type, id)
	return err
}

// Effects returns the names of the messages that Counted applied, in order.
func (s *Store) Effects() []string {
	s.T.Helper()
	return s.Texts(`select name from effects order by n`)
}

// AllNew returns a delivery as a built-in handler takes it. If nothing was chosen, all that was sent counts as changed.
func AllNew(d *handler.Delivery) *handler.Delivery {
	if d.Choice != nil {
		return d
	}
	chosen := *d
	chosen.Choice = &handler.Choice{Patch: d.Message.Data, Refs: slices.Collect(maps.Keys(d.Refs)), Sent: d}
	return &chosen
}
