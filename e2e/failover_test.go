package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/pg/pgserver"
	"github.com/crosswalk/crosswalk/internal/testkit/pgtest"
)

func startPostgres(t *testing.T, dir string, settings ...string) *pgserver.Server {
	t.Helper()
	port, err := pgserver.FreePort(t.Context())
	require.NoError(t, err)
	s, err := pgserver.Start(t.Context(), pgserver.Options{Dir: dir, Port: port, Superuser: true, Settings: append(settings, "fsync=off")})
	require.NoError(t, err)
	t.Cleanup(s.Stop)
	return s
}

// servedFrom starts a worker on a database of its own.
func servedFrom(t *testing.T, url string) *env {
	t.Helper()
	e := envNamed(t, shared, createDatabase(t, shared), "")
	e.Config.DatabaseURL, e.Config.HTTPAddress, e.Pool = url, freeAddress(t), pgtest.Connect(t, url)
	e.worker(documents)
	return e
}

// postMany posts at once, so that the worker opens many connections, and counts the answers by status.
func (e *env) postMany(name string) map[int]int {
	var mu sync.Mutex
	var posts sync.WaitGroup
	answers := map[int]int{}
	for _, line := range numbered(30, "S/"+name+"-# t S:"+name+"-#") {
		posts.Go(func() {
			code, _ := fetch(e.t, http.MethodPost, "http://"+e.Config.HTTPAddress+"/v1/messages", jsonLines(e.t, line))
			mu.Lock()
			defer mu.Unlock()
			answers[code]++
		})
	}
	posts.Wait()
	return answers
}

func (e *env) untilReadyzSays(words string) {
	e.t.Helper()
	eventually(e.t, "/readyz says "+words, func() bool {
		code, body := get(e.t, "http://"+e.Config.HTTPAddress+"/readyz")
		return strings.HasPrefix(body, words) && (code == http.StatusOK) == (words == "ok")
	})
}

// takesPostsAgain requires that no connection from the outage is left to fail a post, and that all are applied.
func (e *env) takesPostsAgain() {
	e.t.Helper()
	e.untilReadyzSays("ok")
	eventually(e.t, "thirty posts in a row succeed", func() bool { return e.postMany("after")[http.StatusAccepted] == 30 })
	e.drained()
	require.Equal(e.t, 60, e.Count(`crosswalk.documents`))
}

func TestAWorkerGetsOverADatabaseThatWasReadOnly(t *testing.T) {
	t.Parallel()
	server := startPostgres(t, t.TempDir())
	require.NoError(t, server.CreateDatabase(t.Context(), "hub"))
	admin := pgtest.Connect(t, server.URL("postgres"))
	e := servedFrom(t, server.URL("hub"))
	require.Equal(t, map[int]int{http.StatusAccepted: 30}, e.postMany("before"))

	_, err := admin.Exec(t.Context(), `alter database hub set default_transaction_read_only = on`)
	require.NoError(t, err)
	_, err = admin.Exec(t.Context(), `select pg_terminate_backend(pid, 5000) from pg_stat_activity where datname = 'hub'`)
	require.NoError(t, err)
	e.untilReadyzSays("PostgreSQL is read-only")
	require.Equal(t, map[int]int{http.StatusServiceUnavailable: 30}, e.postMany("during"))

	_, err = admin.Exec(t.Context(), `alter database hub reset default_transaction_read_only`)
	require.NoError(t, err)
	e.Pool.Reset()
	e.takesPostsAgain()
}

func TestAWorkerFollowsAPromotedStandby(t *testing.T) {
	t.Parallel()
	dir, copied := t.TempDir(), t.TempDir()
	startPostgres(t, dir).Stop()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "data", "pg_hba.conf"), []byte("host all,replication all 127.0.0.1/32 trust\n"), 0o600))
	require.Zero(t, execute(t, nil, "", "cp", "-Rp", dir+"/.", copied).status)
	require.Zero(t, execute(t, nil, "", "cp", "-p", copied+"/data/PG_VERSION", copied+"/data/standby.signal").status)
	primary := startPostgres(t, dir)
	standby := startPostgres(t, copied, fmt.Sprintf("primary_conninfo=host=127.0.0.1 port=%d user=%s", primary.Port, pgserver.User))
	second := pgtest.Connect(t, standby.URL("postgres"))

	// The standby comes first, and must be passed over.
	e := servedFrom(t, strings.Replace(primary.URL("postgres"), "@", fmt.Sprintf("@127.0.0.1:%d,", standby.Port), 1))
	require.Equal(t, map[int]int{http.StatusAccepted: 30}, e.postMany("before"))
	eventually(t, "the standby has caught up", func() bool {
		var n int
		return second.QueryRow(t.Context(), `select count(*) from crosswalk.messages`).Scan(&n) == nil && n == 30
	})
	primary.Crash()
	e.untilReadyzSays("PostgreSQL is out of reach")
	require.Equal(t, map[int]int{http.StatusServiceUnavailable: 30}, e.postMany("during"))

	_, err := second.Exec(t.Context(), `select pg_promote()`)
	require.NoError(t, err)
	e.Pool = second
	e.takesPostsAgain()
}
