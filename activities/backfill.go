package activities

import (
	"context"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/crosswalk/crosswalk/internal/backfill"
	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/step"
)

// stint is how long one activity applies batches, and so how often the UI shows the sweep's progress.
const stint = 10 * time.Second

func (s *Set) applyBatches(ctx context.Context, sweep step.Sweep) (step.Sweep, error) {
	defer heartbeat(ctx)()
	// This ends a wait on a connection that has gone silent. A slow batch keeps the waves that it has committed.
	ctx, cancel := context.WithTimeout(ctx, s.Inbox.Config.LongestTimeout()+time.Minute)
	defer cancel()
	for ends := time.Now().Add(stint); !sweep.Done && time.Now().Before(ends); {
		before := sweep
		pause, err := backfill.Pass(ctx, s.Inbox, &sweep)
		if err != nil {
			s.Log.WarnContext(ctx, "a batch was interrupted, and will run again", "error", err)
			_, err = failure(step.Outcome{}, err)
			return sweep, err
		}
		s.Metrics.Outcomes.WithLabelValues(string(queue.Done), "").Add(float64(max(sweep.Applied-before.Applied, 0)))
		s.Changed()
		select {
		case <-time.After(pause):
		case <-activity.GetWorkerStopChannel(ctx):
			return sweep, nil
		}
	}
	return sweep, nil
}
