package inbox_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/rig"
)

func deferring(l *rig.Local, typ string, names ...string) {
	h := rig.Counted(l.Play)
	h.Deferrable = names
	l.Handle(typ, h)
}

func requireLink(t *testing.T, l *rig.Local, typ, id, name, toType, toID string) {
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
	require.Contains(t, l.Failed("S/a", queue.Cycle), "S/a waits on S/b (reference next); S/b waits on S/a (reference next)")
	l.Failed("S/b", queue.Cycle)
	l.Is(queue.Waiting, "S/outside")
	require.Empty(t, l.Effects())
}

func TestMessagesThatAlsoWaitForSomethingElseAreNoRingYet(t *testing.T) {
	l := local(t)
	l.Send("S/a t A:1 next>t/A:2 other>x/X:1", "S/b t A:2 next>t/A:1")
	l.Is(queue.Waiting, "S/a", "S/b")
	l.Send("S/x x X:1")
	l.Is(queue.Done, "S/a", "S/b")
}

func TestARingThroughAPredecessorKeepsTheLaterReference(t *testing.T) {
	l := local(t)
	l.Send("S/p2 person P:2", "S/d1 dept D:1 head>person/P:1", "S/d2 dept D:1 E:1 head>person/P:2", "S/p1 person P:1 dept>dept/E:1")
	l.Is(queue.Done, "S/d1", "S/d2", "S/p1")
	requireLink(t, l, "dept", "D:1", "head", "person", "P:2")
}

func TestAHeldMembersOwnMissingReferenceKeepsTheRingWaiting(t *testing.T) {
	for _, deferrable := range []string{"*", "head"} {
		t.Run(deferrable, func(t *testing.T) {
			l := local(t)
			deferring(l, "dept", deferrable)
			l.Send("S/d1 dept D:1 head>person/P:1", "S/d2 dept D:1 E:1 site>x/X:1", "S/p1 person P:1 dept>dept/E:1")
			l.Is(queue.Waiting, "S/d1", "S/d2", "S/p1")
			l.Send("S/x x X:1")
			l.Is(queue.Done, "S/d1", "S/d2", "S/p1")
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
	l.Failed("S/b", queue.Handler)
	l.Is(queue.Waiting, "S/a")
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
