package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/pg/pgserver"
	"github.com/crosswalk/crosswalk/internal/testkit/process"
)

// pooler starts a PgBouncer in transaction mode, with fewer server connections than a worker opens.
func pooler(t *testing.T) (port int) {
	t.Helper()
	program := process.Installed(t, "/usr/sbin/pgbouncer", "pgbouncer")
	port, err := pgserver.FreePort(t.Context())
	require.NoError(t, err)
	// Under root it runs as nobody, and reads its files before it changes user.
	dir := t.TempDir()
	users, ini := filepath.Join(dir, "users.txt"), filepath.Join(dir, "pgbouncer.ini")
	require.NoError(t, os.WriteFile(users, fmt.Appendf(nil, "%q %q\n", pgserver.User, pgserver.Password), 0o644))
	require.NoError(t, os.WriteFile(ini, fmt.Appendf(nil, `[databases]
* = host=127.0.0.1 port=%d
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = scram-sha-256
auth_file = %s
pool_mode = transaction
default_pool_size = 6
`, shared.Postgres, port, users), 0o644))
	args := []string{ini}
	if os.Geteuid() == 0 {
		require.NoError(t, os.Chmod(filepath.Dir(dir), 0o755))
		args = append(args, "--user", "nobody")
	}
	p, err := process.Launch("process up", nil, program, args...)
	require.NoError(t, err)
	t.Cleanup(func() { p.Stop(os.Kill) })
	return port
}

func TestEverythingWorksBehindATransactionPoolerAsAnOrdinaryRole(t *testing.T) {
	t.Parallel()
	pooled := *shared
	pooled.Postgres = pooler(t)
	e := envOn(t, &pooled, "types: {firm: {table: {name: firms, columns: {name: name, tags: tags}}}}\nfeed: {consumers: {all: {start: oldest}}}")
	require.Zero(t, e.Count(`pg_roles where rolname = current_user and rolsuper`))
	e.Exec(`create table firms (id uuid primary key, name text, tags text[])`)
	e.starter("check")
	e.starter("feed", "watch", "firms", "--key", "id", "--type", "firm")
	e.worker()
	e.worker()

	e.starter("send", "--wait", e.messages(slices.Concat(
		numbered(20, "S/o# order O:# firm>firm/F:#"), numbered(20, `S/f# firm F:# {"name": "n#", "tags": ["a"]}`),
		[]string{"S/r1 t R:1 r>t/R:2", "S/r2 t R:2 r>t/R:1"})...), market+"aperak.edi", market+"utilmd.edi")
	e.starter("backfill", "--wait", e.messages(numbered(20, "S/b# order B:# firm>firm/F:#")...))
	e.starter("ids", "merge", "order", e.Object("order", "O:1").ObjectID, e.Object("order", "B:1").ObjectID)
	e.starter("ids", "import", e.file("map.csv", e.starter("ids", "export")))
	e.starter("reindex", "--wait")
	require.Contains(t, e.starter("search", "answer=rejected", "date>=2026"), "R-17")
	require.Equal(t, 20, strings.Count(e.starter("feed", "read", "all", "--json"), `"object_type":"firm"`))
	require.Contains(t, e.starter("status"), "64 done")
	require.Zero(t, e.Count(`crosswalk.messages where retries > 0`))
	require.NotContains(t, e.log.String(), "SQLSTATE")
}

func TestAWorkerOlderThanItsSchemaRefusesToStart(t *testing.T) {
	e := newEnv(t, "")
	e.Exec(`update crosswalk.schema_version set version = version + 1`)
	r := execute(t, e.variables(), "", bin+"worker")
	require.Equal(t, 1, r.status)
	require.Contains(t, r.stderr, "the database schema is newer than this program")
}

func TestNoSecretReachesALogAnErrorOrAHistory(t *testing.T) {
	const secret = "S3CRETs3cretS3CRETs3cretS3CRETs3"
	refusing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	t.Cleanup(refusing.Close)
	open, closed := strings.TrimPrefix(refusing.URL, "http://"), freeAddress(t)
	e := newEnv(t, strings.NewReplacer("SECRET", secret, "OPEN", open, "CLOSED", closed).Replace(`
defaults: {max_attempts: 2, retry_delay: 10ms}
types:
  refused: {webhook: {url: "http://u:SECRET@OPEN/SECRET?k=SECRET", secret: whsec_SECRET}}
  unreached: {webhook: {url: "http://u:SECRET@CLOSED/SECRET?k=SECRET", secret: whsec_SECRET}}
http: {tokens: {a: {token: SECRET, read: true}}}
rabbitmq: {in: {url: "amqp://u:SECRET@CLOSED/", queue: q}}
feed:
  targets:
    A: {types: [t], url: "http://u:SECRET@OPEN/?k=SECRET", token: SECRET}
    B: {types: [t], url: "amqp://u:SECRET@CLOSED/", exchange: x}`))
	e.Config.SystemID = "US"
	e.worker()
	e.Accept("S/1 refused A:1", "S/2 unreached A:1", "S/3 t A:1")
	// The failure reaches a history only after the database has it.
	e.runIs(failed, "S/1")
	e.runIs(failed, "S/2")
	e.until(status.Failed, "S/1", "S/2")
	eventually(t, "both targets have failed", func() bool { return e.Count(`crosswalk.targets where last_error <> ''`) == 2 })
	check := e.try(1, "check")
	seen := []string{e.log.String(), e.historyText("S/1"), e.historyText("S/2"), e.starter("list", "--json"), e.starter("feed", "status"), check.stdout, check.stderr}

	database := process.Loopback(shared.Postgres)
	for _, variable := range []string{
		"DATABASE_URL=postgres://crosswalk:" + secret + "@" + database + "/x",
		"DATABASE_URL=postgres://crosswalk@" + closed + "/x?password=" + secret,
		"DATABASE_URL=postgres://crosswalk:%" + secret + "@" + database + "/x",
		"DATABASE_URL=postgres://" + closed + "/" + secret + "@" + database + "/x",
		"DATABASE_URL=host=127.0.0.1 port=x password=" + secret,
		"TEMPORAL_API_KEY=" + secret,
		"CONFIG=" + e.file("bad.yaml", "http:\n  tokens:\n    a: {token: "+secret+", raed: true}"),
		"CONFIG=" + e.file("bad.yaml", "http: {tokens: {a: "+secret+"}}"),
	} {
		r := execute(t, append(e.variables(), "CROSSWALK_"+variable), "", bin+"starter", "check")
		require.Equal(t, 1, r.status)
		seen = append(seen, r.stdout, r.stderr)
	}
	require.NotContains(t, strings.Join(seen, "\n"), secret)
}

func TestAReleasedCommandGoesByItsOwnName(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"starter", "worker", "devstack"} {
		program := filepath.Join(t.TempDir(), "crosswalk-"+name)
		require.NoError(t, os.Symlink(bin+name, program))
		require.Contains(t, execute(t, nil, "", program, "--version").stdout, "crosswalk-"+name+" version ")
		require.Contains(t, execute(t, nil, "", program, "--help").stdout, "Examples:\n  crosswalk-"+name)
		if name == "starter" {
			require.Contains(t, execute(t, nil, "", program, "completion", "bash").stdout, "__start_crosswalk-starter")
		}
	}
}
