package e2e

import (
	"context"
	"encoding/json"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/app"
	"github.com/crosswalk/crosswalk/internal/apply/backfill"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/handler/docstore"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/step"
)

func TestABackfillGivesWorkflowsOnlyToWhatWaitsOrFails(t *testing.T) {
	e := newEnv(t, "")
	e.Return("S/bad", handler.Failf("no"))
	e.worker()
	file := e.messages(slices.Concat(
		numbered(50, "S/o# order O:# customer>customer/C:#"), numbered(50, "S/c# customer C:#"),
		[]string{"S/bad t A:1", "S/orphan order O:x customer>customer/C:x"})...)
	require.Contains(t, e.try(1, "backfill", file).stdout, "1 waiting, 1 failed, 100 done")
	run, err := e.temporal.CurrentRun(t.Context(), e.workflowID("S/o1"))
	require.NoError(t, err)
	require.Zero(t, run)
	e.keepSystemWorkflow(step.BackfillWorkflow)

	require.Contains(t, e.try(1, "backfill", file, e.messages("S/cx customer C:x")).stdout, "1 accepted, 102 duplicates")
	e.until(status.Done, "S/orphan")
	require.Len(t, e.Effects(), 102)
	e.indexed()
	require.Equal(t, "S/o7", e.Search("ref=C:7 status=done"))
}

func TestABackfillResumesAfterItsStarterItsWorkerAndItsWorkflowHaveGone(t *testing.T) {
	e := newEnv(t, "")
	all := append(numbered(40, "S/o# order O:# customer>customer/C:#"), numbered(40, "S/c# customer C:#")...)
	e.Load(all[:60]...)
	reached := make(chan struct{}, 1)
	e.On("S/c10", func(ctx context.Context, _ *handler.Delivery) error {
		reached <- struct{}{}
		e.On("S/c10", nil)
		_, err := e.Pool.Exec(ctx, `select pg_terminate_backend(pid) from pg_locks where locktype = 'advisory' and mode = 'ExclusiveLock'
			and granted and database = (select oid from pg_database where datname = current_database())`)
		return err
	})
	stop := e.worker()
	<-reached
	stop()
	require.NoError(t, e.temporal.TerminateWorkflow(t.Context(), step.SystemWorkflowID(e.Config.TaskQueue, "backfill"), "", "test"))

	file := e.messages(all...)
	e.try(3, "backfill", "--timeout", "100ms", file)
	e.worker()
	require.Contains(t, e.starter("backfill", file), "80 done")
	require.Len(t, e.Effects(), 80)
	require.Equal(t, 1, e.Count(`(select distinct handler_id from crosswalk.messages) h`), "none needed a workflow of its own")
}

func TestBatchesOfOneTypeRunSideBySideAndKeepEachObjectsOrder(t *testing.T) {
	e := newEnv(t, "")
	// The first message and one of the second batch each go on only once the other's handler has begun.
	var meeting sync.WaitGroup
	meeting.Add(2)
	for _, name := range []string{"S/a0", "S/a599"} {
		arrive := sync.OnceFunc(meeting.Done)
		e.On(name, func(context.Context, *handler.Delivery) error { arrive(); meeting.Wait(); return nil })
	}
	e.worker()
	e.worker()
	e.Load(slices.Concat(numbered(600, `S/a# customer S:# {"v": 1}`), numbered(600, `S/b# customer S:# {"v": 2}`),
		numbered(300, "S/o# order S:# customer>customer/S:#"), numbered(40, `S/h# customer S:0 {"h": #}`))...)
	require.NoError(t, backfill.Seal(t.Context(), e.Pool))
	e.drained()
	require.Len(t, e.Effects(), 1540)
	require.Equal(t, 600, e.Count(`crosswalk.documents where data ->> 'v' = '2'`))
	require.JSONEq(t, `{"v": 2, "h": 39}`, string(e.Object("customer", "S:0").Data))
	require.Equal(t, 1, e.Count(`crosswalk.lanes`))
	e.keepSystemWorkflow(step.BackfillWorkflow, "in-lanes")
}

func TestTheCongressDataGoesThroughABackfill(t *testing.T) {
	if _, err := os.Stat(*congress + "/messages.jsonl"); *congress == "" || err != nil {
		t.Skip("the congress data is not part of the project; name its folder with -congress")
	}
	var expected map[string]counts
	require.NoError(t, json.Unmarshal([]byte(readFile(t, *congress+"/expected.json")), &expected))
	e := newEnv(t, "")
	e.worker(func(s *app.Service) { s.Handlers.Default = docstore.Handler() })
	e.starter("backfill", "--wait", *congress+"/messages.jsonl")
	want, got := expected["messages.jsonl"], ask[counts](e, "status")
	require.Subset(t, got.Messages, want.Messages)
	require.Equal(t, want.Objects, got.Objects)
	require.Equal(t, want.Identifiers, got.Identifiers)
}
