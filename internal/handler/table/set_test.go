package table_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/ops/setup"
	"github.com/crosswalk/crosswalk/internal/testkit"
)

const setTables = `
	create table firms (id bigint generated always as identity primary key, email text, code text unique, name text check (name <> 'bad'));
	create table sites (firm bigint references firms, n integer, label text, primary key (firm, n));
	create function tidy() returns trigger language plpgsql as $$begin new.name := trim(new.name); return new; end$$;
	create trigger tidy before insert or update on firms for each row execute function tidy()`

const setMapping = `
types:
  firm:
    table:
      name: firms
      match: [email]
      columns: {email: email, code: code, name: name}
      children: [{name: sites, parent: firm, rows: sites, position: n, columns: {label: label}}]
`

// Each object has one message in a load, so a load's outcome does not depend on its order of commits.
func TestASetEndsAsItsMessagesDoOneAtATime(t *testing.T) {
	testkit.Slow(t)
	together, singly := with(t, setTables, setMapping), testkit.NewLocal(t, server, setMapping)
	singly.Exec(setTables)
	require.NoError(t, setup.AddTables(t.Context(), singly.Pool, singly.Config, singly.Runner.Handlers))
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	for load := range 3 {
		var lines []string
		for n := range 120 {
			// Every tenth firm comes from a second source too, which only its email joins to it.
			for _, source := range []string{"A", "B"}[:1+n%10/9] {
				sites := pick(`[]`, `[{"label":"x"}]`, `[{"label":"y"},{"label":"x"}]`)
				name := pick("one", "one ", "two", "two", "two", "two", "two", "two", "two", "bad")
				if n%10 == 9 {
					sites, name = `[{"label":"both"}]`, "both"
				}
				lines = append(lines, fmt.Sprintf(`%s/%d-%d firm %[1]s:%[3]d {"email":"%[3]d@example.com","code":"%[3]d","name":%q,"sites":%s}`,
					source, load, n, name, sites))
			}
		}
		together.Backfill(lines...)
		singly.Send(lines...)
		for _, query := range []string{
			`select concat_ws(' ', email, code, name, (select string_agg(label, ',' order by n) from sites where firm = id),
				(select count(*) from crosswalk.identifiers where object_id = id::text)) from firms order by 1`,
			`select concat_ws(' ', external_id, status, note) from crosswalk.items order by id`,
		} {
			require.Equal(t, singly.Texts(query), together.Texts(query))
		}
	}
	require.NotZero(t, together.Count(`crosswalk.items where status = 'failed'`))
}

func TestNewRowsOfOneSetThatMatchEachOtherAreOneUnlessOneSystemSentBoth(t *testing.T) {
	l := with(t, setTables, setMapping)
	var lines []string
	for n := range 40 {
		lines = append(lines, fmt.Sprintf(`A/%d firm A:%[1]d {"email":"%[1]d@example.com"}`, n),
			fmt.Sprintf(`%c/x%d firm %[1]c:x%[2]d {"email":"%[2]d@example.com"}`, "AB"[n%2], n))
	}
	l.Backfill(lines...)
	require.Zero(t, l.Count(`crosswalk.items`))
	require.Equal(t, 60, l.Count(`firms`))
}

func TestAValueThatOneRowOfASetFreesCanGoToTheNext(t *testing.T) {
	l := with(t, setTables, setMapping)
	l.Send(`A/0 firm A:1 {"code":"taken"}`)
	l.Backfill(`A/1 firm A:9`, `A/2 firm A:1 {"code":"moved"}`, `A/3 firm A:2 {"code":"taken"}`)
	require.Equal(t, 4, l.Count(`crosswalk.messages where status = 'done' and retries = 0`))
}

func TestABatchWritesARowThatItMatchesOnce(t *testing.T) {
	// A sequence also counts what is rolled back.
	l := with(t, setTables+`;
		create sequence writes;
		create function counted() returns trigger language plpgsql as $$begin perform nextval('writes'); return new; end$$;
		create trigger counted before update on firms for each row execute function counted()`, setMapping)
	l.Backfill(`A/1 firm A:1 {"email":"1@x"}`, `A/2 firm A:2 {"email":"2@x"}`)
	l.Backfill(`B/1 firm B:1 {"email":"1@x","name":"one"}`, `B/2 firm B:2 {"email":"2@x","name":"two"}`, `B/3 firm B:3 {"email":"3@x"}`)
	require.Equal(t, "1@x|one 2@x|two 3@x|", rows(l, "email, coalesce(name, '')", "firms"))
	require.Equal(t, l.Object("firm", "A:2").ObjectID, l.Object("firm", "B:2").ObjectID)
	require.Equal(t, []string{"2"}, l.Texts(`select last_value::text from writes`))
}

func TestAMatchOfABatchStandsOnlyIfItsMessageIsAppliedInTurn(t *testing.T) {
	l := with(t, setTables, setMapping)
	l.Send(`A/1 firm A:1 {"email":"moves@x"}`)
	l.Send(`A/2 firm A:2 {"email":"refused@x"}`)
	l.Send(`A/3 firm A:3 {"email":"waits@x"}`)
	l.Backfill(`A/4 firm A:1 {"email":"moved@x"}`, `B/1 firm B:1 {"email":"moves@x"}`,
		`B/2 firm B:2 {"email":"refused@x","name":"bad"}`, `B/3 firm B:3 owner>firm/B:never {"email":"waits@x"}`)
	require.Equal(t, "moved@x moves@x refused@x waits@x", rows(l, "email", "firms"))
	l.Failed("B/2", status.Handler)
	require.Equal(t, []string{"1"}, l.Texts(`select entity_id from crosswalk.identifiers where system_id = 'B'`))
}
