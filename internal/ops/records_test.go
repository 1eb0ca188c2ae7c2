package ops_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/messageops"
	"github.com/crosswalk/crosswalk/internal/ops/sendops"
	"github.com/crosswalk/crosswalk/internal/ops/setup"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/testkit"
)

// shop is a Crosswalk whose customers and orders go into tables, through the jq mapping m.
type shop struct {
	*testkit.Local
	t *testing.T
}

const shopTypes = `
types:
  customer: {table: {name: customers, columns: {code: code, name: name, city: city}}}
  order: {table: {name: orders, columns: {code: code, total: total}}}
  snapshot: {order: latest, table: {name: snapshots, columns: {code: code, name: name, city: city}}}
`

func newShop(t *testing.T, program string) *shop {
	t.Helper()
	s := &shop{Local: testkit.NewLocal(t, server, shopTypes), t: t}
	s.Exec(`
		create table customers (id bigint generated always as identity primary key, code text, name text, city text);
		create table snapshots (like customers including all);
		create table orders (id bigint generated always as identity primary key, code text, total numeric)`)
	require.NoError(t, setup.AddTables(t.Context(), s.Pool, s.Config, s.Runner.Handlers))
	s.use(program)
	return s
}

// use makes a program today's mapping.
func (s *shop) use(program string) {
	s.configure(fmt.Sprintf("m: {format: json, source: S, message_id: .event, jq: %q}", program))
}

func (s *shop) configure(mappings string) {
	s.Config.Mappings = testkit.Config(s.t, shopTypes+"mappings: {"+mappings+"}").Mappings
}

func (s *shop) ops() *ops.Ops { return ops.New(s.Pool, s.Config) }

func input(f sendops.Format, content string) sendops.Input {
	open := func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(content)), nil }
	return sendops.Input{Format: f, Files: []ops.File{{Name: "in", Open: open}}}
}

// store takes records through m, and leaves their messages in the queue.
func (s *shop) store(lines ...string) []intake.Receipt {
	s.t.Helper()
	receipts, err := sendops.On(s.ops()).Store(s.t.Context(), s.read(lines...))
	require.NoError(s.t, err)
	return receipts
}

func (s *shop) read(lines ...string) []intake.Record {
	s.t.Helper()
	reader, err := sendops.On(s.ops()).Reader(sendops.Format{Mapping: "m"})
	require.NoError(s.t, err)
	return slices.Collect(reader(s.t.Context(), strings.NewReader(strings.Join(lines, "\n"))))
}

// send is store, and applies the messages. It returns each record's result.
func (s *shop) send(lines ...string) string {
	s.t.Helper()
	var results []string
	for _, r := range s.store(lines...) {
		results = append(results, string(r.Result))
	}
	s.Settle()
	return strings.Join(results, " ")
}

// deliver is a hook's request. It returns the name of its failed message, if it has one.
func (s *shop) deliver(d intake.Delivery) string {
	s.t.Helper()
	d.Way, d.Mapping = "hook:h", "m"
	received := []*intake.Received{intake.Receive(s.t.Context(), s.Config, d)}
	outcomes, err := pg.FromTx(s.t.Context(), s.Pool, func(tx pgx.Tx) ([]intake.Outcome, error) {
		return intake.StoreReceived(s.t.Context(), tx, s.Config, received)
	})
	require.NoError(s.t, err)
	s.Settle()
	return outcomes[0].Failed
}

func (s *shop) hook(body string) string { return s.deliver(intake.Delivery{Body: []byte(body)}) }

func (s *shop) rows(table string) string {
	return strings.Join(s.Texts(`select concat_ws(':', code, name, city) from `+table+` order by code`), " ")
}

// people yields a customer for each entry of .people, under the name that the entry gives.
const people = `.people[] | {MessageID: .as, Type: "customer", Id: {S: .id}, Data: {code: .id, name}}`

func TestARecordsMessagesAreStoredTogetherOrNotAtAll(t *testing.T) {
	s := newShop(t, people)
	s.Accept("S/e2:taken customer S:9")
	require.Equal(t, "accepted refused refused empty duplicate refused accepted", s.send(
		`{"event":"e1","people":[{"id":"1"},{"id":"2"}]}`,
		`{"event":"e2","people":[{"id":"3","as":"a:b"},{"id":"4","as":"taken"}]}`,
		`{"event":"e3","people":[{"id":"5"},{"id":null}]}`,
		`{"event":"e4","people":[]}`,
		`{"event":"e1","people":[{"id":"1"},{"id":"2"}]}`,
		`{"event":"e1","people":[{"id":"6"}]}`,
		// It needs a name that the second record had taken, and given up.
		`{"event":"e2:a","people":[{"id":"7","as":"b"}]}`))
	require.Equal(t, "1 2 7 ", s.rows("customers"))
	require.Equal(t, 4, s.Count("crosswalk.messages"))

	require.Equal(t, "refused refused empty", s.send(
		`{"event":"e1","people":[{"id":"1"},{"id":"2"},{"id":"8"}]}`,
		`{"event":"e1","people":[{"id":"6"}]}`,
		`{"event":"e4","people":[]}`))
	require.Equal(t, 4, s.Count("crosswalk.messages"))
	require.Equal(t, 3, s.Count("crosswalk.records"), "a repeat is not kept again")
}

func TestTwoSendersOfTheSameRecordsDoNotDeadlock(t *testing.T) {
	s := newShop(t, people)
	var lines []string
	for i := range 300 {
		lines = append(lines,
			fmt.Sprintf(`{"event":"e%d","people":[{"id":"a%[1]d"},{"id":"b%[1]d"}]}`, i),
			fmt.Sprintf(`{"event":"none%d","people":[]}`, i))
	}
	forward := s.read(lines...)
	slices.Reverse(lines)
	var senders errgroup.Group
	for _, records := range [][]intake.Record{forward, s.read(lines...)} {
		// Store would hide a deadlock by trying again.
		senders.Go(func() error {
			return pgx.BeginFunc(t.Context(), s.Pool, func(tx pgx.Tx) error { return errorOf(sendops.On(s.ops()).StoreTx(t.Context(), tx, records)) })
		})
	}
	require.NoError(t, senders.Wait())
	require.Equal(t, 600, s.Count("crosswalk.messages"))
	require.Equal(t, 600, s.Count("crosswalk.records"))
}

func TestTheSummaryAccountsForEveryRecord(t *testing.T) {
	s := newShop(t, people)
	sent, err := sendops.On(s.ops()).Backfill(t.Context(), input(sendops.Format{Mapping: "m"}, `
		{"event":"e1","people":[{"id":"1"},{"id":"2"}]}
		{"event":"e2","people":7}
		{"event":"e3","people":[]}
		{"event":"e1","people":[{"id":"1"},{"id":"2"}]}`))
	require.NoError(t, err)
	require.Equal(t, intake.Counts{Accepted: 2, Duplicates: 2, Refused: 1, Records: 4, Empty: 1}, sent.Counts)
	require.Equal(t, 3, sent.Refusals[0].Line)
}

func TestARecordIsKeptWithItsHeadersAsLongAsItsBodies(t *testing.T) {
	s := newShop(t, `{Type: "customer", Id: {S: .id}, Data: {code: .id, name: ($headers | keys | join(","))}}`)
	const body = `{"event":"e1","id":"1"}`
	s.deliver(intake.Delivery{Body: []byte(body), Headers: map[string]string{
		"X-Topic": "a\x00b", "Idempotency-Key": "1", "X-Author": "me", "Authorization": "s3cret", "Cookie": "s3cret",
		"X-Api-Key": "s3cret", "Stripe-Signature": "s3cret", "X-Shopify-Hmac-Sha256": "s3cret", "X-Auth-Token": "s3cret",
		"X-Long": strings.Repeat("x", 20_000),
	}})
	require.Equal(t, "1:idempotency-key,x-author,x-topic", s.rows("customers"))
	shown, err := messageops.On(s.ops()).Show(t.Context(), "#1")
	require.NoError(t, err)
	require.JSONEq(t, `{"idempotency-key":"1","x-author":"me","x-topic":"a\u0000b"}`, string(shown.Record.Headers))
	raw, err := messageops.On(s.ops()).Raw(t.Context(), "#1")
	require.NoError(t, err)
	require.JSONEq(t, body, string(raw))

	s.hook(`{"event":"e2"}`)
	s.store(`{"event":"e3","id":"3"}`)
	s.Index()
	prune := func(keep time.Duration) int {
		s.PruneBodies(keep)
		return s.Count("crosswalk.records")
	}
	require.Equal(t, 3, prune(time.Hour))
	require.Equal(t, 2, prune(0), "the failed delivery and the queued record stay")
}

func TestWhatCannotBeRefusedIsKeptAsFailed(t *testing.T) {
	s := newShop(t, `{Source: .source, Type: "customer", Id: {S: .id}, Data: {code: .id, name}}`)
	require.Empty(t, s.hook(`{"event":"e1","id":"1","name":"Ann"}`))
	other := s.hook(`{"event":"e1","id":"1","name":"Bo"}`)
	require.Contains(t, s.Failed(other, status.Invalid), "S/e1 was accepted before with other content")
	require.Equal(t, other, s.hook(`{"event":"e1","id":"1","name":"Bo"}`))
	require.Contains(t, s.Failed(s.hook(`{"event":`), status.Invalid), "line 1")

	foreign := s.deliver(intake.Delivery{Body: []byte(`{"event":"e2","id":"2","source":"ERP"}`), OwnSource: true})
	require.Contains(t, s.Failed(foreign, status.Invalid), `may send only as "S"`)
	require.Equal(t, 1, s.replay(messageops.ReplayRequest{Names: []string{foreign}}).Refused, "a replay grants no more")

	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	require.NoError(t, errors.Join(errorOf(w.Write(bytes.Repeat([]byte(" "), 1<<20))), w.Close()))
	s.Config.MaxRequestBytes = 1000
	bomb := s.deliver(intake.Delivery{Body: packed.Bytes(), Encoding: "gzip"})
	require.Contains(t, s.Failed(bomb, status.Invalid), "CROSSWALK_MAX_REQUEST_BYTES")

	require.Equal(t, "1:Ann", s.rows("customers"))
	require.Equal(t, 4, s.Count("crosswalk.items"))
}
