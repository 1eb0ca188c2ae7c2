package table

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/owner"
)

// Rows that a delete or a merge removes or changes are kept in crosswalk.kept_rows, with all their columns and in
// whichever table, so that an undo or an unmerge can give them back.

func init() {
	owner.Register(owner.Tables{
		Names: []string{"kept_rows"}, Holds: "history",
		Erase:   owner.Erase{Finish: owner.Batched(forgetKept)},
		Merge:   owner.Untouched("the handlers write the rows, and Unmerge takes them"),
		Respell: owner.NoIdentifiers,
		Retain:  owner.Retain{Setting: "history", Keep: config.Retention.KeepHistory, Prune: pruneKept},
	})
}

// keeper keeps rows for one object.
type keeper struct {
	tx        pgx.Tx
	typ, id   string
	merged    bool
	followers []foreignKey
}

// rows picks some of a table's. where writes the condition into a statement, and calls the table t.
type rows struct {
	oid   uint32
	table string
	where func(*statement) string
}

func (r *relation) rowsWith(cells []cell) rows {
	return rows{r.OID, r.SQL, func(s *statement) string { return s.equal(cells) }}
}

func (k keeper) keep(ctx context.Context, r rows, values func(*statement) string) error {
	var s statement
	sql := fmt.Sprintf(`
		insert into crosswalk.kept_rows (type, object_id, merged, relation, was, became)
		select %s::text, %s::text, %s::boolean, %s::text, %s from %s as t where %s`,
		s.arg(k.typ), s.arg(k.id), s.arg(k.merged), s.arg(r.table), values(&s), r.table, r.where(&s))
	_, err := k.tx.Exec(ctx, sql, s.args...)
	return err
}

// removing keeps rows that are about to be deleted, after those that go with them.
func (k keeper) removing(ctx context.Context, r rows, depth int) error {
	for _, f := range k.followers {
		// A tree of rows in one table is followed for a few levels.
		if f.Target != r.oid || !f.Readable || depth > 4 {
			continue
		}
		referring := rows{f.OID, f.Table, func(s *statement) string { return f.pointingAt(r.table, r.where(s)) }}
		var err error
		if f.OnDelete == "c" {
			err = k.removing(ctx, referring, depth+1)
		} else {
			err = k.changing(ctx, referring, f.Key, f.From, func(*statement, int) string { return `null` })
		}
		if err != nil {
			return err
		}
	}
	return k.keep(ctx, r, func(*statement) string { return `to_json(t.*), null` })
}

// changing keeps the values of some columns, which are about to be given others.
func (k keeper) changing(ctx context.Context, r rows, key, columns []string, value func(s *statement, column int) string) error {
	key = slices.DeleteFunc(slices.Clone(key), func(name string) bool { return slices.Contains(columns, name) })
	return k.keep(ctx, r, func(s *statement) string {
		became := slices.Clone(key)
		for i, name := range columns {
			became = append(became, value(s, i)+` as `+name)
		}
		const object = `(select to_json(x.*) from (select %s) x)`
		return fmt.Sprintf(object+`, `+object, strings.Join(slices.Concat(key, columns), ", "), strings.Join(became, ", "))
	})
}

// keepable reports whether the relation's rows can be read whole, and put back as they were.
func (r *relation) keepable() bool { return !r.view() && r.MayRead }

// keepDeleted comes before the delete of an object's row.
func (t *table) keepDeleted(ctx context.Context, tx pgx.Tx, id string) error {
	if !t.keepable() {
		return nil
	}
	if _, err := tx.Exec(ctx, `delete from crosswalk.kept_rows where (type, object_id) = ($1, $2) and not merged`, t.typ, id); err != nil {
		return err
	}
	k := keeper{tx: tx, typ: t.typ, id: id, followers: t.followers}
	for _, c := range t.children {
		parent, err := c.parent.cells(c.relation, id)
		if err != nil {
			return err
		}
		cascades := slices.ContainsFunc(t.followers, func(f foreignKey) bool { return f.OID == c.OID && f.Target == t.OID && f.OnDelete == "c" })
		if c.keepable() && !cascades {
			if err := k.removing(ctx, c.rowsWith(parent), 0); err != nil {
				return err
			}
		}
	}
	own, err := t.key.cells(t.relation, id)
	if err != nil {
		return err
	}
	return k.removing(ctx, t.rowsWith(own), 0)
}

// forgetKept removes the rows that are kept for an erased object, its own among those of others, and its id from theirs.
func forgetKept(b *pgx.Batch, e *owner.Erasure) {
	e.DeleteByObject(b, "kept rows", "kept_rows")
	var types, ids []string
	for _, o := range slices.Concat(e.Referrers, e.Referred) {
		types, ids = append(types, o.Type), append(ids, o.ID)
	}
	// Merges are rare, so the rows of all are looked at.
	const holding = `ctid = any(array(
			select ctid from crosswalk.kept_rows where merged
			union all
			select k.ctid from unnest($1::text[], $2::text[]) o(type, id) join crosswalk.kept_rows k on (k.type, k.object_id) = (o.type, o.id)))
		and to_regclass(relation) in (to_regclass($3), to_regclass(quote_ident($3))) and was ->> $4::text = any($5::text[])`
	drop := func(table, column string) {
		e.Counted(b, "kept rows", `delete from crosswalk.kept_rows where `+holding, types, ids, table, column, e.ObjectIDs)
	}
	for typ, t := range e.Config.Types {
		if t.Table == nil {
			continue
		}
		for column, f := range t.Table.Columns {
			if f.Target() == e.Named.Type {
				b.Queue(`update crosswalk.kept_rows set was = (was::jsonb || jsonb_build_object($4::text, null))::json where `+holding,
					types, ids, t.Table.Name, column, e.ObjectIDs)
			}
		}
		for _, c := range t.Table.Children {
			for column, f := range c.Columns {
				if f.Target() == e.Named.Type {
					drop(c.Name, column)
				}
			}
			if typ == e.Named.Type && len(c.Parent) == 1 {
				drop(c.Name, c.Parent[0])
			}
		}
		if typ == e.Named.Type {
			e.Counted(b, "kept rows", `delete from crosswalk.kept_rows where `+strings.Replace(holding, "$4::text", `coalesce(nullif($4, ''), (
				select attname from pg_constraint join pg_attribute on (attrelid, attnum) = (conrelid, conkey[1])
				where conrelid = to_regclass(relation) and contype = 'p')::text)`, 1),
				types, ids, t.Table.Name, cmp.Or(t.Table.Key...), e.ObjectIDs)
		}
	}
}

// pruneKept removes those of old deletes and, if merges are not kept for ever, of old merges.
func pruneKept(ctx context.Context, p owner.Pruning) (removed int64, err error) {
	for merged, keep := range map[bool]time.Duration{false: p.Keep, true: time.Duration(p.Config.Retention.Merges)} {
		for n := int64(owner.Batch); keep > 0 && n == owner.Batch; removed += n {
			tag, err := p.Pool.Exec(ctx, `
				delete from crosswalk.kept_rows where ctid = any(array(
					select ctid from crosswalk.kept_rows where merged = $1 and at < now() - $2::interval limit $3))`, merged, keep, owner.Batch)
			if err != nil {
				return removed, err
			}
			n = tag.RowsAffected()
		}
	}
	return removed, nil
}
