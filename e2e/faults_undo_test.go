//go:build !race

package e2e

import (
	"cmp"
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/crosswalk/crosswalk/internal/testkit"
)

// undoing loads an account, and then a bad file that changes it and adds another. A person corrects one value, and undoes that file.
// The correction must stand, the other value be back, and the added account gone.
func (c *chaos) undoing() feature {
	round := func(ctx context.Context, n int) error {
		for _, load := range [][2]string{{"good", "a%d,100,Ann"}, {"bad", "a%d,0,nobody\nb%[1]d,0,nobody"}} {
			err := c.command(ctx, fmt.Sprintf("id,limit,owner\n"+load[1]+"\n", n), "send", "--mapping", "limits", "--export", fmt.Sprint(load[0], n), "-")
			if err := cmp.Or(err, c.applied(ctx, "account")); err != nil {
				return err
			}
		}
		err := c.act(ctx, fmt.Sprint("correct ", n), "identifiers/correct",
			fmt.Sprintf(`{"type": "account", "system": "BANK", "entity": "a%d", "set": {"owner": "Anne"}}`, n))
		if err == nil {
			err = c.act(ctx, fmt.Sprint("undo ", n), "undo", fmt.Sprintf(`{"mapping": "limits", "export": "bad%d"}`, n))
		}
		if err != nil {
			return err
		}
		return persist(ctx, func(ctx context.Context) error {
			return c.Pool.QueryRow(ctx, `
				select from crosswalk.messages where type = 'account' and undone_by is not null having count(*) = $1`, 2*n+2).Scan()
		})
	}
	check := func(t *testing.T, s *testkit.Store, rounds int) {
		assert.Equal(t, rounds, liveOf(s, "account"))
		assert.Equal(t, rounds, s.Count(`crosswalk.audit where action = 'undo'`))
		assert.Equal(t, rounds, s.Count(`crosswalk.audit where action = 'correct'`))
		for n := range rounds {
			assert.JSONEq(t, `{"limit": "100", "owner": "Anne"}`, string(s.Object("account", fmt.Sprint("BANK:a", n)).Data), "round %d", n)
		}
	}
	return feature{name: "correction and undo", types: []string{"account"}, round: round, check: check}
}
