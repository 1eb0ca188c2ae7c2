package index_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/index"
	"github.com/crosswalk/crosswalk/internal/loop"
	"github.com/crosswalk/crosswalk/internal/testkit"
)

const channels = "channels: [{name: answers, types: [APERAK, CONTRL]}, {name: market, format: edifact}]\n"

var (
	requests = []string{
		testkit.Interchange("A>B/R1", "UTILMD:S2.1 BGM+E01+D1 IDE+24+V1 LOC+Z16+1 IDE+24+V2 LOC+Z16+2"),
		testkit.Interchange("A>B/R2", "MSCONS:2.4c BGM+7+D2 UNS+D LOC+172+1", "MSCONS:2.4c BGM+7+D3 UNS+D LOC+172+2"),
		testkit.Interchange("C>B/R1", "UTILMD:S2.1 BGM+E01+D1 IDE+24+V2"),
	}
	answers = []string{
		testkit.Interchange("B>A/C1", "CONTRL:2.0b UCI+R1+A+B+7"),
		testkit.Interchange("B>A/A1", "APERAK:2.1i BGM+313+E1 RFF+ACE:R1 ERC+Z10 RFF+AGO:D1 RFF+TN:V2"),
		testkit.Interchange("B>A/A2", "APERAK:2.1i BGM+313+E2 RFF+ACE:R2 ERC+Z18 RFF+AGO:D3"),
		// A later answer to the same transaction, which goes by another term.
		testkit.Interchange("B>A/A3", "APERAK:2.2 BGM+312+E3 RFF+AGO:D1 RFF+TN:V2"),
	}
)

func oneByOne(l *testkit.Local, files ...string) {
	for _, file := range files {
		l.AcceptFile(file)
		l.Index()
		l.Settle()
		l.Index()
	}
}

func TestAnAnswerUpdatesWhatItNamesAndNothingElse(t *testing.T) {
	l := local(t, channels)
	oneByOne(l, slices.Concat(requests, answers[:3])...)
	require.Equal(t, "A/R1", l.Search("receipt=accepted receipt_by=C1"))
	require.Equal(t, "A/R1#1", l.Search("receipt=accepted transaction=V1"))
	require.Equal(t, "A/R2#2 A/R1#2", l.Search("answer=rejected"))
	require.Equal(t, "C/R1 A/R1#1", l.Search("type=UTILMD answer!=*"))

	oneByOne(l, answers[3])
	require.Equal(t, "A/R1#2", l.Search("answer=accepted answer_error!=*"))
	require.Zero(t, indexStatus(l).Deferred)
}

func TestEveryOrderOfEventsEndsInTheSameIndex(t *testing.T) {
	orderly := local(t, channels)
	oneByOne(orderly, slices.Concat(requests, answers)...)
	want := contents(orderly)
	all := func(l *testkit.Local) {
		for _, file := range slices.Concat(requests, answers) {
			l.AcceptFile(file)
		}
		l.Settle()
	}

	for name, run := range map[string]func(*testing.T, *testkit.Local){
		"answers before their documents": func(t *testing.T, l *testkit.Local) {
			oneByOne(l, answers...)
			require.EqualValues(t, 4, indexStatus(l).Deferred)
			oneByOne(l, requests...)
		},
		"all in one batch": func(_ *testing.T, l *testkit.Local) { all(l) },
		"several workers": func(t *testing.T, l *testkit.Local) {
			ctx, stop := context.WithCancel(t.Context())
			var g errgroup.Group
			for range 3 {
				g.Go(func() (err error) {
					for service := l.Indexer(); err == nil && ctx.Err() == nil; {
						_, err = service.Pass(t.Context())
					}
					return err
				})
			}
			all(l)
			stop()
			require.NoError(t, g.Wait())
		},
		"a crash in mid-batch": func(t *testing.T, l *testkit.Local) {
			all(l)
			// By the time that the batch stores its answers, it has written documents and terms.
			l.Exec(`create function stall() returns trigger language plpgsql as $$ begin perform pg_sleep(600); return new; end $$;
				create trigger stall before insert on crosswalk.index_updates for each row execute function stall()`)
			var g errgroup.Group
			g.Go(func() error { _, err := l.Indexer().Pass(t.Context()); return err })
			require.NoError(t, loop.Poll(t.Context(), 10*time.Millisecond, func() (bool, error) {
				// As a condition, it could run before the one on the database, and end another test's connection.
				return len(l.Texts(`select pg_terminate_backend(pid)::text from pg_stat_activity
					where datname = current_database() and wait_event = 'PgSleep'`)) > 0, nil
			}))
			require.Error(t, g.Wait())
			l.Exec(`drop function stall cascade`)
			require.Empty(t, contents(l))
		},
		"requests allowed later": func(t *testing.T, l *testkit.Local) {
			l.Config.Index.Allow = []config.Text{"answers"}
			all(l)
			l.Index()
			require.Contains(t, standing(l, "A/R1").Why, `"market" is not under index.allow`)
			l.Config.Index.Allow = nil
			require.Contains(t, standing(l, "A/R1").Why, "reindex")
			require.EqualValues(t, 3, reindex(l, index.Selection{Channel: "market"}))
		},
		"the older answers allowed later": func(_ *testing.T, l *testkit.Local) {
			oneByOne(l, requests...)
			l.Config.Index.Allow = []config.Text{}
			oneByOne(l, answers[:3]...)
			l.Config.Index.Allow = nil
			oneByOne(l, answers[3])
			reindex(l, index.Selection{Channel: "answers"})
		},
		"indexed again and again": func(t *testing.T, l *testkit.Local) {
			all(l)
			require.EqualValues(t, 2, reindex(l, index.Selection{Type: "UTILMD"}))
			require.EqualValues(t, 7, reindex(l, index.Selection{Since: new(time.Now().Add(-time.Hour))}))
			require.Zero(t, reindex(l, index.Selection{Until: new(time.Now().Add(-time.Hour))}))
			reindex(l, index.Selection{Type: "UTILMD"})
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := local(t, channels)
			run(t, l)
			l.Index()
			require.Equal(t, want, contents(l))
			require.Equal(t, index.Backlog{}, indexStatus(l).Backlog)
		})
	}
}

func TestAnAnswerWithNoTargetIsSetAsideAndStillApplies(t *testing.T) {
	l := local(t, "")
	oneByOne(l, answers[0])
	l.Exec(`update crosswalk.index_updates set at = at - interval '25 hours'`)
	require.Equal(t, index.Backlog{Aside: 1}, indexStatus(l).Backlog)
	var aside []string
	require.NoError(t, index.EachAside(t.Context(), l.Pool, &l.Config.Index, func(a index.Aside) error {
		aside = append(aside, a.Name, a.Terms.Cell("reference"))
		return nil
	}))
	require.Equal(t, []string{"B/C1", "R1"}, aside)

	oneByOne(l, requests[0])
	require.Equal(t, "A/R1", l.Search("receipt=accepted"))
	require.Zero(t, indexStatus(l).Aside)
}

func TestAReindexGoesOnWhereItStopped(t *testing.T) {
	l := local(t, "index: {allow: []}")
	lines := make([]string, 5001)
	for i := range lines {
		lines[i] = "S/ t A:1"
	}
	l.Accept(lines...)
	l.Config.Index.Allow = nil
	first, err := index.Reindex(t.Context(), l.Pool, &l.Config.Index, index.Selection{})
	require.NoError(t, err)
	require.False(t, first.Done)
	second, err := index.Reindex(t.Context(), l.Pool, &l.Config.Index, index.Selection{})
	require.NoError(t, err)
	require.True(t, second.Done)
	require.EqualValues(t, len(lines), second.Handed)
	require.EqualValues(t, len(lines), indexStatus(l).Depth)
}
