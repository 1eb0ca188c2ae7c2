package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/crosswalk/crosswalk/internal/step"
)

// backfill applies batches until no message is left in the backfill.
func backfill(ctx workflow.Context, pass step.BackfillPass) (step.BackfillPass, error) {
	for !pass.Done {
		if workflow.GetInfo(ctx).GetCurrentHistoryLength() >= longestHistory {
			return pass, workflow.NewContinueAsNewError(ctx, step.BackfillWorkflow, pass)
		}
		var err error
		if pass, err = runActivity[step.BackfillPass](ctx, step.ApplyBatches, 12*time.Hour, pass); err != nil {
			return pass, err
		}
		// No history from before there were lanes has any, so this needs no version.
		if err := runLanes(ctx, &pass); err != nil {
			return pass, err
		}
	}
	return pass, nil
}

// runLanes runs those that a pass asks for, on whichever workers take them.
func runLanes(ctx workflow.Context, pass *step.BackfillPass) error {
	lanes := make([]workflow.Future, pass.Lanes)
	for i := range lanes {
		lanes[i] = startActivity(ctx, step.ApplyLane, 12*time.Hour, len(lanes))
	}
	pass.Lanes = 0
	for _, lane := range lanes {
		var did step.BackfillPass
		if err := lane.Get(ctx, &did); err != nil {
			return err
		}
		pass.Add(did)
	}
	return nil
}
