package workflows

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/step"
	"github.com/crosswalk/crosswalk/internal/text"
)

// park waits for a signal. The timer is a safety net, and doubles each time it fires.
func (m *message) park(ctx workflow.Context, out step.Outcome) {
	const longestTimer = 6 * time.Hour
	m.dropAttempt()
	m.show(ctx, queue.Waiting, out.Note, out.Awaits)

	timer := max(min(out.Delay<<min(m.timersFired, 15), longestTimer), out.Delay)
	if out.Patience > 0 {
		timer = min(timer, out.Patience)
	}
	if m.pause(ctx, timer, out.Note) {
		m.timersFired++
		m.ticket.ByTimer = true
	}
}

// pause waits on a durable timer and the signal, and reports whether it was the timer that ended it.
func (m *message) pause(ctx workflow.Context, d time.Duration, summary string) bool {
	timerCtx, stop := workflow.WithCancel(ctx)
	defer stop()
	return m.await(ctx, workflow.NewTimerWithOptions(timerCtx, d, workflow.TimerOptions{Summary: text.Clip(text.Line(summary), 200)}))
}

// await returns when the future is ready, which it reports, or when a signal comes.
// The signal is received into nil, so that no payload can do harm.
func (m *message) await(ctx workflow.Context, future workflow.Future) (ready bool) {
	workflow.NewSelector(ctx).
		AddReceive(m.wake, func(c workflow.ReceiveChannel, _ bool) { c.ReceiveAsync(nil) }).
		AddFuture(future, func(workflow.Future) { ready = true }).
		Select(ctx)
	return ready
}

// show tells Temporal's UI where the message stands.
func (m *message) show(ctx workflow.Context, status queue.Status, note string, awaits []string) {
	details := "**" + string(status) + "**"
	if note != "" {
		details += ": " + text.Markdown(note, 4000)
	}
	workflow.SetCurrentDetails(ctx, details)

	if status == "" || status == m.status && awaits == nil {
		return
	}
	updates := []temporal.SearchAttributeUpdate{step.StatusAttribute.ValueSet(string(status))}
	if awaits != nil {
		updates = append(updates, step.AwaitsAttribute.ValueSet(awaits))
	} else if workflow.GetTypedSearchAttributes(ctx).ContainsKey(step.AwaitsAttribute) {
		updates = append(updates, step.AwaitsAttribute.ValueUnset())
	}
	m.status = status
	if err := workflow.UpsertTypedSearchAttributes(ctx, updates...); err != nil {
		workflow.GetLogger(ctx).Warn("cannot set search attributes", "handler_id", m.ticket.HandlerID, "error", err)
	}
}
