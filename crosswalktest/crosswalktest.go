// Package crosswalktest runs handlers in tests, on real PostgreSQL and without Temporal.
// Messages resolve, enrich, wait and wake by the same code as in a worker.
package crosswalktest

import (
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/crosswalk/crosswalk"
	"github.com/crosswalk/crosswalk/internal/apply"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/handler/docstore"
	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/ops/setup"
	"github.com/crosswalk/crosswalk/internal/testkit/direct"
	"github.com/crosswalk/crosswalk/internal/testkit/pgtest"
	"github.com/crosswalk/crosswalk/schema"
)

// Database starts a private PostgreSQL for the test, which takes about a second, and returns an empty database.
func Database(t testing.TB) *pgxpool.Pool {
	t.Helper()
	server, err := pgtest.Start(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return pgtest.Connect(t, server.Empty(t))
}

// Harness is a Crosswalk for one test. Its methods end the test if anything but a message fails.
type Harness struct {
	t      testing.TB
	runner direct.Runner
}

// New adds Crosswalk's schema to a database that no worker uses. It reads CROSSWALK_* as a worker would.
func New(t testing.TB, pool *pgxpool.Pool) *Harness {
	t.Helper()
	h := &Harness{t: t}
	cfg, err := config.Load()
	h.check(err)
	handlers := &handler.Registry{Default: docstore.Handler()}
	err = setup.AddHandlers(cfg, handlers)
	h.check(err)
	h.check(schema.Migrate(t.Context(), pool))
	h.check(setup.AddTables(t.Context(), pool, cfg, handlers))
	h.runner = direct.Runner{Engine: &apply.Engine{Pool: pool, Config: cfg, Handlers: handlers}, Parallel: 1}
	return h
}

func (h *Harness) check(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

// Handle gives a type its handler. Other types go to the document store.
func (h *Harness) Handle(typ string, handler crosswalk.Handler) {
	h.t.Helper()
	h.check(h.runner.Handlers.Register(typ, handler))
}

// Result is where a message stands.
type Result struct {
	// Name is SOURCE/MESSAGE_ID.
	Name string
	// Status is done, superseded, waiting, retrying or failed.
	Status string
	// Reason and Note say why it is not done.
	Reason, Note string
	// Retries counts its failed attempts.
	Retries  int
	ObjectID string
}

// Send takes messages as JSON, in any form that the starter command does. It runs them, and those
// that they wake, as far as they can go, and returns the result of the last.
func (h *Harness) Send(messages string) Result {
	h.t.Helper()
	records := slices.Collect(intake.JSON(strings.NewReader(messages), h.runner.Config.Rules()))
	if len(records) == 0 {
		h.t.Fatal("no message to send")
	}
	receipts, err := intake.Store(h.t.Context(), h.runner.Pool, h.runner.Config, records)
	h.check(err)
	for _, r := range receipts {
		if r.Err != nil {
			h.t.Fatalf("line %d was refused: %v", r.Line, r.Err)
		}
	}
	h.check(h.runner.Settle(h.t.Context()))
	return h.Result(records[len(records)-1].Messages[0].Name())
}

// Result returns where a message stands now.
func (h *Harness) Result(name string) Result {
	h.t.Helper()
	e := h.entry(name)
	return Result{
		Name:     e.Name,
		Status:   string(e.Status),
		Reason:   string(e.Reason),
		Note:     e.Note,
		Retries:  e.Retries,
		ObjectID: e.ObjectID,
	}
}

// FireTimer gives a retrying or waiting message its next attempt, and returns the result.
func (h *Harness) FireTimer(name string) Result {
	h.t.Helper()
	h.check(h.runner.Advance(h.t.Context(), h.entry(name).Number))
	h.check(h.runner.Settle(h.t.Context()))
	return h.Result(name)
}

func (h *Harness) entry(name string) journal.Entry {
	h.t.Helper()
	e, err := journal.ByName(h.t.Context(), h.runner.Pool, name)
	h.check(err)
	return e
}
