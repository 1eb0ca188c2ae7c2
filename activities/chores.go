package activities

import (
	"context"
	"errors"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/repair"
	"github.com/crosswalk/crosswalk/internal/step"
)

func (s *Set) untieRing(ctx context.Context, members []int64) (step.Outcome, error) {
	defer heartbeat(ctx)()
	defer s.Changed()
	out, err := s.Inbox.Untie(ctx, members)
	s.Log.DebugContext(ctx, "tried a ring", "workflow_id", activity.GetInfo(ctx).WorkflowExecution.ID, "status", out.Status, "error", err)
	return failure(out, err)
}

func (s *Set) repairMap(ctx context.Context, request repair.Request) (repair.Result, error) {
	defer heartbeat(ctx)()
	defer s.Changed()
	result, err := repair.Run(ctx, s.Inbox, request)
	// An operator is waiting, and would rather hear of a handler's error than have it retried.
	if _, fault := errors.AsType[*handler.Fault](err); fault || pg.Code(err) != "" && !pg.Passing(err) {
		return result, temporal.NewNonRetryableApplicationError(err.Error(), string(queue.Handler), nil)
	}
	if errors.Is(err, repair.ErrRefused) {
		return result, temporal.NewNonRetryableApplicationError(err.Error(), "refused", nil)
	}
	return result, err
}

func (s *Set) prune(ctx context.Context) (pruned step.Pruned, err error) {
	defer heartbeat(ctx)()
	pruned.Bodies, err = journal.PruneBodies(ctx, s.Inbox.Pool, s.Inbox.Config.Retention.KeepBodies())
	return pruned, err
}
