package table

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/crosswalk/crosswalk/internal/format/jsonpath"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// noValue is what people type into a field that they must fill. Any of these could be an id, so the words for
// nothing lack them. But a match that is missed can be merged later, and a wrong one has overwritten a row.
var noValue = []string{"unknown", "none", "nil", "false", "true", "n.a.", "tbd", "{}"}

// noDates is what systems write for "never" and "for ever".
// Moved to UTC, each may fall on the day before or after.
var noDates = []string{
	"0001-", "1752-12-31", "1753-01-01", "1899-12-", "1900-01-01", "1970-01-01 00:00:00", "9999-", "10000-",
}

// telling reports whether a value says something about which row is meant.
func (c cell) telling() bool {
	text := strings.ToLower(strings.TrimSpace(c.Text))
	significant := func(r rune) bool { return r != '0' && (unicode.IsLetter(r) || unicode.IsNumber(r)) }
	switch {
	case c.Null || !strings.ContainsFunc(text, significant):
		return false
	case c.typ.Temporal():
		return !strings.HasSuffix(text, "infinity") &&
			!slices.ContainsFunc(noDates, func(date string) bool { return strings.HasPrefix(text, date) })
	}
	return !message.MeansNothing(c.Text) && !slices.Contains(noValue, text)
}

// matchCells returns the values to match by, or nil if the message lacks one.
// A boolean narrows a match, and makes none alone.
func (t *table) matchCells(d *handler.Delivery, data *jsonpath.Node) ([]cell, error) {
	cells, err := t.sent(d, data, -1, func(f field) bool { return slices.Contains(t.cfg.Match, f.Name) })
	if err != nil {
		return nil, err
	}
	lacking := func(name string) bool { return indexOf(cells, t.column(name)) < 0 }
	others := slices.DeleteFunc(slices.Clone(cells), func(c cell) bool { return c.typ.Base == "bool" && !c.Null })
	if len(others) == 0 || slices.ContainsFunc(t.cfg.Match, lacking) ||
		slices.ContainsFunc(others, func(c cell) bool { return !c.telling() }) {
		return nil, nil
	}
	return cells, nil
}

// adopt returns the row that has the message's key, or else the one that matches, or "".
func (t *table) adopt(
	ctx context.Context, w *writer, d *handler.Delivery, data *jsonpath.Node, sentKey []cell, lock bool,
) (string, error) {
	byKey := len(sentKey) == len(t.key)
	if byKey && !slices.ContainsFunc(sentKey, func(c cell) bool { return !c.blank() && !message.MeansNothing(c.Text) }) {
		return "", handler.Failf("the value for the key %s of %s is empty, or a word for nothing", names(t.key), t.SQL)
	}
	cells, err := t.matchCells(d, data)
	if err != nil || !byKey && cells == nil {
		return "", err
	}
	if lock && !*w.matching {
		// Two systems may announce one new row at once, with no identifier in common to lock.
		*w.matching = true
		if err := pg.Lock(ctx, w.tx, "match", t.SQL); err != nil {
			return "", err
		}
	}
	w.lookAgain = func() (string, error) { return t.search(ctx, w, d, sentKey, cells) }
	return w.lookAgain()
}

// search looks by the key if that is whole, and then by the cells if there are any.
func (t *table) search(ctx context.Context, w *writer, d *handler.Delivery, sentKey, cells []cell) (string, error) {
	if len(sentKey) == len(t.key) {
		var s statement
		id, err := t.only(ctx, w, &s, s.equal(sentKey), names(t.key))
		if err != nil || id != "" || cells == nil {
			return id, err
		}
	}
	var s statement
	agrees := s.each(cells, " and ", func(c cell, value string) string {
		if c.isEmail() {
			return folded(c.ref()) + ` = ` + folded(value)
		}
		if slices.Contains(t.cfg.MatchIgnoreCase, c.Name) {
			return `lower(` + c.ref() + `) = lower(` + value + `)`
		}
		return c.equals(c.ref(), value)
	})
	// A system that has two records knows them to be two things. The engine checks this again under the object's lock.
	claimed := identity.ClaimedSQL(s.arg(t.typ), t.key.id(), s.arg(identity.Systems(d.Message.ID)))
	return t.only(ctx, w, &s, agrees+` and `+t.live()+` and not `+claimed, strings.Join(t.cfg.Match, " and "))
}

// only returns the id of the one row that meets a condition, or "".
func (t *table) only(ctx context.Context, w *writer, s *statement, condition, by string) (string, error) {
	ids, err := w.texts(ctx, t.relation, s,
		`select `+t.key.id()+` from `+t.from()+` where `+condition+` order by `+t.key.order()+` limit 10`)
	switch {
	case err != nil || len(ids) == 0:
		return "", err
	case len(ids) > 1:
		cause := fmt.Errorf("the rows %s of %s all match by %s", strings.Join(ids, ", "), t.SQL, by)
		return "", &handler.FailError{Ambiguous: true, Err: &handler.MatchError{Err: cause, ObjectIDs: ids}}
	}
	return ids[0], nil
}

// matchAll returns the row that each message would adopt. A refusal is left for apply to meet and explain.
func (t *table) matchAll(ctx context.Context, tx pgx.Tx, set []*handler.Delivery) ([]string, error) {
	ids := make([]string, len(set))
	err := pgx.BeginFunc(ctx, tx, func(tx pgx.Tx) error {
		return pg.Pipeline(ctx, tx, len(set), func(i int, tx pgx.Tx) error {
			own := asSent(set[i])
			data := jsonpath.New(own.Message.Data)
			sentKey, err := t.sent(own, data, -1, t.isKey)
			if err == nil {
				ids[i], err = t.adopt(ctx, &writer{tx: tx, relation: t.relation}, own, data, sentKey, false)
			}
			return err
		})
	})
	if e, refused := errors.AsType[*pgconn.PgError](err); refused && !mayPass(e) {
		return ids, nil
	}
	if _, refused := errors.AsType[*handler.FailError](err); refused {
		return ids, nil
	}
	return ids, err
}

// foretell returns the row that apply would write to, or "" for a new one. It meets the refusals of the columns'
// types, but not those of constraints and triggers.
func (t *table) foretell(ctx context.Context, tx pgx.Tx, d *handler.Delivery) (id string, err error) {
	if d.Message.Operation == message.Delete {
		return d.Object.ID, nil
	}
	err = t.reading(ctx, tx, func(w *writer) error {
		data := jsonpath.New(d.Message.Data)
		r, err := t.locate(ctx, w, d, data, false)
		if err != nil {
			return err
		}
		id, w.relation, w.cells = r.id, t.relation, slices.Concat(r.key, r.cells)
		if err := w.misfit(ctx, w.tx); err != nil {
			return err
		}
		for _, c := range t.children {
			if _, _, err := c.entries(d, data); err != nil {
				return err
			}
		}
		return nil
	})
	return id, err
}
