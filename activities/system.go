package activities

import (
	"context"
	"errors"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/ops/erase"
	"github.com/crosswalk/crosswalk/internal/ops/lookalike"
	"github.com/crosswalk/crosswalk/internal/ops/repair"
	"github.com/crosswalk/crosswalk/internal/owner"
	"github.com/crosswalk/crosswalk/internal/step"
)

func (s *Set) openRing(ctx context.Context, members []int64) (step.Outcome, error) {
	out, err := inSlot(ctx, s, "ring", func() (step.Outcome, error) { return s.Inbox.OpenRing(ctx, members) })
	s.Log.DebugContext(ctx, "tried a ring",
		"workflow_id", activity.GetInfo(ctx).WorkflowExecution.ID, "status", out.Status, "error", err)
	return failure(out, err)
}

func (s *Set) repairMap(ctx context.Context, request step.Repair) (step.Repaired, error) {
	result, err := inSlot(ctx, s, "repair", func() (step.Repaired, error) { return repair.Run(ctx, s.Inbox, request) })
	if errors.Is(err, repair.ErrRefused) {
		return result, temporal.NewNonRetryableApplicationError(err.Error(), "refused", nil)
	}
	// An operator is waiting, and would rather hear of a handler's error than have it retried.
	return result, finalIfAtFault(err)
}

// runPeriodic leaves a failed run to the schedule, whose next run covers its span.
func (s *Set) runPeriodic(ctx context.Context, name string) (step.Outcome, error) {
	return inSlot(ctx, s, "job", func() (step.Outcome, error) {
		if err := s.Jobs.Tick(ctx, name); err != nil {
			s.Log.WarnContext(ctx, "a periodic job failed", "job", name, "error", err)
			return step.Outcome{}, finalIfAtFault(err)
		}
		return step.Outcome{Next: step.End, Status: status.Done}, nil
	})
}

func finalIfAtFault(err error) error {
	if handler.AtFault(err, true) {
		return temporal.NewNonRetryableApplicationError(err.Error(), string(status.Handler), nil)
	}
	return err
}

func (s *Set) prune(ctx context.Context) (step.Pruned, error) {
	return inSlot(ctx, s, "retention", func() (step.Pruned, error) {
		// This finishes an erasure whose workflow someone has terminated.
		_, err := (&erase.Purger{Pool: s.Inbox.Pool, Cluster: s.Cluster}).Pass(ctx, 0)
		_ = s.discreet(ctx, err)
		return owner.Prune(ctx, s.Inbox.Pool, s.Inbox.Config)
	})
}

func (s *Set) scanObjects(ctx context.Context, request step.Scan) (step.Scanned, error) {
	defer heartbeat(ctx)()
	ctx, cancel := untilStopped(ctx)
	defer cancel()
	finder := lookalike.For(s.Inbox, request.Type)
	if finder == nil {
		return step.Scanned{Type: request.Type}, nil
	}
	done, err := finder.Scan(ctx, request.DryRun)
	if err != nil {
		s.Log.WarnContext(ctx, "a scan for look-alikes was interrupted", "type", request.Type, "error", err)
		return done, temporal.NewApplicationErrorWithOptions("the scan was interrupted; the worker's log says why", "outage",
			temporal.ApplicationErrorOptions{NonRetryable: handler.AtFault(err, false)})
	}
	return done, nil
}
