// Package workflows holds Crosswalk's Temporal workflows. They decide nothing: PostgreSQL holds the
// facts, and each step reads them afresh. A workflow only keeps time.
//
// Open workflows outlive releases. Guard every change here with workflow.GetVersion; the
// histories in testdata are replayed to catch one that is not.
package workflows

import (
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/step"
)

// Register adds Crosswalk's workflows to a worker or a replayer.
func Register(r worker.WorkflowRegistry) {
	r.RegisterWorkflowWithOptions(handleMessage, workflow.RegisterOptions{Name: step.MessageWorkflow})
	r.RegisterWorkflowWithOptions(openRing, workflow.RegisterOptions{Name: step.RingWorkflow})
	r.RegisterWorkflowWithOptions(repairMap, workflow.RegisterOptions{Name: step.RepairWorkflow})
	r.RegisterWorkflowWithOptions(retention, workflow.RegisterOptions{Name: step.RetentionWorkflow})
	r.RegisterWorkflowWithOptions(periodic, workflow.RegisterOptions{Name: step.PeriodicWorkflow})
	r.RegisterWorkflowWithOptions(follow, workflow.RegisterOptions{Name: step.FollowWorkflow})
	r.RegisterWorkflowWithOptions(backfill, workflow.RegisterOptions{Name: step.BackfillWorkflow})
	r.RegisterWorkflowWithOptions(erase, workflow.RegisterOptions{Name: step.EraseWorkflow})
	r.RegisterWorkflowWithOptions(fetch, workflow.RegisterOptions{Name: step.FetchWorkflow})
	r.RegisterWorkflowWithOptions(reconcile, workflow.RegisterOptions{Name: step.ReconcileWorkflow})
	r.RegisterWorkflowWithOptions(scan, workflow.RegisterOptions{Name: step.ScanWorkflow})
}

// longestHistory keeps a run far below Temporal's limits, and quick to replay.
const longestHistory = 1000

type message struct {
	ticket step.Ticket
	wake   workflow.ReceiveChannel
	status status.Status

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

		result := m.resolve(ctx)
		if result.goesOn() {
			result = m.enrich(ctx, result)
		}
		if result.goesOn() {
			result = m.invoke(ctx, result)
		}
		if result.ends() {
			return m.end(ctx, result)
		}
		m.wait(ctx, result)
	}
}

// end closes the workflow. That of a failed message fails too, so that the UI shows it as such.
func (m *message) end(ctx workflow.Context, r result) (step.Outcome, error) {
	m.show(ctx, r.Status, r.Note, nil)
	if r.failure != nil {
		return step.Outcome{}, r.failure
	}
	return r.Outcome, nil
}

// cancelled marks the item, so that it no longer holds others back.
func (m *message) cancelled(ctx workflow.Context) (step.Outcome, error) {
	detached, release := workflow.NewDisconnectedContext(ctx)
	defer release()
	out := m.local(detached, step.RecordCancellation, stepTimeout, m.ticket).Outcome
	switch {
	case out.Next == outage:
		// The dispatcher sees that the workflow was cancelled, and marks the item when it can.
	case out.Next == step.Retry:
		// A reset has replayed the cancellation, which only a new run can shake off.
		return step.Outcome{}, workflow.NewContinueAsNewError(detached, step.MessageWorkflow, m.ticket)
	case out.Status != status.Terminated:
		m.show(detached, out.Status, out.Note, nil)
		return out, nil
	}
	m.show(detached, status.Terminated, out.Note, nil)
	return step.Outcome{}, ctx.Err()
}
