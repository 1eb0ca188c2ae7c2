package table

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// statement gathers the arguments of one statement as its SQL is put together.
type statement struct {
	args  []any
	cells []cell
}

func (s *statement) arg(v any) string {
	s.args = append(s.args, v)
	return "$" + strconv.Itoa(len(s.args))
}

// value names the cell's type in the SQL, so that no prepared statement outlives a change of that type.
func (s *statement) value(c cell) string {
	s.cells = append(s.cells, c)
	return c.typ.Cast(s.arg(c.Arg()))
}

func (s *statement) each(cells []cell, separator string, part func(c cell, value string) string) string {
	parts := make([]string, len(cells))
	for i, c := range cells {
		parts[i] = part(c, s.value(c))
	}
	return strings.Join(parts, separator)
}

func (s *statement) equal(cells []cell) string {
	return s.each(cells, " and ", func(c cell, value string) string { return c.equals(c.ref(), value) })
}

func (s *statement) assign(cells []cell) string {
	return s.each(cells, ", ", func(c cell, value string) string { return c.sql() + " = " + value })
}

func (s *statement) insert(r *relation, cells []cell) string {
	if len(cells) == 0 {
		return `insert into ` + r.from() + ` default values`
	}
	columns := make([]string, len(cells))
	for i, c := range cells {
		columns[i] = c.sql()
	}
	return `insert into ` + r.from() + ` (` + strings.Join(columns, ", ") + `) overriding system value values (` +
		s.each(cells, ", ", func(_ cell, value string) string { return value }) + `)`
}

func (c *column) equals(a, b string) string {
	// PostgreSQL finds no = for a domain over an enum.
	if c.typ.Enum && c.typ.Domain {
		return a + "::text = " + b + "::text"
	}
	return a + " = " + b
}

// stable returns the SQL for a value's text, which is the same for the same value in any session.
// Values are compared by it, since some types have no = and others a loose one.
func (c *column) stable(expr string) string {
	switch c.typ.Base {
	case "date", "timestamp":
		return `(to_json(` + expr + `) #>> '{}')`
	case "timestamptz":
		return `regexp_replace(to_json(` + expr + ` at time zone 'UTC') #>> '{}', '\d$', '\&Z')`
	case "numeric":
		return `trim_scale(` + expr + `)::text`
	}
	return c.typ.Uncast(expr)
}

// texts returns the SQL for an array with a text for each of a row's columns.
func texts(columns []*column, text func(c *column, expr string) string) string {
	parts := make([]string, len(columns))
	for i, c := range columns {
		parts[i] = text(c, c.ref())
	}
	return `array[` + strings.Join(parts, ", ") + `]::text[]`
}

// writer runs statements, and remembers the last so that its error can name a column.
type writer struct {
	tx       pgx.Tx
	relation *relation
	cells    []cell
	// wrote says that a row has been inserted, updated or deleted.
	wrote bool
	// matching says that the transaction has the lock for finding rows by their values. A set shares it.
	matching *bool
	// lookAgain repeats the search for a row by its values, if there was one.
	lookAgain func() (string, error)
}

func query[T any](ctx context.Context, w *writer, r *relation, s *statement, sql string) ([]T, error) {
	w.relation, w.cells = r, s.cells
	return pg.Column[T](ctx, w.tx, sql, s.args...)
}

// texts runs a statement with one text column.
func (w *writer) texts(ctx context.Context, r *relation, s *statement, sql string) ([]string, error) {
	return query[string](ctx, w, r, s, sql)
}

// exec runs a statement that writes, and counts its rows.
func (w *writer) exec(ctx context.Context, r *relation, s *statement, sql string) (int64, error) {
	w.relation, w.cells, w.wrote = r, s.cells, true
	tag, err := w.tx.Exec(ctx, sql, s.args...)
	return tag.RowsAffected(), err
}

// errUnchanged has writing undo its work.
var errUnchanged = errors.New("the write changed nothing")

// reading runs fn in a savepoint, and makes a refusal of PostgreSQL's a permanent failure.
func (t *table) reading(ctx context.Context, tx pgx.Tx, fn func(*writer) error) error {
	w := &writer{relation: t.relation, matching: new(bool)}
	err := pgx.BeginFunc(ctx, tx, func(savepoint pgx.Tx) error {
		w.tx = savepoint
		return fn(w)
	})
	if errors.Is(err, errUnchanged) {
		return nil
	}
	explained := w.explain(ctx, tx, err)
	const uniqueViolation = "23505"
	if e, ok := errors.AsType[*pgconn.PgError](err); ok && e.Code == uniqueViolation {
		return &handler.TakenError{Holder: t.holder(ctx, tx, w.relation, e), Err: explained}
	}
	return explained
}

// writing is reading for a function that writes.
func (t *table) writing(ctx context.Context, tx pgx.Tx, fn func(*writer) error) error {
	return t.reading(ctx, tx, func(w *writer) error {
		if err := fn(w); err != nil {
			return err
		}
		return t.meetDeferred(ctx, w.tx, w.wrote)
	})
}

// meetDeferred meets the constraints that would refuse only at the commit. A view may hide such.
func (t *table) meetDeferred(ctx context.Context, tx pgx.Tx, wrote bool) error {
	if !wrote || !slices.ContainsFunc(t.relations(), func(r *relation) bool { return r.Defers || r.view() }) {
		return nil
	}
	_, err := tx.Exec(ctx, `set constraints all immediate`)
	return err
}
