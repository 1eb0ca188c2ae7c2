// Package app puts a worker together: its connections, its Temporal workers and its loops.
package app

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"go.temporal.io/sdk/client"

	"github.com/crosswalk/crosswalk/internal/app/metrics"
	"github.com/crosswalk/crosswalk/internal/apply"
	"github.com/crosswalk/crosswalk/internal/apply/jobs"
	"github.com/crosswalk/crosswalk/internal/apply/slots"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/feed"
	"github.com/crosswalk/crosswalk/internal/feed/api"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/index/search"
	"github.com/crosswalk/crosswalk/internal/loop"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/erase"
	"github.com/crosswalk/crosswalk/internal/ops/setup"
	"github.com/crosswalk/crosswalk/internal/step"
	"github.com/crosswalk/crosswalk/internal/temporal/cluster"
)

// stopTimeout is how long a stopping worker lets its steps finish.
const stopTimeout = 20 * time.Second

// Service is one worker.
type Service struct {
	Config   *config.Config
	Handlers *handler.Registry
	Jobs     *jobs.Runner
	Log      *slog.Logger
	// LentPool and LentTemporal, if set, are the user's own, and are never closed.
	LentPool     *pgxpool.Pool
	LentTemporal client.Client
	// Ready is closed once the worker takes tasks.
	Ready chan struct{}

	pool      *pgxpool.Pool
	cluster   *cluster.Cluster
	engine    *apply.Engine
	ops       *ops.Ops
	metrics   *metrics.Metrics
	notifiers *notifiers
	slots     *slots.Slots
	ready     sync.Once
	tasks     sync.WaitGroup

	consumers   []*feed.Consumer
	subscribers []string
	followers   map[string]loop.Loop
	apiSenders  []*api.Sender
	// takesEdits says that a type has choose and a table that may be watched.
	takesEdits bool
}

// New returns a worker with the handlers of the configuration.
func New(cfg *config.Config, log *slog.Logger) (*Service, error) {
	handlers, err := setup.Handlers(cfg)
	if err != nil {
		return nil, err
	}
	s := &Service{
		Config: cfg, Handlers: handlers, Jobs: jobs.NewRunner(cfg), Log: log, Ready: make(chan struct{}),
		metrics: metrics.New(), notifiers: newNotifiers(), slots: slots.New(2 * cfg.Concurrency), followers: map[string]loop.Loop{},
	}
	return s, errors.Join(s.addFollowers(), search.CheckWorklists(&cfg.Index))
}

// Run works until ctx ends, and then stops gracefully. It needs the database to start, and waits for Temporal.
func (s *Service) Run(parent context.Context) (err error) {
	ctx, stop := context.WithCancelCause(parent)
	defer stop(nil)
	closePool, err := s.openDatabase(ctx)
	if err != nil {
		return err
	}
	defer closePool()
	s.Jobs.Pool = s.pool
	if err := setup.AddTables(ctx, s.pool, s.Config, s.Handlers); err != nil {
		return err
	}
	if err := errors.Join(s.openConsumers(ctx), s.openSubscribers(ctx), erase.NoteTaskQueue(ctx, s.pool, s.Config.TaskQueue)); err != nil {
		return err
	}
	if s.LentTemporal == nil {
		s.cluster, err = cluster.New(&s.Config.Settings, s.Log, s.metrics.SDK)
		if err != nil {
			return err
		}
	}
	defer func() {
		if s.cluster != nil {
			s.cluster.Close()
		}
	}()
	s.engine = &apply.Engine{Pool: s.pool, Config: s.Config, Handlers: s.Handlers}
	s.ops = ops.New(s.pool, s.Config)
	s.ops.Temporal, s.ops.Handlers = s.LentTemporal, s.Handlers

	if s.takesEdits, err = s.engine.NoteEdits(ctx); err != nil {
		return err
	}

	stop(s.work(ctx))
	s.stopSenders()
	s.tasks.Wait()
	if parent.Err() != nil {
		return nil
	}
	return context.Cause(ctx)
}

// connections gives every slot its connection, and the loops a few.
func (s *Service) connections() int {
	n := 2*s.Config.Concurrency + 8 + api.Connections*len(s.apiSenders)
	for _, size := range s.sideQueues() {
		n += size
	}
	return n
}

// sideQueues returns the task queues that keep slow work apart, each with its number of slots.
func (s *Service) sideQueues() map[string]int {
	slots := map[string]int{}
	for _, typ := range s.Handlers.External() {
		slots[step.ExternalQueue(s.Config.TaskQueue, typ)] = int(s.Config.Policy(typ).Concurrency)
	}
	for _, name := range s.Jobs.Queues() {
		slots[step.ApplicationQueue(s.Config.TaskQueue, name)] = int(s.Config.QueuePolicy(name).Concurrency)
	}
	for name := range s.followers {
		slots[step.FollowerQueue(s.Config.TaskQueue, name)] = 1
	}
	return slots
}

func (s *Service) work(ctx context.Context) error {
	// The ways in and the index need only the database, and so work while Temporal is down.
	if err := errors.Join(s.serveHTTP(ctx), s.consumeBrokers(ctx)); err != nil {
		return err
	}
	s.runLoops(ctx, s.databaseLoops()...)
	if s.LentTemporal != nil {
		if err := s.shareTemporal(ctx); err != nil {
			return err
		}
	}
	// The SDK gives a worker up for good if its namespace stays missing, so a new one takes its place.
	for ctx.Err() == nil {
		if err := s.pollTemporal(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) runLoops(ctx context.Context, loops ...loop.Loop) {
	for _, l := range loops {
		s.tasks.Go(func() { l.Run(ctx, s.Log) })
	}
}

func (s *Service) prepareTemporal(ctx context.Context) error {
	return s.cluster.Prepare(ctx, 10*time.Second)
}
