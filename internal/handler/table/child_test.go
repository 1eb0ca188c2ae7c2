package table_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/testkit"
)

func orders(t *testing.T) *testkit.Local {
	t.Helper()
	const line = `order_id int references orders, pos int check (pos > 0), sku text, qty numeric(5, 2) default 1, picked bool default false`
	return with(t, `
		create table orders (id serial primary key, status text, note text);
		create table lines (id serial primary key, `+line+`, unique (order_id, pos));
		create table keyed (id serial, `+line+`, primary key (order_id, pos));
		create table bare (id serial, `+line+`);
		create table under (id serial, `+line+`); create view seen as table under;
		create table parcels (line_id int references lines on delete cascade);
		create function frozen() returns trigger language plpgsql as $$ begin raise 'the note was touched'; end $$;
		create trigger frozen before update of note on orders for each row execute function frozen()`, `
types:
  order:
    table:
      name: orders
      columns: {status: status, note: note}
      children:
        - {name: lines, parent: order_id, rows: items, position: pos, columns: {sku: sku, qty: qty}}
        - {name: keyed, parent: order_id, rows: items, position: pos, key: sku, columns: {sku: sku, qty: qty}}
        - {name: seen, parent: order_id, rows: items, position: pos, columns: {sku: sku}}
        - {name: bare, parent: order_id, rows: items, position: pos, columns: {sku: sku, qty: qty}}`)
}

func TestChildRowsKeepTheirIdsOtherColumnsAndDependants(t *testing.T) {
	l := orders(t)
	sent := 0
	send := func(items string) string {
		sent++
		l.Send(fmt.Sprintf(`S/%d order O:1 {"status":"s%[1]d","note":"same","items":[%s]}`, sent, items))
		return fmt.Sprintf("S/%d", sent)
	}
	const columns = "pos, id, sku, qty, picked"
	send(`{"sku":"A","qty":2},{"sku":"B"},{"sku":"C","qty":3}`)
	l.Exec(`update lines set picked = true; update keyed set picked = true; update bare set picked = true;
		insert into parcels select id from lines`)
	versions := func() string { return rows(l, "xmin", "lines") + rows(l, "xmin", "keyed") + rows(l, "xmin", "bare") }
	before := versions()
	l.Is(status.Done, send(`{"sku":"A","qty":"2.0"},{"sku":"B","qty":1},{"sku":"C","qty":3e0}`))
	require.Equal(t, before, versions())

	l.Is(status.Done, send(`{"sku":"C","qty":3},{"sku":"A","qty":2},{"sku":"B"}`))
	for _, table := range []string{"lines", "keyed", "bare"} {
		require.Equal(t, "1|3|C|3.00|t 2|1|A|2.00|t 3|2|B|1.00|t", rows(l, columns, table), table)
	}
	require.Equal(t, 3, l.Count("parcels"))

	l.Is(status.Done, send(`{"sku":"D"},{"sku":"C","qty":3},{"sku":"A"}`))
	require.Equal(t, "1|4|D|1.00|f 2|3|C|3.00|t 3|1|A|1.00|t", rows(l, columns, "keyed"))
	for _, table := range []string{"lines", "bare"} {
		require.Equal(t, "1|4|D|1.00|f 2|3|C|3.00|t 3|5|A|1.00|f", rows(l, columns, table), table)
	}
	require.Contains(t, l.Failed(send(`{"sku":"A"},{"sku":"A"}`), status.Handler), "entries 1 and 2")
	require.Contains(t, l.Failed(send(`{"qty":1}`), status.Handler), "no value for the key sku")
}

func TestAnyNewOrderOfChildRowsKeepsThem(t *testing.T) {
	l := orders(t)
	for i, order := range []string{"ABCDE", "EDCBA", "DEBCA", "EBCAD", "FEBCAD", "DACB"} {
		var items, want []string
		for _, sku := range order {
			items, want = append(items, `{"sku":"`+string(sku)+`"}`), append(want, fmt.Sprint(len(want)+1, "|", sku-'A'+1))
		}
		l.Send(fmt.Sprintf(`S/%d order O:1 {"items":[%s]}`, i, strings.Join(items, ",")))
		for _, table := range []string{"lines", "keyed", "bare", "seen"} {
			require.Equal(t, strings.Join(want, " "), rows(l, "pos, id", table), "%s in %s", order, table)
		}
	}
}

func TestARingWritesNothingOfAMessageWhoseRowItHasDeleted(t *testing.T) {
	l := with(t, `
		create table nodes (id serial primary key, name text, next int references nodes);
		create table tags (node int references nodes, tag text)`, `
types:
  node:
    table:
      name: nodes
      columns: {name: name, next: {ref: next, type: node}}
      children: [{name: tags, parent: node, rows: tags, columns: {tag: .}}]`)
	l.Send(`S/b node A:b {"name":"b"}`, `S/a node A:a {"name":"new"}`)
	complete := func(id string, lines ...string) {
		require.NoError(t, pg.InTx(t.Context(), l.Pool, func(tx pgx.Tx) (err error) {
			for _, line := range lines {
				d := testkit.AllNew(&handler.Delivery{Message: testkit.Message(line), Object: &handler.Object{ID: id}})
				if len(d.Message.Refs) > 0 {
					d.Refs = map[string][]handler.Ref{"next": {{Type: "node", ID: l.Entry("S/b").ObjectID}}}
				}
				err = errors.Join(err, l.Runner.Handlers.For("node").Complete(t.Context(), tx, d))
			}
			return err
		}))
	}
	const first, gone = `S/1 node A:a upsert next>node/A:b {"tags":["old"]}`, "S/2 node A:a delete"
	complete("99", first, gone)
	require.Zero(t, l.Count("tags"))
	complete(l.Entry("S/a").ObjectID, first, gone, `S/3 node A:a upsert {"tags":["new"]}`)
	require.Equal(t, "b new|new", rows(l, "name, next, tag", "nodes left join tags on node = id"))
}
