package apply_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/handler/docstore"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/ops/operate"
	"github.com/crosswalk/crosswalk/internal/testkit"
)

func lines(n int, format string) (all []string) {
	for i := range n {
		all = append(all, strings.ReplaceAll(format, "#", fmt.Sprint(i)))
	}
	return all
}

// byBackfill requires that the backfill alone takes the messages to their end.
func byBackfill(l *testkit.Local, all ...string) {
	l.T.Helper()
	l.Load(all...)
	require.NoError(l.T, l.Runner.Backfill(l.T.Context()))
	require.Zero(l.T, l.Count(`crosswalk.items`))
}

func TestChildrenBatchesAheadOfTheirParentsNeedNoWorkflow(t *testing.T) {
	l := local(t)
	l.Runner.Handlers.Default = docstore.Handler()
	byBackfill(l, slices.Concat(
		lines(1100, "S/line# line L:# order>order/O:#"), lines(1100, "S/order# order O:# customer>customer/E:#"),
		lines(1100, `S/crm# customer C:# {"a": #}`), lines(1100, `T/erp# customer E:# C:# {"b": #}`),
		[]string{"S/self boss B:1 boss>boss/B:1"})...)
	require.Equal(t, 3301, l.Count(`crosswalk.documents`))
	require.JSONEq(t, `{"a": 7, "b": 7}`, string(l.Object("customer", "E:7").Data))
	require.Contains(t, string(l.Object("order", "O:7").Refs), l.Object("customer", "C:7").ObjectID)
	require.Contains(t, string(l.Object("boss", "B:1").Refs), l.Object("boss", "B:1").ObjectID)
}

func TestWhatFailsOrWaitsLeavesTheBatchAndTheRestCommit(t *testing.T) {
	l := local(t)
	l.Add("doc", docstore.Handler())
	l.Handle("hook", handler.Handler{Apply: l.Runner.Handlers.Default.Apply, External: true})
	l.Exec(`create table once (n int unique deferrable initially deferred)`)
	l.Handle("late", handler.Handler{Apply: func(ctx context.Context, tx pgx.Tx, d *handler.Delivery) (string, error) {
		_, err := tx.Exec(ctx, `insert into once values (1), ($1::text::int)`, d.Message.ID[0].EntityID)
		return "id", err
	}})
	l.Return("S/3", handler.Failf("no"))
	l.Return("S/4", errors.New("not now"))
	l.Return("S/5", &handler.WaitError{For: testkit.Reference("t", "X:1")})
	l.On("S/6", func(context.Context, *handler.Delivery) error { panic("oops") })
	l.Load(append(lines(10, "S/# t A:#"),
		"S/conflict t A:0 A:1", "S/orphan t B:1 r>t/X:2", "S/behind t B:1", "S/hook hook H:1", "S/late late L:1", "S/held t A:8", "S/doc doc D:1",
		"S/ring1 t R:1 r>t/R:2", "S/ring2 t R:2 r>t/R:1")...)
	l.Operate(operate.Request{Action: operate.Suspend}, "S/8")
	require.NoError(t, l.Runner.Backfill(t.Context()))
	require.Equal(t, []string{"S/0", "S/1", "S/2", "S/7", "S/9"}, l.Effects())
	l.Is(status.Done, "S/doc")
	require.Zero(t, l.Count(`crosswalk.items where bulk or retries > 0`))

	l.Settle()
	l.Failed("S/3", status.Handler)
	l.Failed("S/conflict", status.Conflict)
	l.Is(status.Retrying, "S/4", "S/6", "S/late")
	l.Is(status.Waiting, "S/5", "S/orphan", "S/behind", "S/held")
	l.Is(status.Done, "S/hook", "S/ring1", "S/ring2")
}

func TestMessagesOfOneBatchThatAdoptOneRowShareItsObject(t *testing.T) {
	l := local(t)
	l.Exec(`create table firms (id bigint generated always as identity, vat text unique, seen int not null default 1)`)
	l.Handle("firm", handler.Handler{Apply: func(ctx context.Context, tx pgx.Tx, d *handler.Delivery) (id string, err error) {
		err = tx.QueryRow(ctx, `insert into firms as f (vat) values ($1) on conflict (vat) do update set seen = f.seen + 1 returning id::text`,
			string(d.Message.Data)).Scan(&id)
		return id, err
	}})
	byBackfill(l, append(lines(5, `S/# firm A:# {"vat":#}`), lines(5, `T/# firm B:# {"vat":#}`)...)...)
	require.Equal(t, 5, l.Count(`firms where seen = 2`))
	require.Equal(t, 5, l.Count(`crosswalk.objects`))
	require.Equal(t, l.Object("firm", "A:3").ObjectID, l.Object("firm", "B:3").ObjectID)
}

func TestTheHandlerOfABatchSeesTheIdentifiersThatItsMessageTeaches(t *testing.T) {
	l := local(t)
	l.Exec(`create table seen (ids bigint)`)
	l.Handle("firm", handler.Handler{Apply: func(ctx context.Context, tx pgx.Tx, _ *handler.Delivery) (string, error) {
		_, err := tx.Exec(ctx, `insert into seen select count(*) from crosswalk.id_map`)
		return "1", err
	}})
	byBackfill(l, "S/1 firm A:1")
	l.Send("S/live order O:1 firm>firm/B:1")
	l.Backfill("T/1 firm B:1 A:1")
	require.Equal(t, []string{"0", "2"}, l.Texts(`select ids::text from seen order by 1`))
	require.Zero(t, l.Count(`crosswalk.items`))
}

func TestAMessageOfTheBackfillIsNotSignalled(t *testing.T) {
	l := configured(t, "types: {t: {order: latest}}")
	l.Load("S/old t A:1")
	l.Accept("S/new t A:1")
	require.NoError(t, l.Runner.Start(t.Context()))
	l.Is(status.Waiting, "S/new")
	require.Zero(t, l.Count(`crosswalk.signals`))
}

func TestABackfillKeepsGroupsInTurnAndWakesLiveMessages(t *testing.T) {
	l := local(t)
	l.Send("S/live order O:1 customer>t/A:2")
	l.Load("S/c1 t A:1 root=r", "S/c2 t A:2 root=r", "S/r t A:0")
	require.NoError(t, l.Runner.Backfill(t.Context()))
	require.Equal(t, []string{"S/r", "S/c1", "S/c2"}, l.Effects())
	l.Settle()
	l.Is(status.Done, "S/live")
}

func TestAGoHandlerTakesSetsAndOnlyTheMessageAtFaultFails(t *testing.T) {
	l, largest := local(t), 0
	l.Handle("t", handler.Handler{ApplySet: func(_ context.Context, _ pgx.Tx, set []*handler.Delivery) (ids []string, _ error) {
		largest = max(largest, len(set))
		for _, d := range set {
			switch d.Message.MessageID {
			case "17":
				return nil, handler.Failf("not this one")
			case "31":
			default:
				ids = append(ids, d.Message.MessageID)
			}
		}
		return ids, nil
	}})
	var lines []string
	for n := range 50 {
		lines = append(lines, fmt.Sprintf("S/%d t A:%[1]d", n))
	}
	l.Runner.Parallel = 1
	l.Backfill(lines...)
	require.Greater(t, largest, 1)
	require.Equal(t, "not this one", l.Failed("S/17", status.Handler))
	require.Contains(t, l.Failed("S/31", status.Handler), "0 ids for 1 messages")
	require.Equal(t, 48, l.Count(`crosswalk.messages where status = 'done' and object_id = message_id`))
}
