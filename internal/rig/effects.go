package rig

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/docstore"
	"github.com/crosswalk/crosswalk/internal/handler"
)

// EffectsTable is where Counted writes.
const EffectsTable = `create table effects (n bigint generated always as identity primary key, name text, type text, object_id text)`

// Counted returns the document store, made not idempotent: each call that commits leaves a row in effects.
// before, if not nil, runs first and can fail the call.
func Counted(before func(context.Context, *handler.Delivery) error) handler.Handler {
	store := docstore.Handler()
	return handler.Handler{
		Exists: store.Exists, Complete: store.Complete, Deferrable: store.Deferrable, Merge: store.Merge, Split: store.Split, Read: store.Read,
		Apply: func(ctx context.Context, tx pgx.Tx, d *handler.Delivery) (string, error) {
			if before != nil {
				if err := before(ctx, d); err != nil {
					return "", err
				}
			}
			id, err := store.Apply(ctx, tx, d)
			if err == nil {
				err = countEffect(ctx, tx, d, id)
			}
			return id, err
		},
	}
}

// CountedInSets is Counted on the document store's path for many messages at once.
func CountedInSets() handler.Handler {
	store := docstore.Handler()
	return handler.WithSet(store, func(ctx context.Context, tx pgx.Tx, all []*handler.Delivery) ([]string, error) {
		ids, err := handler.SetOf(store)(ctx, tx, all)
		for i := 0; err == nil && i < len(all); i++ {
			err = countEffect(ctx, tx, all[i], ids[i])
		}
		return ids, err
	})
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
