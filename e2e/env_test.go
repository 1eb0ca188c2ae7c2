package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/app"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/loop"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/ops/repair"
	"github.com/crosswalk/crosswalk/internal/pg/pgserver"
	"github.com/crosswalk/crosswalk/internal/temporal/cluster"
	"github.com/crosswalk/crosswalk/internal/testkit"
	"github.com/crosswalk/crosswalk/internal/testkit/pgtest"
	"github.com/crosswalk/crosswalk/internal/testkit/process"
	"github.com/crosswalk/crosswalk/schema"
)

// env is one test's Crosswalk: a database and a task queue of its own, on a devstack.
type env struct {
	testkit.Store
	testkit.Script
	t        *testing.T
	temporal *cluster.Cluster
	log      process.Output
}

var envs atomic.Int64

// newEnv is where a test goes parallel.
func newEnv(t *testing.T, yaml string) *env {
	t.Helper()
	t.Parallel()
	return envOn(t, shared, yaml)
}

func envOn(t *testing.T, d *process.Devstack, yaml string) *env {
	t.Helper()
	return envFrom(t, d, yaml, func(string) {})
}

// envFrom lets a test fill the database before it is migrated.
func envFrom(t *testing.T, d *process.Devstack, yaml string, fill func(url string)) *env {
	t.Helper()
	name := createDatabase(t, d)
	fill(d.DatabaseURL(name))
	e := envNamed(t, d, name, yaml)
	require.NoError(t, schema.Migrate(t.Context(), e.Pool))
	require.NoError(t, repair.AdoptForms(t.Context(), e.Pool, e.Config.Forms()))
	e.Exec(testkit.EffectsTable)
	return e
}

// createDatabase adds an empty one to a devstack, and returns its name.
func createDatabase(t *testing.T, d *process.Devstack) string {
	t.Helper()
	name := fmt.Sprintf("test%d", envs.Add(1))
	server := pgserver.Server{Options: pgserver.Options{Port: d.Postgres}}
	require.NoError(t, server.CreateDatabase(t.Context(), name))
	return name
}

// envNamed uses the database and the task queue of that name, and leaves both as they are.
func envNamed(t *testing.T, d *process.Devstack, name, yaml string) *env {
	t.Helper()
	e := &env{t: t}
	s, err := config.FromEnv()
	require.NoError(t, err)
	// With the timer at an hour, a wake-up that is lost fails its test.
	s.DatabaseURL, s.TemporalAddress, s.TaskQueue, s.WaitTimer = d.DatabaseURL(name), process.Loopback(d.Temporal), name, time.Hour
	s.HTTPAddress, s.Config = "off", e.file("crosswalk.yaml", yaml)
	cfg, err := config.New(s)
	require.NoError(t, err)
	e.Store = testkit.Store{T: t, Pool: pgtest.Connect(t, s.DatabaseURL), Config: cfg}

	e.temporal, err = cluster.New(&s, slog.New(slog.DiscardHandler), nil)
	require.NoError(t, err)
	t.Cleanup(func() {
		e.temporal.Close()
		// A loop tries again in silence, and its safety net hides that it never works.
		assert.NotRegexp(t, `cannot .*; trying again.*SQLSTATE 42(601|702|703|883|P18)`, e.log.String())
		if t.Failed() {
			t.Log("the workers' log:\n" + e.log.String())
		}
	})
	return e
}

func (e *env) file(name, content string) string {
	e.t.Helper()
	path := filepath.Join(e.t.TempDir(), name)
	require.NoError(e.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// worker runs one in this process, with testkit.Counted as its default handler. It stops with the test, if not before.
func (e *env) worker(setUp ...func(*app.Service)) (stop func()) {
	e.t.Helper()
	cfg := *e.Config
	s, err := app.New(&cfg, slog.New(slog.NewTextHandler(&e.log, nil)))
	require.NoError(e.t, err)
	s.Handlers.Default = testkit.Counted(e.Play)
	for _, fn := range setUp {
		fn(s)
	}
	ctx, cancel := context.WithCancel(e.t.Context())
	ended := make(chan error, 1)
	go func() { ended <- s.Run(ctx) }()
	select {
	case <-s.Ready:
	case err := <-ended:
		cancel()
		require.FailNow(e.t, "the worker ended as it started", "%v", err)
	}
	stop = sync.OnceFunc(func() {
		cancel()
		err := <-ended
		// The default timeout ends a deadlock, and would let its test pass.
		assert.NotContains(e.t, e.log.String(), "ran past its timeout of 1m0s")
		assert.NoError(e.t, err)
	})
	e.t.Cleanup(stop)
	return stop
}

// launch runs a worker's program until the test ends.
func (e *env) launch(program string, args ...string) *process.Process {
	e.t.Helper()
	p, err := process.Launch("the worker is ready", e.variables(), program, args...)
	require.NoError(e.t, err)
	e.t.Cleanup(func() {
		p.Stop(os.Kill)
		_, _ = io.WriteString(&e.log, p.Output.String())
	})
	return p
}

// variables points a command at this Crosswalk.
func (e *env) variables() []string {
	c := e.Config
	return []string{
		"CROSSWALK_DATABASE_URL=" + c.DatabaseURL, "CROSSWALK_TEMPORAL_ADDRESS=" + c.TemporalAddress, "CROSSWALK_TASK_QUEUE=" + c.TaskQueue,
		"CROSSWALK_CONFIG=" + c.Config, "CROSSWALK_HTTP_ADDRESS=" + c.HTTPAddress, "CROSSWALK_WAIT_TIMER=" + c.WaitTimer.String(),
		"CROSSWALK_SYSTEM_ID=" + c.SystemID,
	}
}

// ran is what a command did.
type ran struct {
	stdout, stderr string
	status         int
}

func execute(t *testing.T, variables []string, stdin, program string, args ...string) ran {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 5*process.Patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = append(os.Environ(), variables...), strings.NewReader(stdin), &stdout, &stderr
	err := cmd.Run()
	require.NotNil(t, cmd.ProcessState, "%v", err)
	return ran{stdout: stdout.String(), stderr: stderr.String(), status: cmd.ProcessState.ExitCode()}
}

// try runs the starter, and requires an exit status.
func (e *env) try(status int, args ...string) ran {
	e.t.Helper()
	r := execute(e.t, e.variables(), "", bin+"starter", args...)
	require.Equal(e.t, status, r.status, "starter %q\n%s%s", args, r.stdout, r.stderr)
	return r
}

func (e *env) starter(args ...string) string {
	e.t.Helper()
	return e.try(0, args...).stdout
}

// signedIn returns a header that has every right.
func (e *env) signedIn() string {
	e.t.Helper()
	return "Authorization: Bearer " + strings.TrimSpace(e.starter("console", "--token"))
}

// ask runs the starter with --json, and decodes its answer.
func ask[T any](e *env, args ...string) (answer T) {
	e.t.Helper()
	require.NoError(e.t, json.Unmarshal([]byte(e.starter(append(args, "--json")...)), &answer))
	return answer
}

func jsonLines(t *testing.T, lines ...string) string {
	t.Helper()
	var b strings.Builder
	for _, line := range lines {
		m := testkit.Message(line)
		raw, err := message.Encode(&m)
		require.NoError(t, err)
		b.WriteString(string(raw) + "\n")
	}
	return b.String()
}

// messages writes a file of messages in rig's notation.
func (e *env) messages(lines ...string) string {
	e.t.Helper()
	return e.file("messages.jsonl", jsonLines(e.t, lines...))
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	eventuallyWithin(t, process.Patience, what, holds)
}

func eventuallyWithin(t *testing.T, patience time.Duration, what string, holds func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	require.NoError(t, loop.Poll(ctx, 25*time.Millisecond, func() (bool, error) { return holds(), nil }), "waiting until "+what)
}

// until waits for messages to have a status.
func (e *env) until(status status.Status, names ...string) {
	e.t.Helper()
	for _, name := range names {
		eventually(e.t, name+" is "+string(status), func() bool { return e.Entry(name).Status == status })
	}
}

// drained waits for the queue to be empty.
func (e *env) drained() {
	e.t.Helper()
	eventually(e.t, "the queue is empty", func() bool { return e.Count(`crosswalk.items`) == 0 })
}

func numbered(n int, format string) (lines []string) {
	for i := range n {
		lines = append(lines, strings.ReplaceAll(format, "#", fmt.Sprint(i)))
	}
	return lines
}

// named waits until every object can be found by its name.
func (e *env) named() {
	e.t.Helper()
	eventually(e.t, "the names are indexed", func() bool { return e.Count(`crosswalk.due where follower = 'names'`) == 0 })
}
