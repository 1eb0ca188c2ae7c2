//go:build !race

package e2e

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/crosswalk/crosswalk/internal/testkit"
)

const dealersTable = `create table dealers (id bigint generated always as identity primary key, vat text, name text, phone text)`

// matching has two sources that share no id describe the same dealers in one surge, and the second then change each.
// Only match keeps a dealer from a second row, since the column has no unique index.
func (c *chaos) matching() feature {
	const size = 30
	round := func(ctx context.Context, n int) error {
		return c.apply(ctx, slices.Concat(
			numbered(size, fmt.Sprintf(`MAKER/%d-# dealer MAKER:%[1]d-# {"vat": "DE%[1]d-#", "name": "Dealer %[1]d-#"}`, n)),
			numbered(size, fmt.Sprintf(`REGISTER/%d-# dealer REGISTER:%[1]d-# {"vat": "DE%[1]d-#", "phone": "old"}`, n)),
			numbered(size, fmt.Sprintf(`REGISTER/%d-#b dealer REGISTER:%[1]d-# {"vat": "DE%[1]d-#", "phone": "%[1]d-#"}`, n)),
		)...)
	}
	check := func(t *testing.T, s *testkit.Store, rounds int) {
		assert.Equal(t, size*rounds, s.Count(`dealers`))
		assert.Equal(t, 2*size*rounds, s.Count(`
			crosswalk.identifiers i join dealers d on d.id::text = i.object_id
			where i.type = 'dealer' and (d.vat, d.name, d.phone) = ('DE' || entity_id, 'Dealer ' || entity_id, entity_id)`))
		assert.Positive(t, inBatches(s, "dealer"))
	}
	return feature{name: "match", types: []string{"dealer"}, round: round, check: check}
}
