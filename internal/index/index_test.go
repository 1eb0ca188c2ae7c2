package index_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/index"
	"github.com/crosswalk/crosswalk/internal/index/search"
	"github.com/crosswalk/crosswalk/internal/index/subscribe"
	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/feedops"
	"github.com/crosswalk/crosswalk/internal/ops/operate"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/testkit"
)

func TestTheIndexFollowsEveryChangeOfStatus(t *testing.T) {
	l := local(t, "")
	l.Return("S/bad", handler.Failf("no"))
	l.Accept("S/order order O:1 customer>customer/C:1", "S/bad t A:1")
	l.Index()
	require.Equal(t, "S/bad S/order", l.Search("status=received"))
	l.Settle()
	l.Index()
	require.Equal(t, "S/order", l.Search("status=waiting ref=C:1 type=order source=S id=O:1 channel=default"))
	require.Equal(t, "S/bad", l.Search("status=failed reason=handler"))

	l.Operate(operate.Request{Action: operate.Discard}, "S/bad")
	l.Send("S/customer customer C:1")
	l.Index()
	require.Equal(t, "S/customer S/order", l.Search("status=done"))
	require.Equal(t, "S/bad", l.Search("status=discarded reason!=*"))
	require.Len(t, contents(l), 3)
}

func TestTheAllowListHasThreeForms(t *testing.T) {
	for yaml, want := range map[string]string{
		"":                                  "S/3 S/2 S/1",
		"index: {aside_after: 1h}":          "S/3 S/2 S/1",
		"index: {allow: [north, default]}":  "S/3 S/1",
		"index:\n  allow:\n#   - north\n":   "",
		"index: {allow: [], worklists: {}}": "",
	} {
		t.Run("", func(t *testing.T) {
			l := local(t, "channels: [{name: north, boxes: [n*], types: [t]}, {name: south, sources: [S], boxes: [s1]}]\n"+yaml)
			l.Send("S/1 t A:1 box=n1", "S/2 t A:2 box=s1", "S/3 other A:3 box=n1")
			l.Index()
			require.Equal(t, want, l.Search("source=S"))
			require.Equal(t, []string{"north", "south", ""}, l.Texts(`select channel from crosswalk.messages order by id`))
			require.Equal(t, want != "", standing(l, "S/1").Handed)
			l.Is(status.Done, "S/1", "S/2", "S/3")
		})
	}
}

func TestAMessageThatCannotBeIndexedIsHandledAndHoldsUpNoOther(t *testing.T) {
	l := local(t, "index: {definitions: [{json: t, each: lines, rows: {sku: sku}}]}")
	l.Exec(`alter table crosswalk.index_terms add check (value <> 'poison')`)
	l.Send(`S/1 t A:1 {"lines": 5}`, `S/2 t A:2 {"lines": [{"sku": "poison"}]}`, `S/3 t A:3 {"lines": [{"sku": "a"}]}`)
	l.Index()
	l.Is(status.Done, "S/1", "S/2")
	require.Equal(t, "S/3", l.Search("status=done"))
	require.Contains(t, standing(l, "S/1").Why, "takes rows from lines, which is no array")
	require.Contains(t, standing(l, "S/2").Why, "PostgreSQL refused")
	require.EqualValues(t, 2, indexStatus(l).Faults)

	l.Config.Index.Definitions = nil
	reindex(l, index.Selection{})
	require.Equal(t, index.Standing{Handed: true, Documents: 1}, standing(l, "S/1"))
}

func TestAPausedIndexKeepsItsEntriesAndTheirBodies(t *testing.T) {
	l := local(t, "")
	require.NoError(t, index.Pause(t.Context(), l.Pool, true))
	l.Send("S/1 t A:1")
	l.Index()
	require.Equal(t, map[string]int64{config.DefaultChannel: 2}, indexStatus(l).Indexes)
	require.Contains(t, standing(l, "S/1").Why, "paused")
	prune := func() int64 {
		return l.PruneBodies(0)
	}
	require.Zero(t, prune())

	require.NoError(t, index.Pause(t.Context(), l.Pool, false))
	l.Index()
	require.EqualValues(t, 1, prune())
	reindex(l, index.Selection{})
	require.Equal(t, "S/1", l.Search("id=A:1 status=done"), "with no body to read, it keeps its documents")
}

func TestAStatusFollowsAReindexThatFindsNoBody(t *testing.T) {
	l := local(t, "index: {definitions: [{json: t, header: {n: n}}]}")
	l.Accept(`S/1 t A:1 {"n": 1}`)
	l.Index()
	l.Exec(`update crosswalk.bodies set data = '{"n": {}}'`)
	l.Settle()
	reindex(l, index.Selection{})
	require.Equal(t, "S/1", l.Search("n=1 status=done"))
}

func TestTouchChangesOnlyTheTimestampAndSurvivesAReindex(t *testing.T) {
	l := local(t, "")
	l.Send("S/1 t A:1")
	l.Exec(`update crosswalk.messages set accepted_at = now() - interval '3 days'`)
	l.Index()
	before := l.Hits(search.Query{}, "type=t")[0]
	require.NoError(t, index.Restamp(t.Context(), l.Pool, new(l.Entry("S/1"))))
	l.Index()
	reindex(l, index.Selection{})
	after := l.Hits(search.Query{}, "type=t")[0]
	require.Equal(t, before.Fields, after.Fields)
	list := config.Worklist{WarnAfter: config.Duration(time.Hour), OverdueAfter: config.Duration(48 * time.Hour)}
	require.Equal(t, search.Overdue, search.StateOf(list, time.Since(before.Time)))
	require.Equal(t, search.Warning, search.StateOf(list, 2*time.Hour))
	require.Equal(t, search.Open, search.StateOf(list, time.Since(after.Time)))
}

func TestAnEntryIsWrittenOnlyIfItsTransactionCommits(t *testing.T) {
	l := local(t, "")
	require.Error(t, pg.InTx(t.Context(), l.Pool, func(tx pgx.Tx) error {
		_, err := intake.StoreTx(t.Context(), tx, l.Config, l.Records("S/1 t A:1"))
		require.NoError(t, err)
		return errors.New("the caller changes its mind")
	}))
	require.Zero(t, indexStatus(l).Depth)
}

func TestASubscriberHearsEachStatusOnceAndInOrder(t *testing.T) {
	l := local(t, "index: {allow: []}")
	require.NoError(t, subscribe.Open(t.Context(), l.Pool, "mine"))
	l.Send("S/order order O:1 customer>customer/C:1")
	l.Send("S/customer customer C:1")
	deliver := func(fail error) error {
		_, err := subscribe.Deliver(t.Context(), l.Pool, "mine", time.Minute, func(ctx context.Context, tx pgx.Tx, notices []subscribe.Notice) error {
			for _, n := range notices {
				_, err := tx.Exec(ctx, `insert into effects (name, type) values ($1, 'notice')`, n.MessageID+" "+n.Status)
				require.NoError(t, err)
			}
			return fail
		})
		return err
	}
	require.Error(t, deliver(errors.New("not now")))
	require.Equal(t, []string{"not now"}, l.Texts(`select last_error from crosswalk.subscribers`))
	require.NoError(t, deliver(nil))
	require.NoError(t, deliver(nil))
	require.Equal(t, []string{"order received", "order waiting", "customer received", "customer done", "order done"},
		l.Texts(`select name from effects where type = 'notice' order by n`))

	require.NoError(t, feedops.On(ops.New(l.Pool, l.Config)).DropSubscriber(t.Context(), ops.Author{}, "mine"))
	l.Send("S/later t A:1")
	require.Zero(t, l.Count(`crosswalk.notices`))
}

func TestAnInterchangeIsOneMessageWithItsBytesKept(t *testing.T) {
	l := local(t, "channels: [{name: unicode, sources: [U], charset: utf-8}]")
	first, second := testkit.Interchange("A>B/1", "ORDERS:1 BGM+220+M\xfcller"), testkit.Interchange("U>B/2", "ORDERS:1 BGM+220+Müller")
	var handled []byte
	l.On("A/1", func(ctx context.Context, d *handler.Delivery) (err error) { handled, err = d.Raw(ctx); return err })
	for _, r := range l.AcceptFile(first + second) {
		require.Empty(t, r.Warnings)
	}
	l.Settle()
	l.Index()
	require.Equal(t, strings.TrimSpace(first), string(handled))
	require.Equal(t, "U/2 A/1", l.Search("document_number=Müller box=B type=ORDERS status=done"))
	require.Equal(t, journal.Duplicate, l.AcceptFile(strings.ReplaceAll(first, "\n", "\r\n"))[0].Result)
	require.Contains(t, l.AcceptFile(testkit.Interchange("A>B/3", "ORDERS:1 BGM+220+Müller"))[0].Warnings[0], "looks like UTF-8")
}
