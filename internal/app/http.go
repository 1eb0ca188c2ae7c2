package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/text"
	"github.com/crosswalk/crosswalk/internal/trace"
	"github.com/crosswalk/crosswalk/internal/web/access"
)

// listeners has those that are open and not yet served. Either may be nil.
type listeners struct{ api, hooks net.Listener }

func (l *listeners) closeUnserved() {
	for _, listener := range []net.Listener{l.api, l.hooks} {
		if listener != nil {
			_ = listener.Close()
		}
	}
}

func (s *Service) listen(ctx context.Context) (l *listeners, err error) {
	l = &listeners{}
	if s.Config.HTTPAddress != "off" {
		l.api, err = new(net.ListenConfig).Listen(ctx, "tcp", cmp.Or(s.Config.HTTPAddress, config.DefaultHTTPAddress))
		if err != nil && s.Config.HTTPAddress != "" {
			return nil, fmt.Errorf("CROSSWALK_HTTP_ADDRESS: %w", err)
		}
		// A second worker on one machine must not need settings of its own.
		if err != nil {
			s.Log.WarnContext(ctx, "this worker serves no HTTP; give it its own CROSSWALK_HTTP_ADDRESS if it should", "error", err)
		}
	}
	if s.Config.HasHookAddress() {
		if l.hooks, err = new(net.ListenConfig).Listen(ctx, "tcp", s.Config.HookAddress); err != nil {
			l.closeUnserved()
			return nil, fmt.Errorf("CROSSWALK_HOOK_ADDRESS: %w", err)
		}
	}
	return l, nil
}

// serveHTTP takes the listeners over, and serves them until ctx ends.
func (s *Service) serveHTTP(ctx context.Context, l *listeners) {
	if l.api != nil {
		s.addGauges()
		mux := http.NewServeMux()
		mux.HandleFunc("GET /readyz", s.readiness)
		mux.Handle("/", s.inForce(func(g *generation) http.Handler { return g.site }))
		s.serve(ctx, l.api, mux)
	}
	if l.hooks != nil {
		mux := http.NewServeMux()
		mux.Handle("/", s.inForce(func(g *generation) http.Handler { return g.hookSite }))
		s.serve(ctx, l.hooks, mux)
	}
	*l = listeners{}
}

func (s *Service) serve(ctx context.Context, listener net.Listener, mux *http.ServeMux) {
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") })
	server := &http.Server{
		Handler: access.WithHeaders(trace.Handler(mux)), MaxHeaderBytes: 64 << 10,
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, WriteTimeout: 2 * time.Minute, IdleTimeout: 2 * time.Minute,
	}
	s.tasks.Go(func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.Log.ErrorContext(ctx, "HTTP has stopped", "error", err)
		}
	})
	s.tasks.Go(func() {
		<-ctx.Done()
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
		defer cancel()
		if server.Shutdown(grace) != nil {
			_ = server.Close()
		}
	})
}

// readiness names what is missing, and leaves the details to the log.
func (s *Service) readiness(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), 2*time.Second)
	defer cancel()
	stalls, problem := s.health(ctx)
	if problem != "" {
		http.Error(w, problem, http.StatusServiceUnavailable)
		return
	}
	// A handler that is stuck is no reason to take the worker out of service, since its other types go on.
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = fmt.Fprintln(w, "ok")
	for _, stall := range stalls {
		_, _ = fmt.Fprintln(w, text.Line(stall.String()))
	}
}

func (s *Service) health(ctx context.Context) (stalls []handler.Stall, problem string) {
	now := s.standing.Load()
	if now.problem != "" {
		return nil, "cannot follow the configuration in force, " + now.problem
	}
	select {
	case <-s.Ready:
	default:
		return nil, "waiting for Temporal"
	}
	err := pg.Writable(ctx, now.pool)
	if err == nil {
		stalls, err = handler.Stalls(ctx, now.pool, now.handlers.Types()...)
	}
	switch stat := now.pool.Stat(); {
	case errors.Is(err, pg.ErrReadOnly):
		return nil, err.Error()
	case err != nil && stat.AcquiredConns() >= stat.MaxConns():
		return nil, fmt.Sprintf("all %d connections of the worker's pool are in use", stat.MaxConns())
	case err != nil:
		return nil, "PostgreSQL is out of reach"
	case s.cluster.Ping(ctx) != nil:
		return nil, "Temporal is out of reach"
	}
	return stalls, ""
}
