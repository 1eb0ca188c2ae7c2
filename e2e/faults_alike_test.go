//go:build !race

package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/crosswalk/crosswalk/internal/testkit"
)

// joining has two sources send one person with no identifier in common. They must end as one object, with the values of both.
func (c *chaos) joining() feature {
	random := rand.New(rand.NewPCG(*faultSeed, 4))
	word := func() string {
		letters := make([]byte, 9)
		for i := range letters {
			letters[i] = "bdfgklmnprstaeiou"[random.IntN(17)]
		}
		return string(letters)
	}
	var people []string
	round := func(ctx context.Context, n int) error {
		person := fmt.Sprintf(`"name": "%s %s", "born": "%s", "street": "%s Road %d", "email": "%s@example.com"`,
			word(), word(), time.Date(1950, 2, 3+37*n, 0, 0, 0, 0, time.UTC).Format(time.DateOnly), word(), n+1, word())
		people = append(people, person)
		err := c.apply(ctx, fmt.Sprintf(`ERP/member%d member ERP:%[1]d {%s, "erp": %[1]d}`, n, person),
			fmt.Sprintf(`CRM/member%d member CRM:%[1]d {%s, "crm": %[1]d}`, n, person))
		if err != nil {
			return err
		}
		return persist(ctx, func(ctx context.Context) error {
			return c.Pool.QueryRow(ctx, `
				select from crosswalk.identifiers where type = 'member' and system_id in ('ERP', 'CRM') and entity_id = $1
				having count(distinct object_id) = 1`, fmt.Sprint(n)).Scan()
		})
	}
	check := func(t *testing.T, s *testkit.Store, rounds int) {
		assert.Equal(t, rounds, liveOf(s, "member"))
		for n, person := range people {
			assert.JSONEq(t, fmt.Sprintf(`{%s, "erp": %d, "crm": %[2]d}`, person, n), string(s.Object("member", fmt.Sprint("CRM:", n)).Data))
		}
	}
	return feature{name: "look-alikes", types: []string{"member"}, round: round, check: check}
}
