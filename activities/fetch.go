package activities

import (
	"context"
	"slices"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/intake/runner"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/source"
	"github.com/crosswalk/crosswalk/internal/step"
)

// untilStopped returns a context that also ends when the worker stops, so that another goes on at once.
func untilStopped(ctx context.Context) (context.Context, context.CancelFunc) {
	stopped := activity.GetWorkerStopChannel(ctx)
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		select {
		case <-stopped:
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

func (s *Set) fetchRecords(ctx context.Context, f step.Fetch) (done step.Fetched, _ error) {
	defer heartbeat(ctx)()
	ctx, cancel := untilStopped(ctx)
	defer cancel()
	cfg, failures := s.Inbox.Config, s.Metrics.IntakeErrors.WithLabelValues(source.Way(f.Source))
	paused, err := source.Paused(ctx, s.Inbox.Pool)
	if _, known := cfg.Sources[f.Source]; err != nil || !known || slices.Contains(paused, f.Source) && !f.ByHand {
		return done, err
	}
	from, err := source.New(cfg, f.Source)
	if err != nil {
		return done, err
	}
	from.Wish = source.Wish{Complete: f.Complete, Backfill: f.Backfill}
	r := &runner.Runner{Backend: from, Way: source.Way(f.Source), Config: cfg, Pool: s.Inbox.Pool, Log: s.Log, Stored: s.Stored}
	// Whoever asks by hand wants what the source has now, and not only the rest of a run that was cut off.
	for again := true; again; again = again && f.ByHand {
		switch again, err = r.Pass(ctx); {
		case err != nil:
			s.Log.WarnContext(ctx, "a run was interrupted, and will go on", "source", f.Source, "error", err)
			return done, temporal.NewApplicationError("the run was interrupted; the worker's log says why", "outage")
		case from.Last == nil:
			return done, temporal.NewApplicationErrorWithOptions("another run of the source is open", step.Busy,
				temporal.ApplicationErrorOptions{NextRetryDelay: time.Second})
		}
		done = step.Fetched{Run: from.Last.ID, Records: done.Records + from.Last.Records, Messages: done.Messages + from.Last.Messages}
	}
	if from.Last.Problem == "" {
		return done, nil
	}
	failures.Inc()
	s.Log.WarnContext(ctx, "a run has failed", "source", f.Source, "cause", from.Last.Cause)
	return done, temporal.NewNonRetryableApplicationError(from.Last.Cause, step.SourceFailed, nil, done)
}

func (s *Set) compareTarget(ctx context.Context, r step.Reconcile) (step.Outcome, error) {
	defer heartbeat(ctx)()
	ctx, cancel := untilStopped(ctx)
	defer cancel()
	if err := s.Reconcile(ctx, r); err != nil {
		s.Log.WarnContext(ctx, "a comparison was interrupted", "target", r.Target, "error", err)
		return step.Outcome{}, temporal.NewApplicationErrorWithOptions("the comparison was interrupted; the worker's log says why", "outage",
			temporal.ApplicationErrorOptions{NonRetryable: handler.AtFault(err, false)})
	}
	return step.Outcome{Next: step.End, Status: status.Done}, nil
}
