package apply_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/apply"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/step"
	"github.com/crosswalk/crosswalk/internal/testkit"
)

func TestAChainOfOverlappingIdentifiersIsOneObjectEveryTime(t *testing.T) {
	l := local(t)
	var lines []string
	for i := range 30 {
		lines = append(lines, fmt.Sprintf("S/a%d t A:%d", i, i), fmt.Sprintf("S/b%d t A:%d B:%d", i, i, i), fmt.Sprintf("S/c%d t B:%d", i, i))
	}
	l.Send(lines...)
	require.Equal(t, 30, l.Count(`crosswalk.objects`))
	require.Zero(t, l.Count(`crosswalk.items`))
}

func TestAWaitingMessageHoldsBackThoseAboutItsObjectAndNoOthers(t *testing.T) {
	l := local(t)
	l.Send("S/0 t A:1 B:1")
	l.Send("S/1 t A:1 r>x/X:1", "T/2 t B:1 C:1", "T/3 t local:"+l.Entry("S/0").ObjectID, "S/other t A:2")
	l.Is(status.Waiting, "S/1", "T/2", "T/3")
	require.Contains(t, l.Entry("T/3").Note, "behind T/2", "each waits on its nearest predecessor")
	require.Nil(t, l.Find("t", "C:1"), "a message that is held back enriches nothing")

	l.Send("S/x x X:1")
	require.Equal(t, []string{"S/0", "S/other", "S/x", "S/1", "T/2", "T/3"}, l.Effects())
}

func TestOrderHoldsOnAnObjectWithManyIdentifiers(t *testing.T) {
	for name, between := range map[string]int{"in a short queue": 0, "in a long queue": 150} {
		t.Run(name, func(t *testing.T) {
			l := local(t)
			var records, parked []string
			for i := range 12 {
				line := fmt.Sprintf("S/r%d t H:1", i)
				for system := range 10 {
					line += fmt.Sprintf(" A%d:%d", system, i)
				}
				records = append(records, line)
			}
			for i := range between {
				parked = append(parked, fmt.Sprintf("S/p%d u A0:%d r>y/Y:1", i, i))
			}
			l.Backfill(records...)
			l.Send(append([]string{"S/first t A3:4 r>x/X:1"}, parked...)...)
			l.Send("T/second t A7:9")
			require.Contains(t, l.Entry("T/second").Note, "behind S/first")
			l.Send("S/x x X:1")
			l.Is(status.Done, "S/first", "T/second")
		})
	}
}

func TestARetryingMessageHoldsBackAndAFailedOneDoesNot(t *testing.T) {
	l := local(t)
	l.Return("S/1", errors.New("not now"))
	l.Send("S/1 t A:1", "S/2 t A:1")
	l.Is(status.Retrying, "S/1")
	l.Is(status.Waiting, "S/2")

	l.Return("S/1", handler.Failf("never"))
	l.FireTimer("S/1")
	l.Is(status.Done, "S/2")
}

func TestACreationPassesTheUpdatesThatOvertookIt(t *testing.T) {
	l := local(t)
	l.Send(`S/u1 t A:1 update {"n":1}`, `S/u2 t A:1 update {"n":2}`, `S/create t A:1 {"n":0,"name":"x"}`, `S/u3 t A:1 update {"n":3}`)
	require.Equal(t, []string{"S/create", "S/u1", "S/u2", "S/u3"}, l.Effects())
	require.JSONEq(t, `{"n":3,"name":"x"}`, string(l.Object("t", "A:1").Data))
}

func TestACreationPassesADeleteOnlyIfThatIsStuckToo(t *testing.T) {
	l := local(t)
	l.Send("S/update t A:1 update", "S/delete t A:1 delete", "S/create t A:1")
	require.Equal(t, []string{"S/create", "S/update", "S/delete"}, l.Effects())

	l.Send("S/delete2 t A:2 delete", "S/create2 t A:2")
	require.False(t, l.Object("t", "A:2").Deleted)
}

func TestAnUpdateThatIsPassedStillTiesItsIdentifiersTogether(t *testing.T) {
	l := local(t)
	l.Send("S/first t A:1 r>x/X:1", "S/tie t A:1 B:1 update", "S/second t B:1")
	l.Is(status.Waiting, "S/second")
	l.Send("S/x x X:1")
	require.Equal(t, []string{"S/x", "S/first", "S/tie", "S/second"}, l.Effects())
	require.Equal(t, 1, l.Count(`crosswalk.objects where type = 't'`))
}

func TestAMessageThatKnowsTheObjectFreesAnUpdateThatDoesNot(t *testing.T) {
	l := local(t)
	l.Send("S/0 t A:1")
	l.Send("T/early t B:7 update", "S/link t A:1 B:7")
	require.Equal(t, []string{"S/0", "T/early", "S/link"}, l.Effects())
}

func TestAHandlerThatDefersIsPassedByOneThatCreates(t *testing.T) {
	l := local(t)
	l.On("T/defers", func(_ context.Context, d *handler.Delivery) error {
		if d.Object == nil {
			return &handler.WaitError{For: d.Message.Subject()}
		}
		return nil
	})
	l.Send("T/defers t A:1", "S/creates t A:1")
	require.Equal(t, []string{"S/creates", "T/defers"}, l.Effects())
	require.Zero(t, l.Entry("T/defers").Retries)
}

func TestAVersionNoHigherThanTheLastIsSupersededWithinItsSource(t *testing.T) {
	l := local(t)
	l.Send("S/5 t A:1 v5", "S/4 t A:1 B:1 v4", "S/5again t A:1 v5", "T/1 t A:1 v1", "S/none t A:1", "S/3 t A:1 v3", "S/6 t A:1 v6")
	l.Is(status.Superseded, "S/4", "S/5again", "S/3")
	require.Equal(t, []string{"S/5", "T/1", "S/none", "S/6"}, l.Effects())
	require.NotNil(t, l.Find("t", "B:1"), "a superseded message's identifiers are learned")
}

func TestANewerSnapshotSupersedesOneThatWaits(t *testing.T) {
	l := configured(t, "types: {t: {order: latest}}")
	l.Send("S/old t A:1 B:1 r>x/X:1", "T/other t A:1")
	l.Is(status.Waiting, "S/old", "T/other")

	l.Send("S/new t A:1")
	l.Is(status.Superseded, "S/old")
	require.Equal(t, []string{"T/other", "S/new"}, l.Effects())
	require.NotNil(t, l.Find("t", "B:1"))
}

func TestANewerSnapshotReachesOneThatWaitsFurtherUpTheLine(t *testing.T) {
	l := configured(t, "types: {t: {order: latest}}")
	l.Send("S/old t A:1 v5 r>x/X:1", "S/lower t A:1 v3")
	l.Send("S/new t A:1 v7")
	require.Equal(t, []string{"S/new"}, l.Effects())
}

func TestASnapshotWithALowerVersionSupersedesNothing(t *testing.T) {
	l := configured(t, "types: {t: {order: latest}}")
	l.Send("S/high t A:1 v5 r>x/X:1", "S/low t A:1 v3")
	l.Send("S/x x X:1")
	l.Is(status.Done, "S/high")
	l.Is(status.Superseded, "S/low")
}

func TestAFirstLookThatItsPredecessorOvertakesStillEnriches(t *testing.T) {
	l := local(t)
	l.Accept("S/first t A:1", "S/second t A:1 B:1 local:unknown r>x/X:1")
	first, second := take(t, l, "S/first"), take(t, l, "S/second")
	h := testkit.Counted(nil)
	// Our own id is asked about after the id map has been read, and before the queue is.
	h.Exists = func(ctx context.Context, _ pgx.Tx, _, _ string) (bool, error) {
		_, err := l.Runner.Step(ctx, first, apply.Invoke)
		return false, err
	}
	l.Add("t", h)
	out, err := l.Runner.Step(t.Context(), second, apply.Resolve)
	require.NoError(t, err)
	require.Equal(t, step.Enrich, out.Next)
}

func TestAMessageWakesOnlyWhenItsLastReferenceArrives(t *testing.T) {
	l := local(t)
	l.Send("S/o order O:1 a>x/X:1 b>x/X:2,Y:2", "S/1 x X:9")
	parked := l.Entry("S/o").UpdatedAt
	l.Send("S/2 x X:1")
	require.Equal(t, parked, l.Entry("S/o").UpdatedAt)

	l.Send("S/3 x X:9 Y:2")
	l.Is(status.Done, "S/o")
	require.Zero(t, l.Entry("S/o").Retries)
}

func TestAWaitPastTheLimitFailsAndReleasesThoseBehind(t *testing.T) {
	l := local(t)
	l.Send("S/1 t A:1 r>x/X:1", "S/2 t A:1")
	l.Exec(`update crosswalk.items set waiting_since = now() - interval '6 days 23 hours'`)
	l.FireTimer("S/1")
	l.Is(status.Waiting, "S/1")

	l.Exec(`update crosswalk.items set waiting_since = now() - interval '7 days'`)
	l.FireTimer("S/2")
	l.Is(status.Waiting, "S/2")
	l.FireTimer("S/1")
	require.Contains(t, l.Failed("S/1", status.DependencyTimeout), "X:1")
	l.Is(status.Done, "S/2")
}

func TestAHandlerCanWaitForAnObject(t *testing.T) {
	l := local(t)
	wait := &handler.WaitError{For: testkit.Reference("x", "X:1")}
	l.Return("S/1", wait)
	l.Send("S/1 t A:1")
	l.Is(status.Waiting, "S/1")

	l.On("S/1", nil)
	l.Send("S/x x X:1")
	l.Is(status.Done, "S/1")

	l.Return("S/2", wait)
	l.Send("S/2 t A:2")
	l.Is(status.Retrying, "S/2")
	require.Contains(t, l.Entry("S/2").Note, "known already")
}
