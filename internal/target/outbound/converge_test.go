package outbound_test

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/crosswalk/crosswalk/internal/feed"
	"github.com/crosswalk/crosswalk/internal/handler/docstore"
	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/objectops"
	"github.com/crosswalk/crosswalk/internal/ops/setup"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/target/outbound"
	"github.com/crosswalk/crosswalk/internal/testkit"
)

const sideTables = `
	create table firms (id bigint generated always as identity (start with %d) primary key, tag text, name text, phone text,
		street text, city text, parent bigint references firms, note text);
	create table sites (firm bigint references firms on delete cascade, n integer, label text)`

const sideTypes = `
types:
  firm:
    choose: {fields: {phone: [s1, "*"], address: newest}, deleted_by: ["*"]}
    table:
      name: firms
      columns: {tag: tag, name: name, phone: phone, street: address.street, city: address.city, parent: {ref: parent, type: firm}}
      children: [{name: sites, parent: firm, rows: sites, position: n, columns: {label: label}}]
`

var withoutRules = regexp.MustCompile(` +choose: .*\n`).ReplaceAllString(sideTypes, "")

// side is one Crosswalk, without Temporal. The test carries its messages.
type side struct {
	*testkit.Local
	consumer *feed.Consumer
}

// network is Crosswalks that send to each other, with the messages that are on their way.
type network struct {
	sides  map[string]*side
	names  []string
	flying []letter
}

type letter struct{ Target, Body string }

// newNetwork takes each side's targets. Those are named s0, s1 and so on.
func newNetwork(t *testing.T, types string, targets ...[]string) *network {
	t.Helper()
	t.Parallel()
	n := &network{sides: map[string]*side{}}
	for i, to := range targets {
		yaml, name := types+"feed:\n  targets:\n", fmt.Sprint("s", i)
		for _, target := range to {
			yaml += "    " + target + ": {types: [firm], url: 'http://127.0.0.1/unused'}\n"
		}
		s := &side{Local: testkit.NewLocal(t, server, yaml)}
		s.Config.SystemID, s.Runner.Parallel = name, 2
		s.Exec(fmt.Sprintf(sideTables, 100_000*(i+1)))
		require.NoError(t, setup.AddTables(t.Context(), s.Pool, s.Config, s.Runner.Handlers))
		require.NoError(t, feed.Install(t.Context(), s.Pool, feed.Watch{Table: "firms", Type: "firm", Key: "id"}))
		require.NoError(t, feed.Install(t.Context(), s.Pool, feed.Watch{Table: "sites", Type: "firm", Key: "firm", Child: true}))
		_, err := s.Runner.NoteEdits(t.Context())
		require.NoError(t, err)
		s.consumer, err = outbound.Consumer(s.Config, s.Runner.Handlers)
		require.NoError(t, err)
		require.NoError(t, feed.Open(t.Context(), s.Pool, s.consumer, true))
		n.sides[name], n.names = s, append(n.names, name)
	}
	return n
}

func (s *side) takeEdits() {
	_, err := s.Runner.TakeEdits(s.T.Context())
	require.NoError(s.T, err)
}

// post turns a side's events into letters.
func (n *network) post(s *side) {
	ctx := s.T.Context()
	_, err := feed.Sequence(ctx, s.Pool)
	require.NoError(s.T, err)
	_, err = feed.Advance(ctx, s.Pool, s.consumer, time.Minute)
	require.NoError(s.T, err)
	letters, err := pg.All[letter](ctx, s.Pool, `with sent as (delete from crosswalk.outbox returning *) select target, body from sent order by id`)
	require.NoError(s.T, err)
	n.flying = append(n.flying, letters...)
}

func (n *network) deliver(l letter) {
	s := n.sides[l.Target]
	receipts, err := intake.Store(s.T.Context(), s.Pool, s.Config, []intake.Record{intake.Single(s.Config.Rules().Parse([]byte(l.Body)))})
	require.NoError(s.T, err)
	require.NoError(s.T, receipts[0].Err, l.Body)
	s.Settle()
}

// rest lets everything arrive, and requires that the messages then stop.
func (n *network) rest(t require.TestingT) {
	for range 12 {
		for _, name := range n.names {
			n.sides[name].takeEdits()
			n.post(n.sides[name])
		}
		if len(n.flying) == 0 {
			return
		}
		for _, l := range n.flying {
			n.deliver(l)
		}
		n.flying = nil
	}
	require.Fail(t, "the messages go on")
}

// agree requires every side to have the same rows under a tag, and returns them.
func (n *network) agree(t require.TestingT, tag string) (rows []string) {
	n.rest(t)
	for i, name := range n.names {
		s := n.sides[name]
		own := s.Texts(`
			select concat_ws('|', tag, name, phone, street, city, (select tag from firms where id = f.parent),
				(select string_agg(label, ',' order by n) from sites where firm = f.id))
			from firms f where starts_with(tag, $1) order by 1`, tag)
		if i == 0 {
			rows = own
		}
		require.Equal(t, rows, own, name)
		require.Empty(t, s.Texts(`select external_id || ' ' || note from crosswalk.items`), name)
		require.Zero(t, s.Count(`crosswalk.edits`), name)
	}
	return rows
}

func pair(t *testing.T) (n *network, s0, s1 *side) {
	t.Helper()
	n = newNetwork(t, sideTypes, []string{"s1"}, []string{"s0"})
	return n, n.sides["s0"], n.sides["s1"]
}

func TestEditsThatCrossAreKeptOrEndAsTheRulesPick(t *testing.T) {
	n, s0, s1 := pair(t)
	s0.Exec(`insert into firms (tag, name, street, city) values ('a', 'first', 'Quay 1', 'Kiel'), ('b', null, null, null)`)
	require.Equal(t, []string{"a|first|Quay 1|Kiel", "b"}, n.agree(t, ""))

	// No worker runs meanwhile, so only the triggers know when each edit was made.
	s0.Exec(`update firms set name = 'earlier' where tag = 'a'`)
	s1.Exec(`update firms set name = 'later', phone = 'ranks first', city = 'Ulm' where tag = 'a'`)
	s0.Exec(`update firms set phone = 'newer', parent = (select id from firms where tag = 'b'), note = 'unmapped' where tag = 'a';
		insert into sites select id, 1, 'dock' from firms where tag = 'a'`)
	require.Equal(t, []string{"a|later|ranks first|Quay 1|Ulm|b|dock", "b"}, n.agree(t, ""))
	e, err := objectops.On(ops.New(s0.Pool, s0.Config)).Explain(t.Context(), ops.Key{Type: "firm", System: "s0", Entity: "100000"})
	require.NoError(t, err)
	require.Equal(t, "s1", e.Fields["name"].Source)

	s0.Exec(`update firms set name = 'earlier' where tag = 'a'`)
	require.Contains(t, n.agree(t, "a")[0], "earlier", "an edit back to our own old value is new")
	s1.Exec(`delete from firms where tag = 'a'`)
	require.Equal(t, []string{"b"}, n.agree(t, ""))
}

func TestAnEditBeatsTheValueThatItHasSeenWhateverTheClocksSay(t *testing.T) {
	n, s0, s1 := pair(t)
	s0.Exec(`insert into firms (tag, name, street, city) values ('a', 'ahead', 'Quay 1', 'Kiel')`)
	s0.Exec(`update crosswalk.edits set at = at + interval '2m'`)
	require.Equal(t, []string{"a|ahead|Quay 1|Kiel"}, n.agree(t, ""))
	s1.Exec(`update firms set name = 'behind', city = 'Ulm'`)
	require.Equal(t, []string{"a|behind|Quay 1|Ulm"}, n.agree(t, ""))
}

func TestRowsFromBeforeTheRulesAreSentWithoutClaimingTheirValues(t *testing.T) {
	n, s0, s1 := pair(t)
	s0.Exec(`insert into firms (tag, name) values ('old', 'kept'); delete from crosswalk.edits`)
	require.Equal(t, []string{"old|kept"}, n.agree(t, ""))
	s1.Exec(`update firms set phone = '1'`)
	s0.Exec(`update firms set city = 'Ulm'`)
	require.Equal(t, []string{"old|kept|1|Ulm"}, n.agree(t, ""))
}

func TestCrosswalksWithEditsOnAllSidesEndEqualAndComeToRest(t *testing.T) {
	for name, targets := range map[string][][]string{
		"pair": {{"s1"}, {"s0"}},
		"ring": {{"s1"}, {"s2"}, {"s0"}},
		"mesh": {{"s1", "s2"}, {"s0", "s2"}, {"s0", "s1"}},
	} {
		for rules, types := range map[string]string{" with rules": sideTypes, " without": withoutRules} {
			t.Run(name+rules, func(t *testing.T) {
				n, round := newNetwork(t, types, targets...), 0
				rapid.Check(t, func(t *rapid.T) {
					round++
					n.flying = nil
					n.editAtRandom(t, fmt.Sprint(round, "-"))
				})
			})
		}
	}
}

func TestWithoutRulesEditsThatCrossEndEqual(t *testing.T) {
	n := newNetwork(t, withoutRules, []string{"s1"}, []string{"s0"})
	s0, s1 := n.sides["s0"], n.sides["s1"]
	s0.Exec(`insert into firms (tag, name, phone, city) values ('a', 'first', '1', 'Kiel'), ('b', null, null, null)`)
	n.agree(t, "")
	s0.Exec(`update firms set name = 'earlier', phone = null where tag = 'a'; delete from firms where tag = 'b'`)
	n.post(s0)
	s1.Exec(`update firms set name = 'later', city = 'Ulm'`)
	n.post(s1)
	require.Equal(t, []string{"a|later|Ulm"}, n.agree(t, ""))
}

func TestWhatADocumentLosesIsLostAtTheReceiverToo(t *testing.T) {
	for name, yaml := range map[string]string{"without rules": "", "with rules": "types: {firm: {choose: {}}}\n"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s0 := &side{Local: testkit.NewLocal(t, server, yaml+"feed: {targets: {s1: {types: [firm], url: 'http://127.0.0.1/unused', contributions: false}}}")}
			s1 := &side{Local: testkit.NewLocal(t, server, "")}
			s0.Config.SystemID, s1.Config.SystemID = "s0", "s1"
			s0.Runner.Handlers.Default, s1.Runner.Handlers.Default = docstore.Handler(), docstore.Handler()
			var err error
			s0.consumer, err = outbound.Consumer(s0.Config, s0.Runner.Handlers)
			require.NoError(t, err)
			require.NoError(t, feed.Open(t.Context(), s0.Pool, s0.consumer, true))
			send := func(line string) {
				s0.Send(line)
				n := &network{sides: map[string]*side{"s1": s1}}
				n.post(s0)
				for _, l := range n.flying {
					n.deliver(l)
				}
			}
			send("A/1 firm A:1")
			send(`B/1 firm B:1 parent>firm/A:1 {"phone": "1", "at": {"city": "Ulm", "zip": 89073.0}, "size": {"staff": 3}}`)
			send(`A/2 firm A:2 B:1 {"name": "Mill", "at": {"zip": 89073.0}}`)
			require.Contains(t, string(s1.Object("firm", "B:1").Refs), s1.Object("firm", "A:1").ObjectID)
			send(`B/2 firm B:1 {"phone": null, "at": {"city": null}, "size": "small"}`)
			require.JSONEq(t, `{"name": "Mill", "at": {"zip": 89073.0}, "size": "small"}`, string(s1.Object("firm", "B:1").Data))
			require.Contains(t, string(s1.Object("firm", "B:1").Data), "89073.0")
			if yaml != "" {
				send("B/3 firm B:1 delete")
				require.NotContains(t, string(s1.Object("firm", "B:1").Refs), s1.Object("firm", "A:1").ObjectID)
			}
		})
	}
}

// editAtRandom edits two firms on all sides, while messages are delayed, overtaken and repeated.
func (n *network) editAtRandom(t *rapid.T, tag string) {
	anySide := func() string { return rapid.SampledFrom(n.names).Draw(t, "side") }
	for _, firm := range []string{"a", "b"} {
		n.sides[anySide()].Exec(`insert into firms (tag) values ($1)`, tag+firm)
	}
	// The last edit of each firm's column, and the last one on the side that ranks first for phones.
	last, first, editors := map[string]string{}, map[string]string{}, map[string]string{}
	chooses := n.sides["s0"].Config.Chooses("firm")
	if !chooses {
		n.rest(t)
	}
	for step := range rapid.IntRange(5, 25).Draw(t, "steps") {
		name := anySide()
		s := n.sides[name]
		switch action := rapid.IntRange(0, 7).Draw(t, "action"); {
		case action < 3:
			firm := tag + rapid.SampledFrom([]string{"a", "b"}).Draw(t, "firm")
			column, value := rapid.SampledFrom([]string{"name", "phone", "street", "city"}).Draw(t, "column"), fmt.Sprint("v", step)
			if len(s.Texts(`update firms set `+column+` = $2 where tag = $1 returning tag`, firm, value)) == 0 {
				continue
			}
			last[firm+column], editors[firm+column] = value, strings.ReplaceAll(editors[firm+column], name, "")+name
			if name == "s1" {
				first[firm+column] = value
			}
		case action == 3:
			s.takeEdits()
		case action < 6 || len(n.flying) == 0:
			n.post(s)
		default:
			i := rapid.IntRange(0, len(n.flying)-1).Draw(t, "letter")
			n.deliver(n.flying[i])
			if !rapid.Bool().Draw(t, "repeated") {
				n.flying = slices.Delete(n.flying, i, i+1)
			}
		}
	}
	require.Len(t, n.agree(t, tag), 2)
	for _, firm := range []string{tag + "a", tag + "b"} {
		// Without rules, an edit is sure to stand only if no other side has edited that column.
		for _, column := range []string{"name", "phone", "street", "city"} {
			// With them, street and city are one address, and the newest stands whole.
			inAddress := chooses && (column == "street" || column == "city")
			side := editors[firm+column]
			others := strings.ReplaceAll(editors[firm+"street"]+editors[firm+"city"], side, "")
			if len(side) == len("s0") && (!inAddress || others == "") {
				require.Equal(t, []string{last[firm+column]}, n.sides["s0"].Texts(`select `+column+` from firms where tag = $1`, firm))
			}
		}
		if !chooses {
			continue
		}
		require.Equal(t, []string{last[firm+"name"] + "|" + cmp.Or(first[firm+"phone"], last[firm+"phone"])},
			n.sides["s0"].Texts(`select concat(name, '|', phone) from firms where tag = $1`, firm))
	}
}
