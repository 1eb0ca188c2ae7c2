// Package watches sees to it that every change of a table whose type has a target makes an event.
package watches

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/feed"
	"github.com/crosswalk/crosswalk/internal/handler/table"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Missing returns the watches that a configuration's targets lack. Its error has those that Crosswalk cannot add.
func Missing(ctx context.Context, db pg.DB, cfg *config.Config) (missing []feed.Watch, _ error) {
	var errs []error
	for _, typ := range slices.Sorted(maps.Keys(cfg.Types)) {
		found, err := MissingFor(ctx, db, cfg, typ)
		missing, errs = append(missing, found...), append(errs, err)
	}
	return missing, errors.Join(errs...)
}

// MissingFor is Missing for one type.
func MissingFor(ctx context.Context, db pg.DB, cfg *config.Config, typ string) (missing []feed.Watch, _ error) {
	t := cfg.Types[typ].Table
	if t == nil || t.Watch != nil && !*t.Watch || !cfg.Feed.Publishes(typ) {
		return nil, nil
	}
	parts, err := table.Parts(ctx, db, typ, t)
	if err != nil {
		return nil, err
	}
	watched, err := feed.Watched(ctx, db, typ)
	if err != nil {
		return nil, err
	}
	unmapped := slices.DeleteFunc(slices.Clone(watched), func(name string) bool {
		return slices.ContainsFunc(parts, func(p table.Part) bool { return p.Name == name })
	})
	refusal := func(name, remedy string) error {
		return fmt.Errorf("changes of %s would reach no target; %s, or set types.%s.table.watch to false and write the events yourself", name, remedy, typ)
	}
	for _, p := range parts {
		if slices.Contains(watched, p.Name) {
			continue
		}
		// A view takes no such trigger, and only its author knows which column behind it is the key.
		if p.View {
			if covered, err := readsAny(ctx, db, p.Name, unmapped); err != nil || !covered {
				return nil, cmp.Or(err, refusal(p.Name, "run 'starter feed watch' on the table behind the view"))
			}
			continue
		}
		var allowed bool
		if err := db.QueryRow(ctx, `select has_table_privilege($1, 'trigger')`, p.Name).Scan(&allowed); err != nil {
			return nil, err
		}
		if !allowed {
			return nil, refusal(p.Name, "grant this role TRIGGER on it")
		}
		missing = append(missing, feed.Watch{Table: p.Name, Type: typ, ID: p.ID, Child: p.Child})
	}
	return missing, nil
}

// readsAny reports whether one of some tables is behind a view, directly or behind other views.
func readsAny(ctx context.Context, db pg.DB, view string, tables []string) (reads bool, _ error) {
	err := db.QueryRow(ctx, `
		with recursive behind(relation) as (
			select to_regclass($1)::oid
			union
			select d.refobjid from behind join pg_rewrite r on r.ev_class = relation
			join pg_depend d on (d.classid, d.objid, d.refclassid) = ('pg_rewrite'::regclass, r.oid, 'pg_class'::regclass))
		select exists (select from behind join unnest($2::text[]) name on relation = to_regclass(name))`, view, tables).Scan(&reads)
	return reads, err
}

// Spell has a user's watch on a mapped table write ids as the handler does, which for a time or a number is not their plain text.
func Spell(ctx context.Context, db pg.DB, cfg *config.Config, w *feed.Watch) error {
	t := cfg.Types[w.Type].Table
	if t == nil {
		return nil
	}
	parts, _ := table.Parts(ctx, db, w.Type, t) // A mapping that does not fit yet has no objects, and may be watched all the same.
	for _, p := range parts {
		var same bool
		if err := db.QueryRow(ctx, `select coalesce(to_regclass($1) = to_regclass($2), false)`, p.Name, w.Table).Scan(&same); err != nil {
			return err
		}
		if same && p.KeyIs(w.Key) {
			w.ID = p.ID
		}
	}
	return nil
}

// Add installs those that are missing. It waits only a second for a table, since that table's writers queue behind it.
func Add(ctx context.Context, tx pgx.Tx, cfg *config.Config) error {
	if err := pg.Lock(ctx, tx, "add watches"); err != nil {
		return err
	}
	missing, err := Missing(ctx, tx, cfg)
	if err != nil || len(missing) == 0 {
		return err
	}
	return pg.WithLockTimeout(ctx, tx, time.Second, func() error {
		for _, w := range missing {
			if err := feed.InstallIn(ctx, tx, w); err != nil {
				return fmt.Errorf("watch %s: %w", w.Table, err)
			}
		}
		return nil
	})
}
