package table_test

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/handler/table"
	"github.com/crosswalk/crosswalk/internal/loop"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/sendops"
	"github.com/crosswalk/crosswalk/internal/testkit"
	"github.com/crosswalk/crosswalk/internal/testkit/process"
)

func people(t *testing.T) *testkit.Local {
	t.Helper()
	return with(t, `
		create table people (id serial primary key, name text, email text, age int, boss int references people, gone timestamp);
		create table firms (id serial primary key, name text, vat text, branch boolean)`, `
types:
  person:
    table:
      name: people
      match: [email]
      match_ignore_case: [email]
      deleted: gone
      columns: {name: name, email: email, age: age, boss: {ref: boss, type: person}}
  firm:
    table: {name: firms, match: [vat, branch], false_as: empty, columns: {name: name, vat: vat, branch: branch}}`)
}

func TestTwoRecordsOfOneSystemNeverShareARow(t *testing.T) {
	l := people(t)
	inTurn(l, `S/1 person CRM:1 {"name":"Ada","email":"office@x"}`, `S/2 person CRM:2 {"name":"Ben","email":"office@x"}`,
		`S/3 person ERP:1 {"email":"office@x"}`, `S/4 person CRM:2 delete`, `S/5 person WEB:1 {"email":"Office@X"}`)
	l.Failed("S/3", status.Ambiguous)
	require.Equal(t, "Ada|Office@X|f Ben|office@x|t", rows(l, "name, email, gone is not null", "people"))

	// Each email has a row of another system, a row that Crosswalk has not met, or none.
	for way, send := range map[string]func(...string){"live": l.Send, "backfill": l.Backfill} {
		l.Send(fmt.Sprintf(`S/%s person ERP:%[1]s {"email":"%[1]s0"}`, way))
		l.Exec(`insert into people (email) values ($1)`, way+"1")
		var lines []string
		for i := range 12 {
			lines = append(lines, fmt.Sprintf(`S/%s%d person CRM:%[1]s%[2]d {"email":"%[1]s%[3]d"}`, way, i, i%3))
		}
		send(lines...)
		require.Equal(t, 12, l.Count(`people where email like $1`, way+"%"), way)
	}
	l.Send(`S/e person ERP:ring {"email":"ring"}`)
	l.Send(`S/a person CRM:a boss>person/CRM:b {"email":"ring"}`, `S/b person CRM:b boss>person/CRM:c {"email":"ring"}`,
		`S/c person CRM:c boss>person/CRM:a {"email":"ring"}`)
	require.Equal(t, 3, l.Count(`people where email = 'ring' and boss <> id`))
	require.Zero(t, l.Count(`(select from crosswalk.identifiers group by object_id, system_id having count(*) > 1) twice`))
}

func TestOnlyAValueThatTellsIsMatchedOn(t *testing.T) {
	l := people(t)
	var lines []string
	values := []string{
		`false`, `""`, `" "`, `0`, `"000"`, `"NULL"`, `"n/a"`, `"-"`, `"?"`, `"Unknown"`,
		`"00000000-0000-0000-0000-000000000000"`, `"NA"`,
	}
	for i, vat := range values {
		for _, system := range []string{"A", "B"} {
			lines = append(lines, fmt.Sprintf(`%s/%d firm %[1]s:%[2]d {"vat":%s,"branch":false}`, system, i, vat))
		}
	}
	l.Send(lines...)
	require.Equal(t, 2*len(values)-1, l.Count("firms"))
	require.Equal(t, 1, l.Count("firms where vat = 'NA'"))
	require.Equal(t, 2, l.Count("firms where vat is null"))

	l.Send(`S/false person A:1 {"email":false}`)
	require.Contains(t, l.Failed("S/false", status.Handler), "column email of public.people (text) is false")
}

func TestResolveForetellsAMatchAndNamesUnusedPaths(t *testing.T) {
	l := people(t)
	l.Send(`S/1 person CRM:1 {"email":"ada@x"}`)
	l.Exec(`insert into people (email) values ('old@x'), ('twice@x'), ('twice@x')`)
	var input string
	for _, rest := range [][2]string{
		{"ERP", `"email":"Ada@x"`}, {"CRM", `"email":"ada@x"`}, {"CRM", `"email":"old@x"`},
		{"CRM", `"email":"twice@x"`}, {"CRM", `"age":1.5`},
	} {
		input += fmt.Sprintf(`{"Type":"person","Id":[{"SystemID":%q,"EntityID":9}],"Data":{"nmae":"x",%s}}`+"\n",
			rest[0], rest[1])
	}
	var got, warnings []string
	_, err := sendops.On(ops.New(l.Pool, l.Config)).Resolve(t.Context(), sendops.Input{
		Files: []ops.File{{Name: "in", Open: func() (io.ReadCloser,
			error) {
			return io.NopCloser(strings.NewReader(input)), nil
		}}},
		Warn: func(line string) { warnings = append(warnings, line) },
	}, func(f sendops.Forecast) error {
		got = append(got, fmt.Sprint(f.Outcome, " ", f.ObjectID, f.Reason, " ", f.Learns))
		return nil
	})
	require.NoError(t, err)
	require.Equal(t, []string{"apply 1 [ERP:9]", "create  [CRM:9]", "apply 2 [CRM:9]", "fail ambiguous []",
		"fail handler []"}, got)
	require.Equal(t, []string{
		`No person had the path "name", which is mapped to the column name of people.`,
		`No person had the reference "boss", which is mapped to the column boss of people.`,
	}, warnings)
	require.Equal(t, 4, l.Count("people"))
}

func TestAnEmailAddressMatchesInAnyCaseByAnIndex(t *testing.T) {
	l := with(t, `
		create table "Folk" (id serial primary key, "E-Mail" varchar(80), code text);
		insert into "Folk" ("E-Mail") select 'P' || n || '@Example.com' from generate_series(1, 5000) n;
		insert into "Folk" ("E-Mail") values (E' p2@example.COM\t')`,
		`types: {p: {table: {name: '"Folk"', match: [E-Mail], columns: {E-Mail: email}}}}`)
	for range 2 {
		require.NoError(t, table.AddEmailIndexes(t.Context(), l.Pool, "p", l.Config.Types["p"].Table))
	}
	require.Equal(t, 1, l.Count(`pg_indexes where tablename = 'Folk' and indexname like 'crosswalk%'`))
	missing, err := table.MissingEmailIndexes(t.Context(), l.Pool, "p", l.Config.Types["p"].Table)
	require.NoError(t, err)
	require.Empty(t, missing)
	l.Exec(`analyze "Folk"`)

	inTurn(l, `A/1 p A:1 {"email":"p1@example.com"}`, `B/1 p B:1 {"email":"P1@EXAMPLE.COM "}`, `C/1 p C:1 {"email":"p1@example.com"}`,
		`A/2 p A:2 {"email":"p2@example.com"}`)
	l.Is(status.Done, "A/1", "B/1", "C/1")
	l.Failed("A/2", status.Ambiguous)
	require.Equal(t, 5001, l.Count(`"Folk"`))
	// A connection reports its scans as it ends.
	l.Pool.Reset()
	ctx, cancel := context.WithTimeout(t.Context(), process.Patience)
	defer cancel()
	require.NoError(t, loop.Poll(ctx, 20*time.Millisecond, func() (bool, error) {
		return l.Count(`pg_stat_user_indexes where indexrelname like 'crosswalk%' and idx_scan >= 4`) == 1, nil
	}))
}
