package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/crosswalk/crosswalk/internal/handler"
)

// merger runs the statements of one merge.
type merger struct {
	tx pgx.Tx
	handler.Merge
}

// repoint gives the kept object's id to the rows that have the dropped one's in some columns. With whole, an unmerge
// takes a row back only while all its values are the same.
func (m merger) repoint(ctx context.Context, r *relation, columns key, whole bool) (int64, error) {
	keep, drop, err := m.ids(r, columns)
	if err != nil {
		return 0, err
	}
	var known []string
	for _, c := range r.columns {
		if whole || r.primaryKey() == nil || slices.Contains(r.primaryKey(), c.Name) {
			known = append(known, c.sql())
		}
	}
	if r.keepable() {
		err := m.keeper(nil).changing(ctx, r.rowsWith(drop), known, quoted(columns), func(s *statement, i int) string { return s.value(keep[i]) })
		if err != nil {
			return 0, err
		}
	}
	var s statement
	tag, err := m.tx.Exec(ctx, `update `+r.from()+` set `+s.assign(keep)+` where `+s.equal(drop), s.args...)
	return tag.RowsAffected(), collision(r.SQL, err)
}

func quoted(columns []*column) (all []string) {
	for _, c := range columns {
		all = append(all, c.sql())
	}
	return all
}

func (m merger) keeper(followers []foreignKey) keeper {
	return keeper{tx: m.tx, typ: m.Type, id: m.Drop, merged: true, followers: followers}
}

// keepRemoved comes before rows are deleted.
func (m merger) keepRemoved(ctx context.Context, r *relation, where func(*statement) string) error {
	if !r.keepable() {
		return nil
	}
	following, err := followers(ctx, m.tx, r)
	if err != nil {
		return err
	}
	return m.keeper(following).removing(ctx, rows{r.OID, r.SQL, where}, 0)
}

// remove deletes rows. where gets the two objects' ids spread over columns.
func (m merger) remove(ctx context.Context, r *relation, columns key, where func(s *statement, keep, drop []cell) string) error {
	keep, drop, err := m.ids(r, columns)
	if err != nil {
		return err
	}
	return m.removeWhere(ctx, r, func(s *statement) string { return where(s, keep, drop) })
}

func (m merger) removeWhere(ctx context.Context, r *relation, where func(*statement) string) error {
	if err := m.keepRemoved(ctx, r, where); err != nil {
		return err
	}
	var s statement
	_, err := m.tx.Exec(ctx, `delete from `+r.from()+` where `+where(&s), s.args...)
	return err
}

// collision words the refusal of a row that the kept object has too, with other values.
func collision(table string, err error) error {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok && e.Code == "23505" {
		return handler.Failf("both objects have a row in %s that there can be only one of, and the two differ; "+
			"delete or change one of them first (%s)", table, cmp.Or(e.Detail, e.ConstraintName))
	}
	return err
}

// ids spreads those of the two objects over columns.
func (m merger) ids(r *relation, columns key) (keep, drop []cell, err error) {
	if keep, err = columns.cells(r, m.Keep); err == nil {
		drop, err = columns.cells(r, m.Drop)
	}
	return keep, drop, err
}

// repointUnmapped moves the rows of any table that refer to the dropped row by a foreign key.
func (t *table) repointUnmapped(ctx context.Context, m merger, k foreignKey) error {
	keep, drop, err := m.ids(t.relation, t.key)
	if err != nil {
		return err
	}
	dropped := func(s *statement) string { return k.pointingAt(t.SQL, s.equal(drop)) }
	kept := func(s *statement, columns ...string) string {
		return `(select ` + strings.Join(columns, ", ") + ` from ` + t.from() + ` where ` + s.equal(keep) + `)`
	}
	if k.Readable {
		r, err := describe(ctx, m.tx, k.Table)
		if err != nil {
			return err
		}
		if repeats := r.repeats(k); repeats != "" {
			err := m.removeWhere(ctx, r, func(s *statement) string {
				return fmt.Sprintf(`%s and exists (select from %s as k where %s and %s)`, dropped(s), k.Table, k.pointingAt(t.SQL, s.equal(keep)), repeats)
			})
			if err != nil {
				return err
			}
		}
		err = m.keeper(nil).changing(ctx, rows{k.OID, k.Table, dropped}, k.Key, k.From, func(s *statement, i int) string { return kept(s, k.To[i]) })
		if err != nil {
			return err
		}
	}
	var s statement
	sql := fmt.Sprintf(`update %s set (%s) = %s where %s`, k.Table, strings.Join(k.From, ", "), kept(&s, k.To...), dropped(&s))
	_, err = m.tx.Exec(ctx, sql, s.args...)
	return collision(k.Table, err)
}

// repeats returns the condition that a row t would collide with a row k once they refer to the same row, and says nothing
// that k does not. Columns that are filled anew for each row, such as an id or a time, say nothing. It is "" if no two collide.
func (r *relation) repeats(k foreignKey) string {
	refers := func(c *column) bool { return slices.Contains(k.From, c.sql()) || slices.Contains(k.From, c.Name) }
	var collides, same []string
	for _, u := range r.uniques {
		equal, concerned := []string{"true"}, false
		for _, name := range u.Columns {
			if c := r.column(name); c != nil && refers(c) {
				concerned = true
			} else if c != nil {
				equal = append(equal, c.equals(c.ref(), "k."+c.sql()))
			}
		}
		if concerned {
			collides = append(collides, strings.Join(equal, " and "))
		}
	}
	if len(collides) == 0 {
		return ""
	}
	for _, c := range r.columns {
		if !refers(c) && !c.Generated && (!c.hasDefault() || constant.MatchString(c.Default)) {
			same = append(same, fmt.Sprintf(` and %s::text is not distinct from k.%s::text`, c.ref(), c.sql()))
		}
	}
	return `(` + strings.Join(collides, " or ") + `)` + strings.Join(same, "")
}
