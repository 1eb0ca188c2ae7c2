package ops_test

import (
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/ops/sendops"
)

// planNode is a step of a plan that has run.
type planNode struct {
	Rows     float64    `json:"Actual Rows"`
	Loops    float64    `json:"Actual Loops"`
	Filtered float64    `json:"Rows Removed by Filter"`
	Unjoined float64    `json:"Rows Removed by Join Filter"`
	Plans    []planNode `json:"Plans"`
}

// rowsSeen adds up the rows of all steps.
func (n planNode) rowsSeen() float64 {
	sum := (n.Rows + n.Filtered + n.Unjoined) * n.Loops
	for _, inner := range n.Plans {
		sum += inner.rowsSeen()
	}
	return sum
}

// A load is most often undone or replayed at once, when PostgreSQL has no statistics of it yet.
func TestSelectingAFreshLoadTakesNoLongerThanReadingIt(t *testing.T) {
	const size = 500
	h := newCustomers(t, "")
	for _, export := range []string{"mon", "tue"} {
		rows := make([]string, size)
		for i := range rows {
			rows[i] = fmt.Sprintf("%d,1,%s,10", i+1, export)
		}
		h.load("erp", export, erpFile(rows...), sendops.Completeness{})
	}
	tuesday := journal.Selection{Mapping: "erp", Export: "tue"}
	for name, selects := range map[string]func() (string, pgx.NamedArgs){
		"undo":   func() (string, pgx.NamedArgs) { return journal.SelectUndoable(journal.Filter{}, tuesday) },
		"replay": func() (string, pgx.NamedArgs) { return tuesday.Select(&journal.Filter{Type: "customer"}) },
	} {
		query, args := selects()
		var plans []struct {
			Plan planNode `json:"Plan"`
		}
		require.NoError(t, h.Pool.QueryRow(t.Context(), `explain (analyze, format json) `+query, args).Scan(&plans))
		assert.Equal(t, size, int(plans[0].Plan.Rows), name)
		assert.Less(t, plans[0].Plan.rowsSeen(), 50.0*size, name)
	}
}
