// Package direct runs messages without Temporal, for tests. It makes the calls that workflows and
// the dispatcher would make, but has no timers: what waits for one stays as it is.
package direct

import (
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/crosswalk/crosswalk/internal/apply"
	"github.com/crosswalk/crosswalk/internal/apply/backfill"
	"github.com/crosswalk/crosswalk/internal/apply/lifecycle"
	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/queue/ring"
	"github.com/crosswalk/crosswalk/internal/queue/waits"
	"github.com/crosswalk/crosswalk/internal/step"
)

// Runner drives an engine.
type Runner struct {
	*apply.Engine
	// Parallel is how many messages run at once.
	Parallel int
	// Shared has them share transactions, as on a busy worker.
	Shared bool
	// Lanes are those of the backfill.
	Lanes backfill.Lanes
}

// Settle runs until every message has finished, failed, parked or is due for a retry.
func (r *Runner) Settle(ctx context.Context) error {
	backingOff := map[int64]bool{}
	for {
		due, err := r.due(ctx)
		if err != nil {
			return err
		}
		moved := len(due) > 0
		if moved {
			err = r.Advance(ctx, due...)
		} else {
			moved, err = r.openRings(ctx, backingOff)
		}
		if err != nil || !moved {
			return err
		}
	}
}

// openRings tries each ring, except those in which a handler has failed and a worker would now back off.
func (r *Runner) openRings(ctx context.Context, backingOff map[int64]bool) (tried bool, err error) {
	rings, err := ring.Untried(ctx, r.Pool, r.Config.SystemID)
	if err != nil {
		return false, err
	}
	for _, members := range rings {
		if backingOff[members[0]] {
			continue
		}
		out, err := r.OpenRing(ctx, members)
		if err != nil {
			return false, err
		}
		tried, backingOff[members[0]] = true, out.Next == step.Retry
	}
	return tried, nil
}

// due returns the items that a worker would now start or signal.
func (r *Runner) due(ctx context.Context) (ids []int64, err error) {
	const batch = 1000
	for more := true; more; {
		if more, err = waits.Wake(ctx, r.Pool, r.Config.SystemID); err != nil {
			return nil, err
		}
	}
	signals, err := waits.DueSignals(ctx, r.Pool, batch)
	if err != nil {
		return nil, err
	}
	taken, err := queue.Take(ctx, r.Pool, queue.Pace{Allowance: batch})
	if err != nil {
		return nil, err
	}
	due := map[int64]bool{}
	var sent []int64
	for _, s := range signals {
		due[s.Item], sent = true, append(sent, s.ID)
	}
	for _, item := range taken {
		due[item.ID] = true
	}
	return slices.Sorted(maps.Keys(due)), waits.Sent(ctx, r.Pool, sent)
}

// Advance gives each item that has been handed out one round of steps.
func (r *Runner) Advance(ctx context.Context, ids ...int64) error {
	items, err := queue.Get(ctx, r.Pool, ids...)
	if err != nil {
		return err
	}
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(r.Parallel)
	size := 1
	if r.Shared {
		size = apply.MaxBatch / 2
	}
	for some := range slices.Chunk(items, size) {
		g.Go(func() error { return r.round(ctx, some) })
	}
	return g.Wait()
}

func (r *Runner) round(ctx context.Context, items []queue.Item) (err error) {
	due := map[apply.Stage][]queue.Fence{}
	for _, item := range items {
		due[apply.Resolve] = append(due[apply.Resolve], queue.Fence{ID: item.ID, HandlerID: item.HandlerID, RunID: "direct"})
	}
	for stage := apply.Resolve; stage <= apply.Invoke; stage++ {
		var outcomes map[queue.Fence]step.Outcome
		if r.Shared {
			outcomes, _ = r.Steps(ctx, stage, due[stage]) // As on a worker, the steps meet any error again singly.
		}
		for _, fence := range due[stage] {
			out, ok := outcomes[fence]
			if !ok {
				run := lifecycle.Run{Fence: fence, Current: func(context.Context) (bool, error) { return false, nil }}
				if out, err = r.Step(ctx, run, stage); err != nil {
					return err
				}
			}
			switch out.Next {
			case step.Enrich:
				due[apply.Enrich] = append(due[apply.Enrich], fence)
			case step.Invoke:
				due[apply.Invoke] = append(due[apply.Invoke], fence)
			default:
			}
		}
	}
	return nil
}

// Backfill runs the backfill to its end, as its workflow does.
func (r *Runner) Backfill(ctx context.Context) (err error) {
	err = backfill.Seal(ctx, r.Pool)
	for pass := (step.BackfillPass{}); err == nil && !pass.Done; {
		switch err = r.Lanes.Spread(ctx, r.Pool, &pass); {
		case err != nil:
		case pass.Lanes > 0:
			err = r.runLanes(ctx, &pass)
		default:
			_, err = backfill.NextBatch(ctx, r.Engine, &pass)
		}
	}
	return err
}

func (r *Runner) runLanes(ctx context.Context, pass *step.BackfillPass) error {
	lanes := make([]step.BackfillPass, pass.Lanes)
	var g errgroup.Group
	for i := range lanes {
		g.Go(func() (err error) {
			for more := true; more && err == nil; {
				more, err = r.Lanes.NextBatch(ctx, r.Engine, &lanes[i])
			}
			return err
		})
	}
	err := g.Wait()
	for _, lane := range lanes {
		pass.Add(lane)
	}
	pass.Lanes = 0
	return err
}

// Start gives the messages that have no handler id their first round of steps, and wakes no other.
func (r *Runner) Start(ctx context.Context) error {
	taken, err := queue.Take(ctx, r.Pool, queue.Pace{Allowance: 1000})
	if err != nil {
		return err
	}
	ids := make([]int64, len(taken))
	for i, item := range taken {
		ids[i] = item.ID
	}
	return r.Advance(ctx, ids...)
}
