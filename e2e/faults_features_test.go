//go:build !race

package e2e

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/testkit"
)

// feature is one use of Crosswalk that goes on in rounds while the faults strike. It has its types to itself.
type feature struct {
	name  string
	types []string
	// round runs beside the test, so it returns its error. Rounds count from 0, and never overlap.
	round func(ctx context.Context, n int) error
	// settle, if set, waits for what the rounds have left under way.
	settle func()
	// check runs once everything is at rest. Its store reports to the feature's subtest.
	check func(t *testing.T, s *testkit.Store, rounds int)
}

// runningFeature is a feature with its goroutine.
type runningFeature struct {
	feature
	asked chan struct{}
	busy  atomic.Bool
	// struck counts the faults that began during a round.
	rounds, struck int
}

// runningFeatures is all that the fault suite does beside its load.
type runningFeatures struct {
	chaos *chaos
	all   []*runningFeature
	ended sync.WaitGroup
}

func (c *chaos) startFeatures() *runningFeatures {
	r, ctx := &runningFeatures{chaos: c}, c.t.Context()
	for _, f := range []feature{
		c.hooks(), c.choosing(), c.exports(), c.replaying(), c.unmerging(), c.erasing(), c.apiTarget(), c.surges(),
		c.fetching(), c.echoes(), c.joining(), c.undoing(), c.configuring(), c.matching(),
	} {
		running := &runningFeature{feature: f, asked: make(chan struct{}, 1)}
		r.all = append(r.all, running)
		r.ended.Go(func() {
			if err := running.run(ctx); err != nil && ctx.Err() == nil {
				c.t.Errorf("%s, round %d: %v", f.name, running.rounds, err)
			}
		})
	}
	c.t.Cleanup(r.ended.Wait)
	return r
}

func (f *runningFeature) run(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case _, open := <-f.asked:
			if !open {
				return nil
			}
		}
		f.busy.Store(true)
		err := f.round(ctx, f.rounds)
		f.busy.Store(false)
		if err != nil {
			return err
		}
		f.rounds++
	}
}

// askForRound has each feature begin a round as soon as it can. One that is behind leaves some out.
func (r *runningFeatures) askForRound() {
	for _, f := range r.all {
		select {
		case f.asked <- struct{}{}:
		default:
		}
	}
}

// strike counts a fault against the features that are in a round, and names them.
func (r *runningFeatures) strike() string {
	var names []string
	for _, f := range r.all {
		if f.busy.Load() {
			f.struck++
			names = append(names, f.name)
		}
	}
	return "[" + strings.Join(names, ", ") + "]"
}

// finish waits for the rounds that have begun, and for what they have left under way.
func (r *runningFeatures) finish() {
	for _, f := range r.all {
		select {
		case <-f.asked:
		default:
		}
		close(f.asked)
	}
	r.ended.Wait()
	for _, f := range r.all {
		if f.settle != nil {
			f.settle()
		}
	}
}

func (r *runningFeatures) types() (types []string) {
	for _, f := range r.all {
		types = append(types, f.types...)
	}
	return types
}

func (r *runningFeatures) check(t *testing.T) {
	t.Helper()
	for _, f := range r.all {
		t.Run(f.name, func(t *testing.T) {
			s := r.chaos.Store
			s.T = t
			t.Logf("%d rounds, under %d faults", f.rounds, f.struck)
			require.Positive(t, f.rounds)
			assert.Positive(t, f.struck, "no fault began during a round")
			f.check(t, &s, f.rounds)
		})
	}
}

// sentOf counts the messages of some types, apart from Crosswalk's own.
func sentOf(s *testkit.Store, types ...string) int {
	s.T.Helper()
	return s.Count(`crosswalk.messages where type = any($1) and source <> $2`, types, message.RepairSource)
}

// liveOf counts the documents of a type that are not deleted.
func liveOf(s *testkit.Store, typ string) int {
	s.T.Helper()
	return s.Count(`crosswalk.documents where type = $1 and not deleted`, typ)
}
