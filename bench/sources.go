package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

const fetching = exportMapping + `sources:
  rows:
    mapping: nightly
    cron: "0 2 30 12 *"
    sql: {url: "${CROSSWALK_DATABASE_URL}", query: "select * from public.accounts"}
    complete: {missing: delete}
`

// fromDatabase times the rows of completeExport from a table, as a source fetches them.
func fromDatabase(ctx context.Context, l *lab) error {
	return l.onSite(ctx, func(s *site) error {
		_, err := s.pool.Exec(ctx, fmt.Sprintf(`
			create table public.accounts as
			select 'K' || n as id, 'Customer ' || n as name, 'Bremen' as city, 'net 30' as terms from generate_series(1, %d) n`, l.export))
		if err := errors.Join(err, s.configure(fetching)); err != nil {
			return err
		}
		return s.withWorker(ctx, func(r running) error {
			for _, run := range []struct{ name, change string }{
				{"source's first run", `select`},
				{"source with 1% changed", `update public.accounts set terms = 'net 60' where id like '%00'`},
				{"source with nothing new", `select`},
			} {
				_, err := r.pool.Exec(ctx, run.change)
				if err := errors.Join(err, r.until(ctx, time.Second, `not exists (select from crosswalk.index_sync)`)); err != nil {
					return err
				}
				took, _, err := r.command(ctx, "sources", "run", "rows", "--wait")
				if err != nil {
					return err
				}
				l.figures.addRate(run.name, l.export, took)
			}
			peak, err := r.workerPeak()
			l.figures.add("worker's memory with a source", "MB", peak)
			return errors.Join(err, r.require(ctx, fmt.Sprintf(`select count(*) = %d from crosswalk.messages`, l.export+l.export/100)))
		})
	})
}

// pagedAPI reads pages of 100 records from an API that allows 20 calls a second, and answers in 10 ms.
// They go by number, so all but the last are read twice.
func pagedAPI(ctx context.Context, l *lab) error {
	const pages, rate = 200, 20
	var first, last, calls atomic.Int64
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		first.CompareAndSwap(0, time.Now().UnixNano())
		last.Store(time.Now().UnixNano())
		calls.Add(1)
		time.Sleep(10 * time.Millisecond)
		page, _ := strconv.Atoi(r.FormValue("page")) // The first has none.
		records := slices.Collect(repeat(100, func(n int) string { return fmt.Sprintf(`{"id": "%d-%d", "name": "Customer"}`, page, n) }))
		if page < pages-1 {
			w.Header().Set("Link", fmt.Sprintf(`</?page=%d>; rel="next"`, page+1))
		}
		_, _ = io.WriteString(w, "["+strings.Join(records, ",")+"]") // The caller may have gone.
	}))
	defer api.Close()
	return l.onSite(ctx, func(s *site) error {
		err := s.configure(fmt.Sprintf(`
mappings: {api: {format: json, source: API, type: customer, ids: {API: id}, data: {name: name}}}
sources: {api: {mapping: api, cron: "0 2 30 12 *", http: {url: %q, rate: %d/s}}}`, api.URL, rate))
		if err != nil {
			return err
		}
		return s.withWorker(ctx, func(r running) error {
			_, _, err := r.command(ctx, "sources", "run", "api", "--wait")
			took := time.Duration(last.Load() - first.Load()).Seconds()
			l.figures.add("paged API", "calls/s", float64(calls.Load()-1)/took)
			l.figures.add("paged API, each page once", "pages/s", (pages-1)/took)
			l.figures.add("the API's rate", "calls/s", rate)
			return errors.Join(err, r.require(ctx, fmt.Sprintf(`select count(*) = %d from crosswalk.documents`, 100*pages)))
		})
	})
}
