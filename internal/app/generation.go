package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/crosswalk/crosswalk/internal/apply"
	"github.com/crosswalk/crosswalk/internal/apply/jobs"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/feed"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/index/search"
	"github.com/crosswalk/crosswalk/internal/loop"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/lookalike"
	"github.com/crosswalk/crosswalk/internal/ops/setup"
	"github.com/crosswalk/crosswalk/internal/ops/watches"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/step"
	"github.com/crosswalk/crosswalk/internal/target/api"
	"github.com/crosswalk/crosswalk/internal/temporal/dispatch"
)

// generation is a worker under one revision. plan and check change nothing, so they also serve to try a revision.
type generation struct {
	service  *Service
	config   *config.Config
	handlers *handler.Registry
	jobs     *jobs.Runner
	log      *slog.Logger

	consumers  []*feed.Consumer
	followers  map[string]loop.Loop
	apiSenders map[string]*api.Sender

	pool    *pgxpool.Pool
	engine  *apply.Engine
	ops     *ops.Ops
	brokers []loop.Loop
	// site and hookSite serve the two addresses.
	site, hookSite http.Handler

	// takesEdits says that a type has choose and a table that may be watched.
	takesEdits bool
	// scheduled says that the schedules have been brought up to date.
	scheduled bool
	// indexRefused has when the database last refused an index on a type's table.
	indexRefused map[string]time.Time
	tasks        sync.WaitGroup
}

// plan makes what needs no database.
func (s *Service) plan(cfg *config.Config) (*generation, error) {
	g := &generation{service: s, config: cfg, jobs: new(*s.Jobs), followers: map[string]loop.Loop{}}
	g.indexRefused, g.apiSenders = map[string]time.Time{}, map[string]*api.Sender{}
	g.jobs.Config, g.handlers = cfg, s.Handlers.With(func(*handler.Applier) {})
	errs := []error{setup.AddHandlers(cfg, g.handlers), g.addFollowers(), search.CheckWorklists(&cfg.Index)}
	for _, typ := range s.Handlers.Types() {
		// Senders in other processes know only the file, and would refuse every message of this type.
		if err := cfg.Rules().Types.Check(typ); err != nil {
			errs = append(errs, fmt.Errorf("list each type that has a Go handler under types: %w", err))
		}
	}
	return g, errors.Join(errs...)
}

// check makes the rest, and so finds each table and secret that is missing.
func (g *generation) check(ctx context.Context, pool *pgxpool.Pool) error {
	g.pool, g.jobs.Pool, g.log = pool, pool, slog.New(quiet{g.service.Log.Handler()})
	g.engine = &apply.Engine{Pool: pool, Config: g.config, Handlers: g.handlers}
	g.ops = ops.New(pool, g.config)
	g.ops.Temporal, g.ops.Handlers = g.service.LentTemporal, g.handlers
	if err := setup.AddTables(ctx, pool, g.config, g.handlers); err != nil {
		return err
	}
	_, err := watches.Missing(ctx, pool, g.config)
	return errors.Join(err, g.service.checkLentPool(g.connections()), g.checkTargets(), g.checkSources(), g.addBrokers(), g.addSites())
}

// prepare stores what must be there before the first message.
func (g *generation) prepare(ctx context.Context) (err error) {
	if err := identity.CheckForms(ctx, g.pool, g.config.Forms()); err != nil {
		return err
	}
	if err := g.openFollowers(ctx); err != nil {
		return err
	}
	// The revision came with its watches, but a table may have been made anew since.
	if err := pg.InTx(ctx, g.pool, func(tx pgx.Tx) error { return watches.Add(ctx, tx, g.config) }); err != nil {
		return err
	}
	if err := lookalike.Check(g.engine); err != nil {
		return err
	}
	g.takesEdits, err = g.engine.NoteEdits(ctx)
	return err
}

// run works until ctx ends, and returns when its steps and calls have.
func (g *generation) run(ctx context.Context) {
	// The ways in and the index need only the database, and so work while Temporal is down.
	d := &dispatch.Dispatcher{Pool: g.pool, Log: g.log, Dispatched: g.service.notifiers.dispatched}
	later := g.temporalLoops(d)
	all := g.withProbe(slices.Concat(later, g.databaseLoops(), g.brokers))
	g.runLoops(ctx, all[len(later):]...)
	select {
	case <-g.service.connected:
		d.Cluster = g.service.cluster
	case <-ctx.Done():
	}
	loops := sync.OnceFunc(func() { g.runLoops(ctx, all[:len(later)]...) })
	// The SDK gives a worker up for good if its namespace stays missing, so a new one takes its place.
	for ctx.Err() == nil {
		if err := g.pollTemporal(ctx, loops); err != nil && ctx.Err() == nil {
			g.service.stop(err)
		}
	}
	g.stopSenders()
	g.tasks.Wait()
}

// connections gives every slot its connection, and the loops a few.
func (g *generation) connections() int {
	n := 2*g.config.Concurrency + 8 + api.Connections*len(g.apiSenders) + 2*len(g.config.Sources)
	for _, size := range g.sideQueues() {
		n += size
	}
	return n
}

// sideQueues returns the task queues that keep slow work apart, each with its number of slots.
func (g *generation) sideQueues() map[string]int {
	slots := map[string]int{}
	for _, typ := range g.handlers.External() {
		slots[step.ExternalQueue(g.config.TaskQueue, typ)] = int(g.config.Policy(typ).Concurrency)
	}
	for _, name := range g.jobs.Queues() {
		slots[step.ApplicationQueue(g.config.TaskQueue, name)] = int(g.config.QueuePolicy(name).Concurrency)
	}
	for name := range g.followers {
		slots[step.FollowerQueue(g.config.TaskQueue, name)] = 1
	}
	return slots
}

func (g *generation) runLoops(ctx context.Context, loops ...loop.Loop) {
	for _, l := range loops {
		g.tasks.Go(func() { l.Run(ctx, g.log) })
	}
}
