// Package httpapi is the HTTP way in, and every operation as a JSON route.
// openapi.yaml describes it, and a test holds the two together.
package httpapi

import (
	_ "embed"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/intake/hook"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/objectops"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/web/access"
)

//go:embed openapi.yaml
var specification []byte

// API serves the routes under /v1.
type API struct {
	Ops    *ops.Ops
	Access *access.Guard
	Log    *slog.Logger
	// Stored is called after messages have been committed.
	Stored func()

	Hooks map[string]*hook.Hook
	// Delivered is called after a hook's request has been committed, and Refused if it was not.
	Delivered func(way string, counts intake.Counts)
	Refused   func(way string)

	// files has the turns of the routes that try or load a file, which must not hold up a sender.
	uploads, files *uploads
}

const sendRoute = "POST /v1/messages"

// route serves a caller who has been let in.
type route func(http.ResponseWriter, *http.Request, *access.Caller)

// Routes returns each route's handler under its pattern.
func (a *API) Routes() map[string]http.Handler {
	a.uploads = newUploads(a.Log, int64(max(a.Ops.Config.MaxRequestBytes, a.Ops.Config.MaxEdifactBytes)))
	a.files = newUploads(a.Log, int64(max(a.Ops.Config.MaxRequestBytes, a.Ops.Config.MaxEdifactBytes)))
	paging := []string{"limit", "after", "format", "columns"}
	routes := map[string]http.Handler{
		sendRoute: a.guard(access.Send, taking(a.post, "mapping", "export", "charset", "complete", "missing", "max_missing", "max_changed", "dry_run")),
		hookRoute: a.hooks(),
		"GET /v1/messages/{source}/{message_id...}": a.guard(access.Watch, taking(a.status)),
		"GET /v1/identifiers":                       a.guard(access.Read, taking(a.translate, "type", "system", "entity", "to")),
		"GET /v1/search":                            a.guard(access.Read, taking(a.search, append(paging, "q", "rows")...)),
		"GET /v1/worklists/{name}":                  a.guard(access.Read, taking(a.worklist, paging...)),
		"GET /v1/openapi.yaml":                      a.guard(access.Describe, taking(describe)),
	}
	for _, op := range operations() {
		routes[op.pattern] = a.guard(op.right, a.serve(op))
	}
	return routes
}

func describe(w http.ResponseWriter, _ *http.Request, _ *access.Caller) {
	w.Header().Set("Content-Type", "application/yaml")
	_, _ = w.Write(specification)
}

// Mount adds the routes to mux, and answers every other request under /v1 with a problem.
func (a *API) Mount(mux *http.ServeMux) {
	mount(mux, a.Routes(), "no such route; /v1/openapi.yaml lists them")
}

func mount(mux *http.ServeMux, handlers map[string]http.Handler, notFound string) {
	routes := http.NewServeMux()
	for pattern, h := range handlers {
		routes.Handle(pattern, h)
	}
	takes := func(method string, u *url.URL) bool {
		_, pattern := routes.Handler(&http.Request{Method: method, URL: u})
		return pattern != ""
	}
	mux.HandleFunc("/v1/", func(w http.ResponseWriter, r *http.Request) {
		for _, spelt := range []*url.URL{r.URL, withOneID(r.URL)} {
			if takes(r.Method, spelt) {
				r.URL = spelt
				routes.ServeHTTP(w, r)
				return
			}
		}
		others := slices.DeleteFunc([]string{http.MethodGet, http.MethodPost}, func(m string) bool { return !takes(m, r.URL) })
		if len(others) == 0 {
			refuse(w, http.StatusNotFound, notFound)
			return
		}
		w.Header().Set("Allow", strings.Join(others, ", "))
		refuse(w, http.StatusMethodNotAllowed, "this route takes "+strings.Join(others, " and "))
	})
}

// withOneID escapes the slashes of a MessageID in /v1/messages/SOURCE/MESSAGE_ID/ACTION, which a GET need not escape.
func withOneID(u *url.URL) *url.URL {
	parts := strings.Split(u.EscapedPath(), "/")
	if len(parts) <= 6 || parts[2] != "messages" {
		return u
	}
	last, escaped := len(parts)-1, *u
	escaped.RawPath = strings.Join(parts[:4], "/") + "/" + strings.Join(parts[4:last], "%2F") + "/" + parts[last]
	return &escaped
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

// Refuse answers with a problem.
func Refuse(w http.ResponseWriter, status int, detail string) { refuse(w, status, detail) }

func refuse(w http.ResponseWriter, status int, detail string, results ...result) {
	reply(w, status, "application/problem+json",
		problem{Title: http.StatusText(status), Status: status, Detail: detail, Results: results})
}

// fail answers with the status that fits an operation's error. The cause of an outage is left to the log.
func (a *API) fail(w http.ResponseWriter, r *http.Request, err error) {
	_, invalid := errors.AsType[*ops.InvalidError](err)
	_, tooLarge := errors.AsType[*intake.TooLargeError](err)
	switch {
	case tooLarge:
		refuse(w, http.StatusRequestEntityTooLarge, err.Error())
	case errors.Is(err, intake.ErrEncoding):
		w.Header().Set("Accept-Encoding", "gzip")
		refuse(w, http.StatusUnsupportedMediaType, err.Error())
	case invalid, errors.Is(err, errNothingStored), errors.Is(err, errBadRequest):
		refuse(w, http.StatusBadRequest, err.Error())
	case errors.Is(err, ops.ErrNotFound):
		refuse(w, http.StatusNotFound, err.Error())
	case errors.Is(err, errForeignSource):
		refuse(w, http.StatusForbidden, err.Error())
	case errors.Is(err, ops.ErrAmbiguous), errors.Is(err, ops.ErrRefused), errors.Is(err, ops.ErrStale):
		refuse(w, http.StatusConflict, err.Error())
	case pg.Code(err) == pg.NotText || pg.Code(err) == pg.Untranslatable:
		refuse(w, http.StatusBadRequest, "the request holds a character that the database cannot")
	default:
		a.Log.WarnContext(r.Context(), "a request failed", "route", r.Pattern, "error", err)
		w.Header().Set("Retry-After", "5")
		refuse(w, http.StatusServiceUnavailable, outage(r, err))
	}
}

func outage(r *http.Request, err error) string {
	cause := "the database is out of reach"
	switch {
	case errors.Is(err, errNoRoom):
		cause = errNoRoom.Error()
	case errors.Is(err, pg.ErrOutOfForce):
		return pg.ErrOutOfForce.Error() + "; repeat the request"
	case errors.Is(err, ops.ErrNoWorker):
		return "this runs in a workflow, and Temporal or its workers are out of reach; nothing was done"
	case r.Pattern != sendRoute && r.Pattern != hookRoute:
		return "a server has failed, and the worker's log says how; repeating an action is safe under its " + keyHeader
	}
	return cause + "; repeating the request is safe for messages that have a MessageID"
}

func (a *API) status(w http.ResponseWriter, r *http.Request, c *access.Caller) {
	entry, err := a.Ops.MessageByID(r.Context(), r.PathValue("source"), r.PathValue("message_id"))
	if err != nil {
		a.fail(w, r, err)
		return
	}
	if !c.May(access.Read) {
		entry.Entry = entry.WithoutValues()
	}
	reply(w, http.StatusOK, "application/json", entry)
}

func (a *API) translate(w http.ResponseWriter, r *http.Request, _ *access.Caller) {
	q := r.URL.Query()
	key := ops.Key{Type: q.Get("type"), System: q.Get("system"), Entity: q.Get("entity")}
	object, err := objectops.On(a.Ops).Translate(r.Context(), key, q.Get("to"))
	if err != nil {
		a.fail(w, r, err)
		return
	}
	reply(w, http.StatusOK, "application/json", object)
}
