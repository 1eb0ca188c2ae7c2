package table

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format/jsonpath"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// values is the SQL for a row's mapped values: JSON for Data, and the bare id for a reference.
func (m *mapped) values() string {
	exprs := make([]string, len(m.fields))
	for i, f := range m.fields {
		exprs[i] = `to_json(` + f.ref() + `)::text`
		if f.Ref != "" {
			exprs[i] = f.stable(f.ref())
		}
	}
	return `array[` + strings.Join(exprs, ", ") + `]::text[]`
}

func (t *table) live() string {
	switch {
	case t.deleted == nil:
		return `true`
	case t.deleted.typ.Base == "bool":
		return t.deleted.ref() + ` is not true`
	}
	return t.deleted.ref() + ` is null`
}

// state is what the mapping sees of one object: its live row, if any, and the rows of each child table.
type state [][][]*string

func (t *table) state(ctx context.Context, tx pgx.Tx, id string) (state, error) {
	rows := make(state, 1+len(t.children))
	var b pgx.Batch
	ask := func(i int, m *mapped, k key, rest string) error {
		cells, err := k.cells(m.relation, id)
		if err != nil {
			return err
		}
		var s statement
		sql := `select ` + m.values() + ` from ` + m.from() + ` where ` + s.equal(cells) + rest
		b.Queue(sql, s.args...).Query(func(found pgx.Rows) (err error) {
			rows[i], err = pgx.CollectRows(found, pgx.RowTo[[]*string])
			return err
		})
		return nil
	}
	if err := ask(0, &t.mapped, t.key, ` and `+t.live()); err != nil {
		return nil, err
	}
	for i, c := range t.children {
		order := "1"
		if c.position != nil {
			order = c.position.ref()
		}
		if err := ask(1+i, &c.mapped, c.parent, ` order by `+order); err != nil {
			return nil, err
		}
	}
	err := pg.Send(ctx, tx, &b)
	return rows, err
}

// read is the mapping run backwards, by its default paths.
func (t *table) read(ctx context.Context, tx pgx.Tx, id string) (*handler.Snapshot, error) {
	s, err := t.state(ctx, tx, id)
	if err != nil || len(s[0]) == 0 {
		return nil, err
	}
	snapshot := &handler.Snapshot{Refs: map[string]handler.Links{}}
	data := t.describe(s[0][0], snapshot.Refs)
	for i, c := range t.children {
		for _, f := range c.fields {
			if f.Ref != "" {
				snapshot.Refs[f.Ref] = handler.Links{List: true}
			}
		}
		entries := []*jsonpath.Tree{}
		for _, row := range s[1+i] {
			entries = append(entries, c.describe(row, snapshot.Refs))
		}
		if c.cfg.Rows.Mapped() {
			list, err := json.Marshal(entries)
			if err != nil {
				return nil, err
			}
			data.Set(c.cfg.Rows.From(""), list)
		}
	}
	snapshot.Data, err = data.MarshalJSON()
	return snapshot, err
}

// describe returns a row's Data, and adds its references to refs.
func (m *mapped) describe(row []*string, refs map[string]handler.Links) *jsonpath.Tree {
	var data jsonpath.Tree
	for i, f := range m.fields {
		value := ""
		if row[i] != nil {
			value = *row[i]
		}
		if f.Ref != "" {
			links := refs[f.Ref]
			links.Refs = append(links.Refs, handler.Ref{Type: f.Target(), ID: value})
			refs[f.Ref] = links
		} else {
			data.Set(f.From(""), []byte(cmp.Or(value, "null")))
		}
	}
	return &data
}

// IDs returns a query for the keys of a mapped table's live rows.
func IDs(ctx context.Context, db pg.DB, typ string, cfg *config.Table) (string, error) {
	t, found := bind(ctx, db, typ, cfg)
	if err := errors.Join(found.fatal...); err != nil {
		return "", err
	}
	return `select ` + t.key.id() + ` from ` + t.from() + ` where ` + t.live() + ` order by ` + t.key.order(), nil
}

func (t *table) readAll(ctx context.Context, tx pgx.Tx, ids []string) ([]*handler.Snapshot, error) {
	all := make([]*handler.Snapshot, len(ids))
	return all, pg.Pipeline(ctx, tx, len(ids), func(i int, tx pgx.Tx) (err error) {
		all[i], err = t.read(ctx, tx, ids[i])
		return err
	})
}
