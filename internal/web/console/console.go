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
	largestForm = 8 << 20
	// uploading ends the path of a form with a file. Its handler reads that, once the caller is known.
	uploading = "/upload"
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

// route is a page. One with the right Browse or Steward must keep to the caller's types. serve checks a type in the address.
type route struct {
	pattern, section string
	right            access.Right
	handle           func(*request) error
}

func (c *Console) routes() []route {
	const see, keep = access.Browse, access.Steward
	pages := []route{
		{"GET /sign-in", "", anyone, c.signInForm},
		{"POST /sign-in", "", anyone, c.signIn},
		{"POST /sign-out", "", anyone, c.signOut},
		{"/", "", see, c.notFound},
		{"GET /{$}", "/", see, c.overview},
		{"GET /find", "/objects", see, c.find},
		{"GET /objects", "/objects", see, c.objects},
		{"GET /object", "/objects", see, c.object},
		{"GET /pick", "/objects", keep, c.pick},
		{"GET /correct", "/objects", keep, c.correctionForm},
		{"POST /correct", "/objects", keep, c.correct},
		{"GET /review", "/review", see, c.review},
		{"POST /review", "/review", keep, c.decide},
		{"GET /loads", "/loads", see, c.loads},
		{"POST /loads" + uploading, "/loads", keep, c.beginLoad},
		{"GET /loads/{id}", "/loads", see, c.load},
		{"POST /loads/{id}", "/loads", keep, c.settleLoad},
		{"GET /codes", "/codes", see, c.codes},
		{"POST /codes", "/codes", keep, c.changeCodes},
		{"POST /codes" + uploading, "/codes", keep, c.previewCodes},
		{"GET /conflicts", "/conflicts", see, c.conflicts},
		{"GET /conflicts/{number}", "/conflicts", see, c.conflict},
		{"GET /messages", "/messages", see, c.messages},
		{"GET /message", "/messages", see, c.message},
		{"GET /messages/{number}", "/messages", see, c.message},
		{"GET /messages/{number}/raw", "/messages", access.Read, c.raw},
		{"GET /search", "/search", access.Read, c.search},
		{"GET /worklist", "/search", access.Read, c.worklist},
		{"GET /sources", "/sources", see, c.sources},
		{"POST /sources", "/sources", keep, c.steerSource},
		{"GET /targets", "/targets", see, c.targets},
		{"GET /target", "/targets", see, c.target},
		{"POST /target", "/targets", keep, c.steerTarget},
		{"GET /audit", "/audit", see, c.audit},
		{"GET /audit/{id}", "/audit", see, c.auditEntry},
		{"GET /configuration", "/configuration", see, c.configuration},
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
			if !strings.HasSuffix(rt.pattern, uploading) {
				plain.Body = http.MaxBytesReader(w, plain.Body, largestForm)
			}
			// A download may take longer, and a change must not be cut off half way.
			if plain.Method != http.MethodPost && plain.URL.Query().Get("format") != "csv" {
				ctx, cancel := context.WithTimeout(plain.Context(), readTimeout)
				defer cancel()
				plain = plain.WithContext(ctx)
			} else {
				_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(time.Hour)) // Only a test's recorder has none.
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
	for _, typ := range r.Form["type"] {
		if r.caller != nil && typ != "" && (!r.caller.Sees().Has(typ) || rt.right == access.Steward && !r.caller.Keeps().Has(typ)) {
			return errNotYours
		}
	}
	if id := r.Form.Get("done"); id != "" && r.caller != nil {
		// The report comes from the audit, so a link cannot put words on the page. The page is of use without it.
		r.done, _ = c.reportOf(r, id)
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
