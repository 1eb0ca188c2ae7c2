package workflows

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/crosswalk/crosswalk/internal/repair"
	"github.com/crosswalk/crosswalk/internal/step"
)

// chore runs one ordinary activity until it succeeds or fails for good.
func chore[Result any](ctx workflow.Context, activity string, limit time.Duration, args ...any) (result Result, err error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: limit,
		HeartbeatTimeout:    step.HeartbeatTimeout,
		RetryPolicy:         &temporal.RetryPolicy{MaximumInterval: 30 * time.Second},
	})
	err = workflow.ExecuteActivity(ctx, activity, args...).Get(ctx, &result)
	return result, err
}

func untieRing(ctx workflow.Context, members []int64) (step.Outcome, error) {
	return chore[step.Outcome](ctx, step.UntieRing, time.Hour, members)
}

func repairMap(ctx workflow.Context, request repair.Request) (repair.Result, error) {
	return chore[repair.Result](ctx, step.RepairMap, time.Hour, request)
}

func retention(ctx workflow.Context) (step.Pruned, error) {
	return chore[step.Pruned](ctx, step.Prune, 12*time.Hour)
}

func periodic(ctx workflow.Context, job string) (step.Outcome, error) {
	return chore[step.Outcome](ctx, step.RunPeriodic, 12*time.Hour, job)
}
