package apply_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/crosswalk/crosswalk/internal/format/jsonpath"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/objectops"
	"github.com/crosswalk/crosswalk/internal/ops/repair"
	"github.com/crosswalk/crosswalk/internal/step"
	"github.com/crosswalk/crosswalk/internal/testkit"
	"github.com/crosswalk/crosswalk/internal/testkit/model"
)

// exchange is one drawn exchange on a shared database.
type exchange struct {
	*testkit.Local
	*model.Exchange
	typ, bosses string
	sent        int
}

func holdExchangesToTheModel(t *testing.T, run func(*rapid.T, *exchange)) {
	t.Helper()
	l, n := local(t), 0
	rapid.Check(t, func(t *rapid.T) {
		n++
		e := &exchange{Local: l, Exchange: model.DrawExchange(t), typ: fmt.Sprint("t", n), bosses: fmt.Sprint("boss", n)}
		l.Config.Types = testkit.Config(l.T, fmt.Sprintf("types: {%s: {choose: %s}, order%d: {choose: {}}}", e.typ, e.Choose(), n)).Types
		l.Runner.Handlers.Default, l.Runner.Shared = testkit.CountedInSets(nil), rapid.Bool().Draw(t, "shared")
		run(t, e)
		require.Zero(t, l.Count(`crosswalk.items`))
	})
}

// send applies statements, and further lines, message by message or in a backfill.
func (e *exchange) send(t *rapid.T, statements []model.Statement, more ...string) {
	var lines []string
	for _, s := range statements {
		e.sent++
		lines = append(lines, s.Line(fmt.Sprint(e.typ, "-", e.sent), e.typ, e.bosses))
	}
	if rapid.Bool().Draw(t, "backfill") {
		e.Backfill(append(lines, more...)...)
	} else {
		e.Send(append(lines, more...)...)
	}
}

func (e *exchange) sendBosses() {
	e.Send(fmt.Sprintf("S/%s-1 %[1]s K:1", e.bosses), fmt.Sprintf("S/%s-2 %[1]s K:2", e.bosses))
}

func (e *exchange) check(t *rapid.T) {
	for object := 1; object <= 2; object++ {
		var got map[string]string
		if o := e.Find(e.typ, fmt.Sprint("K:", object)); o != nil && !o.Deleted {
			got = map[string]string{}
			for _, path := range []string{"name", "phone", "address.street", "address.city"} {
				if v := jsonpath.New(o.Data).Get(path); v != nil {
					got[path] = v.Text()
				}
			}
			for _, boss := range []string{"1", "2"} {
				if strings.Contains(string(o.Refs), e.Object(e.bosses, "K:"+boss).ObjectID) {
					got["boss"] = boss
				}
			}
		}
		said, _ := json.Marshal(e.Said)
		require.Equal(t, e.Chosen(object), got, "object %d under %s\n%s", object, e.Choose(), said)
	}
	r, err := objectops.On(ops.New(e.Pool, e.Config)).Recompute(t.Context(), objectops.RecomputeRequest{Type: e.typ, DryRun: true})
	require.NoError(t, err)
	require.Zero(t, r.Differ)
}

func TestEveryInterleavingOfTheSourcesChoosesAsTheModelDoes(t *testing.T) {
	holdExchangesToTheModel(t, func(t *rapid.T, e *exchange) {
		e.sendBosses()
		e.send(t, e.Interleave(t))
		e.check(t)
	})
}

func TestAMergeAndAnUnmergeChooseAsTheModelDoesWithoutThem(t *testing.T) {
	holdExchangesToTheModel(t, func(t *rapid.T, e *exchange) {
		// The objects refer to each other, so the references have to follow too.
		e.bosses = e.typ
		drawn := e.Interleave(t)
		first := []model.Statement{{Source: "A", Object: 1, Time: 1}, {Source: "A", Object: 2, Time: 1}}
		e.Said["A"] = append(first, e.Said["A"]...)
		e.send(t, first)
		keep, drop := e.Object(e.typ, "K:1").ObjectID, e.Object(e.typ, "K:2").ObjectID
		merged := rapid.IntRange(0, len(drawn)).Draw(t, "merged")
		unmerged := rapid.IntRange(merged, len(drawn)).Draw(t, "unmerged")
		orders := "order" + e.typ[1:]
		order := func(n, customer int) string {
			return fmt.Sprintf("O/%s-%d %[1]s O:%[2]d to>%s/K:%d", orders, n, e.typ, customer)
		}

		e.send(t, drawn[:merged], order(1, 1), order(2, 2))
		if e.Object(e.typ, "K:1").Deleted {
			t.Skip("a deleted object cannot be kept")
		}
		_, err := repair.Run(t.Context(), e.Runner.Engine, step.Repair{Type: e.typ, To: keep, From: drop})
		require.NoError(t, err)
		require.Contains(t, string(e.Object(orders, "O:2").Refs), keep)
		e.send(t, drawn[merged:unmerged], order(3, 1), order(4, 2))
		r, err := repair.Run(t.Context(), e.Runner.Engine, step.Repair{Type: e.typ, From: drop, Unmerge: true})
		require.NoError(t, err)
		e.send(t, drawn[unmerged:])

		e.check(t)
		for n, objectID := range []string{keep, drop, keep, drop} {
			require.Contains(t, string(e.Object(orders, fmt.Sprint("O:", n+1)).Refs), objectID, "%v", r.Left)
			for _, id := range e.Object(e.typ, "local:"+objectID).ID {
				require.Equal(t, fmt.Sprint(n%2+1), id.EntityID)
			}
		}
	})
}
