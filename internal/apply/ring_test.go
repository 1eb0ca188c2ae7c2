package apply_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/queue/ring"
	"github.com/crosswalk/crosswalk/internal/queue/waits"
	"github.com/crosswalk/crosswalk/internal/testkit"
)

func deferring(l *testkit.Local, typ string, names ...string) {
	h := testkit.Counted(l.Play)
	h.Deferrable = names
	l.Add(typ, h)
}

func requireLink(t *testing.T, l *testkit.Local, typ, id, name, toType, toID string) {
	t.Helper()
	require.Equal(t, []string{l.Object(toType, toID).ObjectID},
		l.Texts(`select refs->$3->>'id' from crosswalk.documents where type = $1 and id = $2`, typ, l.Object(typ, id).ObjectID, name))
}

func TestOneDeferrableReferenceOpensARing(t *testing.T) {
	l := local(t)
	deferring(l, "dept", "head")
	deferring(l, "person")
	l.Send("S/p person P:1 dept>dept/D:1 boss>person/P:2", "S/b person P:2 dept>dept/D:1", "S/d dept D:1 head>person/P:1 parent>dept/D:1")
	require.Equal(t, []string{"S/d", "S/b", "S/p"}, l.Effects())
	requireLink(t, l, "dept", "D:1", "head", "person", "P:1")
	requireLink(t, l, "dept", "D:1", "parent", "dept", "D:1")
	requireLink(t, l, "person", "P:1", "dept", "dept", "D:1")
}

func TestARingWithNoDeferrableReferenceFailsByName(t *testing.T) {
	l := local(t)
	deferring(l, "t")
	l.Send("S/a t A:1 next>t/A:2", "S/b t A:2 next>t/A:1", "S/outside t A:3 next>t/A:1")
	require.Contains(t, l.Failed("S/a", status.Cycle), "S/a waits on S/b (reference next); S/b waits on S/a (reference next)")
	l.Failed("S/b", status.Cycle)
	l.Is(status.Waiting, "S/outside")
	require.Empty(t, l.Effects())
}

func TestMessagesThatAlsoWaitForSomethingElseAreNoRingYet(t *testing.T) {
	l := local(t)
	l.Send("S/a t A:1 next>t/A:2 other>x/X:1", "S/b t A:2 next>t/A:1")
	l.Is(status.Waiting, "S/a", "S/b")
	l.Send("S/x x X:1")
	l.Is(status.Done, "S/a", "S/b")
}

func TestARingThroughAPredecessorKeepsTheLaterReference(t *testing.T) {
	l := local(t)
	l.Send("S/p2 person P:2", "S/d1 dept D:1 head>person/P:1", "S/d2 dept D:1 E:1 head>person/P:2", "S/p1 person P:1 dept>dept/E:1")
	l.Is(status.Done, "S/d1", "S/d2", "S/p1")
	requireLink(t, l, "dept", "D:1", "head", "person", "P:2")
}

func TestAHeldMemberTeachesItsRingAndThenWaitsForItsOwnReference(t *testing.T) {
	for _, deferrable := range []string{"*", "head"} {
		t.Run(deferrable, func(t *testing.T) {
			l := local(t)
			deferring(l, "dept", deferrable)
			l.Send("S/d1 dept D:1 head>person/P:1", "S/d2 dept D:1 E:1 site>x/X:1", "S/p1 person P:1 dept>dept/E:1")
			l.Is(status.Done, "S/d1", "S/p1")
			l.Is(status.Waiting, "S/d2")
			l.Send("S/x x X:1")
			l.Is(status.Done, "S/d1", "S/d2", "S/p1")
			requireLink(t, l, "dept", "D:1", "site", "x", "X:1")
		})
	}
}

func TestARootThatNeedsItsChildIsARing(t *testing.T) {
	l := local(t)
	l.Send("S/r t A:1 line>x/X:1", "S/child x X:1 root=r")
	require.Equal(t, []string{"S/r", "S/child"}, l.Effects())
	requireLink(t, l, "t", "A:1", "line", "x", "X:1")
}

func TestAHandlerErrorUndoesTheWholeRing(t *testing.T) {
	l := local(t)
	l.Return("S/b", errors.New("not now"))
	l.Send("S/a t A:1 next>t/A:2", "S/b t A:2 next>t/A:1")
	require.Empty(t, l.Effects())
	require.Equal(t, []int{0, 1}, []int{l.Entry("S/a").Retries, l.Entry("S/b").Retries})

	l.Return("S/b", handler.Failf("never"))
	l.Settle()
	l.Failed("S/b", status.Handler)
	l.Is(status.Waiting, "S/a")
}

func TestALongRingWithOneDeferrableReferenceResolves(t *testing.T) {
	l := local(t)
	deferring(l, "t", "first")
	lines := []string{"S/49 t A:49 first>t/A:0"}
	for i := range 49 {
		lines = append(lines, fmt.Sprintf("S/%d t A:%d next>t/A:%d", i, i, i+1))
	}
	l.Send(lines...)
	require.Len(t, l.Effects(), 50)
	requireLink(t, l, "t", "A:49", "first", "t", "A:0")
}

// untried requires that nothing is left for a worker to try again.
func untried(l *testkit.Local) {
	l.T.Helper()
	rings, err := ring.Untried(l.T.Context(), l.Pool, l.Config.SystemID)
	require.NoError(l.T, err)
	require.Empty(l.T, rings)
}

func TestAnUpdateThatLacksItsObjectIsNotTakenForItsSupplier(t *testing.T) {
	l := local(t)
	l.Send("HR/0 person HR:1 update", "ERP/1 dept ERP:1 head>person/HR:1", "ERP/2 person ERP:1 dept>dept/ERP:1", "ERP/3 person ERP:1 HR:1")
	l.Is(status.Done, "HR/0", "ERP/1", "ERP/2", "ERP/3")
	require.Equal(t, 2, l.Count(`crosswalk.objects`))
}

func TestOneDeadEndAmongAReferencesIdentifiersHidesNoRing(t *testing.T) {
	l := local(t)
	l.Send("HR/0 person HR:1 update", "ERP/1 dept ERP:1 head>person/ERP:1,HR:1", "ERP/2 person ERP:1 dept>dept/ERP:1")
	l.Is(status.Done, "ERP/1", "ERP/2")
	l.Is(status.Waiting, "HR/0")
}

func TestALateReferenceIsNoCycleAndIsTriedOnce(t *testing.T) {
	for _, deferrable := range []string{"*", "other"} {
		t.Run(deferrable, func(t *testing.T) {
			l := local(t)
			deferring(l, "order", deferrable)
			l.Send("A/o order A:1 root=o customer>customer/A:c", "A/u customer A:c update root=o")
			l.Is(status.Waiting, "A/o", "A/u")
			untried(l)
			l.Send("A/c customer A:c")
			require.Equal(t, []string{"A/c", "A/o", "A/u"}, l.Effects())
		})
	}
}

func TestAnIdentifierThatALateMessageWillTeachClosesNoCycle(t *testing.T) {
	l := local(t)
	deferring(l, "order", "other")
	l.Send("S/tie customer A:1 B:1 identify", "S/customer customer A:1 agent>agent/G:1")
	l.Send("S/root order O:1 customer>customer/B:1", "S/child customer B:1 root=root")
	l.Is(status.Waiting, "S/root", "S/child")
	untried(l)
	l.Send("S/agent agent G:1")
	require.Equal(t, []string{"S/agent", "S/customer", "S/root", "S/child"}, l.Effects())
}

func TestARingIsFoundThroughATombstone(t *testing.T) {
	l := configured(t, "types: {person: {order: latest}}")
	l.Send("S/d dept D:1 head>person/HR:1")
	l.Send("S/old person HR:1 P:1", "S/new person P:1 dept>dept/D:1")
	l.Is(status.Superseded, "S/old")
	requireLink(t, l, "dept", "D:1", "head", "person", "P:1")
}

func TestARingThatAHeldMembersLateReferenceBlocksOpensWhenThatArrives(t *testing.T) {
	l := local(t)
	l.Send("S/root order O:1 line>line/L:1", "S/child line L:1 root=root product>product/P:1")
	l.Is(status.Waiting, "S/root", "S/child")
	untried(l)
	missing, err := waits.MostMissed(t.Context(), l.Pool, l.Config.SystemID, nil, 10)
	require.NoError(t, err)
	require.Equal(t, []waits.Missing{{Type: "product", Identifiers: []string{"P:1"}, Blocks: 2}}, missing)

	l.Send("S/product product P:1")
	require.Equal(t, []string{"S/product", "S/root", "S/child"}, l.Effects())
}

func TestACycleIsFoundThroughAHeldMessageThatTiesTwoIdentifiers(t *testing.T) {
	l := local(t)
	l.Send("T/child t A:1 B:0 delete root=root", "T/root t A:2 B:0 update", "S/first t A:2", "S/second t A:1")
	l.Failed("T/root", status.Cycle)
}

func TestWhatAHandlerWaitsForCanCloseARing(t *testing.T) {
	l := local(t)
	l.Return("S/a", &handler.WaitError{For: testkit.Reference("t", "A:2")})
	l.Send("S/a t A:1")
	l.On("S/a", nil)
	l.Send("S/b t A:2 next>t/A:1")
	require.Equal(t, []string{"S/b", "S/a"}, l.Effects())
}

func TestARingThatWouldMakeAConflictFailsOnlyThatMember(t *testing.T) {
	l := local(t)
	l.Send("S/a t A:1 both>x/X:1,X:2", "S/b x X:1 r>t/A:1", "S/c x X:2 r>t/A:1")
	require.Contains(t, l.Failed("S/a", status.Conflict), "x X:1 X:2 would then lead to several objects")
	l.Is(status.Waiting, "S/b", "S/c")
}

func TestTwoMembersOfARingThatAdoptOneRowShareItsObject(t *testing.T) {
	l := local(t)
	l.Exec(`create table firms (id bigint generated always as identity, vat text unique, seen int not null default 1)`)
	l.Handle("firm", handler.Handler{Apply: func(ctx context.Context, tx pgx.Tx, _ *handler.Delivery) (id string, err error) {
		err = tx.QueryRow(ctx, `insert into firms as f (vat) values ('x') on conflict (vat) do update set seen = f.seen + 1 returning id::text`).Scan(&id)
		return id, err
	}})
	l.Send("S/a firm A:1 head>person/P:1", "S/b firm B:1 head>person/P:1", "S/p person P:1 first>firm/A:1 second>firm/B:1")
	l.Is(status.Done, "S/a", "S/b", "S/p")
	require.Equal(t, []string{l.Object("firm", "B:1").ObjectID}, l.Texts(`select id::text from firms where seen = 2`))
	require.Equal(t, 1, l.Count(`crosswalk.objects where type = 'firm'`))
}
