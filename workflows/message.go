// Package workflows holds Crosswalk's Temporal workflows. They decide nothing: PostgreSQL holds the
// facts, and each step reads them afresh. A workflow only keeps time.
//
// Open workflows outlive releases. Guard every change here with workflow.GetVersion; the
// histories in testdata are replayed to catch one that is not.
package workflows

import (
	"errors"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/step"
)

// Register adds Crosswalk's workflows to a worker or a replayer.
func Register(r worker.WorkflowRegistry) {
	r.RegisterWorkflowWithOptions(handleMessage, workflow.RegisterOptions{Name: step.MessageWorkflow})
	r.RegisterWorkflowWithOptions(untieRing, workflow.RegisterOptions{Name: step.RingWorkflow})
	r.RegisterWorkflowWithOptions(repairMap, workflow.RegisterOptions{Name: step.RepairWorkflow})
	r.RegisterWorkflowWithOptions(retention, workflow.RegisterOptions{Name: step.RetentionWorkflow})
	r.RegisterWorkflowWithOptions(periodic, workflow.RegisterOptions{Name: step.PeriodicWorkflow})
	r.RegisterWorkflowWithOptions(follow, workflow.RegisterOptions{Name: step.FollowWorkflow})
	r.RegisterWorkflowWithOptions(backfill, workflow.RegisterOptions{Name: step.BackfillWorkflow})
}

// longestHistory keeps a run far below Temporal's limits, and quick to replay.
const longestHistory = 1000

type message struct {
	ticket step.Ticket
	wake   workflow.ReceiveChannel
	status queue.Status

	// attempt is the handler's ordinary activity, while one is pending.
	attempt       workflow.Future
	cancelAttempt workflow.CancelFunc

	timersFired int
	outages     int
}

func handleMessage(ctx workflow.Context, ticket step.Ticket) (step.Outcome, error) {
	m := &message{ticket: ticket, wake: workflow.GetSignalChannel(ctx, step.WakeSignal)}
	return m.run(ctx)
}

// run begins every round with a fresh look. Wherever an operator resets the workflow to, it
// therefore asks PostgreSQL again instead of repeating an old answer.
func (m *message) run(ctx workflow.Context) (step.Outcome, error) {
	for {
		// A new run would not know of the cancellation, so that comes first.
		if ctx.Err() != nil {
			return m.cancelled(ctx)
		}
		if workflow.GetInfo(ctx).GetCurrentHistoryLength() >= longestHistory {
			return step.Outcome{}, workflow.NewContinueAsNewError(ctx, step.MessageWorkflow, m.ticket)
		}
		out, err := m.look(ctx)
		if err == nil && m.attempt == nil && (out.Next == step.Enrich || out.Next == step.Invoke) {
			out, err = m.enrich(ctx, out)
		}
		if err == nil && m.attempt == nil && out.Next == step.Invoke && out.TaskQueue == "" {
			out, err = m.local(ctx, step.InvokeHandler, out.Timeout+margin, m.ticket)
		}

		failure, _ := errors.AsType[*temporal.ApplicationError](err)
		switch {
		case failure != nil && failure.NonRetryable():
			m.show(ctx, queue.Failed, failure.Message(), nil)
			return step.Outcome{}, failure
		case failure != nil && failure.Type() == string(queue.Handler):
			m.show(ctx, queue.Retrying, failure.Message(), nil)
			m.pause(ctx, failure.NextRetryDelay(), "back-off after a failed attempt")
		case err != nil:
			m.outlast(ctx)
		case out.Next == step.Wait:
			m.park(ctx, out)
		case out.Next == step.Enrich, out.Next == step.Invoke:
			if result := m.awaitAttempt(ctx, out); result.Status == queue.Done {
				m.show(ctx, result.Status, result.Note, nil)
				return result, nil
			}
		default:
			m.show(ctx, out.Status, out.Note, nil)
			return out, nil
		}
	}
}

// cancelled marks the item, so that it no longer holds others back.
func (m *message) cancelled(ctx workflow.Context) (step.Outcome, error) {
	detached, release := workflow.NewDisconnectedContext(ctx)
	defer release()
	out, err := m.local(detached, step.RecordCancellation, stepTimeout, m.ticket)
	switch {
	case err != nil:
		// The dispatcher sees that the workflow was cancelled, and marks the item when it can.
	case out.Next == step.Retry:
		// A reset has replayed the cancellation, which only a new run can shake off.
		return step.Outcome{}, workflow.NewContinueAsNewError(detached, step.MessageWorkflow, m.ticket)
	case out.Status != queue.Terminated:
		m.show(detached, out.Status, out.Note, nil)
		return out, nil
	}
	m.show(detached, queue.Terminated, out.Note, nil)
	return step.Outcome{}, ctx.Err()
}

// outlast waits for an outage to end, without counting it against the message.
func (m *message) outlast(ctx workflow.Context) {
	m.pause(ctx, min(time.Second<<min(m.outages, 5), 30*time.Second), "the database is out of reach")
	m.outages++
}
