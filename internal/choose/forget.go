package choose

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// forget empties every contribution's references to an erased object. It returns the objects that must be chosen again.
func forget(ctx context.Context, tx pgx.Tx, own string, gone message.Reference) (referrers []Object, err error) {
	keys := make([]int64, len(gone.ID))
	for i, id := range gone.ID {
		keys[i] = referenceKey(gone.Type, id)
	}
	type row struct {
		Type string
		stored
	}
	var rows []row
	err = pg.WithBitmapScans(ctx, tx, func() (err error) {
		if referrers, err = Referrers(ctx, tx, own, gone); err != nil {
			return err
		}
		rows, err = pg.All[row](ctx, tx, `select type, `+storedColumns+` from crosswalk.contributions where refers && $1::bigint[]`, keys)
		return err
	})
	if err != nil {
		return nil, err
	}
	var b pgx.Batch
	var changed contributionRows
	for _, r := range rows {
		c, err := r.read()
		if err != nil {
			return nil, err
		}
		c.ChangeRefs(func(ref *message.Reference) {
			if ref.Overlaps(gone) {
				ref.ID = nil
			}
		})
		if err := changed.add(&b, r.Type, c); err != nil {
			return nil, err
		}
	}
	changed.write(&b)
	if err := pg.Send(ctx, tx, &b); err != nil {
		return nil, err
	}
	for _, o := range referrers {
		if err := forgetGiven(ctx, tx, own, o, keys); err != nil {
			return nil, err
		}
	}
	return referrers, nil
}

// forgetGiven does not wait for the next choice, which a deleted object never gets. That still sees a change.
func forgetGiven(ctx context.Context, tx pgx.Tx, own string, o Object, keys []int64) error {
	states, err := LoadObjects(ctx, tx, own, o.Type, o.ID)
	if err != nil {
		return err
	}
	for _, links := range states[0].given.Refs {
		for i, l := range links.Items {
			if slices.Contains(keys, l.Key) {
				links.Items[i] = Link{ObjectID: string(unknown)}
			}
		}
	}
	var b pgx.Batch
	if err := Save(&b, states[0]); err != nil {
		return err
	}
	return pg.Send(ctx, tx, &b)
}
