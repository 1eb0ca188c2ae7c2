package table

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/pg"
)

func (m *mapped) refersTo(typ string) bool {
	return slices.ContainsFunc(m.fields, func(f field) bool { return f.Target() == typ })
}

// concerns reports whether a merge of two objects of a type can change these tables.
func (t *table) concerns(typ string) bool {
	return typ == t.typ || t.refersTo(typ) || slices.ContainsFunc(t.children, func(c *child) bool { return c.refersTo(typ) })
}

// referrers returns the objects whose row, or a child row, refers to an object.
func (t *table) referrers(ctx context.Context, tx pgx.Tx, typ, id string, most int) (refs []handler.Ref, err error) {
	var s statement
	var selects []string
	ask := func(m *mapped, own key) {
		for _, f := range m.fields {
			// An id that the column cannot hold is in none of its rows.
			if c, err := m.textCell(f.column, id); f.Target() == typ && err == nil {
				selects = append(selects, `select `+own.id()+` from `+m.from()+` where `+s.equal([]cell{c}))
			}
		}
	}
	ask(&t.mapped, t.key)
	for _, c := range t.children {
		ask(&c.mapped, c.parent)
	}
	if len(selects) == 0 {
		return nil, nil
	}
	// A child table may have many rows for one object, so this looks at more rows than it wants objects.
	rows := `select id from (` + strings.Join(selects, " union all ") + `) r(id) where id is not null`
	ids, err := pg.Column[string](ctx, tx, fmt.Sprintf(
		`select distinct id from (%s limit nullif(%d, 0)) r order by 1 limit nullif(%d, 0)`, rows, 20*most, most), s.args...)
	for _, id := range ids {
		refs = append(refs, handler.Ref{Type: t.typ, ID: id})
	}
	return refs, err
}

// merge repoints the mapped references to the dropped object and, if that is
// a row of this table, folds it into the kept one.
func (t *table) merge(ctx context.Context, tx pgx.Tx, merge handler.Merge) error {
	m := merger{tx, merge}
	for _, f := range t.fields {
		if f.Target() != m.Type {
			continue
		}
		n, err := m.repoint(ctx, t.relation, key{f.column}, false)
		if err != nil {
			return err
		}
		if n > 0 && slices.Contains(t.key, f.column) {
			return fmt.Errorf("rows of %s have the dropped object in their key, which cannot change; delete them first", t.SQL)
		}
	}
	for _, c := range t.children {
		if err := c.merge(ctx, m); err != nil {
			return err
		}
	}
	if m.Type != t.typ {
		return nil
	}
	return t.fold(ctx, m)
}

func (c *child) merge(ctx context.Context, m merger) error {
	for _, f := range c.fields {
		if f.Target() != m.Type {
			continue
		}
		// A plain list that holds both objects keeps one link.
		if len(c.fields) == 1 && !c.cfg.Rows.Mapped() {
			err := m.remove(ctx, c.relation, key{f.column}, func(s *statement, keep, drop []cell) string {
				return fmt.Sprintf(`%[2]s and (%[3]s) in (select %[3]s from %[1]s where %[4]s)`,
					c.from(), s.equal(drop), c.parent.order(), s.equal(keep))
			})
			if err != nil {
				return err
			}
		}
		if _, err := m.repoint(ctx, c.relation, key{f.column}, false); err != nil {
			return err
		}
	}
	return nil
}

func (t *table) fold(ctx context.Context, m merger) error {
	if dropped, err := t.exists(ctx, m.tx, m.Drop); err != nil || !dropped {
		return err
	}
	if kept, err := t.exists(ctx, m.tx, m.Keep); err != nil || !kept {
		return cmp.Or(err, fmt.Errorf("%s has no row %s to keep", t.SQL, m.Keep))
	}
	if err := t.cascadesUnseen(ctx, m.tx); err != nil {
		return err
	}
	// A list is one value: the kept row's stays, and the other's is taken only in place of none.
	for _, c := range t.children {
		err := m.remove(ctx, c.relation, c.parent, func(s *statement, keep, drop []cell) string {
			return fmt.Sprintf(`%[2]s and exists (select from %[1]s where %[3]s)`, c.from(),
				s.equal(drop), s.equal(keep))
		})
		if err != nil {
			return err
		}
		if _, err := m.repoint(ctx, c.relation, c.parent, true); err != nil {
			return err
		}
	}
	// Tables that Crosswalk was never told about refer to the row too, and a cascade would delete from them.
	keys, err := t.foreignKeys(ctx, m.tx)
	if err != nil {
		return err
	}
	for _, k := range keys {
		if err := t.repointUnmapped(ctx, m, k); err != nil {
			return err
		}
	}
	return t.absorb(ctx, m)
}

// cascadesUnseen refuses a merge through a view where the delete would reach rows that cannot be repointed,
// since their foreign key names a table behind the view.
func (t *table) cascadesUnseen(ctx context.Context, tx pgx.Tx) error {
	if !t.view() {
		return nil
	}
	var children []uint32
	for _, c := range t.children {
		children = append(children, c.OID)
	}
	tables, err := pg.Column[string](ctx, tx, `
		with recursive behind (oid) as (
			select $1::oid union
			select refobjid from behind join pg_rewrite r on ev_class = behind.oid
			join pg_depend on classid = 'pg_rewrite'::regclass and objid = r.oid and refclassid = 'pg_class'::regclass)
		select distinct conrelid::regclass::text from pg_constraint
		where confrelid in (table behind) and confdeltype in ('c', 'n', 'd') and (conrelid = any($2)) is not true`,
		t.OID, children)
	if err != nil || len(tables) == 0 {
		return err
	}
	return fmt.Errorf("a delete through the view %s would change %s; map the table itself to merge its rows",
		t.SQL, strings.Join(tables, ", "))
}

// absorb deletes the dropped row, and gives the kept one its values where that has none.
// The row goes first, so that its unique values are free.
func (t *table) absorb(ctx context.Context, m merger) error {
	keep, drop, err := m.ids(t.relation, t.key)
	if err != nil {
		return err
	}
	if err := m.keepRemoved(ctx, t.relation, t.rowsWith(drop).where); err != nil {
		return err
	}
	var columns []*column
	for _, f := range t.fields {
		if !slices.Contains(t.key, f.column) {
			columns = append(columns, f.column)
		}
	}
	var s statement
	var values []*string
	sql := `delete from ` + t.from() + ` where ` + s.equal(drop) + ` returning ` + texts(columns, (*column).exact)
	if err := m.tx.QueryRow(ctx, sql, s.args...).Scan(&values); err != nil || len(columns) == 0 {
		return err
	}
	filled := func(s *statement, i int) string {
		return `coalesce(` + columns[i].ref() + `, ` + s.value(cell{columns[i], valueOf(values[i])}) + `)`
	}
	// Each column is kept by itself, since each may change before an unmerge.
	for i, c := range columns {
		empty := rows{t.OID, t.SQL, func(s *statement) string { return s.equal(keep) + ` and ` + c.ref() + ` is null` }}
		if values[i] == nil || !t.keepable() {
			continue
		}
		if err := m.keeper(nil).changing(ctx, empty, quoted(t.key), []string{c.sql()}, func(s *statement, _ int) string { return filled(s, i) }); err != nil {
			return err
		}
	}
	s = statement{}
	fills := make([]string, len(columns))
	for i, c := range columns {
		fills[i] = c.sql() + ` = ` + filled(&s, i)
	}
	_, err = m.tx.Exec(ctx, `update `+t.from()+` set `+strings.Join(fills, ", ")+` where `+s.equal(keep), s.args...)
	return err
}

// exact is stable, but keeps a number's trailing zeros.
func (c *column) exact(expr string) string {
	if c.typ.Temporal() {
		return c.stable(expr)
	}
	return c.typ.Uncast(expr)
}
