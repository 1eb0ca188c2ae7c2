package httpapi

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/crosswalk/crosswalk/internal/format/csvfile"
	"github.com/crosswalk/crosswalk/internal/index/search"
	"github.com/crosswalk/crosswalk/internal/ops/indexops"
	"github.com/crosswalk/crosswalk/internal/web/access"
)

const (
	mostHits      = 1000
	searchTimeout = 30 * time.Second
)

func (a *API) search(w http.ResponseWriter, r *http.Request, _ *access.Caller) {
	params := r.URL.Query()
	rows, err := strconv.ParseBool(cmp.Or(params.Get("rows"), "false"))
	if err != nil {
		refuse(w, http.StatusBadRequest, "rows must be true or false")
		return
	}
	req := indexops.SearchRequest{Terms: params["q"], Rows: rows, Page: pageOf(params)}
	listing, err := indexops.On(a.Ops).Search(req)
	if err != nil {
		a.fail(w, r, err)
		return
	}
	a.list(w, r, listing)
}

func (a *API) worklist(w http.ResponseWriter, r *http.Request, _ *access.Caller) {
	listing, err := indexops.On(a.Ops).Worklist(r.PathValue("name"), pageOf(r.URL.Query()))
	if err != nil {
		a.fail(w, r, err)
		return
	}
	a.list(w, r, listing)
}

func pageOf(params url.Values) indexops.Page {
	columns := strings.FieldsFunc(params.Get("columns"), func(c rune) bool { return c == ',' })
	return indexops.Page{After: params.Get("after"), Columns: columns}
}

type page struct {
	Hits []search.Hit `json:"hits"`
	// Next is the value of after for the next page, if there is one.
	Next string `json:"next,omitempty"`
}

func (a *API) list(w http.ResponseWriter, r *http.Request, listing *indexops.Listing) {
	params := r.URL.Query()
	format := cmp.Or(params.Get("format"), "json")
	limit, err := strconv.Atoi(cmp.Or(params.Get("limit"), "50"))
	if err != nil || limit < 1 || limit > mostHits || format != "json" && format != "csv" {
		refuse(w, http.StatusBadRequest, "limit must be from 1 to "+strconv.Itoa(mostHits)+", and format json or csv")
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), searchTimeout)
	defer cancel()
	p := page{Hits: []search.Hit{}}
	p.Next, err = listing.Each(ctx, limit, func(h search.Hit) error {
		p.Hits = append(p.Hits, h)
		return nil
	})
	if p.Next != "" {
		w.Header().Set("Crosswalk-Next", p.Next)
	}
	switch {
	case err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
		refuse(w, http.StatusBadRequest, "the search ran past its limit of "+searchTimeout.String()+"; add a term that narrows it")
	case err != nil:
		a.fail(w, r, err)
	case format == "csv":
		writeCSV(w, listing.Columns, p.Hits)
	default:
		reply(w, http.StatusOK, "application/json", p)
	}
}

func writeCSV(w http.ResponseWriter, columns search.Columns, hits []search.Hit) {
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	// An error here means that the client has gone.
	out := csvfile.NewWriter(w)
	_ = out.Write(columns.Header()...)
	for _, h := range hits {
		_ = out.Write(columns.Cells(h)...)
	}
	_ = out.Flush()
}
