// Package table is the handler that writes messages into the user's own tables, as the configuration maps them.
// Names in its SQL come from the catalog, and every value is an argument.
package table

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/handler/table/pgvalue"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// field is a column with the place that its value comes from.
type field struct {
	*column
	config.Field
	options pgvalue.Options
}

// mapped is a table with its fields.
type mapped struct {
	*relation
	fields []field
}

func (m *mapped) maps(c *column) bool {
	return slices.ContainsFunc(m.fields, func(f field) bool { return f.column == c })
}

// table is a mapping bound to the catalog as that was at one time.
type table struct {
	mapped
	typ      string
	cfg      *config.Table
	key      key
	deleted  *column
	children []*child
	// shape is what the function of that name returned at the time.
	shape string
	// followers is set for a call that deletes. It has the foreign keys along which a delete changes other rows.
	followers []foreignKey
}

func (t *table) relations() []*relation {
	all := []*relation{t.relation}
	for _, c := range t.children {
		all = append(all, c.relation)
	}
	return all
}

// Handler is Open for a check. Its error also has the problems that only some messages would meet, one a line.
func Handler(ctx context.Context, db pg.DB, typ string, cfg *config.Table) (handler.Applier, error) {
	t, found := bind(ctx, db, typ, cfg)
	if err := errors.Join(slices.Concat(found.fatal, found.later)...); err != nil {
		return handler.Applier{}, err
	}
	return newApplier(t), nil
}

// Open returns the handler of a mapping, unless the database does not fit that at all.
func Open(ctx context.Context, db pg.DB, typ string, cfg *config.Table) (handler.Applier, error) {
	t, found := bind(ctx, db, typ, cfg)
	if err := errors.Join(found.fatal...); err != nil {
		return handler.Applier{}, err
	}
	return newApplier(t), nil
}

// binding follows a table that is altered while the worker runs.
type binding struct{ last atomic.Pointer[table] }

// current returns the table as it is now, and stays until the transaction ends.
func (b *binding) current(ctx context.Context, tx pgx.Tx) (*table, error) {
	last := b.last.Load()
	now, err := shape(ctx, tx, last.relations())
	if err != nil || now == last.shape {
		return last, err
	}
	t, found := bind(ctx, tx, last.typ, last.cfg)
	if len(found.fatal) > 0 {
		return nil, errors.Join(found.fatal...)
	}
	t.shape = now
	b.last.Store(t)
	return t, nil
}

// with runs fn on the current table.
func with[T any](ctx context.Context, tx pgx.Tx, b *binding, fn func(*table) (T, error)) (result T, err error) {
	t, err := b.current(ctx, tx)
	if err != nil {
		return result, err
	}
	return fn(t)
}

func newApplier(first *table) handler.Applier {
	b := &binding{}
	b.last.Store(first)
	match := func(ctx context.Context, tx pgx.Tx, set []*handler.Delivery) ([]string, error) {
		return with(ctx, tx, b, func(t *table) ([]string, error) { return t.matchAll(ctx, tx, set) })
	}
	if len(first.cfg.Match) == 0 && !slices.ContainsFunc(first.key, first.maps) {
		match = nil
	}
	return handler.Applier{
		Remembered: true, InSets: true, Match: match,
		Foretell: func(ctx context.Context, tx pgx.Tx, d *handler.Delivery) (string, error) {
			return with(ctx, tx, b, func(t *table) (string, error) { return t.foretell(ctx, tx, d) })
		},
		ReadAll: func(ctx context.Context, tx pgx.Tx, _ string, ids []string) ([]*handler.Snapshot, error) {
			return with(ctx, tx, b, func(t *table) ([]*handler.Snapshot, error) { return t.readAll(ctx, tx, ids) })
		},
		Referrers: func(ctx context.Context, tx pgx.Tx, typ, id string, most int) ([]handler.Ref, error) {
			if !first.concerns(typ) {
				return nil, nil
			}
			return with(ctx, tx, b, func(t *table) ([]handler.Ref, error) { return t.referrers(ctx, tx, typ, id, most) })
		},
		Unlink: func(ctx context.Context, tx pgx.Tx, gone handler.Ref) (int64, error) {
			if !first.concerns(gone.Type) {
				return 0, nil
			}
			return with(ctx, tx, b, func(t *table) (int64, error) { return t.unlink(ctx, tx, gone) })
		},
		Handler: handler.Handler{
			Deferrable: first.deferrable(),
			Apply: func(ctx context.Context, tx pgx.Tx, d *handler.Delivery) (string, error) {
				return with(ctx, tx, b, func(t *table) (string, error) {
					ids, err := t.applyAll(ctx, tx, []*handler.Delivery{d})
					return cmp.Or(ids...), err
				})
			},
			ApplySet: func(ctx context.Context, tx pgx.Tx, set []*handler.Delivery) ([]string, error) {
				return with(ctx, tx, b, func(t *table) ([]string, error) { return t.applyAll(ctx, tx, set) })
			},
			Exists: func(ctx context.Context, tx pgx.Tx, _, id string) (bool, error) {
				return with(ctx, tx, b, func(t *table) (bool, error) { return t.exists(ctx, tx, id) })
			},
			Read: func(ctx context.Context, tx pgx.Tx, _, id string) (*handler.Snapshot, error) {
				return with(ctx, tx, b, func(t *table) (*handler.Snapshot, error) { return t.read(ctx, tx, id) })
			},
			Complete: func(ctx context.Context, tx pgx.Tx, d *handler.Delivery) error {
				t, err := b.current(ctx, tx)
				if err != nil {
					return err
				}
				return t.complete(ctx, tx, d)
			},
			Erase: func(ctx context.Context, tx pgx.Tx, _, id string) error {
				t, err := b.current(ctx, tx)
				if err != nil {
					return err
				}
				return t.erase(ctx, tx, id)
			},
			Merge: func(ctx context.Context, tx pgx.Tx, m handler.Merge) error {
				if !first.concerns(m.Type) {
					return nil
				}
				t, err := b.current(ctx, tx)
				if err != nil {
					return err
				}
				return t.merge(ctx, tx, m)
			},
		},
	}
}

// deferrable names the references that no required column holds. A child's rows can always be written late.
// The catalog does not say which of a view's columns are required.
func (t *table) deferrable() (names []string) {
	required := map[string]bool{}
	note := func(f field, needed bool) {
		if f.Ref == "" {
			return
		}
		required[f.Ref] = required[f.Ref] || needed
		for _, name := range f.Sources {
			required[string(name)] = required[string(name)] || needed
		}
	}
	for _, f := range t.fields {
		note(f, f.Required || t.view() || slices.Contains(t.key, f.column) || slices.Contains(t.cfg.Match, f.Name))
	}
	for _, c := range t.children {
		for _, f := range c.fields {
			note(f, false)
		}
	}
	for name, needed := range required {
		if !needed {
			names = append(names, name)
		}
	}
	return names
}
