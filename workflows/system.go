package workflows

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/crosswalk/crosswalk/internal/step"
)

// runActivity runs one ordinary activity until it succeeds or fails for good.
func runActivity[Result any](ctx workflow.Context, activity string, limit time.Duration, args ...any) (result Result, err error) {
	err = startActivity(ctx, activity, limit, args...).Get(ctx, &result)
	return result, err
}

func startActivity(ctx workflow.Context, activity string, limit time.Duration, args ...any) workflow.Future {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: limit,
		HeartbeatTimeout:    step.HeartbeatTimeout,
		RetryPolicy:         &temporal.RetryPolicy{MaximumInterval: 30 * time.Second},
	})
	return workflow.ExecuteActivity(ctx, activity, args...)
}

func openRing(ctx workflow.Context, members []int64) (step.Outcome, error) {
	return runActivity[step.Outcome](ctx, step.UntieRing, time.Hour, members)
}

func repairMap(ctx workflow.Context, request step.Repair) (step.Repaired, error) {
	return runActivity[step.Repaired](ctx, step.RepairMap, time.Hour, request)
}

func retention(ctx workflow.Context) (step.Pruned, error) {
	return runActivity[step.Pruned](ctx, step.Prune, 12*time.Hour)
}

func periodic(ctx workflow.Context, job string) (step.Outcome, error) {
	return runActivity[step.Outcome](ctx, step.RunPeriodic, 12*time.Hour, job)
}

// longestRun is far above what any source takes. A run that is cut off goes on where it was.
const longestRun = 7 * 24 * time.Hour

func fetch(ctx workflow.Context, f step.Fetch) (step.Fetched, error) {
	return runActivity[step.Fetched](ctx, step.FetchRecords, longestRun, f)
}

func reconcile(ctx workflow.Context, r step.Reconcile) (step.Outcome, error) {
	return runActivity[step.Outcome](ctx, step.CompareTarget, longestRun, r)
}

func scan(ctx workflow.Context, s step.Scan) (step.Scanned, error) {
	return runActivity[step.Scanned](ctx, step.ScanObjects, longestRun, s)
}
