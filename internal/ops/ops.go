// Package ops has what all of an operator's operations share. They are in the packages below it, by subject, each with
// a typed request and result. The starter, the HTTP API, the console and the Go client only parse and present.
//
// An operation checks its own request. An error that the caller is to blame for is an *InvalidError,
// or wraps ErrNotFound, ErrAmbiguous, ErrRefused or ErrStale. Any other is a failure of a server.
package ops

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"reflect"
	"sync"

	"github.com/jackc/pgx/v5/pgxpool"
	"go.temporal.io/sdk/client"

	"github.com/crosswalk/crosswalk/internal/apply"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/index/document"
	"github.com/crosswalk/crosswalk/internal/ops/setup"
	"github.com/crosswalk/crosswalk/internal/temporal/cluster"
)

// Ops runs operations on one Crosswalk. It is safe for concurrent use.
type Ops struct {
	Pool   *pgxpool.Pool
	Config *config.Config
	// Temporal, if set, is a client whose connection they share. Otherwise each one that needs Temporal connects.
	Temporal client.Client
	// Handlers, if set, are a worker's own. Otherwise objects are read with those of the configuration.
	Handlers *handler.Registry

	Definitions func() *document.Definitions
	kept        sync.Map
}

// New returns the operations on a database that has been migrated.
func New(pool *pgxpool.Pool, cfg *config.Config) *Ops {
	definitions := sync.OnceValue(func() *document.Definitions { return document.New(&cfg.Index) })
	return &Ops{Pool: pool, Config: cfg, Definitions: definitions}
}

// Open connects to the database and migrates it. The caller must call done at the end.
func Open(ctx context.Context, cfg *config.Config, connections int) (o *Ops, done func(), err error) {
	pool, err := setup.Open(ctx, cfg, connections)
	if err != nil {
		return nil, nil, err
	}
	return New(pool, cfg), pool.Close, nil
}

// Engine returns one with the handlers that are at hand.
func (o *Ops) Engine(ctx context.Context) (e *apply.Engine, err error) {
	e = &apply.Engine{Pool: o.Pool, Config: o.Config, Handlers: o.Handlers}
	if e.Handlers != nil {
		return e, nil
	}
	if e.Handlers, err = setup.Handlers(o.Config); err != nil {
		return nil, err
	}
	return e, setup.AddTables(ctx, o.Pool, o.Config, e.Handlers)
}

// WithTemporal gives fn a client. Few operations need one, so the others work while Temporal is down.
func (o *Ops) WithTemporal(ctx context.Context, fn func(*cluster.Cluster) error) (err error) {
	// The calls report their own errors, so the SDK logs nothing.
	silent := slog.New(slog.DiscardHandler)
	var c *cluster.Cluster
	if o.Temporal != nil {
		c, err = cluster.Share(ctx, o.Temporal, &o.Config.Settings, silent, nil)
	} else {
		c, err = cluster.New(&o.Config.Settings, silent, nil)
	}
	if err != nil {
		return err
	}
	defer c.Close()
	return fn(c)
}

// Warn is told of what an operator should know, while the operation goes on. It may be nil.
type Warn func(sentence string)

// Printf tells of one thing.
func (w Warn) Printf(format string, args ...any) {
	if w != nil {
		w(fmt.Sprintf(format, args...))
	}
}

// Progress is told how far an operation has got, also when that has not changed. It may be nil.
type Progress func(done, total int64)

// Report tells how much is done.
func (p Progress) Report(done, total int64) {
	if p != nil {
		p(done, total)
	}
}

// WithoutHandlers is for looking ahead. A type may have a handler in Go, which is not here to ask.
func WithoutHandlers() *handler.Registry {
	return &handler.Registry{Default: handler.Applier{Handler: handler.Handler{Exists: identity.Met}}}
}

// File is one input. It is opened when its turn comes.
type File struct {
	Name string
	Open func() (io.ReadCloser, error)
}

// ListedRemarks bounds each list in a result. Warn is told of them all.
const ListedRemarks = 1000

// Kept returns the one value of a type that a subject keeps between calls.
func Kept[T any](o *Ops) *T {
	v, _ := o.kept.LoadOrStore(reflect.TypeFor[T](), new(T))
	return v.(*T)
}
