package app

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/crosswalk/crosswalk/internal/intake/hook"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/web/access"
	"github.com/crosswalk/crosswalk/internal/web/console"
	"github.com/crosswalk/crosswalk/internal/web/httpapi"
)

// addSites makes the handlers of the addresses that the worker has.
func (g *generation) addSites() error {
	s := g.service
	if g.config.HTTPAddress == "off" && !g.config.HasHookAddress() {
		return nil
	}
	hooks, err := hook.All(g.config)
	if err != nil {
		return err
	}
	for _, h := range hooks {
		// A counter that starts at 0 shows its first rise.
		s.metrics.IntakeErrors.WithLabelValues(h.Way())
	}
	api := &httpapi.API{
		Ops: g.ops, Log: g.log, Stored: s.notifiers.start.Notify, Hooks: hooks, Delivered: s.delivered,
		Refused: func(way string) { s.metrics.IntakeErrors.WithLabelValues(way).Inc() },
	}
	if g.config.HTTPAddress != "off" {
		if api.Access, err = access.New(g.config, g.pool, g.log); err != nil {
			return err
		}
		mux := http.NewServeMux()
		api.Mount(mux)
		mux.Handle("GET /metrics", api.ForWatchers(s.metrics.Handler(g.log)))
		mux.Handle("/", console.New(g.ops, api.Access, g.log))
		g.site = mux
	}
	// The hooks' own address needs no token, since it has no route that takes one.
	if g.config.HasHookAddress() {
		mux := http.NewServeMux()
		api.MountHooks(mux)
		g.hookSite = mux
	}
	return nil
}

const (
	// mostKept is the largest body that is kept for a second try. Senders of larger ones are programs that try again.
	mostKept = 256 << 10
	// longestChange is how long a request waits for the next generation.
	longestChange = 10 * time.Second
)

// inForce hands each request to the generation at work. One that meets a new revision on its way is handed to the next,
// since some senders never try again.
func (s *Service) inForce(site func(*generation) http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		repeatable := r.Method == http.MethodGet || r.URL.Path == "/v1/messages" || strings.HasPrefix(r.URL.Path, "/v1/hooks/")
		body := &keptBody{ReadCloser: r.Body}
		for now := s.standing.Load(); now.problem == ""; now = s.standing.Load() {
			var passed atomic.Bool
			try := &firstTry{ResponseWriter: w, repeats: func() bool { return repeatable && passed.Load() && !body.overflown }}
			again := r.WithContext(pg.Fenced(r.Context(), now.fence(func() { passed.Store(true) })))
			again.Body = body.fromStart()
			site(now.generation).ServeHTTP(try, again)
			if !try.dropped {
				return
			}
			if !awaitChange(r.Context(), now) {
				break
			}
			w.Header().Del("Retry-After")
		}
		w.Header().Set("Retry-After", "5")
		httpapi.Refuse(w, http.StatusServiceUnavailable, "this worker does not have the configuration in force; nothing was stored")
	}
}

func awaitChange(ctx context.Context, from *standing) bool {
	ctx, cancel := context.WithTimeout(ctx, longestChange)
	defer cancel()
	select {
	case <-from.replaced:
		return true
	case <-ctx.Done():
		return false
	}
}

// keptBody remembers what has been read of a small body.
type keptBody struct {
	io.ReadCloser
	kept      []byte
	overflown bool
}

func (b *keptBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if b.overflown = b.overflown || len(b.kept)+n > mostKept; b.overflown {
		b.kept = nil
	} else {
		b.kept = append(b.kept, p[:n]...)
	}
	return n, err
}

func (b *keptBody) fromStart() io.ReadCloser {
	return io.NopCloser(io.MultiReader(bytes.NewReader(b.kept), b))
}

// firstTry drops the answer of a request that will be repeated.
type firstTry struct {
	http.ResponseWriter
	repeats func() bool
	dropped bool
}

func (t *firstTry) WriteHeader(status int) {
	if t.dropped = status == http.StatusServiceUnavailable && t.repeats(); !t.dropped {
		t.ResponseWriter.WriteHeader(status)
	}
}

func (t *firstTry) Write(p []byte) (int, error) {
	if t.dropped {
		return len(p), nil
	}
	return t.ResponseWriter.Write(p)
}

// Unwrap is for http.ResponseController.
func (t *firstTry) Unwrap() http.ResponseWriter { return t.ResponseWriter }
