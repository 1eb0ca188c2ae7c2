package activities

import (
	"context"

	"go.temporal.io/sdk/temporal"

	"github.com/crosswalk/crosswalk/internal/ops/erase"
	"github.com/crosswalk/crosswalk/internal/step"
)

func (s *Set) eraseObject(ctx context.Context, requestID string) (step.Erased, error) {
	if err := erase.FindTaskQueues(ctx, s.Inbox.Pool, s.Cluster); err != nil {
		return step.Erased{}, s.discreet(ctx, err)
	}
	auditID, err := inSlot(ctx, s, "erase", func() (int64, error) { return erase.Run(ctx, s.Inbox, requestID) })
	return step.Erased{AuditID: auditID}, s.discreet(ctx, err)
}

func (s *Set) deleteWorkflows(ctx context.Context, erased step.Erased) (_ step.Erased, err error) {
	defer heartbeat(ctx)()
	purger := erase.Purger{Pool: s.Inbox.Pool, Cluster: s.Cluster}
	erased.Runs, err = purger.Purge(ctx, erased.AuditID)
	return erased, s.discreet(ctx, err)
}

// discreet keeps an error's text out of the history, since it may name what is being erased.
func (s *Set) discreet(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	s.Log.WarnContext(ctx, "an erasure was interrupted, and will go on", "error", err)
	return temporal.NewApplicationError("the erasure was interrupted; the worker's log says why", "outage")
}
