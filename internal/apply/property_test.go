package apply_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"pgregory.net/rapid"

	"github.com/crosswalk/crosswalk/internal/apply/backfill"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/testkit"
	"github.com/crosswalk/crosswalk/internal/testkit/model"
)

// settle fails a scenario that never comes to rest.
func settle(t *rapid.T, l *testkit.Local, s *model.Scenario) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := l.Runner.Settle(ctx); err != nil {
		t.Fatalf("%v\n%s\n%q", err, s, l.Texts(`select concat_ws(' ', external_id, status, note) from crosswalk.items order by id`))
	}
}

// holdToTheModel draws scenarios, and has apply take each to its end.
func holdToTheModel(t *testing.T, apply func(*rapid.T, *testkit.Local, *model.Scenario)) {
	t.Helper()
	l, n := configured(t, model.Settings), 0
	rapid.Check(t, func(t *rapid.T) {
		n++
		s := model.Draw(t, n)
		l.Exec(`delete from crosswalk.items`)
		l.Runner.Handlers = &handler.Registry{}
		l.Configure(s, l.Runner.Handlers, rapid.Bool().Draw(t, "handlers take sets"))
		apply(t, l, s)
		if err := s.Check(l.Outcome(s)); err != nil {
			t.Fatal(err)
		}
	})
}

func sendEach(t *rapid.T, l *testkit.Local, s *model.Scenario) {
	for _, send := range s.Sends {
		l.Accept(model.Lines(send)...)
		settle(t, l, s)
	}
}

func TestMessagesSideBySideEndAsTheModelSays(t *testing.T) { holdToTheModel(t, sendEach) }

func TestStepsThatShareTransactionsEndAsTheModelSays(t *testing.T) {
	holdToTheModel(t, func(t *rapid.T, l *testkit.Local, s *model.Scenario) {
		l.Runner.Shared = true
		sendEach(t, l, s)
	})
}

func TestABackfillBesideLiveTrafficEndsAsTheModelSays(t *testing.T) {
	holdToTheModel(t, func(t *rapid.T, l *testkit.Local, s *model.Scenario) {
		l.Runner.Lanes = backfill.Lanes{Count: rapid.SampledFrom([]int{1, 4}).Draw(t, "lanes"), Size: rapid.IntRange(1, 3).Draw(t, "size")}
		for _, send := range s.Sends {
			lines, from, to := model.Lines(send), 0, len(send)
			if rapid.Bool().Draw(t, "mixed") {
				from = rapid.IntRange(0, to).Draw(t, "from")
				to = rapid.IntRange(from, to).Draw(t, "to")
			}
			l.Accept(lines[:from]...)
			l.Load(lines[from:to]...)
			l.Accept(lines[to:]...)
			var g errgroup.Group
			g.Go(func() error { return l.Runner.Backfill(t.Context()) })
			settle(t, l, s)
			require.NoError(t, g.Wait())
			settle(t, l, s)
		}
	})
}

func TestResolveForetellsWhatEachMessageDoesAsTheModelSays(t *testing.T) {
	statuses := map[string]string{"create": "done", "apply": "done", "done": "done", "superseded": "superseded", "fail": "failed"}
	holdToTheModel(t, func(t *rapid.T, l *testkit.Local, s *model.Scenario) {
		*s = *s.OneAtATime()
		for _, m := range s.Messages() {
			forecast, err := l.Runner.Preview(t.Context(), l.Records(m.String())[0].Messages[0])
			require.NoError(t, err)
			l.Accept(m.String())
			// The forecast is about the message alone, and not about those that it wakes.
			require.NoError(t, l.Runner.Start(t.Context()))
			want := statuses[forecast.Outcome]
			switch {
			case forecast.Outcome == "wait":
				want = "waiting"
			case m.Refused && (forecast.Outcome == "create" || forecast.Outcome == "apply"):
				want = "failed"
			}
			require.Equal(t, want, string(l.Entry(m.Name()).Status), "%s\n%s: %+v", s, m.Name(), forecast)
			settle(t, l, s)
		}
	})
}
