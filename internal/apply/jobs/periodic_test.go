package jobs_test

import (
	"context"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/apply/jobs"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/pg/pgserver"
	"github.com/crosswalk/crosswalk/internal/testkit"
	"github.com/crosswalk/crosswalk/internal/testkit/pgtest"
)

func TestASpanMissesNoLateCommitOfARoleThatItCannotSee(t *testing.T) {
	ctx := t.Context()
	port, err := pgserver.FreePort(ctx)
	require.NoError(t, err)
	server, err := pgserver.Start(ctx, pgserver.Options{Dir: t.TempDir(), Port: port, Superuser: true})
	require.NoError(t, err)
	t.Cleanup(func() { server.Stop() })
	require.NoError(t, server.CreateDatabase(ctx, "jobs"))
	s := testkit.Store{T: t, Pool: pgtest.Migrate(t, server.URL("jobs")), Config: testkit.Config(t, "")}
	s.Exec(`
		create table changes (id text, at timestamptz default now());
		create role plain_job; grant usage on schema crosswalk to plain_job; grant all on changes, crosswalk.periodic_jobs to plain_job`)
	settings := s.Pool.Config()
	settings.ConnConfig.RuntimeParams["role"] = "plain_job"
	plain, err := pgxpool.NewWithConfig(ctx, settings)
	require.NoError(t, err)
	defer plain.Close()

	var found []string
	r := jobs.NewRunner(s.Config)
	r.Pool = plain
	require.NoError(t, r.RegisterPeriodic("job", jobs.Periodic{Every: time.Second, Run: func(ctx context.Context, tx pgx.Tx, span jobs.Span) error {
		ids, err := pg.Column[string](ctx, tx, `select id from changes where at >= $1 and at < $2 order by at`, span.From, span.To)
		found = append(found, ids...)
		return err
	}}))
	tick := func(want ...string) {
		t.Helper()
		require.NoError(t, r.Tick(ctx, "job"))
		require.Equal(t, want, found)
	}
	begin := func(id string) pgx.Tx {
		tx, err := s.Pool.Begin(ctx)
		require.NoError(t, err)
		t.Cleanup(func() { _ = tx.Rollback(context.WithoutCancel(ctx)) })
		_, err = tx.Exec(ctx, `insert into changes values ($1)`, id)
		require.NoError(t, err)
		return tx
	}

	first := begin("first")
	tick()
	second := begin("second")
	require.NoError(t, first.Commit(ctx))
	tick("first")
	tick("first")
	require.NoError(t, second.Commit(ctx))
	tick("first", "second")
}
