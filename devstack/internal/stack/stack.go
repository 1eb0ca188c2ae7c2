// Package stack runs PostgreSQL, a Temporal server and its web UI on loopback.
package stack

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/gofrs/flock"

	"github.com/crosswalk/crosswalk/internal/pg/pgserver"
)

// Namespace is the one that the stack creates, and the one that Temporal's tools use by default.
const Namespace = "default"

// Options says where a stack keeps its data and where it listens.
type Options struct {
	Dir                                string
	PostgresPort, TemporalPort, UIPort int
}

func address(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }

func (o Options) postgres() pgserver.Options {
	return pgserver.Options{
		Dir: filepath.Join(o.Dir, "postgres"), Port: o.PostgresPort,
		Settings: []string{"max_connections=300", "shared_buffers=256MB", "max_wal_size=2GB"},
	}
}

// DatabaseURL is the address of Crosswalk's database.
func (o Options) DatabaseURL() string { return o.postgres().URL("crosswalk") }

// AddDatabase makes another unless it is there, and returns its URL.
func (o Options) AddDatabase(ctx context.Context, name string) (string, error) {
	server := pgserver.Server{Options: o.postgres()}
	return server.URL(name), server.CreateDatabase(ctx, name)
}

// TemporalAddress is the address of Temporal's frontend.
func (o Options) TemporalAddress() string { return address(o.TemporalPort) }

// UIURL is the address of Temporal's web UI.
func (o Options) UIURL() string { return "http://" + address(o.UIPort) }

// ErrRunning means that another process runs the stack in this folder.
var ErrRunning = errors.New("devstack is already running")

// Stack is a running stack.
type Stack struct {
	// Failed is closed if PostgreSQL ends.
	Failed <-chan struct{}
	stops  []func()
}

// Start returns once workflows can be started.
func Start(ctx context.Context, o Options) (_ *Stack, err error) {
	s := &Stack{}
	defer func() {
		if err != nil {
			s.Stop()
		}
	}()
	if err := os.MkdirAll(o.Dir, 0o700); err != nil {
		return nil, fmt.Errorf("%w; choose another folder with --dir", err)
	}
	lock := flock.New(filepath.Join(o.Dir, "lock"))
	if got, err := lock.TryLock(); err != nil {
		return nil, err
	} else if !got {
		return nil, fmt.Errorf("%w in %s; use that one, or stop it first", ErrRunning, o.Dir)
	}
	s.stops = append(s.stops, func() { _ = lock.Unlock() })

	if err := pgserver.CheckFree(ctx, o.TemporalPort); err != nil {
		return nil, advise(err, "--temporal-port")
	}
	if err := pgserver.CheckFree(ctx, o.UIPort); err != nil {
		return nil, advise(err, "--ui-port")
	}
	postgres, err := pgserver.Start(ctx, o.postgres())
	if err != nil {
		return nil, advise(err, "--postgres-port")
	}
	s.Failed, s.stops = postgres.Exited, append(s.stops, postgres.Stop)
	for _, name := range []string{"crosswalk", historyDatabase, visibilityDatabase} {
		if err := postgres.CreateDatabase(ctx, name); err != nil {
			return nil, err
		}
	}
	if err := s.startTemporal(ctx, o); err != nil {
		return nil, fmt.Errorf("start Temporal (its log is in %s): %w", o.Dir, err)
	}
	return s, s.startUI(ctx, o)
}

func advise(err error, flag string) error {
	if _, busy := errors.AsType[*pgserver.BusyError](err); busy {
		return fmt.Errorf("%w: stop the program that listens there, or choose another with %s", err, flag)
	}
	return err
}

// Stop ends everything, last started first.
func (s *Stack) Stop() {
	for _, stop := range slices.Backward(s.stops) {
		stop()
	}
	s.stops = nil
}
