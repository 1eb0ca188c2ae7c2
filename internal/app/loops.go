package app

import (
	"context"
	"errors"
	"time"

	"github.com/crosswalk/crosswalk/internal/apply/backfill"
	"github.com/crosswalk/crosswalk/internal/feed"
	"github.com/crosswalk/crosswalk/internal/index"
	"github.com/crosswalk/crosswalk/internal/journal/traffic"
	"github.com/crosswalk/crosswalk/internal/loop"
	"github.com/crosswalk/crosswalk/internal/ops/operate"
	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/queue/waits"
	"github.com/crosswalk/crosswalk/internal/step"
	"github.com/crosswalk/crosswalk/internal/temporal/cluster"
	"github.com/crosswalk/crosswalk/internal/temporal/dispatch"
)

// passLimit is far above what a pass of Crosswalk's own takes.
const passLimit = time.Minute

func (s *Service) loops() []loop.Loop {
	d := &dispatch.Dispatcher{Pool: s.pool, Cluster: s.cluster, Log: s.Log, Dispatched: s.notifiers.dispatched}
	watcher := dispatch.NewWatcher(d)
	surges := &backfill.Surges{Pool: s.pool, Config: s.Config}
	loops := []loop.Loop{
		{
			Name: "start workflows", Every: idleEvery, Gap: 5 * time.Millisecond, Notifier: s.notifiers.start,
			Pass: func(ctx context.Context) (bool, error) {
				moved, err := surges.Pass(ctx)
				if err != nil {
					return false, err
				}
				if moved {
					s.notifiers.backfill.Notify()
				}
				// A type that is slow has an allowance of its own for as long as that lasts.
				slow, _ := s.slots.Slow()
				err = d.StartNext(ctx, queue.Pace{
					Allowance: s.Config.MaxInFlight, Separate: append(slow, s.Handlers.External()...), Queues: s.Jobs.Queues(),
				})
				if err != nil {
					s.notifiers.setUp.Notify()
				}
				return false, err
			},
		},
		{
			Name: "wake parked messages", Every: idleEvery, Gap: 5 * time.Millisecond, Notifier: s.notifiers.wake,
			Pass: func(ctx context.Context) (bool, error) {
				moreWakeups, err := waits.Wake(ctx, s.pool, s.Config.SystemID)
				if err != nil {
					return false, err
				}
				_, crowded := s.slots.Slow()
				moreSignals, err := d.Signal(ctx, crowded)
				return moreWakeups || moreSignals, err
			},
		},
		{
			Name: "number events", Every: idleEvery, Gap: 200 * time.Millisecond, Notifier: s.notifiers.sequence,
			Pass: func(ctx context.Context) (bool, error) { return feed.Sequence(ctx, s.pool) },
		},
		{
			Name: "start the backfill", Every: idleEvery, Gap: 50 * time.Millisecond, Notifier: s.notifiers.backfill,
			Pass: (&dispatch.Backfiller{Dispatcher: d}).Ensure,
		},
		{
			Name: "look for rings", Every: idleEvery, Gap: 500 * time.Millisecond, Notifier: s.notifiers.rings,
			Pass: (&dispatch.RingFinder{Dispatcher: d, Own: s.Config.SystemID}).Find,
		},
		// Repeated, since Temporal's data may be lost while the worker runs.
		{
			Name:     "set up Temporal's schedules",
			Every:    30 * time.Second,
			Gap:      time.Second,
			Notifier: s.notifiers.setUp,
			Pass:     s.schedule,
		},
		{Name: "check on workflows", Every: idleEvery, Notifier: s.notifiers.check, Pass: d.CheckRuns},
		{
			Name: "list stopped workflows", Every: 2 * time.Second,
			Pass: func(ctx context.Context) (bool, error) {
				found, err := watcher.Watch(ctx)
				if found {
					s.notifiers.check.Notify()
				}
				return false, err
			},
		},
	}
	if s.takesEdits {
		loops = append(loops, loop.Loop{
			Name: "take in local edits", Every: idleEvery, Gap: 100 * time.Millisecond, Notifier: s.notifiers.edits, Pass: s.engine.TakeEdits,
		})
	}
	for i := range loops {
		loops[i].Limit = passLimit
	}
	return loops
}

// databaseLoops returns those that need no Temporal.
func (s *Service) databaseLoops() []loop.Loop {
	return []loop.Loop{
		{Name: "look for work", Every: 100 * time.Millisecond, Limit: idleEvery, Pass: s.probe},
		s.indexLoop(),
		{
			Name: "finish a retry, suspend or discard", Every: idleEvery, Gap: time.Second, Limit: passLimit,
			Notifier: s.notifiers.operate,
			Pass:     func(ctx context.Context) (bool, error) { return operate.ContinueOldest(ctx, s.pool) },
		},
		// One failed delivery may hold many records, and is replayed whole.
		{
			Name: "finish a replay", Every: idleEvery, Gap: time.Second, Limit: 30 * passLimit,
			Notifier: s.notifiers.replay, Pass: s.ops.ContinueReplay,
		},
		{
			Name: "count messages by the hour", Every: 5 * time.Second, Limit: passLimit,
			Pass: func(ctx context.Context) (bool, error) { return traffic.Fold(ctx, s.pool) },
		},
	}
}

func (s *Service) schedule(ctx context.Context) (more bool, err error) {
	if err := s.prepareTemporal(ctx); err != nil {
		return false, err
	}
	// A Temporal that lacks the schedule is new, or has lost its data and with it every workflow.
	known, err := s.cluster.HasSchedule(ctx, cluster.RetentionSchedule)
	if err == nil && !known {
		err = queue.CheckAll(ctx, s.pool)
	}
	if err != nil {
		return false, err
	}
	err = errors.Join(s.startFollowers(ctx), s.cluster.Schedule(ctx, cluster.RetentionSchedule, time.Hour, step.RetentionWorkflow))
	for name, job := range s.Jobs.Periodic() {
		err = errors.Join(err, s.cluster.Schedule(ctx, "job-"+name, job.Every, step.PeriodicWorkflow, name))
	}
	return false, err
}

// indexLoop gives way to a backfill, which then ends sooner, and whose
// messages are indexed once instead of for each status.
func (s *Service) indexLoop() loop.Loop {
	service := index.New(s.pool, s.Config, s.Log)
	var last time.Time
	pass := func(ctx context.Context) (bool, error) {
		limited, cancel := context.WithTimeout(ctx, passLimit)
		defer cancel()
		running, err := backfill.Running(limited, s.pool)
		if err != nil || running && time.Since(last) < 5*time.Second {
			return false, err
		}
		last = time.Now()
		return service.Pass(ctx)
	}
	return loop.Loop{Name: "index messages", Every: idleEvery, Gap: 500 * time.Millisecond, Notifier: s.notifiers.index, Pass: pass}
}
