// Package httpapi is the HTTP way in. openapi.yaml describes it, and a test holds the two together.
package httpapi

import (
	_ "embed"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"slices"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/document"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/lookup"
	"github.com/crosswalk/crosswalk/internal/message"
)

//go:embed openapi.yaml
var specification []byte

// API serves the routes under /v1.
type API struct {
	Pool   *pgxpool.Pool
	Config *config.Config
	Access *Access
	Log    *slog.Logger
	// Stored is called after messages have been committed.
	Stored func()

	// uploads bounds the requests that are held in memory at once.
	uploads     chan struct{}
	definitions *document.Definitions
}

// Routes returns each route's handler under its pattern.
func (a *API) Routes() map[string]http.Handler {
	const mostUploads = 8
	a.uploads = make(chan struct{}, mostUploads)
	a.definitions = document.New(a.Config.Index.Definitions)
	return map[string]http.Handler{
		"POST /v1/messages":                         a.Access.guard(false, a.post),
		"GET /v1/messages/{source}/{message_id...}": a.Access.guard(true, a.status),
		"GET /v1/identifiers":                       a.Access.guard(true, a.translate),
		"GET /v1/search":                            a.Access.guard(true, a.search),
		"GET /v1/worklists/{name}":                  a.Access.guard(true, a.worklist),
		"GET /v1/openapi.yaml": http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/yaml")
			_, _ = w.Write(specification)
		}),
	}
}

// Mount adds the routes to mux, and answers every other request under /v1 with a problem.
func (a *API) Mount(mux *http.ServeMux) {
	routes := http.NewServeMux()
	for pattern, h := range a.Routes() {
		routes.Handle(pattern, h)
	}
	mux.HandleFunc("/v1/", func(w http.ResponseWriter, r *http.Request) {
		if _, pattern := routes.Handler(r); pattern != "" {
			routes.ServeHTTP(w, r)
			return
		}
		for _, method := range []string{http.MethodGet, http.MethodPost} {
			if _, pattern := routes.Handler(&http.Request{Method: method, URL: r.URL}); pattern != "" {
				w.Header().Set("Allow", method)
				refuse(w, http.StatusMethodNotAllowed, "this route takes "+method)
				return
			}
		}
		refuse(w, http.StatusNotFound, "no such route; /v1/openapi.yaml lists them")
	})
}

// problem is an error after RFC 9457.
type problem struct {
	Title   string   `json:"title"`
	Status  int      `json:"status"`
	Detail  string   `json:"detail"`
	Results []result `json:"results,omitempty"`
}

func reply(w http.ResponseWriter, status int, contentType string, body any) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // The client has gone.
}

func refuse(w http.ResponseWriter, status int, detail string, results ...result) {
	reply(w, status, "application/problem+json", problem{Title: http.StatusText(status), Status: status, Detail: detail, Results: results})
}

// unavailable leaves the cause to the log.
func (a *API) unavailable(w http.ResponseWriter, r *http.Request, err error) {
	a.Log.WarnContext(r.Context(), "a request failed", "route", r.Pattern, "error", err)
	w.Header().Set("Retry-After", "5")
	refuse(w, http.StatusServiceUnavailable, "the database is out of reach; repeating the request is safe for messages that have a MessageID")
}

func (a *API) status(w http.ResponseWriter, r *http.Request, _ *grant) {
	source, id := r.PathValue("source"), r.PathValue("message_id")
	if a.Config.Rules().CheckText(source) != nil || a.Config.Rules().CheckText(id) != nil {
		refuse(w, http.StatusNotFound, "no message can have this name")
		return
	}
	switch e, err := journal.ByID(r.Context(), a.Pool, source, id); {
	case errors.Is(err, journal.ErrNotFound):
		refuse(w, http.StatusNotFound, err.Error())
	case err != nil:
		a.unavailable(w, r, err)
	default:
		reply(w, http.StatusOK, "application/json", e.Trace(a.Config.TaskQueue))
	}
}

func (a *API) translate(w http.ResponseWriter, r *http.Request, _ *grant) {
	q := r.URL.Query()
	id, err := a.Config.Rules().Identifier(q.Get("system"), q.Get("entity"))
	if err != nil || q.Get("type") == "" || a.Config.Rules().CheckText(q.Get("type")) != nil {
		refuse(w, http.StatusBadRequest, "type, system and entity must name an identifier")
		return
	}
	switch o, err := lookup.Find(r.Context(), a.Pool, a.Config.SystemID, q.Get("type"), id); {
	case errors.Is(err, lookup.ErrNotFound):
		refuse(w, http.StatusNotFound, err.Error())
	case errors.Is(err, lookup.ErrAmbiguous):
		refuse(w, http.StatusConflict, err.Error())
	case err != nil:
		a.unavailable(w, r, err)
	default:
		if to := message.Normalize(q.Get("to")); to != "" {
			o.ID = slices.DeleteFunc(o.ID, func(e identity.Entry) bool { return e.SystemID != to })
		}
		o.Data, o.Refs = nil, nil
		reply(w, http.StatusOK, "application/json", o)
	}
}
