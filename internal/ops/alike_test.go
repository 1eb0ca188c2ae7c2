package ops_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/alike"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/alikeops"
	"github.com/crosswalk/crosswalk/internal/ops/lookalike"
	"github.com/crosswalk/crosswalk/internal/ops/messageops"
	"github.com/crosswalk/crosswalk/internal/step"
	"github.com/crosswalk/crosswalk/internal/testkit"
)

const peopleTable = `create table people (id serial primary key, name text, born text, street text, zip text, phone text, email text, code text);`

const peopleConfig = `
types:
  person:
    table: {name: people, columns: {name: name, born: born, street: street, zip: zip, phone: phone, email: email, code: code}}
    alike:
      fields: {name: person, born: date, street: street, zip: postcode, phone: phone, email: email, code: code}
      join: true
      distinct: [ERP]
  firm:
    alike: {fields: {name: organization, street: street, zip: postcode, phone: phone, code: code}, join: true}
`

// record turns "SOURCE:ID name|born|street|zip|phone|email|code" into a message, whose id is the record's.
func record(typ, line string) string {
	id, written, _ := strings.Cut(line, " ")
	var data []string
	for i, v := range strings.Split(written, "|") {
		if v != "" {
			data = append(data, fmt.Sprintf("%q:%q", []string{"name", "born", "street", "zip", "phone", "email", "code"}[i], v))
		}
	}
	name, id, _ := strings.Cut(id+"="+id, "=")
	id, _, _ = strings.Cut(id, "=")
	return fmt.Sprintf("%s %s %s {%s}", strings.Replace(name, ":", "/", 1), typ, id, strings.Join(data, ","))
}

func records(typ string, lines ...string) (all []string) {
	for _, line := range lines {
		all = append(all, record(typ, line))
	}
	return all
}

// follow does what a worker's loop does, until that has nothing left.
func (h *hub) follow() {
	h.T.Helper()
	ctx, engine := h.t.Context(), h.Runner.Engine
	for h.Count(`crosswalk.due where follower = 'alike'`)+h.Count(`crosswalk.alike_pairs where status in ('sure', 'accepted')`) > 0 ||
		h.Count(`crosswalk.alike_types`) < len(h.Config.AlikeTypes()) {
		_, err := (&lookalike.Follower{Engine: engine, StartScan: func(ctx context.Context, typ string) error {
			return errorOf(lookalike.For(engine, typ).Scan(ctx, false))
		}}).Pass(ctx)
		require.NoError(h.T, err)
		h.Settle()
	}
}

func (h *hub) scan(typ string, atOnce int, dryRun bool) step.Scanned {
	h.T.Helper()
	f := lookalike.For(h.Runner.Engine, typ)
	f.AtOnce = atOnce
	done, err := f.Scan(h.t.Context(), dryRun)
	require.NoError(h.T, err)
	return done
}

// joined returns the identifiers of each object that has several.
func (h *hub) joined() []string {
	return h.Texts(`
		select string_agg(system_id || ':' || entity_id, ' ' order by system_id, entity_id) from crosswalk.identifiers
		group by type, object_id having count(*) > 1 order by 1`)
}

func (h *hub) proposals(typ string) []alikeops.Proposal {
	h.T.Helper()
	all, err := alikeops.On(h.ops()).List(h.t.Context(), typ, 0)
	require.NoError(h.T, err)
	return all
}

func (h *hub) holds(typ, id string) (held bool) {
	h.T.Helper()
	require.NoError(h.T, h.Pool.QueryRow(h.t.Context(), `select `+alike.Holds("$1", "$2"), typ, h.Object(typ, id).ObjectID).Scan(&held))
	return held
}

// indexIsExact compares the keys with the profiles.
func (h *hub) indexIsExact() {
	h.T.Helper()
	require.Empty(h.T, h.Texts(`
		select key::text from crosswalk.alike_keys k full join (
			select type, unnest(keys) as key, array_agg(object_id) as ids from crosswalk.alike_profiles group by 1, 2) p using (type, key)
		where k.objects is distinct from cardinality(ids) or not k.object_ids <@ ids`))
	require.Zero(h.T, h.Count(`crosswalk.alike_types t where objects <> (select count(*) from crosswalk.alike_profiles where type = t.type)`))
}

// inEachWay runs a test with its records followed one by one, scanned at once, and scanned by pages.
func inEachWay(t *testing.T, typ string, lines []string, check func(*hub)) {
	for name, atOnce := range map[string]int{"followed": 0, "scanned at once": 1 << 20, "scanned by pages": 1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := newHub(t, peopleTable, peopleConfig)
			if h.follow(); atOnce > 0 {
				h.Backfill(records(typ, lines...)...)
				foreseen := h.scan(typ, atOnce, true)
				require.Empty(t, h.joined())
				require.Equal(t, foreseen, h.scan(typ, atOnce, false))
			}
			for some := range slices.Chunk(lines, 1+len(lines)/20) {
				if atOnce == 0 {
					h.Backfill(records(typ, some...)...)
					h.follow()
				}
			}
			check(h)
			h.indexIsExact()
		})
	}
}

const (
	jon  = "A:1 Jon Smith|1970-03-14|14 Heron Ln|20457"
	john = "B:1 John Smith|14.03.1970|14 Heron Lane|20457"
)

func TestPeopleWhoShareMuchForGoodReasonsAreAtMostProposed(t *testing.T) {
	inEachWay(t, "person", []string{
		jon, john,
		"A:father Peter Brandt|1951-06-02|3 Mill Road|28195|0421 555123", "A:son Peter Brandt|1982-11-20|3 Mill Road|28195|0421 555123",
		"A:senior Walter Okafor||8 Quay Street|24103", "A:junior Walter Okafor Jr.||8 Quay Street|24103",
		"A:twin Mario Russo|1999-01-17|5 Linden Way|10115|030 998877", "A:twin2 Maria Russo|1999-01-17|5 Linden Way|10115|030 998877",
		"A:twin3 Anna Lindqvist|2001-09-09|77 Ferry Row|23552", "A:twin4 Elsa Lindqvist|2001-09-09|77 Ferry Row|23552",
		// The initial fits either, and must not make a chain of them.
		"A:wife Judith Novak||2 Pier Close|18055|0381 123987|novaks@example.org", "A:husband Jakub Novak||2 Pier Close|18055|0381 123987|novaks@example.org",
		"A:initial J. Novak||2 Pier Close|18055|0381 123987|novaks@example.org",
		"ERP:1 Ida Meier|1960-05-05|9 Dock Lane|26122", "ERP:2 Ida Meier|1960-05-05|9 Dock Lane|26122",
		"A:blank n/a|1900-01-01|unknown||000000|test@test.com", "A:blank2 n/a|1900-01-01|unknown||000000|test@test.com",
	}, func(h *hub) {
		joined := slices.DeleteFunc(h.joined(), func(ids string) bool { return ids == "A:initial A:wife" || ids == "A:husband A:initial" })
		require.Equal(h.T, []string{"A:1 B:1"}, joined)
		require.Equal(h.T, 1, h.Count(`people where name like 'Jo%Smith'`))
		require.True(h.T, h.holds("person", "A:son"))
		for _, id := range []string{"A:1", "ERP:2", "A:blank"} {
			require.False(h.T, h.holds("person", id), id)
		}
		require.Regexp(h.T, `born the same \(\+\d.*name nearly the same`,
			h.Texts(`select details ->> 'evidence' from crosswalk.audit where actor = $1 and details::text like '%:1"%'`, lookalike.Actor)[0])
	})
}

func TestBranchesAndThoseWithASwitchboardsNumberAreNotJoined(t *testing.T) {
	lines := []string{
		"A:north Harbour Bakery GmbH||1 North Quay|20457|040 111222||DE811907980", "A:south Harbour Bakery GmbH||90 Elm Street|80331|040 111222||DE811907980",
		"B:north HARBOUR BAKERY||1 North Quay|20457|+49 40 111222",
	}
	words := strings.Fields(`amber birch cedar delta ember fjord garnet heron indigo juniper kestrel lotus maple nimbus onyx
		poplar quartz raven sierra tundra umber violet willow yarrow zephyr`)
	for i := range 500 {
		lines = append(lines, fmt.Sprintf("C:%d %s %s Ltd|||%d|040 3004005", i, words[i%25], words[(i%25+1+i/25%12)%25]+strings.Repeat(" works", i/300), 30000+131*i))
	}
	inEachWay(t, "firm", lines, func(h *hub) { require.Equal(h.T, []string{"A:north B:north"}, h.joined()) })
}

func newPeople(t *testing.T, lines ...string) *hub {
	t.Helper()
	h := newHub(t, peopleTable, peopleConfig)
	h.follow()
	h.Send(records("person", lines...)...)
	h.follow()
	return h
}

func (h *hub) lastDropped() string {
	return h.Texts(`select object_id from crosswalk.merges order by after desc limit 1`)[0]
}

func TestWhatAPersonHasPartedStaysApart(t *testing.T) {
	h := newPeople(t, jon, john, "A:f Peter Brandt|1951-06-02|3 Mill Road|28195", "A:s Peter Brandt|1982-11-20|3 Mill Road|28195")
	h.repair(step.Repair{Type: "person", From: h.lastDropped(), Unmerge: true})
	p := h.proposals("person")[0]
	done, err := alikeops.On(h.ops()).Reject(t.Context(), alikeops.Decision{Type: "person", Pairs: []alike.Names{{A: p.B, B: p.A}}, By: ann})
	require.NoError(t, err)
	require.Equal(t, 1, done.Settled)

	// A third record fits both, and a merge hands the word on.
	h.Send(record("person", "C:1 John Smith|1970-03-14|14 Heron Lane|20457"), record("person", "C:s Peter Brandt|1982-11-20|3 Mill Road|28195"))
	h.follow()
	h.scan("person", 1<<20, false)
	require.Len(t, h.joined(), 2)
	require.NotEqual(t, h.Object("person", "A:1").ObjectID, h.Object("person", "B:1").ObjectID)
	require.Empty(t, h.proposals("person"))

	h.Exec(`insert into people (id) values (77)`)
	h.repair(step.Repair{Type: "person", From: h.Object("person", "A:s").ObjectID, To: "77", Split: []step.Identifier{{SystemID: "C", EntityID: "s"}}})
	h.follow()
	require.Len(t, h.joined(), 1)
	h.indexIsExact()

	_, err = alikeops.On(h.ops()).Reject(t.Context(), alikeops.Decision{Type: "person", Pairs: []alike.Names{{A: p.A, B: "999"}}, By: ann})
	require.ErrorIs(t, err, ops.ErrNotFound)
}

func TestAnUndoTakesBackTheJoinsThatRestedOnItAlone(t *testing.T) {
	h := newPeople(t, jon, john, "A:2 Ruth Adler|1988-08-01|6 Kiln Yard|49074", "B:2 Ruth Adler", "A:3 Omar Haddad|1975-12-24|1 Weir Path|37073")
	require.Equal(t, []string{"A:1 B:1"}, h.joined())
	before := h.rows(`table people`)
	h.Send(records("person", "B:more=B:2 Ruth Adler|1988-08-01|6 Kiln Yard|49074", "B:phone=B:1 ||||040 445566",
		"B:new=B:3 Omar Hadad|1975-12-24|1 Weir Path|37073")...)
	h.follow()
	require.Equal(t, []string{"A:1 B:1", "A:2 B:2", "A:3 B:3"}, h.joined())

	id := h.undo(named("B/more", "B/phone", "B/new"))
	h.follow()
	require.Equal(t, []string{"A:1 B:1"}, h.joined())
	require.Equal(t, before, h.rows(`table people`))
	h.indexIsExact()

	h.undo(messageops.UndoRequest{Revert: id})
	h.follow()
	require.Equal(t, []string{"A:1 B:1", "A:2 B:2", "A:3 B:3"}, h.joined(), "an undo is no person's word that they are two")
}

func TestRowsFromBeforeCrosswalkAreFoundAndKept(t *testing.T) {
	h := newHub(t, peopleTable+`insert into people (name, born, street, zip) values ('John Smith', '1970-03-14', '14 Heron Lane', '20457');`, peopleConfig)
	find := func(values map[string]string) ([]alikeops.Likeness, error) {
		return alikeops.On(h.ops()).Find(t.Context(), "person", values)
	}
	require.ErrorIs(t, errorOf(find(map[string]string{"name": "Smith"})), ops.ErrRefused, "no answer is better than a wrong no")
	h.follow()
	for want, values := range map[int]map[string]string{1: {"name": "Smyth, Jon", "zip": "20457"}, 0: {"name": "Ada King", "zip": "20457"}} {
		found, err := find(values)
		require.NoError(t, err)
		require.Len(t, found, want)
	}
	require.ErrorAs(t, errorOf(find(map[string]string{"nme": "Smith"})), new(*ops.InvalidError))
	h.Send(record("person", jon))
	h.follow()
	require.Equal(t, []string{"1"}, h.Texts(`select id::text from people`))
	require.Equal(t, "1", h.Object("person", "A:1").ObjectID)
}

func TestAJoinThatFailsBecomesAProposalAndHoldsUpNoOther(t *testing.T) {
	h := newHub(t, peopleTable+`create table cards (person integer primary key references people, number text);`, peopleConfig)
	h.Send(records("person", jon, john, "A:2 Ruth Adler|1988-08-01|6 Kiln Yard|49074", "B:2 Ruth Adler|1988-08-01|6 Kiln Yard|49074")...)
	h.Exec(`insert into cards select id, id from people where name like '%Smith'`)
	h.follow()
	require.Equal(t, []string{"A:2 B:2"}, h.joined())
	require.Equal(t, step.Scanned{Type: "person", Objects: 3, Proposals: 1}, h.scan("person", 1<<20, false))
	require.Contains(t, h.proposals("person")[0].Doubt, "both objects have a row in")
	h.indexIsExact()
}

func TestAnErasureLeavesNothingOfAPersonWhoseJoinIsPlanned(t *testing.T) {
	h := newPeople(t, jon, "A:s Jon Smith|1999-07-07|14 Heron Lane|20457")
	keys := h.Texts(`select k::text from crosswalk.alike_keys k order by key`)
	h.Send(record("person", "B:1 Jon Smith|1970-03-14|14 Heron Lane|20457|||ZX4471905"))
	_, err := (&lookalike.Follower{Engine: h.Runner.Engine}).Pass(t.Context())
	require.NoError(t, err)
	require.Equal(t, 1, h.Count(`crosswalk.alike_pairs where status = 'sure'`))

	tryErase(h.Local, "person", "B:1")
	require.Empty(t, testkit.Traces(t, h.Pool, "zx4471905", "ZX4471905"))
	h.follow()
	require.Empty(t, h.joined())
	require.Len(t, h.Texts(`select key::text from crosswalk.alike_keys`), len(keys))
	require.Len(t, h.proposals("person"), 1)
	h.indexIsExact()
}
