//go:build !race

package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/crosswalk/crosswalk/internal/testkit"
)

// configuring turns a rule round, and then has two sources disagree about a new tariff. The rule that was just applied must decide.
func (c *chaos) configuring() feature {
	winners := [2]string{"ERP", "CRM"}
	var files [2]string
	for i, order := range []string{"[ERP, CRM]", "[CRM, ERP]"} {
		files[i] = c.file("next.yaml", strings.Replace(readFile(c.t, c.Config.Config), "[SHOP]", order, 1))
	}
	round := func(ctx context.Context, n int) error {
		if err := c.command(ctx, "", "config", "apply", files[n%2]); err != nil {
			return err
		}
		return c.apply(ctx, fmt.Sprintf(`ERP/tariff%d tariff EAN:%[1]d {"name": "ERP"}`, n), fmt.Sprintf(`CRM/tariff%d tariff EAN:%[1]d {"name": "CRM"}`, n))
	}
	check := func(t *testing.T, s *testkit.Store, rounds int) {
		// An apply that is repeated after a fault makes another, since the file has a secret written out. A worker that starts again makes none.
		assert.GreaterOrEqual(t, s.Count(`crosswalk.revisions where applied`), rounds)
		assert.Equal(t, 1, s.Count(`crosswalk.revisions where not applied`))
		for n := range rounds {
			assert.JSONEq(t, fmt.Sprintf(`{"name": %q}`, winners[n%2]), string(s.Object("tariff", fmt.Sprint("EAN:", n)).Data), "round %d", n)
		}
	}
	return feature{name: "configuration", types: []string{"tariff"}, round: round, check: check}
}
