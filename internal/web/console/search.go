package console

import (
	"errors"
	"io"
	"mime"
	"net/http"
	"slices"
	"strings"

	"github.com/crosswalk/crosswalk/internal/format/csvfile"
	"github.com/crosswalk/crosswalk/internal/index/search"
	"github.com/crosswalk/crosswalk/internal/ops/indexops"
)

// condition writes a term of the search for a person who does not know the syntax.
type condition struct{ Text, before, after string }

var conditions = []condition{
	{"is", "==", ""}, {"is not", "!=", ""}, {"begins with", "=", "*"}, {"is at least", ">=", ""}, {"is at most", "<=", ""},
	{"is missing", "!=", "*"},
}

type searchPage struct {
	Tabs     []link
	Worklist string
	// Terms each lead to the search without them.
	Terms          []link
	Fields, Chosen []string
	Conditions     []condition
	Rows           bool
	Problem        string
	Columns        search.Columns
	Hits           []search.Hit
	CSV            string
	Pager          pager
}

func (c *Console) search(r *request) error {
	if r.Form.Has("field") {
		return r.redirect(withNewTerm(r))
	}
	terms := r.Form["q"]
	p := &searchPage{Fields: indexops.On(c.Ops).SearchFields(), Chosen: r.Form["column"], Conditions: conditions, Rows: r.flag("rows")}
	for i, term := range terms {
		others := r.without("after")
		others["q"] = slices.Delete(slices.Clone(terms), i, i+1)
		p.Terms = append(p.Terms, link{Text: term, URL: address("/search", others)})
	}
	if len(terms) == 0 {
		return c.showHits(r, p, nil)
	}
	page := indexops.Page{After: r.Form.Get("after"), Columns: p.Chosen}
	listing, err := indexops.On(c.Ops).Search(indexops.SearchRequest{Terms: terms, Rows: p.Rows, Page: page})
	if isInvalid(err) {
		// The form stays, so that the term can be mended.
		p.Problem, r.status = err.Error(), http.StatusBadRequest
		return c.showHits(r, p, nil)
	}
	if err != nil {
		return err
	}
	return c.showHits(r, p, listing)
}

// withNewTerm returns the address of the search with the term that the form's three fields describe.
func withNewTerm(r *request) string {
	query := r.without("field", "is", "value")
	i := slices.IndexFunc(conditions, func(c condition) bool { return c.Text == r.Form.Get("is") })
	is, value := conditions[max(i, 0)], strings.TrimSpace(r.Form.Get("value"))
	if is.Text == "is missing" {
		value = ""
	} else if value == "" {
		return address("/search", query)
	}
	// The shorter form is the usual one, and also takes a whole day or month.
	if is.Text == "is" && !strings.ContainsAny(value, "*|=") && !strings.Contains(value, "..") {
		is.before = "="
	}
	// A space keeps the value's own equals sign out of the operator.
	if strings.HasPrefix(value, "=") {
		value = " " + value
	}
	query.Add("q", r.Form.Get("field")+is.before+value+is.after)
	return address("/search", query)
}

func (c *Console) worklist(r *request) error {
	name := r.Form.Get("name")
	listing, err := indexops.On(c.Ops).Worklist(name, indexops.Page{After: r.Form.Get("after")})
	if err != nil {
		return err
	}
	return c.showHits(r, &searchPage{Worklist: name}, listing)
}

// showHits takes a nil listing for a page that has only the form.
func (c *Console) showHits(r *request, p *searchPage, listing *indexops.Listing) error {
	title := "Search"
	if p.Worklist != "" {
		title = "Work list " + p.Worklist
	}
	if listing != nil && r.Form.Get("format") == "csv" {
		return c.sendCSV(r, title+".csv", listing)
	}
	p.Tabs = []link{{Text: "Search", URL: "/search", Current: p.Worklist == ""}}
	for _, name := range indexops.On(c.Ops).Worklists() {
		p.Tabs = append(p.Tabs, link{Text: "Work list " + name, URL: to("/worklist", "name", name), Current: name == p.Worklist})
	}
	if listing == nil {
		return c.show(r, "search", title, p)
	}
	next, err := listing.Each(r.Context(), pageSize, collect(&p.Hits))
	if err != nil {
		return err
	}
	all := r.without("after")
	all.Set("format", "csv")
	p.Columns, p.Pager, p.CSV = listing.Columns, r.pager(next), address(r.URL.Path, all)
	return c.show(r, "search", title, p)
}

// sendCSV streams every hit.
func (c *Console) sendCSV(r *request, name string, listing *indexops.Listing) error {
	r.download(name, "text/csv; charset=utf-8")
	// Without a byte order mark, Excel takes the file for another character set.
	_, err := io.WriteString(r.w, "\uFEFF")
	out := csvfile.NewWriter(r.w)
	err = errors.Join(err, out.Write(listing.Columns.Header()...))
	_, listErr := listing.Each(r.Context(), 0, func(h search.Hit) error { return out.Write(listing.Columns.Cells(h)...) })
	if err := errors.Join(err, listErr, out.Flush()); err != nil {
		// Only a broken connection tells the browser that the file is not whole.
		c.Log.WarnContext(r.Context(), "a download was cut short", "error", err)
		panic(http.ErrAbortHandler)
	}
	return nil
}

// download has the browser save the answer, and never show it.
func (r *request) download(name, contentType string) {
	r.w.Header().Set("Content-Type", contentType)
	r.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
}
