package console

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"strings"

	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/web/access"
)

//go:embed static templates
var files embed.FS

// parsePages gives each page a set of its own, since each defines "content".
func parsePages() map[string]*template.Template {
	shared := []string{"templates/layout.html", "templates/parts.html"}
	frame := template.Must(template.New("layout.html").Funcs(functions).ParseFS(files, shared...))
	names, _ := fs.Glob(files, "templates/*.html") // The pattern is valid.
	pages := map[string]*template.Template{}
	for _, name := range names {
		pages[strings.TrimSuffix(path.Base(name), ".html")] = template.Must(template.Must(frame.Clone()).ParseFS(files, name))
	}
	return pages
}

// staticURL changes with the file, so a browser may keep it.
func staticURL(name string) (string, error) {
	content, err := files.ReadFile("static/" + name)
	return fmt.Sprintf("/static/%s?v=%.6x", name, sha256.Sum256(content)), err
}

func serveStatic(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "max-age=86400")
	static, _ := fs.Sub(files, "static") // The name is valid.
	http.StripPrefix("/static", http.FileServerFS(static)).ServeHTTP(w, r)
}

// group is a part of the navigation.
type group struct {
	Name  string
	Links []link
}

// navigation leaves out what the caller may not see, or the configuration does not have.
func (c *Console) navigation(r *request) []group {
	cfg := c.Ops.Config
	groups := []group{{}, {Name: "Data"}, {Name: "Exchange"}, {Name: "Record"}}
	add := func(group int, wanted bool, text, url string) {
		if wanted {
			groups[group].Links = append(groups[group].Links, link{Text: text, URL: url, Current: url == r.section})
		}
	}
	add(0, true, "Overview", "/")
	add(1, true, "Objects", "/objects")
	add(1, len(r.visible(cfg.AlikeTypes())) > 0, "Look-alikes", "/review")
	add(1, true, "Conflicts", "/conflicts")
	add(1, len(r.visible(c.codeLists())) > 0, "Code lists", "/codes")
	add(1, len(cfg.Mappings) > 0, "Loads", "/loads")
	add(2, true, "Messages", "/messages")
	add(2, r.caller.May(access.Read), "Search", "/search")
	add(2, len(cfg.Sources) > 0, "Sources", "/sources")
	add(2, true, "Targets", "/targets")
	add(3, true, "Audit", "/audit")
	add(3, true, "Configuration", "/configuration")
	return groups
}

// page is what every template gets.
type page struct {
	Title      string
	Groups     []group
	Who, Role  string
	CanSignOut bool
	// Keep is for the type in the address, and Steward for any.
	May struct{ Browse, Read, Operate, Erase, Steward, Keep bool }
	// Here is the page's address, and Done the change that has led to it.
	Here    string
	Done    *report
	Refresh bool
	// Key has each of its forms act once.
	Key string
	// Data has another type for each template.
	Data any
}

func roleOf(who *access.Caller) string {
	switch {
	case who.May(access.Operate) || !who.May(access.Browse):
		return ""
	case who.May(access.Steward):
		return "steward"
	case who.May(access.Erase):
		return "may erase"
	}
	return "read only"
}

// show renders a page whole before it sends any of it, so that a fault never leaves half a page.
func (c *Console) show(r *request, name, title string, data any) error {
	p := page{Title: title, Data: data, Here: r.here(), Done: r.done, Refresh: r.refresh || r.done != nil && r.done.UnderWay, Key: rand.Text()}
	if who := r.caller; who != nil {
		p.May.Browse, p.May.Read, p.May.Operate, p.May.Erase = who.May(access.Browse), who.May(access.Read), who.May(access.Operate), who.May(access.Erase)
		p.May.Steward, p.May.Keep = who.May(access.Steward), who.Keeps().Has(r.Form.Get("type"))
		p.Who, p.Role, p.CanSignOut, p.Groups = who.Name, roleOf(who), who.Way == access.Session, c.navigation(r)
	}
	var b bytes.Buffer
	if err := c.pages[name].Execute(&b, &p); err != nil {
		return err
	}
	whole, err := c.putNames(r, b.Bytes())
	if err != nil {
		return err
	}
	r.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	r.w.WriteHeader(r.status)
	_, _ = r.w.Write(whole) // The client has gone.
	return nil
}

// problem is the data of the error page.
type problem struct {
	Cause, Advice, Tone string
	// Again is where to take a fresh look at a change, and Back where the person came from.
	Again, Back string
}

// badRequest is a fault in an address or a form that no operation has seen.
type badRequest string

func (b badRequest) Error() string { return string(b) }

func isInvalid(err error) bool {
	_, invalid := errors.AsType[*ops.InvalidError](err)
	_, bad := errors.AsType[badRequest](err)
	return invalid || bad
}

// fail says what happened. The cause of an outage is left to the log, since it may name servers.
func (c *Console) fail(r *request, err error) {
	p := problem{Cause: err.Error(), Tone: "warn"}
	changing := r.Method == http.MethodPost
	if changing {
		p.Advice = "Nothing was changed."
		if strings.HasPrefix(r.URL.Path, "/change/") {
			p.Again = with(r.here(), "why", r.PostForm.Get("why"))
		}
	}
	p.Back = localAddress(r.Form.Get("back"))
	if changing {
		p.Back = cmp.Or(p.Back, r.section)
	}
	var title string
	switch {
	case errors.Is(err, ops.ErrStale):
		r.status, title = http.StatusConflict, "Things have changed since you looked"
		p.Advice = "Someone else, or a message, came first. Look again, and decide afresh."
	case errors.Is(err, errNotYours):
		r.status, title = http.StatusForbidden, "Not allowed"
	case errors.Is(err, ops.ErrNoWorker):
		r.status, title = http.StatusServiceUnavailable, "Nothing can be done just now"
		p.Cause = "Temporal is out of reach, or no worker is running"
	case isInvalid(err):
		r.status, title = http.StatusBadRequest, "That cannot be understood"
	case errors.Is(err, ops.ErrNotFound):
		r.status, title = http.StatusNotFound, "Not found"
	case errors.Is(err, ops.ErrRefused), errors.Is(err, ops.ErrAmbiguous):
		r.status, title = http.StatusConflict, "That cannot be done"
	case errors.Is(err, context.DeadlineExceeded) && !changing:
		r.status, title = http.StatusServiceUnavailable, "That took too long"
		p.Cause, p.Advice = "the page was not ready after "+span(readTimeout), "Narrow it with a filter, or try again later."
	default:
		c.Log.WarnContext(r.Context(), "a page of the console failed", "route", r.Pattern, "error", err)
		r.status, title = http.StatusServiceUnavailable, "Something went wrong"
		p.Tone, p.Cause = "bad", "The database or Temporal did not answer as it should. The worker's log has the cause."
		p.Advice = "Reload this page in a moment."
		if changing {
			p.Advice = "The change may or may not have been made. Reloading this page is safe: it is never made twice."
		}
	}
	c.showProblem(r, title, p)
}

func (c *Console) showProblem(r *request, title string, p problem) {
	if err := c.show(r, "error", title, p); err != nil {
		http.Error(r.w, p.Cause, r.status)
	}
}
