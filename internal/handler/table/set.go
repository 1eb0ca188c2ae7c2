package table

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// A set runs the code for one row for all its rows at once, with their statements sent together. If anything
// goes wrong, its halves are tried, and in the end single rows, which explain their errors.

func (t *table) applyAll(ctx context.Context, tx pgx.Tx, set []*handler.Delivery) (_ []string, err error) {
	var back []string
	deletes := false
	for _, d := range set {
		deletes = deletes || d.Message.Operation == message.Delete
		// An undo brings a row back as it was. A source's upsert makes it anew.
		if d.Message.Source == message.RepairSource && d.Object != nil && d.Object.Deleted && !d.Deletes() {
			back = append(back, d.Object.ID)
		}
	}
	if _, err := restore(ctx, tx, t.typ, back, false); err != nil {
		return nil, err
	}
	if deletes && t.deleted == nil {
		deleting := *t
		if deleting.followers, err = followers(ctx, tx, t.relations()...); err != nil {
			return nil, err
		}
		t = &deleting
	}
	return t.applySet(ctx, tx, set)
}

func (t *table) applySet(ctx context.Context, tx pgx.Tx, set []*handler.Delivery) ([]string, error) {
	if len(set) == 1 {
		id, err := t.apply(ctx, tx, set[0])
		return []string{id}, handler.Blame(set[0], err)
	}
	ids, err := t.applyTogether(ctx, tx, set)
	if e, refused := errors.AsType[*pgconn.PgError](err); err == nil || ctx.Err() != nil || refused && mayPass(e) {
		return ids, err
	}
	ids, err = t.applySet(ctx, tx, set[:len(set)/2])
	if err != nil {
		return nil, err
	}
	rest, err := t.applySet(ctx, tx, set[len(set)/2:])
	return append(ids, rest...), err
}

var errOneRow = errors.New("two messages of the set may mean one row")

func (t *table) applyTogether(ctx context.Context, tx pgx.Tx, set []*handler.Delivery) ([]string, error) {
	ids, writers := make([]string, len(set)), make([]writer, len(set))
	matching := false
	err := pgx.BeginFunc(ctx, tx, func(tx pgx.Tx) error {
		err := pg.Pipeline(ctx, tx, len(set), func(i int, tx pgx.Tx) (err error) {
			writers[i] = writer{tx: tx, relation: t.relation, matching: &matching}
			ids[i], err = t.write(ctx, &writers[i], set[i])
			return err
		})
		if err != nil {
			return err
		}
		// A message that looked for its row could not see what the others were writing, so it looks again.
		err = pg.Pipeline(ctx, tx, len(set), func(i int, tx pgx.Tx) error {
			w := &writers[i]
			if w.lookAgain == nil {
				return nil
			}
			w.tx = tx
			id, err := w.lookAgain()
			if err == nil && id != "" && id != ids[i] {
				return errOneRow
			}
			return err
		})
		if err != nil {
			return err
		}
		return t.meetDeferred(ctx, tx, slices.ContainsFunc(writers, func(w writer) bool { return w.wrote }))
	})
	return ids, err
}
