package ops_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/feed"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/feedops"
	"github.com/crosswalk/crosswalk/internal/ops/setup"
	"github.com/crosswalk/crosswalk/internal/ops/systemops"
	"github.com/crosswalk/crosswalk/internal/testkit"
)

const toATarget = "\nfeed: {targets: {s1: {types: [order], url: 'http://127.0.0.1/unused'}}}"

func putInForce(l *testkit.Local) error {
	_, err := systemops.On(ops.New(l.Pool, l.Config)).ApplyConfig(l.T.Context(), ann, l.Config, false)
	return err
}

// takeEvents returns and forgets those that triggers have written.
func takeEvents(l *testkit.Local) []string {
	return l.Texts(`with e as (delete from crosswalk.new_events returning *)
		select distinct concat_ws(' ', kind, object_type, object_id) from e where kind in ('created', 'modified') order by 1`)
}

func TestATableWithATargetIsWatchedUnderItsObjectsIDs(t *testing.T) {
	for name, key := range map[string]struct{ columns, names, parent string }{
		"one column": {"id serial", "id", "a integer"},
		"a number":   {"id numeric(6, 2) default 7", "id", "a numeric(6, 2)"},
		"several":    {`"Shop" text default 'D"E', at timestamptz default '2026-01-02 03:04+01'`, `"Shop", at`, "a text, b timestamptz"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			parent := "a"
			if name == "several" {
				parent = "[a, b]"
			}
			l := testkit.NewLocal(t, server, `types:
  order: {table: {name: orders, columns: {name: name}, children: [{name: lines, parent: `+parent+`, rows: lines, columns: {sku: sku}}]}}
  note: {table: {name: notes, columns: {name: name}}}`+toATarget)
			l.Exec(`create table orders (` + key.columns + `, name text, primary key (` + key.names + `));
				create table lines (` + key.parent + `, sku text); create table notes (id serial primary key, name text)`)
			require.NoError(t, setup.AddTables(t.Context(), l.Pool, l.Config, l.Runner.Handlers))
			require.NoError(t, putInForce(l))

			l.Send(`S/1 order S:1 {"name": "first", "lines": [{"sku": "x"}]}`, `S/2 note S:1 {"name": "no target wants it"}`)
			order := "order " + l.Object("order", "S:1").ObjectID
			require.Equal(t, []string{"created " + order, "modified " + order}, takeEvents(l))
			for _, change := range []string{`update orders set name = 'edited'`, `update lines set sku = 'y'`, `delete from lines`, `delete from orders`} {
				l.Exec(change)
				require.Equal(t, []string{"modified " + order}, takeEvents(l), change)
			}
		})
	}
}

func TestAWatchOfTheUsersOwnStaysAndNamesTheSameObjects(t *testing.T) {
	t.Parallel()
	l := testkit.NewLocal(t, server, `types: {order: {table: {name: orders, columns: {name: name}}}}`+toATarget)
	l.Exec(`create table orders (id numeric(6, 2) primary key default 7, name text)`)
	own := feed.Watch{Table: "orders", Type: "order", Key: "id", Group: "name"}
	require.NoError(t, feedops.On(ops.New(l.Pool, l.Config)).WatchTable(t.Context(), ann, own))
	require.NoError(t, putInForce(l))
	l.Exec(`insert into orders (name) values ('north')`)
	require.Equal(t, []string{"north 7"}, l.Texts(`select group_name || ' ' || object_id from crosswalk.new_events`))
}

func TestAConfigurationWhoseChangesWouldReachNoTargetIsRefused(t *testing.T) {
	t.Parallel()
	const tables = `create table orders (id serial primary key, name text); create table others (id int);
		create view kept as select * from orders; create view shown as select * from kept`
	l := testkit.NewLocal(t, server, `types: {order: {table: {name: shown, key: id, columns: {name: name}}}}`+toATarget)
	l.Exec(tables)
	require.NoError(t, feed.Install(t.Context(), l.Pool, feed.Watch{Table: "others", Type: "order", Key: "id"}))
	require.ErrorContains(t, putInForce(l), "changes of public.shown would reach no target; run 'starter feed watch' on the table behind")
	require.NoError(t, feed.Install(t.Context(), l.Pool, feed.Watch{Table: "orders", Type: "order", Key: "id"}))
	require.NoError(t, putInForce(l))

	for setting, want := range map[string]string{"true": "grant this role TRIGGER", "false": ""} {
		l := testkit.NewLocal(t, server, `types: {order: {table: {name: orders, columns: {name: name}, watch: `+setting+`}}}`+toATarget)
		l.Exec(tables + `; revoke trigger on orders from current_user`)
		if err := putInForce(l); want == "" {
			require.NoError(t, err)
		} else {
			require.ErrorContains(t, err, want)
		}
	}
}

func TestAMoveIntoATableThatGetsAWatchIsNoLocalEdit(t *testing.T) {
	t.Parallel()
	h := newHub(t, `create table orders (id serial primary key, name text)`, "")
	before := testkit.Config(t, "types: {order: {}}")
	_, err := systemops.On(ops.New(h.Pool, before)).ApplyConfig(t.Context(), ann, before, false)
	require.NoError(t, err)
	h.Send(`S/1 order S:1 {"name": "first"}`)
	h.Exec(`insert into crosswalk.choosing values ('order', '{name}')`)
	cfg := testkit.Config(t, `types: {order: {table: {name: orders, columns: {name: name}}}}`+toATarget)
	_, err = systemops.On(ops.New(h.Pool, cfg)).ApplyConfig(t.Context(), ann, cfg, true)
	require.NoError(t, err)
	require.Equal(t, []int{1, 0}, []int{h.Count("orders"), h.Count("crosswalk.edits")})
	h.Exec(`update orders set name = 'typed'`)
	require.Equal(t, 1, h.Count("crosswalk.edits"))
}
