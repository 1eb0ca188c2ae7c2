package ops_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/ops/systemops"
	"github.com/crosswalk/crosswalk/internal/testkit"
)

// problems runs the check on a database and a file, and returns each check's problem.
func problems(t *testing.T, l *testkit.Local, yaml string) map[string]string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "crosswalk.yaml")
	require.NoError(t, os.WriteFile(file, []byte(yaml), 0o600))
	t.Setenv("CROSSWALK_CONFIG", file)
	t.Setenv("CROSSWALK_DATABASE_URL", l.Pool.Config().ConnString())
	// This ends the check of Temporal before it connects.
	t.Setenv("CROSSWALK_TEMPORAL_CA_FILE", file)
	found := map[string]string{}
	for _, c := range systemops.Check(t.Context(), false) {
		found[c.Name] = c.Problem
	}
	return found
}

func TestOneCheckFindsEveryProblem(t *testing.T) {
	l := testkit.NewLocal(t, server, "systems: {CRM: {real_ids: [None]}}")
	l.Send("S/1 t CRM:None")
	l.Exec(`create function fine(page json) returns void language sql as ''`)
	t.Setenv("CROSSWALK_CONCURRENCY", "many")
	t.Setenv("CROSSWALK_HTTP_ADDRESS", "localhost")
	found := problems(t, l, `
types:
  a: {oder: latest}
  b: {table: {name: missing}}
feed:
  consumers: {c: {call: absent}, d: {call: fine}, "e e": {enqueue: q}}`)

	require.Regexp(t, `(?s)CROSSWALK_CONCURRENCY.*line 3: unknown field "oder".*consumer "e e"`, found["configuration"])
	for name, want := range map[string]string{
		"table for b": "missing", "consumer c": "create one function named absent", "id map": "systems.CRM.real_ids",
		"HTTP API": "HOST:PORT", "Temporal": "no PEM certificate",
	} {
		require.Contains(t, found[name], want, name)
	}
	require.Subset(t, found, map[string]string{"PostgreSQL": "", "consumer d": ""})
}

func TestCheckConnectsAsAWorkerDoesAndSendsNoRequest(t *testing.T) {
	var requests atomic.Int32
	count := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) })
	secure, proxy, gone := httptest.NewTLSServer(count), httptest.NewServer(count), httptest.NewServer(count)
	defer secure.Close()
	defer proxy.Close()
	gone.Close()
	l := testkit.NewLocal(t, server, "")
	t.Setenv("CROSSWALK_SYSTEM_ID", "us")
	yaml := fmt.Sprintf(`feed: {targets: {a: {url: %q, types: [t]}, b: {url: %q, types: [t]}}}`, secure.URL, gone.URL)
	found := problems(t, l, yaml)
	require.Contains(t, found["target a"], "certificate")
	require.Contains(t, found["target b"], "start the endpoint")

	// A worker's requests go by this transport, which takes both settings from the environment.
	transport := secure.Client().Transport.(*http.Transport)
	transport.Proxy = func(r *http.Request) (*url.URL, error) {
		if r.URL.Scheme == "https" {
			return nil, nil //nolint:nilnil // No proxy.
		}
		return url.Parse(proxy.URL)
	}
	before := http.DefaultTransport
	http.DefaultTransport = transport
	defer func() { http.DefaultTransport = before }()
	require.Subset(t, problems(t, l, yaml), map[string]string{"target a": "", "target b": ""})
	require.Zero(t, requests.Load())
}
