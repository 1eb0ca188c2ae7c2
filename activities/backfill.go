package activities

import (
	"context"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/crosswalk/crosswalk/internal/apply/backfill"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/ops/revision"
	"github.com/crosswalk/crosswalk/internal/step"
)

// activityLength is how long one activity applies batches, and so how often the UI shows the pass's progress.
const activityLength = 10 * time.Second

// applyBatches makes a pass alone, until there is enough ahead for lanes.
func (s *Set) applyBatches(ctx context.Context, pass step.BackfillPass) (step.BackfillPass, error) {
	lanes, err := s.lanes(ctx)
	if err != nil {
		_, err = failure(step.Outcome{}, err)
		return pass, err
	}
	return s.applyForAWhile(ctx, pass, func(ctx context.Context, pass *step.BackfillPass) (more bool, pause time.Duration, err error) {
		if err := lanes.Spread(ctx, s.Inbox.Pool, pass); err != nil || pass.Lanes > 0 {
			return false, 0, err
		}
		pause, err = backfill.NextBatch(ctx, s.Inbox, pass)
		return !pass.Done, pause, err
	})
}

func (s *Set) lanes(ctx context.Context) (backfill.Lanes, error) {
	// With two, a worker has something to do while PostgreSQL works on a batch.
	const each, most = 2, 8
	if n := s.Inbox.Config.BackfillLanes; n > 0 {
		return backfill.LanesOf(int(n)), nil
	}
	workers, err := revision.Workers(ctx, s.Inbox.Pool)
	return backfill.LanesOf(min(each*len(workers), most)), err
}

// applyLane is one of so many, and returns its own counts.
func (s *Set) applyLane(ctx context.Context, count int) (step.BackfillPass, error) {
	return s.applyForAWhile(ctx, step.BackfillPass{}, func(ctx context.Context, lane *step.BackfillPass) (bool, time.Duration, error) {
		more, err := backfill.LanesOf(count).NextBatch(ctx, s.Inbox, lane)
		return more, 0, err
	})
}

func (s *Set) applyForAWhile(
	ctx context.Context, pass step.BackfillPass, next func(context.Context, *step.BackfillPass) (more bool, pause time.Duration, _ error),
) (step.BackfillPass, error) {
	return inSlot(ctx, s, "backfill", func() (step.BackfillPass, error) {
		// This ends a wait on a connection that has gone silent. A slow batch keeps what it has committed.
		ctx, cancel := context.WithTimeout(ctx, s.Inbox.Config.LongestTimeout()+time.Minute)
		defer cancel()
		for ends := time.Now().Add(activityLength); time.Now().Before(ends); {
			before := pass
			more, pause, err := next(ctx, &pass)
			if err != nil {
				s.Log.WarnContext(ctx, "a batch was interrupted, and will run again", "error", err)
				_, err = failure(step.Outcome{}, err)
				return pass, err
			}
			s.Metrics.Outcomes.WithLabelValues(string(status.Done), "").Add(float64(max(pass.Applied-before.Applied, 0)))
			if s.Changed(); !more {
				break
			}
			select {
			case <-time.After(pause):
			case <-activity.GetWorkerStopChannel(ctx):
				return pass, nil
			}
		}
		return pass, nil
	})
}
