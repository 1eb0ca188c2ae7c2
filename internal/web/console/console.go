// Package console is the web pages for the people who mend data. docs/operate/console.md describes them.
//
// A handler only parses and presents; the work is in internal/ops. Every change has two steps at one address.
// A GET says what would happen, and its form carries a key and what was seen. A POST does it once, and redirects.
package console

import (
	"context"
	"html/template"
	"log/slog"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/web/access"
)

const (
	// readTimeout bounds the queries of one page.
	readTimeout = 30 * time.Second
	largestForm = 1 << 20
)

// Console serves the pages.
type Console struct {
	Ops   *ops.Ops
	Guard *access.Guard
	Log   *slog.Logger

	pages map[string]*template.Template
}

// anyone stands for the right of a page that checks for itself.
const anyone access.Right = "anyone"

type route struct {
	pattern, section string
	right            access.Right
	handle           func(*request) error
}

func (c *Console) routes() []route {
	pages := []route{
		{"GET /sign-in", "", anyone, c.signInForm},
		{"POST /sign-in", "", anyone, c.signIn},
		{"POST /sign-out", "", anyone, c.signOut},
		{"/", "", access.Read, c.notFound},

		{"GET /{$}", "/", access.Read, c.overview},
		{"GET /find", "/objects", access.Read, c.find},

		{"GET /messages", "/messages", access.Read, c.messages},
		{"GET /message", "/messages", access.Read, c.message},
		{"GET /messages/{number}", "/messages", access.Read, c.message},
		{"GET /messages/{number}/raw", "/messages", access.Read, c.raw},

		{"GET /objects", "/objects", access.Read, c.objects},
		{"GET /object", "/objects", access.Read, c.object},
		{"GET /pick", "/objects", access.Operate, c.pick},
		{"GET /conflicts", "/conflicts", access.Read, c.conflicts},
		{"GET /conflicts/{number}", "/conflicts", access.Read, c.conflict},

		{"GET /search", "/search", access.Read, c.search},
		{"GET /worklist", "/search", access.Read, c.worklist},

		{"GET /targets", "/targets", access.Read, c.targets},
		{"GET /target", "/targets", access.Read, c.target},

		{"GET /audit", "/audit", access.Read, c.audit},
		{"GET /audit/{id}", "/audit", access.Read, c.auditEntry},
	}
	for name, ch := range c.changes() {
		pages = append(pages,
			route{"GET /change/" + name, ch.section, ch.right, func(r *request) error { return c.confirm(r, ch) }},
			route{"POST /change/" + name, ch.section, ch.right, func(r *request) error { return c.carryOut(r, ch) }},
		)
	}
	return pages
}

// Patterns lists the pages' routes.
func Patterns() (all []string) {
	for _, rt := range new(Console).routes() {
		all = append(all, rt.pattern)
	}
	return all
}

// New returns the handler for every path that is not the API's.
func New(o *ops.Ops, guard *access.Guard, log *slog.Logger) http.Handler {
	c := &Console{Ops: o, Guard: guard, Log: log, pages: parsePages()}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /static/{name}", serveStatic)
	for _, rt := range c.routes() {
		mux.HandleFunc(rt.pattern, func(w http.ResponseWriter, plain *http.Request) {
			plain.Body = http.MaxBytesReader(w, plain.Body, largestForm)
			// A download may take longer, and a change must not be cut off half way.
			if plain.Method != http.MethodPost && plain.URL.Query().Get("format") != "csv" {
				ctx, cancel := context.WithTimeout(plain.Context(), readTimeout)
				defer cancel()
				plain = plain.WithContext(ctx)
			}
			r := &request{Request: plain, w: w, section: rt.section, status: http.StatusOK}
			if err := c.serve(r, rt); err != nil {
				c.fail(r, err)
			}
		})
	}
	return mux
}

func (c *Console) serve(r *request, rt route) error {
	formErr := parseForm(r.Request)
	if rt.right != anyone {
		var refusal *access.Refusal
		if r.caller, refusal = c.Guard.Admit(r.Request, rt.right); refusal != nil {
			return c.refuse(r, refusal)
		}
	}
	if formErr != nil {
		return formErr
	}
	if id := r.Form.Get("done"); id != "" && r.caller != nil {
		// The report comes from the audit, so a link cannot put words on the page. The page is of use without it.
		r.done, _ = c.findAuditEntry(r.Context(), id)
	}
	return rt.handle(r)
}

// parseForm also refuses what PostgreSQL would, which would look like an outage.
func parseForm(r *http.Request) error {
	if err := r.ParseForm(); err != nil {
		return badRequest("the address or the form cannot be read: " + err.Error())
	}
	for _, values := range r.Form {
		if all := strings.Join(values, " "); !utf8.ValidString(all) || strings.ContainsRune(all, 0) {
			return badRequest("the address or the form holds bytes that are not text")
		}
	}
	return nil
}

func (c *Console) notFound(r *request) error {
	r.status = http.StatusNotFound
	c.showProblem(r, "Not found", problem{Cause: "The console has no page at this address.", Tone: "warn"})
	return nil
}
