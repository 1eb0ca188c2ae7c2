package apply_test

import (
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/ops/operate"
	"github.com/crosswalk/crosswalk/internal/pg"
)

var (
	retry   = operate.Request{Action: operate.Retry}
	suspend = operate.Request{Action: operate.Suspend}
	discard = operate.Request{Action: operate.Discard}
)

func TestARetriedMessageAppliesUnlessItsOwnSourceOvertookIt(t *testing.T) {
	l := local(t)
	l.Return("S/1", handler.Failf("no"))
	l.Return("T/1", handler.Failf("no"))
	l.Send("S/1 t A:1", "T/1 t A:1", "S/2 t A:1")
	before := l.Entry("T/1").HandlerID
	l.On("S/1", nil)
	l.On("T/1", nil)

	l.Operate(retry)
	l.Settle()
	require.Contains(t, l.Failed("S/1", status.Overtaken), "S/2")
	e := l.Entry("T/1")
	require.Equal(t, status.Done, e.Status)
	require.NotEqual(t, before, e.HandlerID)
	require.Zero(t, e.Retries)

	l.Operate(operate.Request{Action: operate.Retry, Force: true}, "S/1")
	l.Settle()
	require.Equal(t, []string{"S/2", "T/1", "S/1"}, l.Effects())
}

func TestARetriedUpdateIsNotOvertakenByTheCreationThatItWaitsFor(t *testing.T) {
	l := local(t)
	l.Send("S/update t A:1 update")
	l.Exec(`update crosswalk.items set waiting_since = now() - interval '8 days'`)
	l.FireTimer("S/update")
	l.Operate(retry)
	l.Settle()
	l.Is(status.Waiting, "S/update")
	l.Send("S/create t A:1")
	require.Equal(t, []string{"S/create", "S/update"}, l.Effects())
}

func TestASuspendedMessageHoldsBackAndADiscardedOneDoesNot(t *testing.T) {
	l := local(t)
	l.Send("S/1 t A:1 r>x/X:1", "S/2 t A:1", "S/3 t A:2 r>x/X:1", "S/4 t A:2")
	l.Operate(suspend, "S/1", "S/3")
	l.Send("S/x x X:1")
	l.Is(status.Suspended, "S/1", "S/3")
	l.Is(status.Waiting, "S/2", "S/4")

	l.Operate(discard, "S/1")
	l.Settle()
	l.Operate(retry, "S/3")
	l.Send("S/1 t A:1 r>x/X:1")
	l.Is(status.Discarded, "S/1")
	require.Equal(t, []string{"S/x", "S/2", "S/3", "S/4"}, l.Effects())
}

func TestABulkActionTakesTheSetAsItWasAndOutlivesItsAuthor(t *testing.T) {
	l := local(t)
	var lines []string
	for i := range 1200 {
		lines = append(lines, fmt.Sprintf("S/%d t A:%d", i, i))
	}
	l.Accept(lines...)
	id, err := pg.FromTx(t.Context(), l.Pool, func(tx pgx.Tx) (int64, error) {
		id, _, err := operate.Submit(t.Context(), tx, operate.Request{Action: operate.Discard, Filter: journal.Filter{Type: "t"}})
		return id, err
	})
	require.NoError(t, err)
	_, more, err := operate.Continue(t.Context(), l.Pool, id)
	require.NoError(t, err)
	require.True(t, more, "interrupted with work left")

	l.Accept("S/later t B:1")
	l.Operate(suspend, "S/1199")
	for more {
		more, err = operate.ContinueOldest(t.Context(), l.Pool)
		require.NoError(t, err)
	}
	require.Equal(t, 1199, l.Count(`crosswalk.messages where status = 'discarded'`))
	l.Is(status.Received, "S/later")
	l.Is(status.Suspended, "S/1199")
}

func TestRetentionTakesOldBodiesAndNothingElse(t *testing.T) {
	l := local(t)
	l.Send("S/old t A:1", "S/waiting t A:2 r>x/X:1", "S/late t A:3", "S/new t A:4")
	l.Exec(`update crosswalk.messages set accepted_at = now() - interval '100 days' where message_id <> 'new'`)
	l.Exec(`update crosswalk.messages set finished_at = accepted_at where message_id = 'old'`)
	l.Index()

	require.EqualValues(t, 1, l.PruneBodies(l.Config.Retention.KeepBodies()))
	require.Zero(t, l.Count(`crosswalk.bodies where id = $1`, l.Entry("S/old").Number))

	l.Send("S/old t A:1", "S/x x X:1")
	require.ElementsMatch(t, []string{"S/old", "S/late", "S/new", "S/x", "S/waiting"}, l.Effects())
}
