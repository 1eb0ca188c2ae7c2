package workflows

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/crosswalk/crosswalk/internal/step"
)

const (
	stepTimeout = 2 * time.Minute
	// margin is what a step may need on top of its handler's time.
	margin = 30 * time.Second
)

// local runs a step inside the workflow task, so that a message which goes straight through costs
// Temporal a single task. The workflow does the retrying, since it knows why a step failed.
func (m *message) local(ctx workflow.Context, name string, timeout time.Duration, args ...any) (out step.Outcome, err error) {
	ctx = workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{
		StartToCloseTimeout: timeout,
		RetryPolicy:         &temporal.RetryPolicy{MaximumAttempts: 1},
	})
	if err = workflow.ExecuteLocalActivity(ctx, name, args...).Get(ctx, &out); err == nil {
		m.outages = 0
	}
	return out, err
}

func (m *message) look(ctx workflow.Context) (step.Outcome, error) {
	for m.wake.ReceiveAsync(nil) { //nolint:revive // This look answers every signal so far.
	}
	out, err := m.local(ctx, step.ResolveIdentifiers, stepTimeout, m.ticket)
	m.ticket.ByTimer = false
	return out, err
}

func (m *message) enrich(ctx workflow.Context, looked step.Outcome) (step.Outcome, error) {
	return m.local(ctx, step.EnrichIdentifiers, stepTimeout, m.ticket, looked)
}

// awaitAttempt runs the handler as an ordinary activity, which the UI shows as pending with its last
// failure. It returns when that ends or a signal comes. Any result but done is left to the next look.
func (m *message) awaitAttempt(ctx workflow.Context, out step.Outcome) (result step.Outcome) {
	if m.attempt == nil {
		var attemptCtx workflow.Context
		attemptCtx, m.cancelAttempt = workflow.WithCancel(workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
			TaskQueue:           out.TaskQueue,
			StartToCloseTimeout: out.Timeout + margin,
			HeartbeatTimeout:    step.HeartbeatTimeout,
			// Only outages are left to this policy. The step counts the handler's attempts and names their delay.
			RetryPolicy: &temporal.RetryPolicy{InitialInterval: time.Second, MaximumInterval: 30 * time.Second},
		}))
		m.attempt = workflow.ExecuteActivity(attemptCtx, step.InvokeHandler, m.ticket)
		m.show(ctx, out.Status, "the handler is running; see the pending activity", nil)
	}
	if m.await(ctx, m.attempt) {
		_ = m.attempt.Get(ctx, &result)
		m.dropAttempt()
	}
	return result
}

func (m *message) dropAttempt() {
	if m.attempt != nil {
		m.cancelAttempt()
		m.attempt = nil
	}
}
