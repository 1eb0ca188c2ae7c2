package table

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/crosswalk/crosswalk/internal/pg"
)

// Unmerge gives back the rows that the merge of an object has removed or changed. It names those that it cannot.
func Unmerge(ctx context.Context, tx pgx.Tx, typ, dropped string) (left []string, err error) {
	return restore(ctx, tx, typ, []string{dropped}, true)
}

// Filled returns the empty columns of the kept row that the merge of an object has given a value. Unmerge empties them again.
func Filled(ctx context.Context, tx pgx.Tx, typ, dropped string) ([]string, error) {
	return pg.Column[string](ctx, tx, `
		select key from crosswalk.kept_rows, json_each_text(became)
		where type = $1 and object_id = $2 and merged and value is not null and was ->> key is null`, typ, dropped)
}

// kept is a row of crosswalk.kept_rows.
type kept struct {
	Relation    string
	Was, Became *string
	// Columns names those that are kept, and Changed those that differ in Became.
	Columns, Changed []string
}

// restore takes back what was done for some objects, last first.
func restore(ctx context.Context, tx pgx.Tx, typ string, ids []string, merged bool) (left []string, err error) {
	if len(ids) == 0 {
		return nil, nil
	}
	all, err := pg.All[kept](ctx, tx, `
		with taken as (delete from crosswalk.kept_rows where type = $1 and object_id = any($2::text[]) and merged = $3 returning *)
		select relation, was::text, became::text, array(select json_object_keys(was)),
			array(select key from json_each_text(became) where value is distinct from was ->> key)
		from taken where to_regclass(relation) is not null order by id desc`, typ, ids, merged)
	relations := map[string]*relation{}
	for len(all) > 0 && err == nil {
		first, n := all[0], 1
		for n < len(all) && all[n].Relation == first.Relation && slices.Equal(all[n].Columns, first.Columns) &&
			slices.Equal(all[n].Changed, first.Changed) && (all[n].Became == nil) == (first.Became == nil) {
			n++
		}
		if relations[first.Relation] == nil {
			if relations[first.Relation], err = describe(ctx, tx, first.Relation); err != nil {
				return nil, err
			}
		}
		var missed int
		if missed, err = relations[first.Relation].putBack(ctx, tx, all[:n]); missed > 0 {
			why := "which have changed or gone since"
			if first.Became == nil {
				why = "which it no longer takes"
			}
			left = append(left, fmt.Sprintf("%d rows of %s, %s", missed, first.Relation, why))
		}
		all = all[n:]
	}
	return left, err
}

// putBack restores rows that were all removed, or all changed alike. It counts those that it could not.
func (r *relation) putBack(ctx context.Context, tx pgx.Tx, some []kept) (missed int, err error) {
	sql := r.restoring(some[0])
	if sql == "" {
		return 0, nil
	}
	err = pgx.BeginFunc(ctx, tx, func(tx pgx.Tx) error {
		var b pgx.Batch
		for _, k := range some {
			b.Queue(sql, k.Was, k.Became).Exec(func(tag pgconn.CommandTag) error {
				missed += 1 - int(tag.RowsAffected())
				return nil
			})
		}
		return pg.Send(ctx, tx, &b)
	})
	if e, refused := errors.AsType[*pgconn.PgError](err); !refused || mayPass(e) {
		return missed, err
	}
	if len(some) == 1 {
		return 1, nil
	}
	if missed, err = r.putBack(ctx, tx, some[:len(some)/2]); err != nil {
		return 0, err
	}
	rest, err := r.putBack(ctx, tx, some[len(some)/2:])
	return missed + rest, err
}

// restoring returns the statement for a row, with its Was as $1 and its Became as $2, or "" if there is nothing to do.
func (r *relation) restoring(k kept) string {
	var written, same []string
	for _, c := range r.columns {
		if !slices.Contains(k.Columns, c.Name) || c.Generated {
			continue
		}
		if k.Became == nil || slices.Contains(k.Changed, c.Name) {
			written = append(written, c.sql())
		}
		if slices.Contains(r.primaryKey(), c.Name) {
			same = append(same, c.equals(c.ref(), "n."+c.sql()))
		} else {
			same = append(same, fmt.Sprintf(`%s::text is not distinct from n.%s::text`, c.ref(), c.sql()))
		}
	}
	if len(written) == 0 {
		return ""
	}
	columns, row := strings.Join(written, ", "), `json_populate_record(null::`+r.SQL+`, $%d::text::json)`
	was, became := strings.Replace(row, "$%d", "$1", 1), strings.Replace(row, "$%d", "$2", 1)
	if k.Became == nil {
		return `insert into ` + r.SQL + ` (` + columns + `) overriding system value select ` + columns + ` from ` + was + ` where $2::text is null`
	}
	return `with found as (select t.tableoid as part, t.ctid as place from ` + r.from() + `, ` + became + ` n where ` + strings.Join(same, " and ") + ` limit 1)
		update ` + r.from() + ` set (` + columns + `) = (select ` + columns + ` from ` + was + `)
		where t.ctid = (select place from found) and t.tableoid = (select part from found)`
}
