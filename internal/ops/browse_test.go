package ops_test

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/crosswalk/crosswalk/internal/handler/docstore"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/journal/traffic"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/messageops"
	"github.com/crosswalk/crosswalk/internal/ops/operate"
	"github.com/crosswalk/crosswalk/internal/ops/setup"
	"github.com/crosswalk/crosswalk/internal/ops/systemops"
	"github.com/crosswalk/crosswalk/internal/queue/waits"
	"github.com/crosswalk/crosswalk/internal/testkit"
)

// desk is a Crosswalk whose objects are in the document store, unless the YAML gives them a table.
type desk struct {
	*testkit.Local
	*ops.Ops
}

func newDesk(t *testing.T, yaml string, tables ...string) desk {
	t.Helper()
	l := testkit.NewLocal(t, server, yaml)
	l.Runner.Handlers.Default = docstore.Handler()
	for _, sql := range tables {
		l.Exec(sql)
	}
	require.NoError(t, setup.AddTables(t.Context(), l.Pool, l.Config, l.Runner.Handlers))
	o := ops.New(l.Pool, l.Config)
	o.Handlers = l.Runner.Handlers
	return desk{l, o}
}

func (d desk) id(typ, identifier string) string { return d.Object(typ, identifier).ObjectID }

// pages follows the cursor through pages of two, and requires the count and the unpaged list to agree.
func (d desk) pages(query string) string {
	d.T.Helper()
	params, err := url.ParseQuery(query)
	require.NoError(d.T, err)
	f, err := ops.ParseFilter(params)
	require.NoError(d.T, err)
	var listed, paged []string
	require.NoError(d.T, messageops.On(d.Ops).List(d.T.Context(), f, 0, func(e journal.Traced) error { listed = append(listed, e.MessageID); return nil }))
	for before := int64(0); ; {
		page, err := messageops.On(d.Ops).Messages(d.T.Context(), f, before, 2)
		require.NoError(d.T, err, query)
		require.EqualValues(d.T, len(listed), page.Count, query)
		for _, m := range page.Messages {
			paged = append(paged, m.MessageID)
		}
		before = page.Next
		if before == 0 {
			break
		}
	}
	slices.Reverse(paged)
	require.Equal(d.T, listed, paged, query)
	return strings.Join(paged, " ")
}

func TestEachFilterPagesThroughWhatItSelects(t *testing.T) {
	d := newDesk(t, "")
	d.Send("A/1 customer A:1 box=b", "B/2 customer B:2", "A/3 order A:3 root=1", "B/4 order B:4", "A/5 customer A:1")
	d.Send("A/6 customer A:1 B:2", "A/7 order A:7 c>customer/C:x:9", "B/8 line B:8 root=1 o>order/A:7", "A/9 order A:9")
	d.Send("B/10 order B:10 c>customer/C:10")
	d.Operate(operate.Request{Action: operate.Discard}, "B/10")
	hour := time.Now().UTC().Truncate(time.Hour)
	earlier, later := hour.Add(-time.Hour).Format(time.RFC3339), hour.Add(2*time.Hour).Format(time.RFC3339)
	cases := map[string]string{
		"": "1 2 3 4 5 6 7 8 9 10", "source=B": "2 4 8 10", "type=order": "3 4 7 9 10", "type=order&source=A": "3 7 9",
		"type=line&source=A": "", "status=done&source=A": "1 3 5 9", "status=waiting,discarded": "7 8 10", "box=b": "1",
		"root=1": "1 3 8", "conflicts=true": "6", "reason=conflict": "6", "channel=other": "", "channel=default&type=line": "8",
		"missing_type=customer&missing=C:x:9": "7 8", "type=customer&object=" + d.id("customer", "A:1"): "1 5 6",
		"source=B&since=" + earlier + "&until=" + later: "2 4 8 10", "until=" + earlier: "", "since=" + later: "",
	}
	for range 2 {
		for query, want := range cases {
			require.Equal(t, want, d.pages(query), query)
		}
		_, err := traffic.Fold(t.Context(), d.Pool)
		require.NoError(t, err)
	}

	known, err := messageops.On(d.Ops).Known(t.Context())
	require.NoError(t, err)
	require.Equal(t, messageops.Known{
		Types: []string{"customer", "line", "order"}, Sources: []string{"A", "B"}, Systems: []string{"A", "B"},
	}, known)
	for _, query := range []string{"object=1", "missing=A:1", "since=soon", "conflicts=maybe", "status=lost", "type=%00"} {
		params, _ := url.ParseQuery(query)
		require.ErrorAs(t, errorOf(ops.ParseFilter(params)), new(*ops.InvalidError), query)
	}
}

func TestAPageStopsCountingButAnActionDoesNot(t *testing.T) {
	d := newDesk(t, "")
	var lines []string
	for i := range ops.MostCounted + 200 {
		lines = append(lines, fmt.Sprintf("A/%d t A:%[1]d", i))
	}
	d.Load(lines...)
	page, err := messageops.On(d.Ops).Messages(t.Context(), ops.Filter{}, 0, 10)
	require.NoError(t, err)
	require.True(t, page.More)
	require.EqualValues(t, ops.MostCounted, page.Count)

	req := messageops.ActRequest{Action: messageops.Discard, All: true}
	selected, err := messageops.On(d.Ops).CountAct(t.Context(), req)
	require.NoError(t, err)
	require.EqualValues(t, len(lines), selected.Count)
	req.Seen.Version = selected.Version
	bulk, err := messageops.On(d.Ops).StartAct(t.Context(), req)
	require.NoError(t, err)
	require.False(t, bulk.Finished)
	require.Equal(t, bulk.Changed, bulk.Reached)
	for more := true; more; {
		more, err = operate.ContinueOldest(t.Context(), d.Pool)
		require.NoError(t, err)
	}
	bulk, err = messageops.On(d.Ops).Bulk(t.Context(), bulk.AuditID)
	require.NoError(t, err)
	require.True(t, bulk.Finished)
	require.Equal(t, selected.Count, bulk.Changed)
}

func TestTheDashboardSaysWhatNeedsAPerson(t *testing.T) {
	d := newDesk(t, "systems: {B: {quiet_after: 1ns}}")
	d.Send("A/1 customer A:1", "B/2 customer B:2", "A/3 order A:3 c>customer/C:9", "A/4 line A:4 o>order/A:3")
	d.Send("A/5 customer A:1 B:2")
	// Each source has sent so many times, so many hours apart, until so many hours ago.
	d.Exec(`
		insert into crosswalk.messages (id, source, message_id, digest, type, operation, box, root_box, channel, accepted_at)
		select nextval('crosswalk.numbers'), source, n, '', 't', 'upsert', '', '', '', now() - (ago + n * apart) * interval '1 hour'
		from (values ('hourly', 9, 1, 5), ('nightly', 9, 24, 20), ('late', 9, 24, 40), ('once', 1, 0, 100)) s(source, times, apart, ago),
			generate_series(0, times - 1) n`)
	for range 2 {
		board, err := systemops.On(d.Ops).Dashboard(t.Context(), true)
		require.NoError(t, err)
		require.Equal(t, map[status.Reason]int64{status.Conflict: 1}, board.Failures)
		require.EqualValues(t, 2, board.Unfinished[status.Waiting])
		require.Equal(t, []waits.Missing{{Type: "customer", Identifiers: []string{"C:9"}, Blocks: 2}}, board.Missing)
		var quiet []string
		for _, s := range board.Quiet {
			quiet = append(quiet, s.Source)
		}
		require.Equal(t, []string{"B", "hourly", "late"}, quiet)
		require.Len(t, board.Sources, 6)
		for _, bar := range board.Chart {
			require.EqualValues(t, d.Count(`crosswalk.messages where accepted_at >= $1 and accepted_at < $2`, bar.Since, bar.Until),
				bar.Messages)
		}
		require.True(t, board.Chart[len(board.Chart)-1].Until.After(time.Now()))
		_, err = traffic.Fold(t.Context(), d.Pool)
		require.NoError(t, err)
	}
	require.Zero(t, d.Count("crosswalk.arrivals"))
}

func TestAnActionHappensOnceAndOnlyToWhatWasSeen(t *testing.T) {
	d := newDesk(t, "")
	d.Send("A/1 t A:1 r>u/B:1", "A/2 t A:2 r>u/B:1")
	req := messageops.ActRequest{Action: messageops.Suspend, Filter: ops.Filter{Type: "t"}}
	seen, err := messageops.On(d.Ops).CountAct(t.Context(), req)
	require.NoError(t, err)
	d.Operate(operate.Request{Action: operate.Discard}, "A/2")
	d.Send("A/3 t A:3 r>u/B:1")
	for _, stale := range []ops.Seen{{Version: seen.Version}, {Count: new(int64(3))}} {
		req.Seen = stale
		require.ErrorIs(t, errorOf(messageops.On(d.Ops).StartAct(t.Context(), req)), ops.ErrStale)
	}
	one := messageops.ActRequest{Action: messageops.Retry, Names: []string{"A/1"}, Seen: ops.Seen{Status: status.Failed}}
	require.ErrorIs(t, errorOf(messageops.On(d.Ops).Act(t.Context(), one)), ops.ErrStale)
	require.Equal(t, 1, d.Count("crosswalk.audit"))

	// A retry of a waiting message could be done any number of times.
	one.Seen.Status = status.Waiting
	retry := func(ctx context.Context, by ops.Author) error {
		req := one
		req.By = by
		return errorOf(messageops.On(d.Ops).Act(ctx, req))
	}
	attempt := ops.Attempt{Key: "k", Request: "retry A/1", By: ops.Author{Actor: "ana"}}
	var clicks errgroup.Group
	var repeats atomic.Int32
	for range 6 {
		clicks.Go(func() error {
			earlier, err := d.Once(t.Context(), attempt, retry)
			if earlier != nil {
				repeats.Add(1)
			}
			return err
		})
	}
	require.NoError(t, clicks.Wait())
	require.EqualValues(t, 5, repeats.Load())
	require.Equal(t, []string{"ana"}, d.Texts(`select actor from crosswalk.audit where action = 'retry'`))

	attempt.Request = "retry A/3"
	require.ErrorIs(t, errorOf(d.Once(t.Context(), attempt, retry)), ops.ErrStale)
	attempt.By.Actor = "bo"
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	require.NoError(t, errorOf(d.Once(gone, attempt, retry)))
	trail, err := d.AuditPage(t.Context(), audit.Filter{Action: "retry"}, 0, 1)
	require.NoError(t, err)
	require.Equal(t, "bo", trail.Entries[0].Actor)
	trail, err = d.AuditPage(t.Context(), audit.Filter{Action: "retry"}, trail.Next, 1)
	require.NoError(t, err)
	require.Equal(t, "ana", trail.Entries[0].Actor)
	require.Zero(t, trail.Next)
}

func TestAReplayThatNobodyWaitsForIsFinishedByAWorker(t *testing.T) {
	s := newShop(t, customer("nick"))
	var lines []string
	for i := range 230 {
		lines = append(lines, fmt.Sprintf(`{"event":"e%d","id":"c%[1]d","name":"n%[1]d"}`, i))
	}
	s.store(lines...)
	s.hook(`{"event":`)
	s.use(customer("name"))
	o, req := s.ops(), messageops.ReplayRequest{Filter: ops.Filter{Statuses: []string{"done", "failed"}}}
	selected, err := messageops.On(o).CountReplay(t.Context(), req)
	require.NoError(t, err)
	require.EqualValues(t, 231, selected.Count)

	req.Seen.Count = new(int64(5))
	require.ErrorIs(t, errorOf(messageops.On(o).StartReplay(t.Context(), req)), ops.ErrStale)
	req.Seen = ops.Seen{Version: selected.Version}
	bulk, err := messageops.On(o).StartReplay(t.Context(), req)
	require.NoError(t, err)
	require.False(t, bulk.Finished)
	for more := true; more; {
		more, err = messageops.On(o).ContinueReplay(t.Context())
		require.NoError(t, err)
	}
	bulk, err = messageops.On(o).Bulk(t.Context(), bulk.AuditID)
	require.NoError(t, err)
	require.True(t, bulk.Finished)
	require.EqualValues(t, 230, bulk.Changed)
	require.EqualValues(t, 1, bulk.Refused)
	require.NotEmpty(t, bulk.Refusals[0].Error)
	require.Equal(t, 230, s.Count(`crosswalk.items where status = 'received'`))
}
