package ops_test

import (
	"context"
	"flag"
	"io"
	"log"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/feed"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/feedops"
	"github.com/crosswalk/crosswalk/internal/ops/indexops"
	"github.com/crosswalk/crosswalk/internal/ops/messageops"
	"github.com/crosswalk/crosswalk/internal/ops/objectops"
	"github.com/crosswalk/crosswalk/internal/ops/sendops"
	"github.com/crosswalk/crosswalk/internal/testkit"
	"github.com/crosswalk/crosswalk/internal/testkit/pgtest"
)

var server *pgtest.Server

func TestMain(m *testing.M) {
	testkit.Seed()
	// A scenario takes a fifth of a second.
	if err := flag.Set("rapid.checks", "30"); err != nil {
		log.Fatal(err)
	}
	pgtest.Main(m, &server)
}

const messages = `{"Source": "A/B", "MessageID": "1", "Type": "t", "Id": [{"SystemID": "A", "EntityID": 1}]}
{"Source": "A", "MessageID": "B/1", "Type": "u", "Id": [{"SystemID": "A", "EntityID": 2}]}
{"Type": "t"}
`

// load stores messages by a backfill, which needs no Temporal.
func load(t *testing.T, warn ops.Warn) (*ops.Ops, *sendops.Sent) {
	t.Helper()
	l := testkit.NewLocal(t, server, "")
	o := ops.New(l.Pool, l.Config)
	file := ops.File{Name: "f", Open: func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(messages)), nil }}
	sent, err := sendops.On(o).Backfill(t.Context(), sendops.Input{Files: []ops.File{file}, Warn: warn})
	require.NoError(t, err)
	return o, sent
}

func errorOf[T any](_ T, err error) error { return err }

func TestEachMistakeOfTheCallerHasItsKind(t *testing.T) {
	o, _ := load(t, nil)
	ctx, by := t.Context(), ops.Author{Actor: "test"}
	key := ops.Key{Type: "t", System: "A", Entity: "9"}
	require.NoError(t, feedops.On(o).ReadFeed(ctx, feedops.ReadFeedRequest{Consumer: "c"}, func([]feed.Event) error { return nil }))

	for kind, errs := range map[error][]error{
		ops.ErrNotFound: {
			errorOf(messageops.On(o).Show(ctx, "A/none")), errorOf(messageops.On(o).Why(ctx, "A/\x00")),
			errorOf(messageops.On(o).Raw(ctx, "#1")), errorOf(o.Lookup(ctx, key)),
			errorOf(indexops.On(o).Worklist("none", indexops.Page{})), feedops.On(o).DropSubscriber(ctx, by, "none"), feedops.On(o).DropConsumer(ctx, by, "none"),
			errorOf(messageops.On(o).Act(ctx, messageops.ActRequest{Action: messageops.Discard, Names: []string{"A/none"}})),
		},
		ops.ErrAmbiguous: {errorOf(o.Message(ctx, "A/B/1"))},
		ops.ErrRefused: {
			errorOf(objectops.On(o).Link(ctx, objectops.LinkRequest{Key: key, ObjectID: "7"})), errorOf(objectops.On(o).Unlink(ctx, objectops.LinkRequest{Key: key})),
			errorOf(feedops.On(o).SeekConsumer(ctx, by, "c", "99")), feedops.On(o).SkipEvent(ctx, by, "c", 99), errorOf(feedops.On(o).Publish(ctx, by, "t")),
			feedops.On(o).WatchTable(ctx, by, feedops.Watch{Table: "none", Key: "id", Type: "t"}),
		},
	} {
		for i, err := range errs {
			require.ErrorIs(t, err, kind, "case %d", i)
		}
	}
	for i, err := range []error{
		errorOf(messageops.On(o).Act(ctx, messageops.ActRequest{Action: messageops.Discard})), errorOf(messageops.On(o).Act(ctx, messageops.ActRequest{All: true})),
		messageops.On(o).List(ctx, ops.Filter{Reason: "luck"}, 0, nil), errorOf(o.Lookup(ctx, ops.Key{Type: "t"})),
		errorOf(objectops.On(o).Link(ctx, objectops.LinkRequest{Key: key, Adopt: true})),
		errorOf(objectops.On(o).Merge(ctx, objectops.MergeRequest{Type: "t", Keep: "1"})),
		errorOf(objectops.On(o).Split(ctx, objectops.SplitRequest{Type: "t", From: "1", To: "2"})),
		errorOf(indexops.On(o).Search(indexops.SearchRequest{Terms: []string{"x"}})),
		errorOf(indexops.On(o).Reindex(ctx, indexops.ReindexRequest{Since: "soon"})), errorOf(feedops.On(o).SeekConsumer(ctx, by, "c", "far")),
	} {
		require.ErrorAs(t, err, new(*ops.InvalidError), "case %d", i)
	}
}

func TestAnInvalidRequestNamesItsFieldsAsTheCallerSpellsThem(t *testing.T) {
	var invalid *ops.InvalidError
	require.ErrorAs(t, indexops.ReindexRequest{Since: "2026-05-02", Until: "2026-05-01"}.Check(), &invalid)
	require.EqualError(t, invalid, "since must be before until")
	require.Equal(t, "--since must be before --until", invalid.WithPrefix("--"))
}

func TestAWaitThatRunsOutStillCountsAndAnActionEndsIt(t *testing.T) {
	var warnings []string
	o, sent := load(t, func(sentence string) { warnings = append(warnings, sentence) })
	require.Equal(t, 2, sent.Accepted)
	require.Equal(t, []string{"f:3: " + sent.Refusals[0].Cause}, warnings)

	waited, err := o.Wait(t.Context(), &sent.Stored, ops.WaitRequest{Timeout: time.Millisecond})
	require.NoError(t, err)
	require.True(t, waited.TimedOut)
	require.EqualValues(t, 2, waited.Statuses[status.Received])

	req := messageops.ActRequest{Action: messageops.Discard, Filter: ops.Filter{Type: "u", Statuses: []string{"received"}}}
	var listed []int64
	_, err = messageops.On(o).DryRun(t.Context(), req, func(e journal.Traced) error { listed = append(listed, e.Number); return nil })
	require.NoError(t, err)
	require.Equal(t, []int64{2}, listed)
	acted, err := messageops.On(o).Act(t.Context(), req)
	require.NoError(t, err)
	require.EqualValues(t, 1, acted.Changed)

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	ended, err := o.WaitFor(ctx, "#2")
	require.NoError(t, err)
	require.Equal(t, status.Discarded, ended.Status)
	var trail []string
	require.NoError(t, o.Audit(ctx, "", 0, func(e audit.Entry) error {
		trail = append(trail, e.Details.Selection)
		return nil
	}))
	require.Equal(t, []string{"--status=[received] --type=u"}, trail)
}
