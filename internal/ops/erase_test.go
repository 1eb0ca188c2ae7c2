package ops_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/handler/webhook"
	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/erase"
	"github.com/crosswalk/crosswalk/internal/ops/messageops"
	"github.com/crosswalk/crosswalk/internal/ops/objectops"
	"github.com/crosswalk/crosswalk/internal/ops/operate"
	"github.com/crosswalk/crosswalk/internal/ops/repair"
	"github.com/crosswalk/crosswalk/internal/ops/setup"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/testkit"
)

// tryErase does what an erasure's workflow does in PostgreSQL.
func tryErase(l *testkit.Local, typ, id string, options ...func(*erase.Request)) *erase.Report {
	l.T.Helper()
	ctx, request, req := l.T.Context(), uuid.NewString(), erase.Request{Type: typ, Identifier: testkit.IDs(id)[0]}
	for _, option := range options {
		option(&req)
	}
	require.NoError(l.T, erase.Submit(ctx, l.Pool, request, req))
	auditID, err := erase.Run(ctx, l.Runner.Engine, request)
	require.NoError(l.T, err)
	report, err := erase.Collect(ctx, l.Pool, request)
	require.NoError(l.T, err)
	again, err := erase.Run(ctx, l.Runner.Engine, request)
	require.NoError(l.T, err)
	require.Equal(l.T, []int64{auditID, auditID}, []int64{report.AuditID, again}, "a repeated activity finds it done")
	return report
}

func mustErase(l *testkit.Local, typ, id string, options ...func(*erase.Request)) *erase.Report {
	l.T.Helper()
	report := tryErase(l, typ, id, options...)
	require.Empty(l.T, report.Blockers)
	return report
}

func dryRun(r *erase.Request) { r.DryRun = true }

// requireGone fails if a row of any table has one of the texts. No Temporal is there to empty the list of workflows.
func requireGone(l *testkit.Local, texts ...string) {
	l.T.Helper()
	l.Exec(`truncate effects, crosswalk.erasure_workflows`)
	require.Empty(l.T, testkit.Traces(l.T, l.Pool, texts...))
}

func refusedAsErased(l *testkit.Local, line string) bool {
	l.T.Helper()
	receipts, err := intake.Store(l.T.Context(), l.Pool, l.Config, l.Records(line))
	require.NoError(l.T, err)
	return receipts[0].Erased()
}

func TestAnErasureThatIsBlockedChangesNothingAndNamesEachObstacle(t *testing.T) {
	l := testkit.NewLocal(t, server, `types:
  customer: {table: {name: customers, deleted: gone, columns: {name: name}}}
  order: {table: {name: orders, columns: {customer_id: {ref: customer}}}}
  visit: {table: {name: visits, columns: {customer_id: {ref: customer}}}}`)
	l.Exec(`
		create table customers (id serial primary key, name text, gone boolean not null default false);
		create table orders (id serial primary key, customer_id integer not null references customers on delete cascade);
		create table visits (id serial primary key, customer_id integer references customers on delete cascade);
		create table letters (customer_id integer references customers deferrable initially deferred)`)
	require.NoError(t, setup.AddTables(t.Context(), l.Pool, l.Config, l.Runner.Handlers))
	l.Send(`S/1 customer S:pia077 {"name":"Pia Roos"}`, "S/2 order S:1 customer>customer/S:pia077", "S/3 visit S:1 customer>customer/S:pia077")
	l.Exec(`insert into letters values (1)`)

	before := testkit.Dump(t, l.Pool)
	blockers := tryErase(l, "customer", "S:pia077").Blockers
	require.Len(t, blockers, 2)
	require.Contains(t, blockers[0], "1 rows of public.orders refer to it by the column customer_id")
	require.Contains(t, blockers[1], "letters")
	require.Equal(t, before, testkit.Dump(t, l.Pool))
	require.Contains(t, tryErase(l, "customer", "S:mistyped").Blockers[0], "nothing is stored")

	l.Exec(`delete from letters`)
	mustErase(l, "order", "S:1")
	before = testkit.Dump(t, l.Pool)
	foretold := mustErase(l, "customer", "S:pia077", dryRun)
	require.Equal(t, before, testkit.Dump(t, l.Pool))
	require.Equal(t, [][]string{{"S/1"}, {"S/3"}}, [][]string{foretold.Messages, foretold.Referring})
	require.Equal(t, foretold.Counts, mustErase(l, "customer", "S:pia077").Counts)
	require.Equal(t, []int{0, 1}, []int{l.Count("customers"), l.Count("visits where customer_id is null")})
	requireGone(l, "pia077", "Roos")
}

func TestAHandlerMustBeAbleToErase(t *testing.T) {
	var asked []string
	answer := http.StatusOK
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); r.URL.Path == "/erase" && r.Header.Get("Webhook-Signature") != "" {
			asked = append(asked, string(body))
			w.WriteHeader(answer)
		}
	}))
	defer endpoint.Close()
	l := testkit.NewLocal(t, server, fmt.Sprintf(`types: {hooked: {webhook: {url: %q, erase_url: %q, secret: whsec_%s}}}`,
		endpoint.URL, endpoint.URL+"/erase", strings.Repeat("A", 32)))
	hook, err := webhook.New(l.Config, "hooked")
	require.NoError(t, err)
	create := func(context.Context, pgx.Tx, *handler.Delivery) (string, error) { return "7", nil }
	l.Handle("plain", handler.Handler{Apply: create})
	l.Handle("hooked", handler.Handler{Apply: create, Erase: hook.Handler().Erase, External: true})
	l.Send("S/1 plain S:1", "S/2 hooked S:1")

	require.Contains(t, tryErase(l, "plain", "S:1").Blockers[0], "the handler of plain cannot erase")
	require.NotEmpty(t, mustErase(l, "plain", "S:1", func(r *erase.Request) { r.WithoutHandler = true }).Left)

	mustErase(l, "hooked", "S:1", dryRun)
	require.Empty(t, asked)
	require.Contains(t, tryErase(l, "hooked", "S:1").Blockers[0], "answered 200, where 204 means erased")
	l.Is(status.Done, "S/2")
	answer = http.StatusNoContent
	mustErase(l, "hooked", "S:1")
	require.JSONEq(t, `{"erase":{"type":"hooked","id":"7"}}`, asked[1])
}

func TestMessagesThatReferToAnErasedObjectGoOnWithoutIt(t *testing.T) {
	l := testkit.NewLocal(t, server, `types: {chosen: {choose: {}}}`)
	const done = "S/for-pia077 order S:1 customer>customer/A:pia077 lines>>customer/A:bo lines>>customer/A:pia077"
	l.Send("S/pia077 customer A:pia077", "S/bo customer A:bo", done, "S/child order S:2 root=pia077",
		"T/c chosen S:1 @1 customer>customer/A:bo", "S/c chosen S:1 @2 customer>customer/A:pia077")
	l.Return("S/asks", &handler.WaitError{For: testkit.Reference("customer", "B:pia88")})
	l.Return("S/untaught", handler.Failf("no"))
	l.Send("S/waits order S:3 customer>customer/B:pia88", "S/behind order S:3", "S/asks order S:4")
	l.Is(status.Waiting, "S/waits", "S/behind", "S/asks")
	l.Load("S/bulk order S:5 customer>customer/A:pia077")
	l.Accept("S/untaught customer A:pia077 B:pia88")
	l.Index()
	pia, bo := l.Object("customer", "A:pia077").ObjectID, l.Object("customer", "A:bo").ObjectID

	mustErase(l, "customer", "A:pia077")
	requireGone(l, "pia077", "pia88", pia)
	l.Settle()
	l.Is(status.Done, "S/waits", "S/behind", "S/bulk")
	l.Failed("S/asks", status.DependencyTimeout)
	require.JSONEq(t, `{"customer":null,"lines":[{"type":"customer","id":"`+bo+`"},null]}`, string(l.Object("order", "S:1").Refs))
	require.Contains(t, string(l.Object("chosen", "S:1").Refs), bo, "the next source's reference shows")

	messages := l.Count("crosswalk.messages")
	l.Send(done)
	require.Equal(t, messages, l.Count("crosswalk.messages"), "a repeat is a duplicate")
	l.Send("S/new order S:6 customer>customer/B:pia88,C:pia99")
	l.Is(status.Done, "S/new")
	l.Index()
	requireGone(l, "pia077", "pia88", "pia99")
}

func TestAnErasedObjectStaysOutByEveryWayInUntilThatIsLifted(t *testing.T) {
	s := newShop(t, `select(.id) | {Type: "customer", Id: {S: .id}, Data: {code: .id, name}},
		(select(.order) | {Type: "order", Id: {S: .order}, Refs: {buyer: {Type: "customer", Id: {S: .id}}}, Data: {code: .order}})`)
	const sale = `{"event":"e1","id":"pia077","name":"Roos","order":"o1"}`
	s.send(sale, `{"event":"e2","about":"pia077"}`, `{"event":"e3","id":"bo"}`, `{"event":"e4","hidden":"pia0\u0037\u0037"}`)
	require.NotEmpty(t, s.hook(`{"event":"e5","id":"PIA077",`))
	mustErase(s.Local, "customer", "S:pia077")
	requireGone(s.Local, "pia077", "PIA077", "Roos")

	require.Equal(t, "duplicate refused", s.send(sale, `{"event":"e6","id":"pia077"}`))
	require.Empty(t, s.hook(`{"event":"e7","id":"pia077","name":"Roos"}`), "nothing is kept as invalid")
	require.NotEmpty(t, s.hook(`{"event":"e8","id":"pia077","order":"o2"}`+"\n"+`{"event":"e9","id":["cy"]}`))
	require.Equal(t, 2, s.Count("orders"), "the other objects of its records go on")

	s.use(`(.id // .hidden // empty | [.] | flatten[0]) as $id | {Type: "customer", Id: {S: $id}, Data: {code: $id}}`)
	require.Equal(t, 1, s.replay(messageops.ReplayRequest{}).Refused)
	require.Zero(t, s.replay(messageops.ReplayRequest{}).Refused, "the record is gone once a mapping has shown whom it is about")
	require.Equal(t, "bo cy", s.rows("customers"))

	key, bo := ops.Key{Type: "customer", System: "S", Entity: "pia077"}, s.Object("customer", "S:bo").ObjectID
	require.ErrorContains(t, errorOf(objectops.On(s.ops()).Link(t.Context(), objectops.LinkRequest{Key: key, ObjectID: bo})), "has been erased")
	im := repair.Import{Pool: s.Pool, Config: s.Config, Report: func(int, error) {}}
	totals, err := im.Run(t.Context(), strings.NewReader("type,system_id,entity_id,object_id\ncustomer,S,pia077,90\ncustomer,S,x,91\n"))
	require.NoError(t, err)
	require.Equal(t, []int64{1, 0, 1}, []int64{totals.Added, totals.Present, totals.Refused})
	requireGone(s.Local, "pia077", "Roos", `pia0\u0037`)

	require.NoError(t, errorOf(objectops.On(s.ops()).Lift(t.Context(), key, ops.Author{})))
	require.ErrorIs(t, errorOf(objectops.On(s.ops()).Lift(t.Context(), key, ops.Author{})), ops.ErrNotFound)
	require.Equal(t, "accepted", s.send(`{"event":"e6","id":"pia077"}`))
}

func TestACompleteExportWithAnErasedRecordStillDeletes(t *testing.T) {
	s := newNightly(t)
	s.export("pia077,Roos 2,b 3,c")
	mustErase(s.Local, "customer", "S:pia077")
	require.Equal(t, "0 new, 0 changed, 1 unchanged, 1 missing, 1 deleted", s.export("pia077,Roos 2,b"))
	require.Equal(t, "2:b", s.rows("customers"))
	requireGone(s.Local, "pia077", "Roos")
}

func TestAnExportsRowsThatReferToAnErasedObjectStayUnchanged(t *testing.T) {
	s := newShop(t, "empty")
	s.configure(`m: {format: csv, source: S, jq: '{Type: "order", Id: {S: .id}, Refs: {customer: {Id: {S: .name}}}, Data: {code: .id}}'}`)
	s.Send("S/1 customer S:pia077", "S/2 customer S:bo")
	s.export("1,pia077 2,bo")
	hashes := s.Texts(`select encode(unnest(array[record_hash, digest]), 'hex') from crosswalk.export_members where entity_id = '1'`)
	mustErase(s.Local, "customer", "S:pia077")
	require.Equal(t, "0 new, 0 changed, 2 unchanged, 0 missing, 0 deleted", s.export("1,pia077 2,bo"))
	requireGone(s.Local, append(hashes, "pia077")...)
}

func TestAShortIdentifierErasesOnlyTheDeliveriesThatNameIt(t *testing.T) {
	s := newShop(t, customer("name"))
	named, chance := s.hook(`{"event":"a","id":"42"}`+"\n{"), s.hook(`{"event":"b","total":42,`)
	doubtful := s.Entry(chance).Number
	report := mustErase(s.Local, "customer", "S:42", dryRun)
	require.Contains(t, report.Messages, named)
	require.NotContains(t, report.Messages, chance)
	require.Contains(t, report.Left[0], fmt.Sprint("#", doubtful))
	mustErase(s.Local, "customer", "S:42")
	mustErase(s.Local, "customer", "S:42", func(r *erase.Request) { r.Also = []int64{doubtful} })
	require.Zero(t, s.Count("crosswalk.messages"))
}

func TestErasuresHoldThroughAFormThatIsSetLater(t *testing.T) {
	l := testkit.NewLocal(t, server, "")
	l.Send("S/1 t A:Pia077", "S/2 t A:Roos9", "S/3 order S:1 r>t/A:Roos9")
	mustErase(l, "t", "A:Pia077")
	require.False(t, refusedAsErased(l, "S/4 t A:PIA077 update"), "without a form, that is another identifier")
	l.Operate(operate.Request{Action: operate.Discard}, "S/4")
	l.Config.Systems = testkit.Config(t, "systems: {A: {form: lowercase}}").Systems
	require.NoError(t, errorOf(objectops.On(ops.New(l.Pool, l.Config)).Rewrite(t.Context(), objectops.RewriteRequest{})))
	require.True(t, refusedAsErased(l, "S/5 t A:PIA077"))
	mustErase(l, "t", "A:roos9")
	requireGone(l, "Roos9", "roos9")
}

func TestTheMigrationFindsWhatTheWayInWouldHave(t *testing.T) {
	l := testkit.NewLocal(t, server, "")
	l.Accept("S/1 t A:Müller B:2 root=r one>x/A:1,B:2 many>>y/C:3 many>>z/C:4", "S/2 t A:1")
	require.Equal(t, 2, l.Count(`crosswalk.mentions join crosswalk.bodies on id = message, crosswalk.mentions_of(envelope::jsonb) older
		where keys <@ older and older <@ keys`))
}

func TestMessagesWithoutMentionsAreFoundByTheirObjectOrTheIndex(t *testing.T) {
	l := testkit.NewLocal(t, server, "")
	l.Send("S/pia077 customer A:pia077", "S/2 order A:1 customer>customer/A:pia077", "S/3 product A:pia077")
	l.Accept("S/discarded customer A:pia077")
	l.Operate(operate.Request{Action: operate.Discard}, "S/discarded")
	l.Index()
	l.Exec(`truncate crosswalk.bodies, crosswalk.mentions`)
	pia := l.Object("customer", "A:pia077").ObjectID
	mustErase(l, "customer", "A:pia077")
	l.Is(status.Done, "S/2", "S/3")
	mustErase(l, "product", "A:pia077")
	requireGone(l, "pia077", pia)
}

func TestAnErasureBesideTrafficLeavesNothingAndLosesNothing(t *testing.T) {
	l := testkit.NewLocal(t, server, "")
	l.Send("S/first customer A:pia077")
	const rounds = 40
	begun := make(chan struct{})
	var traffic errgroup.Group
	traffic.Go(func() error {
		for i := range rounds {
			if i == rounds/4 {
				close(begun)
			}
			_, err := intake.Store(t.Context(), l.Pool, l.Config, l.Records(
				fmt.Sprintf(`S/c%d customer A:pia077 B:roos%[1]d {"name":"Roos"}`, i),
				fmt.Sprintf("S/o%d order S:%[1]d customer>customer/A:pia077", i)))
			if err := errors.Join(err, l.Runner.Start(t.Context())); err != nil {
				return err
			}
		}
		return nil
	})
	<-begun
	mustErase(l, "customer", "A:pia077")
	require.NoError(t, traffic.Wait())
	l.Settle()
	require.Zero(t, l.Count("crosswalk.items"))
	require.Equal(t, rounds, l.Count(`crosswalk.documents where refs ->> 'customer' is null`))
	requireGone(l, "pia077", "Roos", "roos")
}

func TestADryRunHoldsUpNoOtherMessage(t *testing.T) {
	l := testkit.NewLocal(t, server, "")
	l.Send("S/1 customer A:pia077", "S/2 order A:1 customer>customer/A:pia077")
	erases := l.Runner.Handlers.Default.Erase
	l.Runner.Handlers.Default.Erase = func(ctx context.Context, tx pgx.Tx, typ, id string) error {
		l.Send("S/3 customer A:2", "S/4 order A:2 customer>customer/A:2")
		return erases(ctx, tx, typ, id)
	}
	mustErase(l, "customer", "A:pia077", dryRun)
	l.Is(status.Done, "S/3", "S/4")
}

func TestAnErasureNamesAnUnfinishedMessageWithTheSameEmailAddress(t *testing.T) {
	l := testkit.NewLocal(t, server, "")
	l.Send(`S/1 customer A:1 {"email":"pia@example.com"}`, `S/2 customer B:2 update {"mail":"Pia@example.com"}`,
		`S/3 customer B:3 update {"mail":"sophia@example.com"}`)
	require.Equal(t, []string{"unfinished messages under other identifiers that have its email address; --also erases one: #2"},
		mustErase(l, "customer", "A:1").Left)
}

func TestATransactionWithAnOlderSnapshotCannotBringAnErasedObjectBack(t *testing.T) {
	l := testkit.NewLocal(t, server, "")
	l.Send("S/1 customer S:1", "S/2 customer S:2")
	begin := func() pgx.Tx {
		tx, err := l.Pool.BeginTx(t.Context(), pgx.TxOptions{IsoLevel: pgx.RepeatableRead})
		require.NoError(t, err)
		t.Cleanup(func() { _ = tx.Rollback(context.WithoutCancel(t.Context())) })
		_, err = tx.Exec(t.Context(), `select`)
		require.NoError(t, err)
		return tx
	}
	// The first erasure makes the key, and the second finds it.
	for _, id := range []string{"S:1", "S:2"} {
		records := l.Records("S/again customer " + id)
		older := begin()
		mustErase(l, "customer", id)
		_, err := intake.StoreTx(t.Context(), older, l.Config, records)
		require.Equal(t, "40001", pg.Code(err), err)
		require.NoError(t, older.Rollback(t.Context()))

		retried := begin()
		receipts, err := intake.StoreTx(t.Context(), retried, l.Config, records)
		require.NoError(t, err)
		require.True(t, receipts[0].Erased())
		require.NoError(t, retried.Commit(t.Context()))
	}
}
