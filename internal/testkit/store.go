// Package testkit is what Crosswalk's own tests share: a short notation for messages, and checks on a database.
package testkit

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/apply/backfill"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/operate"
	"github.com/crosswalk/crosswalk/internal/owner"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Store is one Crosswalk's database, under test.
type Store struct {
	T      testing.TB
	Pool   *pgxpool.Pool
	Config *config.Config
}

// Config returns the default settings with a configuration file.
func Config(t testing.TB, yaml string) *config.Config {
	t.Helper()
	settings, err := config.FromEnv()
	require.NoError(t, err)
	file, err := config.ReadFile("test.yaml", strings.NewReader(yaml))
	require.NoError(t, err)
	return &config.Config{Settings: settings, File: file}
}

// Records parses messages in the notation of Message.
func (s *Store) Records(lines ...string) []intake.Record {
	s.T.Helper()
	records := make([]intake.Record, len(lines))
	for i, line := range lines {
		m := Message(line)
		parsed, err := s.Config.Rules().Check(&m)
		require.NoError(s.T, err, line)
		records[i] = intake.Single(parsed, nil)
	}
	return records
}

// Accept stores messages in one transaction.
func (s *Store) Accept(lines ...string) {
	s.T.Helper()
	receipts, err := intake.Store(s.T.Context(), s.Pool, s.Config, s.Records(lines...))
	require.NoError(s.T, err)
	for _, r := range receipts {
		require.NoError(s.T, r.Err)
	}
}

// Load stores messages for the backfill.
func (s *Store) Load(lines ...string) {
	s.T.Helper()
	_, err := backfill.Store(s.T.Context(), s.Pool, s.Config, s.Records(lines...))
	require.NoError(s.T, err)
}

// Entry returns where a message stands.
func (s *Store) Entry(name string) journal.Entry {
	s.T.Helper()
	e, err := journal.ByName(s.T.Context(), s.Pool, name)
	require.NoError(s.T, err)
	return e
}

// Is requires the messages to have a status.
func (s *Store) Is(status status.Status, names ...string) {
	s.T.Helper()
	for _, name := range names {
		e := s.Entry(name)
		require.Equal(s.T, status, e.Status, "%s: %s", name, e.Note)
	}
}

// Failed requires a message to have failed for a reason, and returns its note.
func (s *Store) Failed(name string, reason status.Reason) string {
	s.T.Helper()
	s.Is(status.Failed, name)
	e := s.Entry(name)
	require.Equal(s.T, reason, e.Reason, e.Note)
	return e.Note
}

// Find returns the object behind an identifier, or nil.
func (s *Store) Find(typ, id string) *ops.Object {
	s.T.Helper()
	first := IDs(id)[0]
	key := ops.Key{Type: typ, System: first.SystemID, Entity: first.EntityID}
	o, err := ops.New(s.Pool, s.Config).Lookup(s.T.Context(), key)
	if !errors.Is(err, ops.ErrNotFound) {
		require.NoError(s.T, err)
	}
	return o
}

// Object is Find for an object that must exist.
func (s *Store) Object(typ, id string) *ops.Object {
	s.T.Helper()
	o := s.Find(typ, id)
	require.NotNil(s.T, o, "%s %s", typ, id)
	return o
}

// Exec runs SQL.
func (s *Store) Exec(sql string, args ...any) {
	s.T.Helper()
	_, err := s.Pool.Exec(s.T.Context(), sql, args...)
	require.NoError(s.T, err)
}

// LockTable keeps everyone else out of a table until unlock is called, or the test ends.
func (s *Store) LockTable(name string) (unlock func()) {
	s.T.Helper()
	tx, err := s.Pool.Begin(s.T.Context())
	require.NoError(s.T, err)
	unlock = func() { _ = tx.Rollback(context.Background()) }
	s.T.Cleanup(unlock)
	_, err = tx.Exec(s.T.Context(), `lock table `+name)
	require.NoError(s.T, err)
	return unlock
}

// Count returns the number of rows in "table where …".
func (s *Store) Count(from string, args ...any) (n int) {
	s.T.Helper()
	require.NoError(s.T, s.Pool.QueryRow(s.T.Context(), `select count(*) from `+from, args...).Scan(&n))
	return n
}

// Texts returns the one text column of a query.
func (s *Store) Texts(sql string, args ...any) []string {
	s.T.Helper()
	texts, err := pg.Column[string](s.T.Context(), s.Pool, sql, args...)
	require.NoError(s.T, err)
	return texts
}

// Operate retries, suspends or discards messages.
func (s *Store) Operate(r operate.Request, names ...string) {
	s.T.Helper()
	for _, name := range names {
		r.Filter.Numbers = append(r.Filter.Numbers, s.Entry(name).Number)
	}
	require.NoError(s.T, pg.InTx(s.T.Context(), s.Pool, func(tx pgx.Tx) error { return operate.Do(s.T.Context(), tx, r) }))
}

// PruneBodies runs retention for bodies alone, and counts those that it removes.
func (s *Store) PruneBodies(keep time.Duration) int64 {
	s.T.Helper()
	cfg := *s.Config
	cfg.Retention = config.Retention{Bodies: config.Duration(max(keep, 1))}
	pruned, err := owner.Prune(s.T.Context(), s.Pool, &cfg)
	require.NoError(s.T, err)
	return pruned["bodies"]
}
