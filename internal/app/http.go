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
	"github.com/crosswalk/crosswalk/internal/intake/hook"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/text"
	"github.com/crosswalk/crosswalk/internal/web/access"
	"github.com/crosswalk/crosswalk/internal/web/console"
	"github.com/crosswalk/crosswalk/internal/web/httpapi"
)

// serveHTTP starts to listen, and stops when ctx ends.
func (s *Service) serveHTTP(ctx context.Context) error {
	if s.Config.HTTPAddress == "off" && !s.Config.HasHookAddress() {
		return nil
	}
	hooks, err := hook.All(s.Config)
	if err != nil {
		return err
	}
	for _, h := range hooks {
		// A counter that starts at 0 shows its first rise.
		s.metrics.IntakeErrors.WithLabelValues(h.Way())
	}
	api := &httpapi.API{
		Ops: s.ops, Log: s.Log, Stored: s.notifiers.start.Notify, Hooks: hooks, Delivered: s.delivered,
		Refused: func(way string) { s.metrics.IntakeErrors.WithLabelValues(way).Inc() },
	}
	return errors.Join(s.serveAPI(ctx, api), s.serveHooks(ctx, api))
}

func (s *Service) serveAPI(ctx context.Context, api *httpapi.API) (err error) {
	if s.Config.HTTPAddress == "off" {
		return nil
	}
	api.Access, err = access.New(s.Config, s.pool, s.Log)
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", cmp.Or(s.Config.HTTPAddress, config.DefaultHTTPAddress))
	if err != nil && s.Config.HTTPAddress == "" {
		// A second worker on one machine must not need settings of its own.
		s.Log.WarnContext(ctx, "this worker serves no HTTP; give it its own CROSSWALK_HTTP_ADDRESS if it should", "error", err)
		return nil
	}
	if err != nil {
		return fmt.Errorf("CROSSWALK_HTTP_ADDRESS: %w", err)
	}

	s.addGauges()
	mux := http.NewServeMux()
	api.Mount(mux)
	mux.Handle("GET /metrics", api.ForWatchers(s.metrics.Handler(s.Log)))
	mux.HandleFunc("GET /readyz", s.readiness)
	mux.Handle("/", console.New(api.Ops, api.Access, s.Log))
	s.serve(ctx, listener, mux)
	return nil
}

// serveHooks opens the address that may be public. It needs no token, since it has no route that takes one.
func (s *Service) serveHooks(ctx context.Context, api *httpapi.API) error {
	if !s.Config.HasHookAddress() {
		return nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.Config.HookAddress)
	if err != nil {
		return fmt.Errorf("CROSSWALK_HOOK_ADDRESS: %w", err)
	}
	mux := http.NewServeMux()
	api.MountHooks(mux)
	s.serve(ctx, listener, mux)
	return nil
}

func (s *Service) serve(ctx context.Context, listener net.Listener, mux *http.ServeMux) {
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") })
	server := &http.Server{
		Handler: access.WithHeaders(mux), MaxHeaderBytes: 64 << 10,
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
	problem := ""
	var stalls []handler.Stall
	select {
	case <-s.Ready:
		err := pg.Writable(ctx, s.pool)
		if err == nil {
			stalls, err = handler.Stalls(ctx, s.pool, s.Handlers.Types()...)
		}
		if errors.Is(err, pg.ErrReadOnly) {
			problem = err.Error()
		} else if err != nil {
			problem = s.databaseProblem()
		} else if s.cluster.Ping(ctx) != nil {
			problem = "Temporal is out of reach"
		}
	default:
		problem = "waiting for Temporal"
	}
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

func (s *Service) databaseProblem() string {
	if stat := s.pool.Stat(); stat.AcquiredConns() >= stat.MaxConns() {
		return fmt.Sprintf("all %d connections of the worker's pool are in use", stat.MaxConns())
	}
	return "PostgreSQL is out of reach"
}
