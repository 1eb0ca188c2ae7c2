package app

import (
	"context"
	"fmt"
	"sync"
	"time"

	"go.temporal.io/sdk/worker"

	"github.com/crosswalk/crosswalk/activities"
	"github.com/crosswalk/crosswalk/internal/apply"
	"github.com/crosswalk/crosswalk/internal/loop"
	"github.com/crosswalk/crosswalk/workflows"
)

// pollTemporal waits for Temporal, and takes its tasks until ctx ends or the SDK gives up. It calls started on the way.
func (g *generation) pollTemporal(ctx context.Context, started func()) error {
	s := g.service
	if err := loop.Until(ctx, g.log, "reach Temporal at "+g.config.TemporalAddress, s.prepareTemporal); err != nil {
		return err
	}
	// Steps that are still running once the workers have stopped are cancelled, and their transactions with them.
	steps, cancelSteps := context.WithCancel(context.WithoutCancel(ctx))
	defer cancelSteps()
	var stopped sync.WaitGroup
	defer stopped.Wait()
	polling, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)

	set := &activities.Set{
		Inbox: g.engine, Shuttle: apply.NewBatcher(g.engine, s.slots, s.notifiers.busy), Slots: s.slots,
		Jobs: g.jobs, Followers: g.followers, Cluster: s.cluster, Metrics: s.metrics, Log: g.log, Changed: s.notifiers.changed,
		Stored: s.delivered, Reconcile: g.reconcile,
	}
	// The main task queue keeps the SDK's high limits: a limit that all types share would let one use it up.
	options := worker.Options{
		BackgroundActivityContext: steps, WorkerStopTimeout: stopTimeout, OnFatalError: giveUp, DisableRegistrationAliasing: true,
	}
	workers := []worker.Worker{worker.New(s.cluster.Client, g.config.TaskQueue, options)}
	workflows.Register(workers[0])
	for taskQueue, size := range g.sideQueues() {
		options.DisableWorkflowWorker, options.MaxConcurrentActivityExecutionSize = true, size
		workers = append(workers, worker.New(s.cluster.Client, taskQueue, options))
	}
	for _, w := range workers {
		set.Register(w)
		if err := w.Start(); err != nil {
			return fmt.Errorf("start the Temporal worker: %w", err)
		}
		stopped.Go(func() {
			<-polling.Done()
			w.Stop()
		})
	}
	started()
	s.ready.Do(func() {
		g.log.InfoContext(ctx, "the worker is ready",
			"task_queue", g.config.TaskQueue, "system_id", g.config.SystemID, "revision", g.config.Revision)
		close(s.Ready)
	})

	<-polling.Done()
	if ctx.Err() == nil {
		g.log.WarnContext(ctx, "Temporal has turned the worker away; it starts again when it can", "error", context.Cause(polling))
	}
	return nil
}

func (s *Service) prepareTemporal(ctx context.Context) error {
	return s.cluster.Prepare(ctx, 10*time.Second)
}
