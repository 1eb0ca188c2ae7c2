package outbound_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/feedops"
	"github.com/crosswalk/crosswalk/internal/target/outbound"
	"github.com/crosswalk/crosswalk/internal/testkit"
)

// peer is a target whose messages are strings such as "a1", about the object that their first letter names.
type peer struct {
	*testkit.Local
	ops *ops.Ops

	mu sync.Mutex
	// refuses answers a request and reports true, or leaves it to be taken.
	refuses  func(w http.ResponseWriter, r *http.Request, batch []string) bool
	taken    []string
	requests int
}

func newPeer(t *testing.T) *peer {
	t.Helper()
	p := &peer{}
	target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		defer p.mu.Unlock()
		var batch []string
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&batch))
		p.requests++
		if p.refuses == nil || !p.refuses(w, r, batch) {
			p.taken = append(p.taken, batch...)
		}
	}))
	t.Cleanup(target.Close)
	p.Local = testkit.NewLocal(t, server, "feed: {targets: {peer: {types: [t], token: the-token, url: '"+target.URL+"/?key=the-key'}}}")
	p.ops = ops.New(p.Pool, p.Config)
	return p
}

func (p *peer) add(messages ...string) {
	p.Exec(`
		insert into crosswalk.outbox (target, message_id, body, object_type, object_id)
		select 'peer', m, to_json(m), 't', left(m, 1) from unnest($1::text[]) m`, messages)
}

// drain delivers with a new sender, as another worker would, until nothing is left or the line has to wait.
func (p *peer) drain() (outbound.Standing, error) {
	p.T.Helper()
	sender, failure := outbound.NewSender(p.Config, "peer")
	require.NoError(p.T, failure)
	for more := true; more; {
		more, failure = sender.Deliver(p.T.Context(), p.Pool)
	}
	standings, err := outbound.Standings(p.T.Context(), p.Pool)
	require.NoError(p.T, err)
	return standings[0], failure
}

func (p *peer) outbox() (entries []string) {
	p.T.Helper()
	_, err := p.drain()
	require.NoError(p.T, err)
	require.NoError(p.T, feedops.On(p.ops).Outbox(p.T.Context(), "peer", true, func(e feedops.OutboxEntry) error {
		entries = append(entries, strings.TrimSpace(e.MessageID+" "+e.Status+" "+e.Refusal))
		return nil
	}))
	return entries
}

func distinct(n int) (messages []string) {
	for i := range n {
		messages = append(messages, string(rune('一'+i))+"1")
	}
	return messages
}

func TestARefusalSetsOnlyItsObjectAside(t *testing.T) {
	p := newPeer(t)
	p.refuses = func(w http.ResponseWriter, r *http.Request, batch []string) bool {
		bad := slices.Contains(batch, "a1") || slices.Contains(batch, "b1")
		if bad {
			http.Error(w, fmt.Sprint("no\x00 name\n", r.URL, " ", r.Header.Get("Authorization")), http.StatusBadRequest)
		}
		return bad
	}
	others := distinct(150)
	p.add(slices.Concat(others[:70], []string{"a1", "b1", "a2"}, others[70:], []string{"b2", "a3"})...)
	const refused = " refused the target answered 400 Bad Request: no\uFFFD name /?key=(secret) Bearer (secret)"
	require.Equal(t, []string{"a1" + refused, "b1" + refused, "a2 held", "b2 held", "a3 held"}, p.outbox())
	require.Equal(t, others, p.taken)
	require.Less(t, p.requests, 30)

	ctx, by := t.Context(), ops.Author{Actor: "ada"}
	_, err := feedops.On(p.ops).DiscardOutbound(ctx, feedops.OutboxRequest{Target: "peer"})
	require.ErrorContains(t, err, "give either")
	_, err = feedops.On(p.ops).DiscardOutbound(ctx, feedops.OutboxRequest{Target: "peer", MessageIDs: []string{"a1", "typo"}})
	require.ErrorIs(t, err, ops.ErrNotFound)
	_, err = feedops.On(p.ops).DiscardOutbound(ctx, feedops.OutboxRequest{Target: "peer", MessageIDs: []string{"b1", "a2"}, By: by})
	require.NoError(t, err)
	require.Equal(t, []string{"a1" + refused, "a3 held"}, p.outbox())

	p.refuses = nil
	_, err = feedops.On(p.ops).Resend(ctx, feedops.OutboxRequest{Target: "peer", By: by})
	require.NoError(t, err)
	require.Empty(t, p.outbox())
	require.Equal(t, []string{"b2", "a1", "a3"}, p.taken[len(others):])
	require.Equal(t, []string{"ada feed discard 2", "ada feed resend 1"},
		p.Texts(`select concat_ws(' ', actor, action, changed) from crosswalk.audit order by id`))
}

func TestAMessageNeverPassesOneThatIsRefusedByItsPlace(t *testing.T) {
	p := newPeer(t)
	p.refuses = func(w http.ResponseWriter, _ *http.Request, batch []string) bool {
		results := slices.Repeat([]string{`{"result": "accepted"}`}, len(batch))
		if batch[0] == "a1" {
			results[0] = `{"result": "refused", "error": "too deep"}`
		}
		_, _ = io.WriteString(w, `{"results": [`+strings.Join(results, ",")+`]}`)
		return false
	}
	p.add("a1", "b1", "a2", "b2")
	require.Equal(t, []string{"a1 refused too deep", "a2 held"}, p.outbox())
}

func TestAnErrorWithResultsOfAnotherKindTakesNothing(t *testing.T) {
	p := newPeer(t)
	p.refuses = func(w http.ResponseWriter, _ *http.Request, _ []string) bool {
		http.Error(w, `{"results": [{"result": "error"}]}`, http.StatusUnprocessableEntity)
		return true
	}
	p.add("a1")
	require.Len(t, p.outbox(), 1)
}

func TestABatchIsSplitToFitTheTargetsLimit(t *testing.T) {
	p := newPeer(t)
	p.refuses = func(w http.ResponseWriter, r *http.Request, _ []string) bool {
		if r.ContentLength > 200 {
			w.WriteHeader(http.StatusRequestEntityTooLarge)
		}
		return r.ContentLength > 200
	}
	others, large := distinct(120), strings.Repeat("x", 300)
	p.add(slices.Insert(slices.Clone(others), 30, large)...)
	require.Equal(t, []string{large + " refused the target answered 413 Request Entity Too Large"}, p.outbox())
	require.Equal(t, others, p.taken)
	require.Less(t, p.requests, 20)
}

func TestAStatusAboutTheTargetSetsNothingAside(t *testing.T) {
	p := newPeer(t)
	p.add("a1")
	for i, code := range []int{301, 401, 403, 404, 405, 408, 415, 429, 500, 502, 503} {
		p.refuses = func(w http.ResponseWriter, _ *http.Request, _ []string) bool {
			http.Error(w, "its words", code)
			return true
		}
		standing, err := p.drain()
		require.ErrorContains(t, err, fmt.Sprint(code))
		require.NotContains(t, err.Error(), "its words", "the error reaches Temporal")
		require.Equal(t, outbound.Standing{Name: "peer", Due: 1, LastError: err.Error() + ": its words", Failures: i}, standing)
	}
}

func TestRetryAfterPausesEverySender(t *testing.T) {
	p := newPeer(t)
	p.add("a1")
	theirNow := time.Now().Add(-48 * time.Hour).UTC()
	for i, value := range []string{"3600", theirNow.Add(time.Hour).Format(http.TimeFormat)} {
		p.refuses = func(w http.ResponseWriter, _ *http.Request, _ []string) bool {
			w.Header().Set("Date", theirNow.Format(http.TimeFormat))
			w.Header().Set("Retry-After", value)
			w.WriteHeader(http.StatusTooManyRequests)
			return true
		}
		_, err := p.drain()
		require.ErrorContains(t, err, "429")
		standing, err := p.drain()
		require.NoError(t, err)
		require.Equal(t, i+1, p.requests)
		require.WithinDuration(t, time.Now().Add(time.Hour), *standing.PausedUntil, 10*time.Minute)
		p.Exec(`update crosswalk.targets set not_before = now()`)
	}
	p.refuses = nil
	require.Empty(t, p.outbox())
}
