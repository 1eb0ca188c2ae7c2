package apply_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/ops/why"
	"github.com/crosswalk/crosswalk/internal/queue/waits"
	"github.com/crosswalk/crosswalk/internal/testkit"
)

func explain(l *testkit.Local, name string) string {
	l.T.Helper()
	e := l.Entry(name)
	tree, err := why.Explain(l.T.Context(), l.Pool, &e)
	require.NoError(l.T, err)
	raw, err := json.Marshal(tree)
	require.NoError(l.T, err)
	return string(raw)
}

func TestALongChainIsExplainedBrieflyAndByItsCause(t *testing.T) {
	const length = 600
	l := local(t)
	l.Runner.Shared = true
	var chain []string
	for i := range length {
		chain = append(chain, fmt.Sprintf("S/%d t A:%d next>t/A:%d", i, i, i+1))
	}
	l.Send(chain...)

	tree := explain(l, "S/0")
	require.Less(t, len(tree), 2000)
	require.Contains(t, tree, `"skipped":593`)
	require.Contains(t, tree, `"for":"t A:600 (reference next)","on":[]`)
	missing, err := waits.MostMissed(t.Context(), l.Pool, l.Config.SystemID, nil, 10)
	require.NoError(t, err)
	require.Equal(t, []waits.Missing{{Type: "t", Identifiers: []string{"A:600"}, Blocks: length}}, missing)
}

func TestARingThatWaitsIsExplainedByWhatItsHeldMemberLacks(t *testing.T) {
	l := local(t)
	l.Send("S/root order O:1 line>line/L:1", "S/child line L:1 root=root product>product/P:1")
	require.Contains(t, explain(l, "S/root"), `"for":"product P:1 (reference product)","on":[]`)
}
