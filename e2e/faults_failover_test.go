//go:build !race

package e2e

import (
	"os"
	"path/filepath"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/pg/pgserver"
	"github.com/crosswalk/crosswalk/internal/testkit/pgtest"
)

// failOver gives PostgreSQL a synchronous standby, crashes it, and puts the promoted standby at its address.
func (c *chaos) failOver() {
	t, primary, dir := c.t, c.postgres, c.t.TempDir()
	data := filepath.Join(dir, "data")
	require.NoError(t, os.WriteFile(filepath.Join(primary.Dir, "data", "pg_hba.conf"), []byte("host all,replication all 127.0.0.1/32 trust\n"), 0o600))
	c.Exec(`select pg_reload_conf()`)
	eventually(t, "the base backup is taken", func() bool {
		return execute(t, nil, "", filepath.Join(primary.Bin, "pg_basebackup"), "-d", primary.URL("postgres"), "-D", data, "-R", "-c", "fast", "-N").status == 0
	})
	require.Zero(t, execute(t, nil, "", "chown", "-R", "--reference", filepath.Join(primary.Dir, "data"), dir).status)
	options := primary.Options
	var err error
	options.Dir = dir
	options.Port, err = pgserver.FreePort(t.Context())
	require.NoError(t, err)
	standby, err := pgserver.Start(t.Context(), options)
	require.NoError(t, err)
	c.Exec(`alter system set synchronous_standby_names = '*'`)
	c.Exec(`select pg_reload_conf()`)
	eventually(t, "the standby is synchronous", func() bool {
		return c.Count(`pg_stat_replication where (state, sync_state) = ('streaming', 'sync')`) == 1
	})
	c.linger()
	// This commit returns once the standby has it, and so has all that was committed before it was synchronous.
	c.Exec(`create table if not exists failovers (at timestamptz); insert into failovers values (now())`)
	primary.Crash()

	_, err = pgtest.Connect(t, standby.URL("postgres")).Exec(t.Context(), `select pg_promote()`)
	require.NoError(t, err)
	standby.Stop()
	options.Port = primary.Port
	c.postgres, err = pgserver.Start(t.Context(), options)
	require.NoError(t, err)
	c.Pool.Reset()
	require.NoError(t, os.RemoveAll(filepath.Join(primary.Dir, "data")))
	t.Cleanup(c.postgres.Stop)
}
