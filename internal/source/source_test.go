package source_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/handler/docstore"
	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/intake/runner"
	"github.com/crosswalk/crosswalk/internal/loop"
	"github.com/crosswalk/crosswalk/internal/source"
	"github.com/crosswalk/crosswalk/internal/testkit"
	"github.com/crosswalk/crosswalk/internal/testkit/pgtest"
)

var server *pgtest.Server

func TestMain(m *testing.M) { pgtest.Main(m, &server) }

// site is a Crosswalk without Temporal, whose source is called s.
type site struct{ *testkit.Local }

const things = `
mappings:
  m: {format: json, source: S, jq: '{Type: "t", Id: {S: .id}, Data: del(.id, .at)}'}
  page: {format: json, records: items, source: S, jq: '{Type: "t", Id: {S: .id}, Data: {name}}'}
  csv: {format: csv, source: S, type: t, ids: {S: id}, data: {name: name}}
sources:
  s:
    every: 1h
`

func newSite(t *testing.T, settings string) *site {
	t.Helper()
	s := &site{testkit.NewLocal(t, server, things+"    "+strings.ReplaceAll(strings.TrimSpace(settings), "\n", "\n    "))}
	s.Runner.Handlers.Default = docstore.Handler()
	return s
}

// try makes a run, and returns nil if that was cut off, or another is open.
func (s *site) try(ctx context.Context, wish source.Wish) *source.Run {
	from, err := source.New(s.Config, "s")
	require.NoError(s.T, err)
	from.Wish = wish
	r := runner.Runner{
		Backend: from, Way: source.Way("s"), Config: s.Config, Pool: s.Pool, Log: slog.New(slog.DiscardHandler),
		Stored: func(string, intake.Counts) {},
	}
	if _, err := r.Pass(ctx); ctx.Err() == nil {
		require.NoError(s.T, err)
	}
	return from.Last
}

// run makes one, and applies its messages.
func (s *site) run() *source.Run {
	s.T.Helper()
	run := s.try(s.T.Context(), source.Wish{})
	require.NotNil(s.T, run)
	require.NoError(s.T, s.Runner.Backfill(s.T.Context()))
	s.Settle()
	return run
}

// good is run for one that must have no problem. It returns the number of messages.
func (s *site) good() int {
	s.T.Helper()
	run := s.run()
	require.Empty(s.T, run.Problem)
	return run.Messages
}

// names returns the live objects as "ID:NAME".
func (s *site) names() []string {
	return s.Texts(`
		select entity_id || ':' || (data->>'name') from crosswalk.documents d join crosswalk.identifiers i on i.object_id = d.id
		where not deleted order by length(entity_id), entity_id`)
}

// keepsReading runs the source until it is stopped.
func (s *site) keepsReading() (stop func()) {
	ctx, cancel := context.WithCancel(s.T.Context())
	var ended sync.WaitGroup
	ended.Go(func() {
		_ = loop.Poll(ctx, 20*time.Millisecond, func() (bool, error) { s.try(ctx, source.Wish{}); return false, nil }) // It ends with ctx.
	})
	return func() { cancel(); ended.Wait() }
}

func TestEachKindPassesTheRunnersSuite(t *testing.T) {
	const envelopes = "mappings: {e: {format: json, source: SUITE, message_id: .Data.n, jq: .}}\nsources: {s: {every: 1h, %s}}"
	pass := func(t *testing.T, settings string, put func(n int, body string)) {
		t.Helper()
		t.Parallel()
		s, n := &site{testkit.NewLocal(t, server, fmt.Sprintf(envelopes, settings))}, 0
		s.ReadsInOrder(testkit.Outside{Start: s.keepsReading, Put: func(bodies ...string) {
			for _, body := range bodies {
				n++
				put(n, body)
			}
		}})
	}
	t.Run("files", func(t *testing.T) {
		folder := t.TempDir()
		pass(t, "files: {url: "+folder+"/, settle: 10ms, move_to: done}", func(n int, body string) {
			require.NoError(t, os.WriteFile(filepath.Join(folder, fmt.Sprintf("%04d.json", n)), []byte(body), 0o600))
		})
	})
	t.Run("sql", func(t *testing.T) {
		url := server.Empty(t)
		db := pgtest.Connect(t, url)
		_, err := db.Exec(t.Context(), `create table bodies (n integer, body json)`)
		require.NoError(t, err)
		query := `select body->''Source'' as "Source", ''t'' as "Type", body->''Id'' as "Id", body->''Data'' as "Data" ` +
			`from bodies where n - 1 >= :since order by n`
		pass(t, "mapping: e, watermark: .Data.n, sql: {url: '"+url+"', query: '"+query+"'}", func(n int, body string) {
			_, err := db.Exec(t.Context(), `insert into bodies values ($1, $2::text::json)`, n, body)
			require.NoError(t, err)
		})
	})
	t.Run("http", func(t *testing.T) {
		var mu sync.Mutex
		var bodies []string
		api := serve(t, func(w http.ResponseWriter, r *http.Request) {
			mu.Lock()
			defer mu.Unlock()
			from, _ := strconv.Atoi(r.FormValue("from")) // Without it, the list begins at 0.
			_, _ = io.WriteString(w, "["+strings.Join(bodies[from:min(from+50, len(bodies))], ",")+"]")
		})
		paging := `query: '{from: ($next // $since)}', next: 'if length == 50 then .[-1].Data.n + 1 else null end'`
		pass(t, "mapping: e, watermark: .Data.n, http: {url: '"+api+"', "+paging+"}", func(_ int, body string) {
			mu.Lock()
			defer mu.Unlock()
			bodies = append(bodies, body)
		})
	})
}

func serve(t *testing.T, fn http.HandlerFunc) string {
	api := httptest.NewServer(fn)
	t.Cleanup(api.Close)
	return api.URL
}
