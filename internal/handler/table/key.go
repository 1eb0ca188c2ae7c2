package table

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/handler/table/pgvalue"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// key is the columns that identify a row. An object's id is the value of the one, or a JSON list of several.
type key []*column

// id returns the SQL for a row's id.
func (k key) id() string { return k.idIn("t") }

// idIn is id for a row of another name.
func (k key) idIn(row string) string {
	parts := make([]string, len(k))
	for i, c := range k {
		parts[i] = c.stable(row + "." + c.sql())
	}
	if len(k) == 1 {
		return parts[0]
	}
	return `array_to_json(array[` + strings.Join(parts, ", ") + `]::text[])::text`
}

func (k key) order() string {
	refs := make([]string, len(k))
	for i, c := range k {
		refs[i] = c.ref()
	}
	return strings.Join(refs, ", ")
}

// cells spreads an id over the columns. They may also be those with which a child table refers to the key.
func (k key) cells(r *relation, id string) ([]cell, error) {
	parts := []string{id}
	if len(k) > 1 {
		if err := json.Unmarshal([]byte(id), &parts); err != nil || len(parts) != len(k) {
			return nil, handler.Failf("the id %s does not have a value for each of the columns %s of %s", id, names(k), r.SQL)
		}
	}
	cells := make([]cell, len(k))
	for i, c := range k {
		var err error
		if cells[i], err = r.textCell(c, parts[i]); err != nil {
			return nil, err
		}
	}
	return cells, nil
}

// textCell is for the values that the handler makes itself.
func (r *relation) textCell(c *column, text string) (cell, error) {
	v, err := c.typ.FromText(text, pgvalue.Options{Zone: time.UTC})
	return cell{c, v}, r.refusal(c, err)
}

// needsUUID reports whether nothing else fills a key column that is not mapped. A view hides its table's defaults,
// so a number is taken to have one.
func (t *table) needsUUID(c *column) bool {
	return !c.hasDefault() && (!t.view() || c.typ.Base == "uuid" || c.typ.Text)
}

// newKey completes the key of a new row, as far as no default does.
func (t *table) newKey(sent []cell) ([]cell, error) {
	cells := slices.Clone(sent)
	for _, c := range t.key {
		i := indexOf(sent, c)
		switch {
		case i >= 0 && !sent[i].Null:
		case i >= 0 || t.maps(c) && !c.hasDefault():
			return nil, handler.Failf("the column %s of %s is in the key, and the message has no value for it", c.Name, t.SQL)
		case t.needsUUID(c):
			made, err := t.textCell(c, uuid.Must(uuid.NewV7()).String())
			if err != nil {
				return nil, err
			}
			cells = append(cells, made)
		}
	}
	return cells, nil
}

// keepsKey refuses a message that gives a row another key, since that is the object's id everywhere.
// After a merge, the dropped row's key still stands for the kept one.
func (t *table) keepsKey(ctx context.Context, w *writer, id string, sent []cell) error {
	own, err := t.key.cells(t.relation, id)
	if err != nil || len(sent) == 0 {
		return err
	}
	var s statement
	values := make([]string, len(own))
	for i, c := range own {
		if j := indexOf(sent, c.column); j >= 0 {
			c = sent[j]
		}
		values[i] = s.value(c) + " as " + c.sql()
	}
	other, err := w.texts(ctx, t.relation, &s, `select coalesce(`+t.key.id()+`, '') from (select `+strings.Join(values, ", ")+
		`) as t where (`+s.equal(own)+`) is not true`)
	if err != nil || len(other) == 0 {
		return err
	}
	object, _, err := identity.Follow(ctx, w.tx, t.typ, other[0])
	if err != nil || object.ID == id {
		return err
	}
	return handler.Failf("the message would change the key %s of the row %s of %s, which is the object's id",
		names(t.key), id, t.SQL)
}

// find reports whether the row is there. A lock on it keeps another writer's change from passing for ours.
func (t *table) find(ctx context.Context, w *writer, id string, lock bool) (found bool, err error) {
	own, err := t.key.cells(t.relation, id)
	if err != nil {
		return false, err
	}
	var s statement
	sql := `select ` + t.key.id() + ` from ` + t.from() + ` where ` + s.equal(own) + ` limit 2`
	if lock && t.Lockable {
		sql += ` for no key update`
	}
	ids, err := w.texts(ctx, t.relation, &s, sql)
	if len(ids) > 1 {
		// No index can rule this out in a view or across partitions.
		return false, ambiguous("several rows of %s have the key %s", t.SQL, id)
	}
	// Only the key's own spelling counts: 007 would otherwise become a second name for row 7.
	return len(ids) == 1 && (lock || ids[0] == id), err
}

func (t *table) exists(ctx context.Context, tx pgx.Tx, id string) (exists bool, err error) {
	err = t.reading(ctx, tx, func(w *writer) (err error) {
		exists, err = t.find(ctx, w, id, false)
		return err
	})
	// No row has a key that the type refuses.
	if refused, ok := errors.AsType[*handler.FailError](err); ok && !refused.Ambiguous {
		return false, nil
	}
	return exists, err
}

// TakesUUIDs reports whether a table's key is one column that holds a UUID, and that no message fills.
func TakesUUIDs(ctx context.Context, db pg.DB, typ string, cfg *config.Table) bool {
	t, found := bind(ctx, db, typ, cfg)
	return len(found.fatal) == 0 && len(t.key) == 1 && !t.maps(t.key[0]) && t.key[0].typ.Base == "uuid"
}
