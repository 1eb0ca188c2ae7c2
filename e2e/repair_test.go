package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"golang.org/x/sync/errgroup"

	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/step"
)

// keepSystemWorkflow stores the history of the one completed workflow of a type.
func (e *env) keepSystemWorkflow(workflowType string, variant ...string) {
	e.t.Helper()
	eventually(e.t, "a "+workflowType+" workflow has completed", func() bool {
		listed, err := e.temporal.ListWorkflow(e.t.Context(), &workflowservice.ListWorkflowExecutionsRequest{
			Query: fmt.Sprintf("WorkflowType = '%s' AND TaskQueue = '%s' AND ExecutionStatus = 'Completed'", workflowType, e.Config.TaskQueue),
		})
		if err != nil || len(listed.GetExecutions()) == 0 {
			return false
		}
		execution := listed.GetExecutions()[0].GetExecution()
		e.keep(strings.Join(append([]string{workflowType}, variant...), "-"), execution.GetWorkflowId(), execution.GetRunId())
		return true
	})
}

func TestConflictMergeRetryEndsAsOneObjectUnderTraffic(t *testing.T) {
	e := newEnv(t, "")
	e.worker()
	e.worker()
	e.Accept("A/0 customer A:1", "B/0 customer B:7", "C/both customer A:1 B:7")
	e.until(status.Failed, "C/both")
	keep, drop := e.Entry("A/0").ObjectID, e.Entry("B/0").ObjectID
	require.Contains(t, e.starter("why", "C/both"), "failed (conflict): A:1 leads to customer "+keep)

	merged := make(chan struct{})
	var traffic errgroup.Group
	sent := 0
	traffic.Go(func() error {
		for after := 0; after < 5; sent++ {
			select {
			case <-merged:
				after++
			default:
			}
			n := sent + 1
			if _, err := intake.Store(t.Context(), e.Pool, e.Config, e.Records(
				fmt.Sprintf(`A/%d customer A:1 {"a":%d}`, n, n), fmt.Sprintf(`B/%d customer B:7 {"b":%d}`, n, n),
				fmt.Sprintf("O/%d order O:%d customer>customer/B:7", n, n))); err != nil {
				return err
			}
			e.until(status.Done, fmt.Sprintf("O/%d", n))
		}
		return nil
	})
	eventually(t, "orders refer to the object that will go", func() bool { return e.Count(`effects where type = 'order'`) >= 5 })
	out := e.starter("ids", "merge", "customer", keep, drop, "--retry", "--by", "ops", "--why", "same firm")
	close(merged)
	require.NoError(t, traffic.Wait())
	require.Contains(t, out, "1 messages retried")

	e.drained()
	e.Is(status.Done, "C/both")
	require.Equal(t, []string{keep}, e.Texts(`select id from crosswalk.documents where type = 'customer'`))
	require.JSONEq(t, fmt.Sprintf(`{"a":%d,"b":%d}`, sent, sent), string(e.Object("customer", "B:7").Data))
	require.Equal(t, sent, e.Count(`crosswalk.documents where refs->'customer'->>'id' = $1`, keep))
	require.Regexp(t, `ops +merge .* same firm`, e.starter("audit", "--object", drop))
	require.Contains(t, e.try(1, "ids", "merge", "customer", keep, "mistyped").stderr, "there is no customer mistyped")
	e.keepSystemWorkflow(step.RepairWorkflow)
}

func TestRingsResolveWithoutATimerOrFailByName(t *testing.T) {
	e := newEnv(t, "types: {strict: {deferrable: []}}")
	e.worker()
	e.worker()
	lines := []string{"S/dept dept D:1 head>person/P:1", "S/head person P:1 dept>dept/D:1"}
	for i := range 50 {
		lines = append(lines, fmt.Sprintf("S/%d t A:%d next>t/A:%d", i, i, (i+1)%50))
	}
	e.starter("send", "--wait", e.messages(lines...))
	require.Len(t, e.Effects(), 52)
	require.Equal(t, 50, e.Count(`crosswalk.documents a join crosswalk.documents b on b.id = a.refs->'next'->>'id'`))
	e.runIs(completed, "S/dept")
	e.keepSystemWorkflow(step.RingWorkflow)

	e.try(1, "send", "--wait", e.messages("S/a strict A:1 next>strict/A:2", "S/b strict A:2 next>strict/A:1"))
	require.Contains(t, e.Failed("S/b", status.Cycle), "S/b waits on S/a (reference next); S/a waits on S/b")
	e.runIs(failed, "S/a")
}

func TestGroupsFinishWhenTheRootIsLastOrAMemberNeedsALaterOne(t *testing.T) {
	e := newEnv(t, "")
	e.worker()
	e.starter("send", "--wait", e.messages("S/a t A:1 root=r c>x/X:1", "S/b t A:2 root=r", "S/c x X:1 root=r", "S/r t A:3"))
	require.Equal(t, []string{"S/r", "S/b", "S/c", "S/a"}, e.Effects())
}

func TestTheRetentionScheduleRemovesOldBodies(t *testing.T) {
	e := newEnv(t, "retention: {bodies: 1ms}")
	e.worker()
	file := e.messages("S/1 t A:1")
	e.starter("send", "--wait", file)
	e.Accept("S/2 t A:2 r>x/X:1")
	// Retention keeps a body until the index has taken it.
	e.indexed()
	schedule := e.temporal.ScheduleClient().GetHandle(t.Context(), step.ScheduleID(e.Config.TaskQueue, "retention"))
	eventually(t, "the schedule exists", func() bool { return schedule.Trigger(t.Context(), client.ScheduleTriggerOptions{}) == nil })
	eventually(t, "one body is left", func() bool {
		return slices.Equal(e.Texts(`select envelope->>'MessageID' from crosswalk.bodies`), []string{"2"})
	})
	require.Contains(t, e.starter("send", file), "1 duplicates")
	require.Contains(t, e.starter("show", "S/1"), "done")
	e.keepSystemWorkflow(step.RetentionWorkflow)
}
