package httpapi

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/crosswalk/crosswalk/internal/csvfile"
	"github.com/crosswalk/crosswalk/internal/search"
)

const (
	mostHits      = 1000
	searchTimeout = 30 * time.Second
)

func (a *API) search(w http.ResponseWriter, r *http.Request, _ *grant) {
	terms, err := search.Parse(a.definitions, r.URL.Query()["q"]...)
	if err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	a.page(w, r, search.Query{Terms: terms, Rows: r.URL.Query().Get("rows") == "true"}, search.Columns{}, func(*search.Hit) {})
}

func (a *API) worklist(w http.ResponseWriter, r *http.Request, _ *grant) {
	// The worker has checked its work lists at the start.
	q, err := search.Worklist(&a.Config.Index, a.definitions, r.PathValue("name"))
	if err != nil {
		refuse(w, http.StatusNotFound, err.Error())
		return
	}
	list := a.Config.Index.Worklists[r.PathValue("name")]
	a.page(w, r, q, search.Columns{Fields: list.Columns, State: true}, func(h *search.Hit) { h.State = search.StateOf(list, time.Since(h.Time)) })
}

type page struct {
	Hits []search.Hit `json:"hits"`
	// Next is the value of after for the next page, if there is one.
	Next string `json:"next,omitempty"`
}

func (a *API) page(w http.ResponseWriter, r *http.Request, q search.Query, columns search.Columns, judge func(*search.Hit)) {
	params := r.URL.Query()
	format := cmp.Or(params.Get("format"), "json")
	limit, err := strconv.Atoi(cmp.Or(params.Get("limit"), "50"))
	if q.Limit = limit; err != nil || limit < 1 || limit > mostHits || format != "json" && format != "csv" {
		refuse(w, http.StatusBadRequest, "limit must be from 1 to "+strconv.Itoa(mostHits)+", and format json or csv")
		return
	}
	if q.After, err = search.ParseCursor(params.Get("after")); err == nil {
		err = columns.Choose(a.definitions, strings.FieldsFunc(params.Get("columns"), func(c rune) bool { return c == ',' }), q.Terms)
	}
	if err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), searchTimeout)
	defer cancel()
	p := page{Hits: []search.Hit{}}
	more, err := search.Each(q, func(q search.Query) ([]search.Hit, error) { return search.Page(ctx, a.Pool, q) }, func(h search.Hit) error {
		judge(&h)
		p.Hits = append(p.Hits, h)
		return nil
	})
	if more {
		p.Next = p.Hits[len(p.Hits)-1].Next
		w.Header().Set("Crosswalk-Next", p.Next)
	}
	switch {
	case err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
		refuse(w, http.StatusBadRequest, "the search ran past its limit of "+searchTimeout.String()+"; add a term that narrows it")
	case err != nil:
		a.unavailable(w, r, err)
	case format == "csv":
		writeCSV(w, columns, p.Hits)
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
