package table_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/ops/repair"
	"github.com/crosswalk/crosswalk/internal/ops/setup"
	"github.com/crosswalk/crosswalk/internal/step"
	"github.com/crosswalk/crosswalk/internal/testkit"
	"github.com/crosswalk/crosswalk/internal/testkit/pgtest"
)

var server *pgtest.Server

func TestMain(m *testing.M) { pgtest.Main(m, &server) }

const tables = `
	create domain positive as integer check (value > 0);
	create table customers (
		id bigint generated always as identity primary key, name varchar(40), vat text, "Odd ""name""" text, score numeric,
		rank positive, since date, tags text[], extra jsonb, email text, parent_id bigint references customers);
	create unique index on customers (lower(email));
	create table products (code text primary key, name text not null default '', gone boolean not null default false);
	create table orders (id uuid primary key, customer_id bigint not null references customers, n integer unique deferrable initially deferred);
	create table lines (order_id uuid not null references orders, n int not null, product text not null references products, qty int);
	create table favourites (customer_id bigint references customers, product text references products, primary key (customer_id, product));
	create table notes (customer_id bigint references customers on delete cascade);`

const mapping = `
types:
  customer:
    choose: {default: last, fields: {score: [ERP]}}
    table:
      name: customers
      match: [vat]
      columns:
        name: {path: name, sources: {ERP: NAME1}}
        vat: vat
        'Odd "name"': address.city
        score: score
        rank: rank
        since: since
        tags: tags
        extra: extra
        email: email
        parent_id: {ref: parent, type: customer}
      children:
        - {name: favourites, parent: customer_id, columns: {product: {ref: likes, type: product}}}
  product:
    table: {name: products, deleted: gone, columns: {name: name}}
  order:
    table:
      name: orders
      columns: {customer_id: {ref: customer}, n: n}
      children:
        - {name: lines, parent: order_id, rows: lines, position: n, columns: {product: {ref: products, type: product}, qty: qty}}
`

func shop(t *testing.T) *testkit.Local {
	t.Helper()
	return with(t, tables, mapping)
}

// with returns a Crosswalk with these tables and types.
func with(t *testing.T, tables, mapping string) *testkit.Local {
	t.Helper()
	t.Parallel()
	l := testkit.NewLocal(t, server, mapping)
	l.Exec(tables)
	require.NoError(t, setup.AddTables(t.Context(), l.Pool, l.Config, l.Runner.Handlers))
	return l
}

// inTurn sends each message when the one before it has settled.
func inTurn(l *testkit.Local, lines ...string) {
	l.T.Helper()
	for _, line := range lines {
		l.Send(line)
	}
}

func rows(l *testkit.Local, columns, from string) string {
	l.T.Helper()
	return strings.Join(l.Texts(`select concat_ws('|', `+columns+`) from `+from+` order by 1`), " ")
}

func TestOnlyWhatWasSentIsWrittenAndOnlyByItsOwner(t *testing.T) {
	l := shop(t)
	l.Send(`CRM/1 customer A:1 {"name":"crm","score":1,"address":{"city":"Ulm"},"since":"2024-02-29","tags":["a\"b",null],"extra":{"n":1}}`,
		`ERP/2 customer A:1 {"NAME1":"erp","score":12345678901234567890.10}`, `CRM/3 customer A:1 {"score":2,"Rank":3}`)
	const columns = `name, "Odd ""name""", score, rank, since, tags, extra`
	require.Equal(t, `erp|Ulm|12345678901234567890.10|3|2024-02-29|{"a\"b",NULL}|{"n": 1}`, rows(l, columns, "customers"))

	l.Send(`CRM/4 customer A:1 {"address":null,"tags":null,"extra":null,"since":null}`)
	require.Equal(t, `erp|12345678901234567890.10|3`, rows(l, columns, "customers"))
}

func TestUsersTextStaysText(t *testing.T) {
	l := shop(t)
	l.Send(`S/1 customer A:';drop/**/table"x {"name":"'); drop table lines; --\r\n$1","vat":"' or ''='"}`, `S/2 customer A:2 local:1;drop {"vat":"%"}`)
	require.Equal(t, []string{"'); drop table lines; --\r\n$1"}, l.Texts(`select name from customers where name is not null`))
	require.Equal(t, 2, l.Count("customers"))
	require.Zero(t, l.Count("lines"))
}

func TestAFirstSyncAdoptsTheRowsThatAreThere(t *testing.T) {
	l := shop(t)
	l.Exec(`insert into customers (vat) select 'V' || n from generate_series(1, 20) n; insert into customers (vat) values ('twice'), ('twice'), (''), (null)`)
	var lines []string
	// Ten more are new, and each is announced at once by two systems that share no identifier.
	for i := 1; i <= 30; i++ {
		lines = append(lines, fmt.Sprintf(`CRM/%d customer CRM:%[1]d {"vat":"V%[1]d"}`, i), fmt.Sprintf(`ERP/%d customer ERP:%[1]d {"vat":"V%[1]d"}`, i))
	}
	l.Send(append(lines, "S/own customer A:1 local:24", `S/twice customer A:2 {"vat":"twice"}`)...)

	require.Equal(t, 34, l.Count("customers"))
	require.Equal(t, 60, l.Count(`crosswalk.identifiers i join customers c on c.id::text = object_id and vat = 'V' || entity_id`))
	require.Equal(t, "24", l.Entry("S/own").ObjectID)
	require.Contains(t, l.Failed("S/twice", status.Ambiguous), "21, 22")

	l.Send(`S/blank customer A:3 {"vat":""}`, "S/padded customer A:4 local:024")
	require.Equal(t, 36, l.Count("customers"))
}

func TestChildRowsFollowTheirListAndADeletedRowComesBack(t *testing.T) {
	l := shop(t)
	l.Send(`S/o order O:1 customer>customer/A:1 products>>product/P:1 products>>product/P:2 {"lines":[{"qty":5},{"qty":6}]}`,
		"S/c customer A:1 likes>>product/P:1", `S/p1 product P:1 {"name":"one"}`, `S/p2 product P:2 {"name":"two"}`, `S/n order O:1 {"n":1}`)
	const lines = "lines join products on code = product"
	require.Equal(t, "1|one|5 2|two|6", rows(l, "n, name, qty", lines))
	require.Equal(t, 1, l.Count("favourites"))

	l.Send(`S/less order O:1 products>>product/P:2 {"lines":[{"qty":7}]}`, "S/gone product P:1 delete")
	require.Equal(t, "1|two|7", rows(l, "n, name, qty", lines))
	require.Equal(t, "one|t two|f", rows(l, "name, gone", "products"))

	l.Send("S/delete order O:1 delete", "S/update order O:1 update", "S/back product P:1")
	require.Zero(t, l.Count("orders")+l.Count("lines")+l.Count("products where gone"))
	l.Send("S/again order O:1 customer>customer/A:1")
	require.Equal(t, l.Entry("S/o").ObjectID, rows(l, "id", "orders"))
}

func TestAMessageThatChangesNothingWritesNothing(t *testing.T) {
	l := shop(t)
	const order = ` order O:1 customer>customer/A:1 products>>product/P:1 {"n":1,"lines":[{"qty":5}]}`
	l.Send("S/c customer A:1", "S/p product P:1", "S/1"+order)
	versions := func() string { return rows(l, "o.xmin, l.xmin", "orders o, lines l") }
	before := versions()
	l.Send("S/2" + order)
	l.Is(status.Done, "S/2")
	require.Equal(t, before, versions())
}

func TestABadValueFailsAtOnceAndNamesItsColumn(t *testing.T) {
	l := shop(t)
	l.Send(`S/c customer A:0 {"email":"taken"}`, "S/p product P:1", `S/o order O:0 customer>customer/A:0 {"n":1}`)
	for rest, column := range map[string]string{
		`customer A:1 {"rank":"secret"}`: "rank", `customer A:2 {"rank":-1}`: "rank", `customer A:3 {"since":"01/02/2024"}`: "since",
		`customer A:4 {"name":"` + strings.Repeat("secret", 7) + `"}`: "name", `customer A:5 {"name":{"secret":1}}`: "name",
		`customer A:6 {"email":"TAKEN"}`: "email", `customer A:7 parent>product/P:1`: "parent_id", `order O:1`: "customer_id",
		`order O:2 customer>customer/A:0 {"n":1}`: "n", `order O:3 customer>customer/A:0 products>>product/P:1 {"lines":[{"qty":1.5}]}`: "qty",
		`customer A:0 delete`: "customer_id", `customer A:8 {"extra":1e999999}`: "extra",
	} {
		name := "S/" + strings.Join(strings.Fields(rest)[:2], "")
		l.Send(name + " " + rest)
		note := l.Failed(name, status.Handler)
		require.Contains(t, note, "column "+column+" of", rest)
		require.NotContains(t, note, "secret")
	}
}

func TestAnErrorThatMayPassIsRetried(t *testing.T) {
	l := shop(t)
	l.Exec(`alter table products rename to elsewhere`)
	l.Send("S/1 product P:1")
	l.Is(status.Retrying, "S/1")
	l.Exec(`alter table elsewhere rename to products`)
	l.FireTimer("S/1")
	l.Is(status.Done, "S/1")
}

func TestRingsOpenAtNullableColumns(t *testing.T) {
	l := shop(t)
	l.Send(`S/a customer A:1 parent>customer/A:2 {"name":"a"}`, `S/b customer A:2 parent>customer/A:1 {"name":"b"}`, `S/c customer A:3 parent>customer/A:3 {"name":"c"}`)
	require.Equal(t, "a|b b|a c|c", rows(l, "c.name, p.name", "customers c join customers p on p.id = c.parent_id"))
}

func TestAMergeFoldsTheRowsAndLosesNothingThatPointsAtThem(t *testing.T) {
	l := shop(t)
	l.Send("S/p1 product P:1", "S/p2 product P:2", `S/a customer A:1 {"name":"kept"}`,
		`S/b customer B:1 likes>>product/P:1 likes>>product/P:2 {"name":"dropped","email":"only@here"}`, "S/o order O:1 customer>customer/B:1")
	keep, drop := l.Entry("S/a").ObjectID, l.Entry("S/b").ObjectID
	l.Exec(`insert into notes values ($1)`, drop)

	for _, r := range []step.Repair{
		{ID: "1", Type: "customer", To: keep, From: drop},
		{ID: "2", Type: "product", To: l.Entry("S/p1").ObjectID, From: l.Entry("S/p2").ObjectID},
	} {
		_, err := repair.Run(t.Context(), l.Runner.Engine, r)
		require.NoError(t, err)
	}
	require.Equal(t, keep+"|kept|only@here", rows(l, "id, name, email", "customers"))
	for _, table := range []string{"orders", "notes", "favourites"} {
		require.Equal(t, keep, rows(l, "customer_id", table), table)
	}
}

func TestAMappingIsCheckedAgainstTheDatabase(t *testing.T) {
	l := shop(t)
	l.Exec(`create table keyless (a int); create table manual (id int primary key)`)
	for table, want := range map[string]string{
		"{name: nowhere}":                                     "no table nowhere",
		"{name: 'x; drop table orders'}":                      "x; drop table orders",
		"{name: products, columns: {nmae: x}}":                `no column "nmae"; it has code, gone, name`,
		"{name: products, deleted: gone, columns: {gone: x}}": "fills the column gone",
		"{name: products, deleted: name}":                     "must be a boolean",
		"{name: orders}":                                      "customer_id of public.orders is NOT NULL",
		"{name: crosswalk.items}":                             "own schema",
		"{name: keyless}":                                     "no primary key",
		"{name: keyless, key: a}":                             "not unique",
		"{name: manual}":                                      "no default",
	} {
		cfg := testkit.Config(t, "types: {t: {table: "+table+"}}")
		require.ErrorContains(t, setup.AddTables(t.Context(), l.Pool, cfg, l.Runner.Handlers), want)
	}
}
