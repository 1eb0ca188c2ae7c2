package schema_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/pg/pgserver"
	"github.com/crosswalk/crosswalk/internal/testkit/pgtest"
	"github.com/crosswalk/crosswalk/schema"
)

var server *pgtest.Server

func TestMain(m *testing.M) { pgtest.Main(m, &server) }

// startAsSuperuser gives a test a server of its own, whose role has every right.
func startAsSuperuser(t *testing.T, settings ...string) *pgserver.Server {
	t.Helper()
	dir, err := os.MkdirTemp("", "crosswalk-postgres-")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	port, err := pgserver.FreePort(t.Context())
	require.NoError(t, err)
	own, err := pgserver.Start(t.Context(), pgserver.Options{
		Dir: dir, Port: port, Superuser: true, Settings: append(settings, "fsync=off"),
	})
	require.NoError(t, err)
	t.Cleanup(own.Crash)
	return own
}

func TestManyProcessesCanMigrateAtOnce(t *testing.T) {
	url := server.Empty(t)
	var g errgroup.Group
	for range 8 {
		pool := pgtest.Connect(t, url)
		g.Go(func() error { return schema.Migrate(t.Context(), pool) })
	}
	require.NoError(t, g.Wait())

	var outside int
	require.NoError(t, pgtest.Connect(t, url).QueryRow(t.Context(),
		`select count(*) from pg_class where relnamespace = 'public'::regnamespace`).Scan(&outside))
	require.Zero(t, outside)
}

func TestAProgramOlderThanItsSchemaRefusesToStart(t *testing.T) {
	pool := server.Migrated(t)
	_, err := pool.Exec(t.Context(), `update crosswalk.schema_version set version = version + 1`)
	require.NoError(t, err)
	require.ErrorIs(t, schema.Migrate(t.Context(), pool), schema.ErrTooNew)
}

func TestEveryTableCanBeWrittenUnderAPublicationOfAllTables(t *testing.T) {
	ctx := t.Context()
	logical := startAsSuperuser(t, "wal_level=logical")

	// The second database has the version table as earlier releases made it.
	for name, before := range map[string]string{
		"fresh": "",
		"older": `create schema crosswalk; create table crosswalk.schema_version as select 0 as version;`,
	} {
		require.NoError(t, logical.CreateDatabase(ctx, name))
		pool := pgtest.Connect(t, logical.URL(name))
		_, err := pool.Exec(ctx, before+`create publication everything for all tables`)
		require.NoError(t, err)
		require.NoError(t, schema.Migrate(ctx, pool))

		tables, err := pg.Column[string](ctx, pool, `select tablename::text from pg_publication_tables`)
		require.NoError(t, err)
		require.Contains(t, tables, "identifiers")
		for _, table := range tables {
			// PostgreSQL asks for the replica identity before it looks for rows.
			_, err := pool.Exec(ctx, `delete from crosswalk.`+table)
			require.NoError(t, err, table)
		}
	}
}

func TestTheRowsOfAnItemGoWithIt(t *testing.T) {
	pool := server.Migrated(t)
	_, err := pool.Exec(t.Context(), `
		insert into crosswalk.items (id, queue, external_id) values (1, 'q', 'goes'), (2, 'q', 'goes too'), (3, 'q', 'stays');
		insert into crosswalk.claims select 't', 'A', '1', id from crosswalk.items;
		insert into crosswalk.needs select id, 0, 'object', '', 't', 'A', '1', false from crosswalk.items;
		insert into crosswalk.holds select id, 'turn', 9, 0 from crosswalk.items;
		insert into crosswalk.ring_tries select id, 0 from crosswalk.items;
		insert into crosswalk.later_waits select id, 0, 't', 'A', '1', '' from crosswalk.items;
		insert into crosswalk.create_waits select id, 'CRM', 't' from crosswalk.items;
		delete from crosswalk.items where id < 3`)
	require.NoError(t, err)

	// A new table with an item_id fails this until the trigger has it, or it is named here as one that outlives its item.
	tables, err := pg.Column[string](t.Context(), pool, `
		select table_name::text from information_schema.columns
		where table_schema = 'crosswalk' and column_name = 'item_id' and table_name not in ('signals', 'pending_actions')`)
	require.NoError(t, err)
	require.NotEmpty(t, tables)
	for _, table := range tables {
		left, err := pg.Column[int64](t.Context(), pool, `select item_id from crosswalk.`+table)
		require.NoError(t, err)
		require.Equal(t, []int64{3}, left, table)
	}
}

func TestRecordsThatWereWrittenToBeforeSchema41AreHeardAgain(t *testing.T) {
	pool := server.Migrated(t)
	migration, err := os.ReadFile("041_told.sql")
	require.NoError(t, err)
	_, err = pool.Exec(t.Context(), `
		alter table crosswalk.held drop column told;
		insert into crosswalk.held (type, system_id, entity_id, record) values
			('t', 'CRM', 'ours', '{"fields":{"Data.name":{"holds":{"is":"a\u0000b"}}},"written":true}'),
			('t', 'CRM', 'inherited', json_build_object('written', true)),
			('t', 'CRM', 'theirs', json_build_object('written', false)),
			('t', 'CRM', 'unknown', null);`+string(migration))
	require.NoError(t, err)
	again, err := pg.Column[string](t.Context(), pool, `select entity_id from crosswalk.held where told = 0 order by 1`)
	require.NoError(t, err)
	require.Equal(t, []string{"inherited", "ours"}, again)
}
