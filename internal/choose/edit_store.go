package choose

import (
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Writing keeps the rest of a transaction's writes from counting as local edits.
func Writing(b *pgx.Batch) { b.Queue(`select set_config('crosswalk.writing', 'on', true)`) }

// NoteEditsOf has the triggers of watched tables note the edits of these types, and of no others.
func NoteEditsOf(ctx context.Context, pool *pgxpool.Pool, cfg *config.Config, types []string) error {
	return pg.InTx(ctx, pool, func(tx pgx.Tx) error {
		if err := pg.Lock(ctx, tx, "choosing"); err != nil {
			return err
		}
		var b pgx.Batch
		b.Queue(`delete from crosswalk.choosing`)
		for _, typ := range types {
			columns := []string{}
			if t := cfg.Types[typ].Table; t != nil {
				columns = slices.Collect(maps.Keys(t.Columns))
			}
			b.Queue(`insert into crosswalk.choosing values ($1, array(select lower(c) from unnest($2::text[]) c))`, typ, columns)
		}
		b.Queue(`delete from crosswalk.edits where type not in (select type from crosswalk.choosing)`)
		return pg.Send(ctx, tx, &b)
	})
}

// Edits returns an object's, oldest first.
func (r *Rules) Edits(ctx context.Context, db pg.DB, typ, objectID string) ([]Edit, error) {
	var tables []string
	if r.table != nil {
		tables = append(tables, r.table.Name)
		for _, c := range r.table.Children {
			tables = append(tables, c.Name)
		}
	}
	return pg.All[Edit](ctx, db, `
		select id, coalesce((
			select min(n) from unnest($3::text[]) with ordinality t(name, n)
			where to_regclass(relation) in (to_regclass(name), to_regclass(quote_ident(name)))), 0), inserted, changed, at
		from crosswalk.edits where (type, object_id) = ($1, $2) order by id`, typ, objectID, tables)
}

// Edited returns the objects with the oldest edits that nothing has been queued for.
func Edited(ctx context.Context, db pg.DB) ([]Object, error) {
	return pg.All[Object](ctx, db, `
		select distinct type, object_id from (
			select * from crosswalk.edits where not queued order by id limit 200) e
		order by 1, 2`)
}

// ClaimEdits marks the edits of some objects as seen to, and makes the objects known. It returns those that had any
// unmarked. A row that was merged away has no edits to speak of.
func ClaimEdits(ctx context.Context, tx pgx.Tx, typ string, objectIDs []string) ([]string, error) {
	_, err := tx.Exec(ctx, `
		delete from crosswalk.edits e where type = $1 and object_id = any($2::text[]) and exists (
			select from crosswalk.objects o where (o.type, o.object_id) = (e.type, e.object_id) and merged_into is not null)`,
		typ, objectIDs)
	if err != nil {
		return nil, err
	}
	claimed, err := pg.Column[string](ctx, tx, `
		with claimed as (
			update crosswalk.edits set queued = true where type = $1 and object_id = any($2::text[]) and not queued returning object_id)
		select distinct object_id from claimed`, typ, objectIDs)
	if err != nil {
		return nil, err
	}
	var b pgx.Batch
	identity.Know(&b, typ, claimed...)
	return claimed, pg.Send(ctx, tx, &b)
}

// EditsDue is the probe's look for edits that nothing has been queued for.
const EditsDue = `from crosswalk.edits where not queued order by id`
