package console

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/crosswalk/crosswalk/internal/index/search"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/indexops"
	"github.com/crosswalk/crosswalk/internal/text"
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
	// Count is that of all pages, and States leads to a work list's parts.
	Count   string
	States  []link
	Problem string
	Columns search.Columns
	Hits    []search.Hit
	CSV     string
	Pager   pager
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
	listing, err := indexops.On(c.Ops).Search(indexops.SearchRequest{Terms: terms, Rows: p.Rows, Page: page, Zone: zoneOf(r)})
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
	if listing != nil && r.wantsCSV() {
		return c.sendCSV(r, title, listing.Columns.Header(), func(write func(...string) error) error {
			_, err := eachInState(r, listing, 0, func(h search.Hit) error { return write(listing.Columns.Cells(h)...) })
			return err
		})
	}
	p.Tabs = []link{{Text: "Search", URL: "/search", Current: p.Worklist == ""}}
	for _, name := range indexops.On(c.Ops).Worklists() {
		p.Tabs = append(p.Tabs, link{Text: "Work list " + name, URL: to("/worklist", "name", name), Current: name == p.Worklist})
	}
	if listing == nil {
		return c.show(r, "search", title, p)
	}
	next, err := eachInState(r, listing, pageSize, collect(&p.Hits))
	counts, failure := listing.Count(r.Context())
	if err := cmp.Or(err, failure); err != nil {
		return err
	}
	p.Count = upTo(counts[""] + counts[search.Open] + counts[search.Warning] + counts[search.Overdue])
	if p.Worklist != "" {
		p.States = []link{{Text: "All", URL: to("/worklist", "name", p.Worklist), Current: !r.Form.Has("state")}}
		for _, state := range []search.State{search.Overdue, search.Warning, search.Open} {
			p.States = append(p.States, link{
				Text: fmt.Sprint(counts[state], " ", state), Current: string(state) == r.Form.Get("state"),
				URL: to("/worklist", "name", p.Worklist, "state", string(state)),
			})
		}
	}
	p.Columns, p.Pager, p.CSV = listing.Columns, r.pager(next), r.asCSV()
	return c.show(r, "search", title, p)
}

// zoneOf returns the browser's, in which it shows times, or nil.
func zoneOf(r *request) *time.Location {
	if zone, err := text.Zone(r.Form.Get("zone")); err == nil && r.Form.Get("zone") != "" {
		return zone
	}
	return nil
}

func eachInState(r *request, listing *indexops.Listing, limit int, emit func(search.Hit) error) (next string, _ error) {
	if state := search.State(r.Form.Get("state")); state != "" {
		return listing.Keeping(r.Context(), func(h search.Hit) bool { return h.State == state }, limit, emit)
	}
	return listing.Each(r.Context(), limit, emit)
}

// upTo writes a count that has stopped at a bound.
func upTo(n int) string {
	if n > ops.MostCounted {
		return "More than " + text.Thousands(ops.MostCounted)
	}
	return text.Thousands(n)
}
