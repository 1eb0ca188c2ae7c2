package inbox_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/crosswalk/crosswalk/internal/rig"
)

func TestConcurrentMessagesEndAsTheSequentialModelSays(t *testing.T) {
	l := local(t)
	holdToTheModel(t, l)
}

func TestStepsThatShareTransactionsEndAsTheSequentialModelSays(t *testing.T) {
	l := local(t)
	l.Runner.Shared, l.Runner.Handlers.Default = true, rig.CountedInSets()
	holdToTheModel(t, l)
}

func holdToTheModel(t *testing.T, l *rig.Local) {
	t.Helper()
	n := 0
	rapid.Check(t, func(rt *rapid.T) {
		n++
		s := rig.DrawScenario(rt, n)
		cut := rapid.IntRange(0, len(s.Lines)).Draw(rt, "cut")
		l.Send(s.Lines[:cut]...)
		l.Send(s.Lines[cut:]...)
		require.Equal(rt, rig.Model(s.Messages), l.State(s.Type, s.Messages), "%q", s.Lines)
	})
}
