package activities

import (
	"context"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/crosswalk/crosswalk/internal/apply/backfill"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/step"
)

// activityLength is how long one activity applies batches, and so how often the UI shows the pass's progress.
const activityLength = 10 * time.Second

func (s *Set) applyBatches(ctx context.Context, pass step.BackfillPass) (step.BackfillPass, error) {
	return inSlot(ctx, s, "backfill", func() (step.BackfillPass, error) { return s.applyForAWhile(ctx, pass) })
}

func (s *Set) applyForAWhile(ctx context.Context, pass step.BackfillPass) (step.BackfillPass, error) {
	// This ends a wait on a connection that has gone silent. A slow batch keeps what it has committed.
	ctx, cancel := context.WithTimeout(ctx, s.Inbox.Config.LongestTimeout()+time.Minute)
	defer cancel()
	for ends := time.Now().Add(activityLength); !pass.Done && time.Now().Before(ends); {
		before := pass
		pause, err := backfill.NextBatch(ctx, s.Inbox, &pass)
		if err != nil {
			s.Log.WarnContext(ctx, "a batch was interrupted, and will run again", "error", err)
			_, err = failure(step.Outcome{}, err)
			return pass, err
		}
		s.Metrics.Outcomes.WithLabelValues(string(status.Done), "").Add(float64(max(pass.Applied-before.Applied, 0)))
		s.Changed()
		select {
		case <-time.After(pause):
		case <-activity.GetWorkerStopChannel(ctx):
			return pass, nil
		}
	}
	return pass, nil
}
