package e2e

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const module = "github.com/crosswalk/crosswalk/"

// layers lists the entries of internal/ as docs/architecture.md does. Each may import only those before it.
var layers = []string{
	"text", "loop", "trace", "pg", "format", "message", "step", "config", "owner",
	"identity", "choose", "queue", "journal", "caller", "intake", "handler", "feed", "alike", "target", "apply", "source", "index",
	"temporal", "ops", "action", "web", "app", "testkit",
}

func goList(t *testing.T, args ...string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "go", append([]string{"list"}, args...)...).Output()
	require.NoError(t, err)
	return string(out)
}

func TestImportsRunInOneDirection(t *testing.T) {
	t.Parallel()
	entries, err := os.ReadDir("../internal")
	require.NoError(t, err)
	require.Len(t, entries, len(layers))
	layer := func(path string) int {
		name, _, _ := strings.Cut(strings.TrimPrefix(path, module+"internal/"), "/")
		return slices.Index(layers, name)
	}
	for line := range strings.Lines(goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "../internal/...")) {
		paths := strings.Fields(line)
		for _, imported := range paths[1:] {
			if strings.HasPrefix(imported, module+"internal/") {
				require.LessOrEqual(t, layer(imported), layer(paths[0]), "%s imports %s", paths[0], imported)
			}
		}
	}
}

func TestWorkflowsImportNoDatabaseDriver(t *testing.T) {
	t.Parallel()
	deps := goList(t, "-deps", "../workflows")
	require.Contains(t, deps, "go.temporal.io/sdk/workflow")
	require.NotContains(t, deps, "jackc")
}

func TestTheJournalAndTheEngineImportNoTemporal(t *testing.T) {
	t.Parallel()
	require.NotContains(t, goList(t, "-deps", "../internal/journal", "../internal/apply"), "go.temporal.io")
}

func TestOnlyDevstackNeedsTheTemporalServer(t *testing.T) {
	t.Parallel()
	deps := goList(t, "-deps", "..", "../crosswalktest", "../worker", "../starter")
	require.Contains(t, deps, "go.temporal.io/sdk/client")
	require.NotContains(t, deps, "go.temporal.io/server")
}
