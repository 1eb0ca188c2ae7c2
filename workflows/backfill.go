package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/crosswalk/crosswalk/internal/step"
)

// backfill applies batches until no message is left in the backfill.
func backfill(ctx workflow.Context, sweep step.Sweep) (step.Sweep, error) {
	for !sweep.Done {
		if workflow.GetInfo(ctx).GetCurrentHistoryLength() >= longestHistory {
			return sweep, workflow.NewContinueAsNewError(ctx, step.BackfillWorkflow, sweep)
		}
		var err error
		if sweep, err = chore[step.Sweep](ctx, step.ApplyBatches, 12*time.Hour, sweep); err != nil {
			return sweep, err
		}
	}
	return sweep, nil
}
