//go:build !race

package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/ops/sendops"
)

// tryMapping runs starter mapping try with no server to reach, and a cap on its memory.
func tryMapping(t *testing.T, program, stdin string, args ...string) ran {
	t.Helper()
	file := filepath.Join(t.TempDir(), "crosswalk.yaml")
	require.NoError(t, os.WriteFile(file, []byte("mappings:\n  m:\n    format: json\n    source: S\n    jq: |\n      "+program), 0o600))
	variables := []string{"CROSSWALK_CONFIG=" + file, "CROSSWALK_DATABASE_URL=none", "CROSSWALK_TEMPORAL_ADDRESS=none"}
	return execute(t, variables, stdin, "sh", capped(640, "starter", append([]string{"mapping", "try", "m"}, args...)...)...)
}

func TestAMappingIsTriedWithoutAServer(t *testing.T) {
	t.Parallel()
	const program = `select(.id) | {Type: $headers["x-type"], Id: {S: .id}, Data: {name: (.name | lower)}}`
	r := tryMapping(t, program, "{\"id\":1,\"name\":\"ADA\"}\n{}\n", "-H", "X-Type: customer", "--export", "e")
	require.Equal(t, ran{stdout: `-:1: m:e#1
  {"MessageID":"m:e#1:customer:6b86b273","Source":"S","Type":"customer","Id":[{"SystemID":"S","EntityID":"1"}],` +
		`"Operation":"upsert","Data":{"name":"ada"}}
-:2: no message
`}, r)

	r = tryMapping(t, program, "\n{\"id\":1,\"name\":7}", "-", "--json", "--header", "x-type=customer")
	require.Equal(t, 1, r.status)
	var tried sendops.Tried
	require.NoError(t, json.Unmarshal([]byte(r.stdout), &tried))
	require.Equal(t, 2, tried.Line)
	require.Contains(t, tried.Error, "line 6 of the configuration: Data.name: lower got 7")

	require.Equal(t, 2, tryMapping(t, program, "{}", "-H", "x-type").status)
	require.Equal(t, 1, tryMapping(t, program, "").status)
}

func TestAProgramThatExplodesCostsOneRecordUnderACapOnMemory(t *testing.T) {
	t.Parallel()
	for program, limit := range map[string]string{
		`repeat(.)`: "results", `[range(1e9)]`: "steps", `def f: f, 1; f`: "steps", `def f: [f]; f`: "steps",
		`"x" * 1e9`: "memory", `"x" | until(false; . + .)`: "memory", `.a[1e8] = 1`: "memory",
		`reduce range(99) as $i (1; [., .]) | tojson`: "memory",
	} {
		r := tryMapping(t, `if .id == 2 then `+program+` else {Type: "t", Id: {S: .id}} end`, `{"id":1} {"id":2} {"id":3}`)
		require.Equal(t, 1, r.status, "%s: %.500s", program, r.stderr)
		require.Regexp(t, "over the limit of .*"+limit, r.stdout, program)
		require.Equal(t, 2, strings.Count(r.stdout, `"MessageID"`), program)
	}
	// A large record allows more steps than there is memory for.
	for _, program := range []string{`def f: f, 1; f`, `[range(1e9) | {a: .}]`, `[repeat(1)]`, `[recurse(., .)]`} {
		r := tryMapping(t, program, `{"text":"`+strings.Repeat("x", 4_000_000)+`"}`)
		require.Contains(t, r.stdout, "steps of a loop or recursion", "%s: %.500s", program, r.stderr)
	}
}
