package app

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"go.temporal.io/sdk/client"

	"github.com/crosswalk/crosswalk/internal/alike"
	"github.com/crosswalk/crosswalk/internal/apply/backfill"
	"github.com/crosswalk/crosswalk/internal/choose"
	"github.com/crosswalk/crosswalk/internal/feed"
	"github.com/crosswalk/crosswalk/internal/handler/table"
	"github.com/crosswalk/crosswalk/internal/identity/due"
	"github.com/crosswalk/crosswalk/internal/index"
	"github.com/crosswalk/crosswalk/internal/intake/loads"
	"github.com/crosswalk/crosswalk/internal/journal/bulk"
	"github.com/crosswalk/crosswalk/internal/journal/traffic"
	"github.com/crosswalk/crosswalk/internal/loop"
	"github.com/crosswalk/crosswalk/internal/ops/lookalike"
	"github.com/crosswalk/crosswalk/internal/ops/messageops"
	"github.com/crosswalk/crosswalk/internal/ops/naming"
	"github.com/crosswalk/crosswalk/internal/ops/operate"
	"github.com/crosswalk/crosswalk/internal/ops/sendops"
	"github.com/crosswalk/crosswalk/internal/ops/systemops"
	"github.com/crosswalk/crosswalk/internal/ops/undo"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/queue/waits"
	"github.com/crosswalk/crosswalk/internal/step"
	"github.com/crosswalk/crosswalk/internal/target/api"
	"github.com/crosswalk/crosswalk/internal/target/outbound"
	"github.com/crosswalk/crosswalk/internal/temporal/cluster"
	"github.com/crosswalk/crosswalk/internal/temporal/dispatch"
)

// passLimit is far above what a pass of Crosswalk's own takes.
const passLimit = time.Minute

// temporalLoops returns those that need Temporal.
func (g *generation) temporalLoops(d *dispatch.Dispatcher) []loop.Loop {
	s, n := g.service, g.service.notifiers
	watcher := dispatch.NewWatcher(d)
	surges := &backfill.Surges{Pool: g.pool, Config: g.config}
	loops := []loop.Loop{
		{
			Name: "start workflows", Gap: 5 * time.Millisecond, Notifier: n.start, Looks: []string{queue.Untaken},
			Pass: func(ctx context.Context) (bool, error) {
				_, err := surges.Pass(ctx)
				if err != nil {
					return false, err
				}
				// A type that is slow has an allowance of its own for as long as that lasts.
				slow, _ := s.slots.Slow()
				err = d.StartNext(ctx, queue.Pace{
					Allowance: g.config.MaxInFlight, Separate: append(slow, g.handlers.External()...), Queues: g.jobs.Queues(),
				})
				if err != nil {
					n.setUp.Notify()
				}
				return false, err
			},
		},
		{
			Name: "wake parked messages", Gap: 5 * time.Millisecond, Notifier: n.wake, Looks: waits.Due,
			Pass: func(ctx context.Context) (bool, error) {
				moreWakeups, err := waits.Wake(ctx, g.pool, g.config.SystemID)
				if err != nil {
					return false, err
				}
				_, crowded := s.slots.Slow()
				moreSignals, err := d.Signal(ctx, crowded)
				return moreWakeups || moreSignals, err
			},
		},
		{
			Name: "number events", Gap: 200 * time.Millisecond, Looks: []string{feed.Due},
			Pass: func(ctx context.Context) (bool, error) { return feed.Sequence(ctx, g.pool) },
		},
		{
			Name: "start the backfill", Gap: 50 * time.Millisecond, Looks: []string{backfill.Due},
			Pass: (&dispatch.Backfiller{Dispatcher: d}).Ensure,
		},
		{
			Name: "look for rings", Gap: 500 * time.Millisecond, Looks: waits.Parked,
			Pass: (&dispatch.RingFinder{Dispatcher: d, Own: g.config.SystemID}).Find,
		},
		{
			Name: "look for look-alikes", Gap: 500 * time.Millisecond, Looks: alike.Looks,
			Pass: (&lookalike.Follower{Engine: g.engine, StartScan: g.startScan}).Pass,
		},
		// Repeated, since Temporal's data may be lost while the worker runs.
		{
			Name:     "set up Temporal's schedules",
			Every:    30 * time.Second,
			Gap:      time.Second,
			Notifier: n.setUp,
			Pass:     g.schedule,
		},
		{Name: "check on workflows", Notifier: n.check, Looks: []string{queue.ToCheck}, Pass: d.CheckRuns},
		{
			Name: "list stopped workflows", Every: 2 * time.Second,
			Pass: func(ctx context.Context) (bool, error) {
				found, err := watcher.Watch(ctx)
				if found {
					n.check.Notify()
				}
				return false, err
			},
		},
	}
	if g.takesEdits {
		loops = append(loops, loop.Loop{
			Name: "take in local edits", Gap: 100 * time.Millisecond, Looks: []string{choose.EditsDue}, Pass: g.engine.TakeEdits,
		})
	}
	for i := range loops {
		loops[i].Limit = passLimit
	}
	return loops
}

// databaseLoops returns those that need no Temporal.
func (g *generation) databaseLoops() []loop.Loop {
	return []loop.Loop{
		g.indexLoop(),
		{
			Name: "finish a retry, suspend or discard", Gap: time.Second, Limit: passLimit,
			Looks: []string{bulk.Due},
			Pass:  func(ctx context.Context) (bool, error) { return operate.ContinueOldest(ctx, g.pool) },
		},
		// One failed delivery may hold many records, and is replayed whole.
		{
			Name: "finish a replay", Gap: time.Second, Limit: 30 * passLimit,
			Looks: []string{bulk.Due}, Pass: messageops.On(g.ops).ContinueReplay,
		},
		{
			Name: "carry out an undo", Gap: time.Second, Limit: 30 * passLimit,
			Looks: []string{bulk.Due},
			Pass:  func(ctx context.Context) (bool, error) { return undo.ContinueOldest(ctx, g.engine) },
		},
		{
			Name: "take over targets' records from an earlier release", Gap: 20 * time.Millisecond, Limit: passLimit,
			Looks: []string{api.AnyInherited}, Pass: g.engine.TakeOverRecords,
		},
		{
			Name: "release new objects that are no duplicates", Gap: time.Second, Limit: passLimit, Looks: []string{outbound.AnyWithheld},
			Pass: func(ctx context.Context) (bool, error) {
				return false, pg.InTx(ctx, g.pool, func(tx pgx.Tx) error { return outbound.Release(ctx, tx, g.config) })
			},
		},
		{
			Name: "make the outbound messages of objects that could not be read", Gap: time.Second, Looks: []string{outbound.AnyUnread},
			Limit: g.config.LongestTimeout() + passLimit,
			Pass: func(ctx context.Context) (bool, error) {
				return pg.FromTx(ctx, g.pool, func(tx pgx.Tx) (bool, error) { return outbound.Reread(ctx, tx, g.config, g.handlers) })
			},
		},
		{
			Name: "name objects", Gap: 500 * time.Millisecond, Looks: []string{due.Names.Any()},
			Pass: (&naming.Follower{Engine: g.engine}).Pass,
		},
		{Name: "check and store loaded files", Gap: 100 * time.Millisecond, Looks: []string{loads.Due}, Pass: sendops.On(g.ops).ContinueLoad},
		{Name: "post alerts", Every: 5 * time.Second, Limit: passLimit, Pass: systemops.On(g.ops).Alert},
		{Name: "index a table's email addresses", Every: 30 * time.Second, Pass: g.indexEmails},
		{
			Name: "count messages by the hour", Every: 5 * time.Second, Limit: passLimit,
			Pass: func(ctx context.Context) (bool, error) { return traffic.Fold(ctx, g.pool) },
		},
	}
}

func (g *generation) schedule(ctx context.Context) (more bool, err error) {
	if err := g.service.prepareTemporal(ctx); err != nil {
		return false, err
	}
	// A Temporal that lacks the schedule is new, or has lost its data and with it every workflow.
	known, err := g.service.cluster.HasSchedule(ctx, cluster.RetentionSchedule)
	if err == nil && !known {
		err = queue.CheckAll(ctx, g.pool)
	}
	if err != nil {
		return false, err
	}
	err = errors.Join(g.startFollowers(ctx), g.service.cluster.Schedule(ctx, cluster.RetentionSchedule, time.Hour, step.RetentionWorkflow))
	err = errors.Join(err, g.keepTimetables(ctx))
	for name, job := range g.jobs.Periodic() {
		err = errors.Join(err, g.service.cluster.Schedule(ctx, "job-"+name, job.Every, step.PeriodicWorkflow, name))
	}
	return false, err
}

// indexLoop gives way to a backfill, which then ends sooner, and whose
// messages are indexed once instead of for each status.
func (g *generation) indexLoop() loop.Loop {
	service := index.New(g.pool, g.config, g.log)
	var last time.Time
	pass := func(ctx context.Context) (bool, error) {
		limited, cancel := context.WithTimeout(ctx, passLimit)
		defer cancel()
		running, err := backfill.Running(limited, g.pool)
		if err != nil || running && time.Since(last) < 5*time.Second {
			return false, err
		}
		last = time.Now()
		return service.Pass(ctx)
	}
	return loop.Loop{Name: "index messages", Gap: 500 * time.Millisecond, Looks: []string{index.Due}, Pass: pass}
}

// indexEmails only warns, since a role that may not make an index would be refused again at once.
func (g *generation) indexEmails(ctx context.Context) (more bool, _ error) {
	for typ, t := range g.config.Types {
		if t.Table == nil || time.Since(g.indexRefused[typ]) < time.Hour {
			continue
		}
		err := table.AddEmailIndexes(ctx, g.pool, typ, t.Table)
		if err != nil && (pg.Code(err) == "" || pg.IsTransient(err)) {
			return false, err
		}
		if err != nil {
			g.indexRefused[typ] = time.Now()
			g.log.WarnContext(ctx, "cannot index the email addresses of "+typ, "error", err)
		}
	}
	return false, nil
}

func (g *generation) startScan(ctx context.Context, typ string) error {
	c, scan := g.service.cluster, step.Scan{Type: typ}
	_, err := c.ExecuteWorkflow(ctx, client.StartWorkflowOptions{ID: scan.WorkflowID(c.TaskQueue), TaskQueue: c.TaskQueue}, step.ScanWorkflow, scan)
	return err
}
