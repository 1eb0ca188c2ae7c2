// Package app puts a worker together: its connections, its Temporal workers and its loops.
//
// A Service is what lasts as long as the process. All that depends on the configuration is in a generation, which is
// replaced when another revision comes into force.
package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgxpool"
	"go.temporal.io/sdk/client"

	"github.com/crosswalk/crosswalk/internal/app/metrics"
	"github.com/crosswalk/crosswalk/internal/apply/jobs"
	"github.com/crosswalk/crosswalk/internal/apply/slots"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/feed"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/handler/docstore"
	"github.com/crosswalk/crosswalk/internal/index/subscribe"
	"github.com/crosswalk/crosswalk/internal/ops/erase"
	"github.com/crosswalk/crosswalk/internal/temporal/cluster"
	"github.com/crosswalk/crosswalk/internal/trace"
)

// stopTimeout is how long a stopping worker lets its steps finish.
const stopTimeout = 20 * time.Second

// Service is one worker.
type Service struct {
	// Config has the worker's settings and its own file, which need not be the one in force.
	Config *config.Config
	// Handlers and Jobs have what the program registers in Go.
	Handlers *handler.Registry
	Jobs     *jobs.Runner
	Log      *slog.Logger
	// LentPool and LentTemporal, if set, are the user's own, and are never closed.
	LentPool     *pgxpool.Pool
	LentTemporal client.Client
	// Ready is closed once the worker takes tasks.
	Ready chan struct{}

	consumers   []*feed.Consumer
	subscribers map[string]subscribe.Func

	id        string
	metrics   *metrics.Metrics
	notifiers *notifiers
	slots     *slots.Slots
	// pools has the one in use last. An earlier one was too small for a later revision.
	pools    []*pgxpool.Pool
	poolSize int
	// cluster is set once connected is closed.
	cluster   *cluster.Cluster
	connected chan struct{}
	standing  atomic.Pointer[standing]
	ready     sync.Once
	tasks     sync.WaitGroup
	// stop ends Run with an error.
	stop context.CancelCauseFunc
}

// New returns a worker, if its own configuration is fit for one.
func New(cfg *config.Config, log *slog.Logger) (*Service, error) {
	s := &Service{
		Config: cfg, Handlers: &handler.Registry{Default: docstore.Handler()}, Jobs: jobs.NewRunner(cfg), Log: log,
		Ready: make(chan struct{}), subscribers: map[string]subscribe.Func{}, id: uuid.NewString(), connected: make(chan struct{}),
		metrics: metrics.New(), notifiers: newNotifiers(), slots: slots.New(2 * cfg.Concurrency),
	}
	_, err := s.plan(cfg)
	return s, err
}

// Consume has the worker run a consumer.
func (s *Service) Consume(c *feed.Consumer) error {
	if c.Handle == nil || slices.ContainsFunc(s.consumers, func(other *feed.Consumer) bool { return other.Key() == c.Key() }) {
		return consumerError(c)
	}
	s.consumers = append(s.consumers, c)
	return feed.Check(c)
}

// Subscribe has the worker run a subscriber.
func (s *Service) Subscribe(name string, fn subscribe.Func) error {
	if !config.PlainName(name) || s.subscribers[name] != nil || fn == nil {
		return fmt.Errorf("the subscriber %q needs a function, and a name of its own with %s", name, config.PlainNames)
	}
	s.subscribers[name] = fn
	return nil
}

// Run works until ctx ends, and then stops gracefully. It needs the database to start, and waits for Temporal.
func (s *Service) Run(parent context.Context) error {
	flush, err := trace.Setup(parent)
	if err != nil {
		return err
	}
	defer flush()
	ctx, stop := context.WithCancelCause(parent)
	s.stop = stop
	stop(s.work(ctx))
	s.tasks.Wait()
	s.disconnect(ctx)
	select {
	case <-parent.Done():
		return nil
	default:
		return context.Cause(ctx)
	}
}

func (s *Service) work(ctx context.Context) error {
	own, err := s.plan(s.Config)
	if err != nil {
		return err
	}
	if err := s.openDatabase(ctx, own.connections()); err != nil {
		return err
	}
	// An address that is taken must not leave a new revision behind.
	listeners, err := s.listen(ctx)
	if err != nil {
		return err
	}
	defer listeners.closeUnserved()
	if err := errors.Join(s.connectTemporal(ctx), erase.NoteTaskQueue(ctx, s.pool(), s.Config.TaskQueue)); err != nil {
		return err
	}
	if err := s.propose(ctx, own); err != nil {
		return err
	}
	if err := s.changeOver(ctx); err != nil {
		return err
	}
	s.serveHTTP(ctx, listeners)
	s.watch(ctx)
	return nil
}
