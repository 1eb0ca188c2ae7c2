//go:build !race

package e2e

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"

	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/pg/pgserver"
	"github.com/crosswalk/crosswalk/internal/testkit/pgtest"
	"github.com/crosswalk/crosswalk/internal/testkit/process"
)

// usersWorker was written against the release with nine migrations. Each release leaves work open with it.
const usersWorker = "testdata/release9/worker"

// upgradeYAML keeps the stored waits and bodies from expiring, however late the test runs.
const upgradeYAML = "defaults: {wait_limit: 36500d, timeout: 10m}\nretention: {bodies: 36500d, events: 36500d}"

// eachRelease runs a test for each release that has stored the file, with the file's folder.
func eachRelease(t *testing.T, file string, test func(t *testing.T, folder string)) {
	t.Helper()
	t.Parallel()
	files, err := filepath.Glob("testdata/release*/" + file)
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, path := range files {
		folder := filepath.Dir(path)
		t.Run(strings.Split(path, "/")[1], func(t *testing.T) {
			t.Parallel()
			test(t, folder)
		})
	}
}

// openMessages names the messages that the release left with an open workflow. Each name tells where it stood.
var openMessages = []string{
	"S/on-a-reference", "S/behind-another", "S/document", "S/root", "S/behind-its-root", "S/second-in-a-group", "S/in-a-back-off",
	"S/activity-in-a-back-off", "S/activity-running", "S/step-running", "S/in-a-ring", "S/closing-a-ring", "S/never-tried",
}

// openWorkflows returns, by title, the ids of the workflows that the release left open and that have an end.
func (e *env) openWorkflows() map[string]string {
	e.t.Helper()
	number := func(name string) string {
		return e.Texts(`select id::text from crosswalk.items where external_id = $1`, name)[0]
	}
	ids := map[string]string{
		"ring": "#ring " + number("S/in-a-ring"), "backfill": "#backfill", "queue-item": "#" + number("scan") + " convert/scan",
	}
	for _, name := range openMessages {
		ids[name[len("S/"):]] = name
	}
	return ids
}

const followerID = "#consumer reader"

// openRun requires a workflow to be open, and returns its run's id.
func (e *env) openRun(workflowID string) string {
	e.t.Helper()
	run, err := e.temporal.CurrentRun(e.t.Context(), workflowID)
	require.NoError(e.t, err)
	require.Equal(e.t, running, run.Status, workflowID)
	return run.RunID
}

// replays requires that no worker has found a run's history at odds with its code, or has panicked over it.
func (e *env) replays(runs map[string]string) {
	e.t.Helper()
	for workflowID, runID := range runs {
		for _, event := range e.history(workflowID, runID) {
			failure := event.GetWorkflowTaskFailedEventAttributes()
			require.NotContains(e.t, []enums.WorkflowTaskFailedCause{
				enums.WORKFLOW_TASK_FAILED_CAUSE_NON_DETERMINISTIC_ERROR,
				enums.WORKFLOW_TASK_FAILED_CAUSE_WORKFLOW_WORKER_UNHANDLED_FAILURE,
			}, failure.GetCause(), "%s: %s", workflowID, failure.GetFailure().GetMessage())
		}
	}
}

// withPostgres runs the PostgreSQL of a devstack that is stopped, without its Temporal.
func withPostgres(t *testing.T, d *process.Devstack, fn func(*pgserver.Server)) {
	t.Helper()
	server, err := pgserver.Start(t.Context(),
		pgserver.Options{Dir: filepath.Join(d.Dir, "postgres"), Port: d.Postgres, Settings: []string{"fsync=off"}})
	require.NoError(t, err)
	defer server.Stop()
	fn(server)
}

// restoredStack starts a devstack on the dumps in a folder, of Crosswalk's database and Temporal's two.
func restoredStack(t *testing.T, folder string) *process.Devstack {
	t.Helper()
	d := ownDevstack(t)
	withPostgres(t, d, func(server *pgserver.Server) {
		for _, database := range stackDatabases {
			restore(t, server, folder, database)
		}
		// Every item is due to be checked on, which must find its run and not restart it.
		conn, err := pgx.Connect(t.Context(), server.URL("crosswalk"))
		require.NoError(t, err)
		defer func() { _ = conn.Close(t.Context()) }()
		_, err = conn.Exec(t.Context(), `update crosswalk.items set check_at = now() where check_at is not null`)
		require.NoError(t, err)
	})
	require.NoError(t, d.Start("--no-worker"))
	return d
}

var stackDatabases = []string{"crosswalk", "temporal", "temporal_visibility"}

func restore(t *testing.T, server *pgserver.Server, folder, database string) {
	t.Helper()
	file, err := os.Open(filepath.Join(folder, database+".sql.gz"))
	require.NoError(t, err)
	defer func() { _ = file.Close() }()
	unzipped, err := gzip.NewReader(file)
	require.NoError(t, err)
	sql, err := io.ReadAll(unzipped)
	require.NoError(t, err)

	require.NoError(t, server.CreateDatabase(t.Context(), database))
	conn, err := pgx.Connect(t.Context(), server.URL(database))
	require.NoError(t, err)
	defer func() { _ = conn.Close(t.Context()) }()
	_, err = conn.Exec(t.Context(), string(sql))
	require.NoError(t, err)
}

// buildAgainst builds a program of testdata with the Crosswalk in a checkout, and returns its path.
func buildAgainst(t *testing.T, checkout, program string) string {
	t.Helper()
	dir, err := filepath.Abs(program)
	require.NoError(t, err)
	files, err := filepath.Glob(filepath.Join(dir, "*.go"))
	require.NoError(t, err)
	return goBuild(t, checkout, files...)
}

func goBuild(t *testing.T, checkout string, what ...string) string {
	t.Helper()
	program := filepath.Join(t.TempDir(), "program")
	r := execute(t, nil, "", "go", append([]string{"build", "-C", checkout, "-ldflags=-s -w", "-o", program}, what...)...)
	require.Zero(t, r.status, r.stderr)
	return program
}

// The first release's last migration is the seventh.
func TestWhatTheFirstReleaseStoredCarriesOn(t *testing.T) {
	t.Parallel()
	e := envFrom(t, shared, upgradeYAML, func(url string) {
		pool := pgtest.Connect(t, url)
		files, err := filepath.Glob("../schema/00[1-7]_*.sql")
		require.NoError(t, err)
		sql := `create schema crosswalk; create table crosswalk.schema_version as select 7 as version;`
		for _, file := range append(files, "testdata/schema7.sql") {
			sql += readFile(t, file)
		}
		_, err = pool.Exec(t.Context(), sql)
		require.NoError(t, err)
	})
	e.worker()
	require.Contains(t, e.starter("send", "../examples/handlers/messages.jsonl"), "1 accepted, 2 duplicates")
	e.until(status.Done, "ERP/erp-1042")
	require.Equal(t, e.Object("customer", "CRM:42").ObjectID, e.Object("customer", "ERP:K-0017").ObjectID)
	e.starter("reindex", "--wait")
	require.Equal(t, "ERP/erp-1042", e.Search("type=order status=done"))
}

// TestRecordWhatAReleaseLeavesOpen made the data, and says what it holds.
func TestWorkThatAReleaseLeftOpenFinishesInTheSameRuns(t *testing.T) {
	eachRelease(t, "crosswalk.sql.gz", finishOpenWork)
}

func finishOpenWork(t *testing.T, folder string) {
	worker := buildAgainst(t, "..", usersWorker)
	e := envNamed(t, restoredStack(t, folder), "crosswalk", upgradeYAML)
	workflows, runs := e.openWorkflows(), map[string]string{followerID: e.openRun(followerID)}
	for _, id := range workflows {
		runs[id] = e.openRun(id)
	}
	await := func(what string, holds func() bool) {
		t.Helper()
		eventually(t, what, func() bool { e.replays(runs); return holds() })
	}

	e.launch(worker)
	await("only those are left that lack something", func() bool {
		return slices.Equal(e.Texts(`select external_id || ' ' || status from crosswalk.items order by id`), []string{
			"S/on-a-reference waiting", "S/behind-another waiting", "S/document waiting", "S/root waiting",
			"S/behind-its-root waiting", "S/second-in-a-group waiting", "B/orphan waiting",
		})
	})
	require.Contains(t, e.starter("send", e.messages(
		"S/finished customer C:1", "S/late customer C:2", "B/late product P:late",
	)), "2 accepted, 1 duplicates")
	await("the queue is empty", func() bool { return e.Count(`crosswalk.items`) == 0 })

	for _, id := range workflows {
		await(id+" has completed in the release's run", func() bool {
			run, err := e.temporal.CurrentRun(t.Context(), id)
			require.NoError(t, err)
			require.Equal(t, runs[id], run.RunID, id)
			return run.Status == completed
		})
	}
	for _, id := range append([]string{workflows["queue-item"]}, openMessages...) {
		var outcome struct{ Status string }
		require.NoError(t, e.temporal.GetWorkflow(t.Context(), id, runs[id]).Get(t.Context(), &outcome))
		require.Equal(t, "done", outcome.Status, id)
	}
	await("the consumer has seen both documents", func() bool { return e.Count(`seen`) >= 2 })
	require.Equal(t, runs[followerID], e.openRun(followerID))
	e.replays(runs)
	e.requireEachAppliedOnce()
}

func (e *env) requireEachAppliedOnce() {
	t := e.t
	require.Equal(t, 24, e.Count(`crosswalk.messages`))
	require.Equal(t, 24, e.Count(`crosswalk.messages where status = 'done'`))
	require.Equal(t, []string{"activity-in-a-back-off 2", "activity-running 1", "in-a-back-off 1"},
		e.Texts(`select message_id || ' ' || retries from crosswalk.messages where retries > 0 order by message_id`))

	effects := e.Effects()
	require.ElementsMatch(t,
		append(e.Texts(`select source || '/' || message_id from crosswalk.messages where type <> 'note'`), "convert/scan"), effects)
	for _, order := range [][]string{
		{"S/late", "S/on-a-reference", "S/behind-another"}, {"S/root", "S/behind-its-root", "S/second-in-a-group"},
	} {
		require.Equal(t, order, slices.DeleteFunc(slices.Clone(effects), func(name string) bool { return !slices.Contains(order, name) }))
	}
	require.ElementsMatch(t, []string{
		"C:1", "C:2", "O:1>C:2", "O:root>C:2", "O:2", "O:3", "O:4", "O:5", "O:6", "O:7", "O:8>C:1", "H:1>H:2", "H:2>H:1",
		"P:0", "P:1", "P:2", "P:late", "R:0>P:0", "R:1>P:1", "R:2>P:2", "R:orphan>P:late",
	}, e.Texts(`select concat_ws('>', t.name, p.name) from things t left join things p on p.id = t.partner`))
	require.Equal(t, 2, e.Count(`crosswalk.documents`))
	require.ElementsMatch(t, e.Texts(`select id from crosswalk.documents`), e.Texts(`select object_id from seen`))
}
