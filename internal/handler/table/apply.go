package table

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format/jsonpath"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/handler/table/pgvalue"
	"github.com/crosswalk/crosswalk/internal/message"
)

func (t *table) apply(ctx context.Context, tx pgx.Tx, d *handler.Delivery) (id string, err error) {
	err = t.writing(ctx, tx, func(w *writer) error {
		id, err = t.write(ctx, w, d)
		return err
	})
	return id, err
}

func (t *table) write(ctx context.Context, w *writer, d *handler.Delivery) (id string, err error) {
	if d.Message.Operation == message.Delete {
		return d.Object.ID, t.delete(ctx, w, d.Object.ID)
	}
	data := jsonpath.New(d.Message.Data)
	r, err := t.locate(ctx, w, d, data, true)
	switch {
	case err != nil:
		return "", err
	case r.found:
		if d.Object == nil {
			if handler.AdoptionsIn(ctx)[d], err = t.read(ctx, w.tx, r.id); err != nil {
				return "", err
			}
		}
		return r.id, t.ifChanged(ctx, w, r.id, func() error { return t.update(ctx, w, d, data, r.cells, r.id) })
	case d.Deletes():
		return r.id, nil
	case d.Message.Operation == message.Update:
		return "", handler.Failf("the row %s of %s is gone, and an update does not create", r.id, t.SQL)
	}
	id, err = t.insert(ctx, w, r)
	if err != nil {
		return "", err
	}
	return id, t.writeChildren(ctx, w, d, data, id, func(config.Field) bool { return true })
}

// row is what a message says about a row, and which one that is.
type row struct {
	// id is empty for a new object.
	id    string
	found bool
	// key is for an insert, and cells holds the other columns.
	key, cells []cell
}

func (t *table) locate(ctx context.Context, w *writer, d *handler.Delivery, data *jsonpath.Node, lock bool) (r row, err error) {
	// The others are converted only for a new row, since they may have been read from this one.
	isNew := changes(d, data)
	if r.cells, err = t.sent(d, data, -1, func(f field) bool { return !t.isKey(f) && isNew(f.Field) }); err != nil {
		return r, err
	}
	own := asSent(d)
	ownData := reread(data, own.Message.Data)
	sentKey, err := t.sent(own, ownData, -1, t.isKey)
	if err != nil {
		return r, err
	}
	if t.deleted != nil && !d.Deletes() {
		r.cells = append(r.cells, t.alive())
	}
	if d.Object != nil {
		r.id = d.Object.ID
	} else {
		r.id, err = t.adopt(ctx, w, own, ownData, sentKey, lock)
	}
	if err != nil {
		return r, err
	}
	if r.id == "" {
		r.key, err = t.newKey(sentKey)
		return r, cmp.Or(err, t.refuseUnmapped(own, ownData))
	}
	if err := t.keepsKey(ctx, w, r.id, sentKey); err != nil {
		return r, err
	}
	r.key, err = t.key.cells(t.relation, r.id)
	if err != nil {
		return r, err
	}
	if r.found, err = t.find(ctx, w, r.id, lock); err != nil || r.found {
		return r, err
	}
	rest, err := t.sent(d, data, -1, func(f field) bool { return !t.isKey(f) && !isNew(f.Field) })
	r.cells = append(r.cells, rest...)
	return r, err
}

func (t *table) isKey(f field) bool { return slices.Contains(t.key, f.column) }

func (t *table) alive() cell {
	if t.deleted.typ.Base == "bool" {
		return cell{t.deleted, pgvalue.Value{Text: "false"}}
	}
	return cell{t.deleted, pgvalue.Null}
}

// ifChanged undoes a write that leaves every mapped value as it was, as where a trigger tidies what was sent.
// The user's own triggers would otherwise make events of it.
func (t *table) ifChanged(ctx context.Context, w *writer, id string, write func() error) error {
	before, err := t.state(ctx, w.tx, id)
	if err != nil {
		return err
	}
	if err := write(); err != nil || !w.wrote {
		return err
	}
	after, err := t.state(ctx, w.tx, id)
	if err == nil && len(after[0]) > 0 && reflect.DeepEqual(before, after) {
		return errUnchanged
	}
	return err
}

// update writes those of the cells that differ from the row, and then the children.
func (t *table) update(
	ctx context.Context, w *writer, d *handler.Delivery, data *jsonpath.Node, cells []cell, id string,
) error {
	own, err := t.key.cells(t.relation, id)
	if err != nil {
		return err
	}
	isNew := changes(d, data)
	changed, err := t.changed(ctx, w, own, cells)
	if err != nil {
		return err
	}
	var s statement
	var assignments []string
	if len(changed) > 0 {
		assignments = append(assignments, s.assign(changed))
	}
	// A column that nobody speaks of any more is as it would be in a new row.
	for _, f := range t.fields {
		if f.Ref == "" && isNew(f.Field) && data.Get(f.From("")) == nil && !t.isKey(f) {
			assignments = append(assignments, f.sql()+` = default`)
		}
	}
	if len(assignments) > 0 {
		n, err := w.exec(ctx, t.relation, &s, `update `+t.from()+` set `+strings.Join(assignments, ", ")+` where `+s.equal(own))
		if err != nil {
			return err
		}
		if n == 0 {
			return t.dropped("change")
		}
	}
	return t.writeChildren(ctx, w, d, data, id, isNew)
}

func (r *relation) dropped(what string) error {
	return handler.Failf("a trigger, a rule or a policy on %s dropped the %s", r.SQL, what)
}

func (t *table) changed(ctx context.Context, w *writer, own, cells []cell) (changed []cell, err error) {
	if len(cells) == 0 {
		return nil, nil
	}
	var s statement
	tests := s.each(cells, ", ", func(c cell, value string) string {
		return c.stable(c.ref()) + ` collate "C" is distinct from ` + c.stable(value)
	})
	rows, err := query[[]bool](ctx, w, t.relation, &s, `select array[`+tests+`] from `+t.from()+` where `+s.equal(own))
	if err != nil || len(rows) == 0 {
		return cells, err
	}
	for i, c := range cells {
		if rows[0][i] {
			changed = append(changed, c)
		}
	}
	return changed, nil
}

func (t *table) writeChildren(
	ctx context.Context, w *writer, d *handler.Delivery, data *jsonpath.Node, id string, isNew func(config.Field) bool,
) error {
	for _, c := range t.children {
		if !slices.ContainsFunc(c.cfg.Lists(), isNew) {
			continue
		}
		if err := c.write(ctx, w, d, data, id); err != nil {
			return err
		}
	}
	return nil
}

func (t *table) clearChildren(ctx context.Context, w *writer, id string) error {
	for _, c := range t.children {
		if err := c.clear(ctx, w, id); err != nil {
			return err
		}
	}
	return nil
}

// insert adds a row, under the id that the object has had before, if any.
func (t *table) insert(ctx context.Context, w *writer, r row) (string, error) {
	var s statement
	w.wrote = true
	sql := s.insert(t.relation, slices.Concat(r.key, r.cells)) + ` returning coalesce(` + t.key.id() + `, '')`
	ids, err := w.texts(ctx, t.relation, &s, sql)
	switch {
	case err != nil:
		return "", err
	case len(ids) == 0:
		return "", t.dropped("new row")
	case ids[0] == "" || r.id != "" && ids[0] != r.id:
		return "", handler.Failf("the new row of %s did not get its key %s; give that a default, or mend the trigger",
			t.SQL, names(t.key))
	case !t.view() && !t.partitioned():
		return ids[0], nil
	}
	found, err := t.find(ctx, w, ids[0], false)
	if err == nil && !found {
		err = handler.Failf("the new row does not show in %s, so no later message could find it", t.SQL)
	}
	return ids[0], err
}

func (t *table) delete(ctx context.Context, w *writer, id string) error {
	own, err := t.key.cells(t.relation, id)
	if err != nil {
		return err
	}
	found, err := t.find(ctx, w, id, false)
	if err != nil {
		return err
	}
	var s statement
	if t.deleted != nil {
		_, err := w.exec(ctx, t.relation, &s,
			`update `+t.from()+` set `+t.deleted.sql()+` = `+t.deletedNow(&s)+` where `+s.equal(own)+` and `+t.live())
		return err
	}
	if found {
		if err := t.keepDeleted(ctx, w.tx, id); err != nil {
			return err
		}
	}
	if err := t.clearChildren(ctx, w, id); err != nil {
		return err
	}
	n, err := w.exec(ctx, t.relation, &s, `delete from `+t.from()+` where `+s.equal(own))
	// A trigger may turn a delete into a mark of its own. A policy only hides the row from it.
	if err == nil && found && n == 0 && t.Secured {
		return t.dropped("delete")
	}
	return err
}

// deletedNow returns the SQL for the value that marks a row. A column without a zone gets the mapping's time.
func (t *table) deletedNow(s *statement) string {
	switch t.deleted.typ.Base {
	case "bool":
		return `true`
	case "timestamptz":
		return `now()`
	}
	_, offset := time.Now().In(t.cfg.TimeZone.Location()).Zone()
	return `now() at time zone make_interval(secs => ` + s.arg(offset) + `::int)`
}
