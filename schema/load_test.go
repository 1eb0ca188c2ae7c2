package schema_test

import (
	"context"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/tern/v2/migrate"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/crosswalk/crosswalk/internal/loop"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/testkit/pgtest"
	"github.com/crosswalk/crosswalk/internal/testkit/process"
	"github.com/crosswalk/crosswalk/schema"
)

// releasedDatabase applies the first nine migrations. Like that release, its connection sets no client_encoding.
func releasedDatabase(t *testing.T, url string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	_, err = conn.Exec(t.Context(), `create schema crosswalk`)
	require.NoError(t, err)
	m, err := migrate.NewMigrator(t.Context(), conn, "crosswalk.schema_version")
	require.NoError(t, err)
	require.NoError(t, m.LoadMigrations(os.DirFS(".")))
	require.NoError(t, m.MigrateTo(t.Context(), 9))
	return conn
}

func TestAMigrationWaitsForAWorkerOfAnEarlierReleaseAndEndsNoConnection(t *testing.T) {
	url := server.Empty(t)
	old, pool := releasedDatabase(t, url), pgtest.Connect(t, url)
	var log process.Output
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
	var migration errgroup.Group
	migration.Go(func() error { return schema.Migrate(t.Context(), pool) })

	ctx, cancel := context.WithTimeout(t.Context(), process.Patience)
	defer cancel()
	require.NoError(t, loop.Poll(ctx, 100*time.Millisecond, func() (bool, error) {
		_, err := old.Exec(ctx, `select from crosswalk.signals`)
		return strings.Contains(log.String(), "the migration waits"), err
	}))
	require.NoError(t, migration.Wait())

	// One that was frozen meanwhile can neither accept nor finish a message, and takes that for an outage.
	_, err := old.Exec(t.Context(), `select crosswalk.publish('ADD', '{1}', '{received}', '')`)
	require.ErrorContains(t, err, "has been upgraded")
	require.True(t, pg.IsTransient(err))
}

func TestAWatchedTableCanBeWrittenWhileAMigrationHoldsItsLocks(t *testing.T) {
	url := server.Empty(t)
	conn := releasedDatabase(t, url)
	pool := pgtest.Connect(t, url)
	// A reader of this table keeps the migration from ending.
	reader, err := pool.Begin(t.Context())
	require.NoError(t, err)
	defer func() { _ = reader.Rollback(t.Context()) }()
	_, err = reader.Exec(t.Context(), `select from crosswalk.audit`)
	require.NoError(t, err)
	var migration errgroup.Group
	migration.Go(func() error { return schema.Migrate(t.Context(), pool) })
	require.NoError(t, loop.Poll(t.Context(), 10*time.Millisecond, func() (waits bool, err error) {
		err = conn.QueryRow(t.Context(), `
			select exists (select from pg_locks where relation = 'crosswalk.audit'::regclass and not granted)`).Scan(&waits)
		return waits, err
	}))

	_, err = conn.Exec(t.Context(), `set lock_timeout = '5s';
		select crosswalk.emit('created', 'customer', '1'); select from crosswalk.documents, crosswalk.identifiers`)
	require.NoError(t, err)
	require.NoError(t, reader.Rollback(t.Context()))
	require.NoError(t, migration.Wait())
}
