// Package activities makes Temporal activities of Crosswalk's steps.
// It is the only place where errors become Temporal failures.
package activities

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"

	"github.com/crosswalk/crosswalk/internal/app/metrics"
	"github.com/crosswalk/crosswalk/internal/apply"
	"github.com/crosswalk/crosswalk/internal/apply/jobs"
	"github.com/crosswalk/crosswalk/internal/apply/lifecycle"
	"github.com/crosswalk/crosswalk/internal/apply/slots"
	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/loop"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/step"
	"github.com/crosswalk/crosswalk/internal/temporal/cluster"
	"github.com/crosswalk/crosswalk/internal/text"
)

// Set is what the activities work with. crosswalk.Worker builds one; other programs have no use for it.
type Set struct {
	// Inbox is the engine, and Shuttle lets its steps share transactions.
	Inbox   *apply.Engine
	Shuttle *apply.Batcher
	Slots   *slots.Slots
	Jobs    *jobs.Runner
	Cluster *cluster.Cluster
	Metrics *metrics.Metrics
	Log     *slog.Logger
	// Followers holds the consumers of the feed and the targets' senders, by name.
	Followers map[string]loop.Loop
	// Stored counts what a source has stored, and Reconcile compares a target.
	Stored    func(way string, counts intake.Counts)
	Reconcile func(context.Context, step.Reconcile) error
	// Changed is called after a step that may have freed allowance or ended a wait.
	Changed func()
}

// Register adds the activities to a worker.
func (s *Set) Register(r worker.ActivityRegistry) {
	for name, fn := range map[string]any{
		step.ResolveIdentifiers: s.resolveIdentifiers,
		step.EnrichIdentifiers:  s.enrichIdentifiers,
		step.InvokeHandler:      s.invokeHandler,
		step.RecordCancellation: s.recordCancellation,
		step.UntieRing:          s.openRing,
		step.RepairMap:          s.repairMap,
		step.Prune:              s.prune,
		step.RunPeriodic:        s.runPeriodic,
		step.Follow:             s.follow,
		step.ApplyBatches:       s.applyBatches,
		step.ApplyLane:          s.applyLane,
		step.EraseObject:        s.eraseObject,
		step.DeleteWorkflows:    s.deleteWorkflows,
		step.FetchRecords:       s.fetchRecords,
		step.CompareTarget:      s.compareTarget,
		step.ScanObjects:        s.scanObjects,
	} {
		r.RegisterActivityWithOptions(fn, activity.RegisterOptions{Name: name})
	}
}

func (s *Set) resolveIdentifiers(ctx context.Context, t step.Ticket) (step.Outcome, error) {
	out, err := s.step(ctx, t, apply.Resolve)
	if t.ByTimer && (out.Next == step.Enrich || out.Next == step.Invoke) {
		s.Metrics.TimerWakeups.Inc()
		s.Log.WarnContext(ctx, "the timer, not a signal, woke a message that could go on",
			"item", t.Name, "handler_id", t.HandlerID)
	}
	return s.report(ctx, t, out, err)
}

func (s *Set) enrichIdentifiers(ctx context.Context, t step.Ticket, looked step.Outcome) (step.Outcome, error) {
	if looked.Next != step.Enrich {
		// Should there be something to learn after all, InvokeHandler sees it under its locks.
		return looked, nil
	}
	defer s.Changed()
	out, err := s.step(ctx, t, apply.Enrich)
	return s.report(ctx, t, out, err)
}

func (s *Set) invokeHandler(ctx context.Context, t step.Ticket) (step.Outcome, error) {
	if !activity.GetInfo(ctx).IsLocalActivity {
		defer heartbeat(ctx)()
	}
	out, err := s.step(ctx, t, apply.Invoke)
	return s.report(ctx, t, out, err)
}

func (s *Set) recordCancellation(ctx context.Context, t step.Ticket) (step.Outcome, error) {
	defer s.Changed()
	return lifecycle.Cancel(ctx, s.Inbox.Pool, s.run(ctx, t))
}

// step sends a message to the engine, and an application's item, which has no identifiers, to its function.
func (s *Set) step(ctx context.Context, t step.Ticket, stage apply.Stage) (step.Outcome, error) {
	switch {
	case t.Queue == "" && activity.GetInfo(ctx).IsLocalActivity:
		return s.Shuttle.Step(ctx, s.run(ctx, t), t.Type, stage)
	case t.Queue == "":
		return s.retry(ctx, t)
	case stage == apply.Invoke:
		return s.Jobs.Work(ctx, s.run(ctx, t), t.Queue)
	}
	return s.Jobs.Look(ctx, s.run(ctx, t), t.Queue)
}

// retry is the handler's ordinary activity. An external handler's task queue has slots of its own.
func (s *Set) retry(ctx context.Context, t step.Ticket) (step.Outcome, error) {
	if activity.GetInfo(ctx).TaskQueue == s.Inbox.Config.TaskQueue {
		// Retries can pile up behind a handler that is stuck. They had better wait in Temporal than here.
		release, err := s.Slots.Take(ctx, t.Type, 2*time.Second)
		if err != nil {
			return step.Outcome{}, err
		}
		defer release()
	}
	return s.Inbox.Step(ctx, s.run(ctx, t), apply.Invoke)
}

// inSlot runs the work of a workflow that is not a message's, with a heartbeat, in a slot under a name of its own.
func inSlot[Result any](ctx context.Context, s *Set, name string, work func() (Result, error)) (result Result, err error) {
	defer heartbeat(ctx)()
	release, err := s.Slots.Take(ctx, "#"+name, 0)
	if err != nil {
		return result, err
	}
	defer s.Changed()
	defer release()
	return work()
}

func (s *Set) run(ctx context.Context, t step.Ticket) lifecycle.Run {
	execution := activity.GetInfo(ctx).WorkflowExecution
	return lifecycle.Run{
		Fence: queue.Fence{ID: t.Item, HandlerID: t.HandlerID, RunID: execution.RunID},
		Current: func(ctx context.Context) (bool, error) {
			current, err := s.Cluster.CurrentRun(ctx, execution.ID)
			return current.RunID == execution.RunID && current.Open(), err
		},
	}
}

// report logs and counts the outcome of an item's step.
func (s *Set) report(ctx context.Context, t step.Ticket, out step.Outcome, err error) (step.Outcome, error) {
	if err == nil && (out.Next == step.Enrich || out.Next == step.Invoke) {
		return out, nil
	}
	s.Changed()
	log := s.Log.With("item", t.Name, "handler_id", t.HandlerID)
	if out.Stack != "" {
		log = log.With("stack", out.Stack)
	}
	switch {
	case errors.Is(err, slots.ErrBusy):
		log.DebugContext(ctx, "waits for a slot", "type", t.Type)
		return step.Outcome{}, temporal.NewApplicationError(err.Error(), step.Busy)
	case err != nil:
		log.WarnContext(ctx, "a step was interrupted, and will run again", "error", err)
		return failure(out, err)
	case out.Next == step.Retry:
		log.WarnContext(ctx, "the handler failed, and will run again", "note", out.Note, "in", out.Delay)
	case out.Status == status.Failed:
		log.ErrorContext(ctx, "failed", "reason", out.Reason, "note", out.Note)
	default:
		log.DebugContext(ctx, string(out.Next), "status", out.Status, "note", out.Note, "object_id", out.ObjectID)
	}
	if !out.Recalled {
		s.Metrics.Outcomes.WithLabelValues(string(out.Status), string(out.Reason)).Inc()
	}
	return failure(out, nil)
}

// failure turns a bad outcome into a Temporal failure whose type is the reason, or "outage" if the item is not to blame.
func failure(out step.Outcome, err error) (step.Outcome, error) {
	const longest = 2000
	out.Note = text.Clip(out.Note, longest)
	switch {
	case err != nil:
		return step.Outcome{}, temporal.NewApplicationError(text.Clip(err.Error(), longest), "outage")
	case out.Next == step.Retry:
		return step.Outcome{}, temporal.NewApplicationErrorWithOptions(out.Note, string(status.Handler),
			temporal.ApplicationErrorOptions{NextRetryDelay: out.Delay})
	case out.Next == step.End && out.Status == status.Failed:
		return step.Outcome{}, temporal.NewNonRetryableApplicationError(out.Note, string(out.Reason), nil)
	}
	return out, nil
}

// heartbeat lets Temporal notice a dead worker within seconds, however long the activity may run.
func heartbeat(ctx context.Context) (stop func()) {
	beating, stop := context.WithCancel(ctx)
	go func() {
		ticker := time.NewTicker(step.HeartbeatTimeout / 4)
		defer ticker.Stop()
		for {
			select {
			case <-beating.Done():
				return
			case <-ticker.C:
				activity.RecordHeartbeat(ctx)
			}
		}
	}()
	return stop
}
