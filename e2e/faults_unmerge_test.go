//go:build !race

package e2e

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/crosswalk/crosswalk/internal/testkit"
)

// unmerging merges two suppliers, and undoes that while a message about the dropped one is on its way.
// Each must end with its own id, values and invoice, and each repair must have happened once.
func (c *chaos) unmerging() feature {
	var dropped []string
	round := func(ctx context.Context, n int) error {
		err := c.apply(ctx,
			fmt.Sprintf(`ERP/supplier%d supplier ERP:%[1]d {"name": "kept"}`, n),
			fmt.Sprintf(`CRM/supplier%d supplier CRM:%[1]d {"name": "dropped", "city": "Kiel"}`, n),
			fmt.Sprintf(`CRM/invoice%d invoice CRM:%[1]d supplier>supplier/CRM:%[1]d`, n))
		if err != nil {
			return err
		}
		var keep, drop string
		err = persist(ctx, func(ctx context.Context) error {
			return c.Pool.QueryRow(ctx, `
				select erp.object_id, crm.object_id from crosswalk.id_map erp join crosswalk.id_map crm using (type, entity_id)
				where (type, entity_id, erp.system_id, crm.system_id) = ('supplier', $1, 'ERP', 'CRM')`, fmt.Sprint(n)).Scan(&keep, &drop)
		})
		if err != nil {
			return err
		}
		dropped = append(dropped, drop)
		if err := c.act(ctx, "merge "+drop, "objects/supplier/"+keep+"/merge", fmt.Sprintf(`{"drop": %q}`, drop)); err != nil {
			return err
		}
		if err := c.send(ctx, fmt.Sprintf(`CRM/phone%d supplier CRM:%[1]d {"phone": "555"}`, n)); err != nil {
			return err
		}
		if err := c.act(ctx, "unmerge "+drop, "objects/supplier/"+drop+"/unmerge", "{}"); err != nil {
			return err
		}
		return c.applied(ctx, "supplier", "invoice")
	}
	check := func(t *testing.T, s *testkit.Store, rounds int) {
		assert.Equal(t, 4*rounds, sentOf(s, "supplier", "invoice"))
		assert.Equal(t, 2*rounds, liveOf(s, "supplier"))
		assert.Equal(t, rounds, s.Count(`crosswalk.audit where action = 'merge' and details ->> 'type' = 'supplier'`))
		assert.Equal(t, rounds, s.Count(`crosswalk.audit where action = 'unmerge'`))
		for n, drop := range dropped {
			back := s.Object("supplier", fmt.Sprint("CRM:", n))
			assert.Equal(t, drop, back.ObjectID, "round %d", n)
			assert.JSONEq(t, `{"name": "dropped", "city": "Kiel", "phone": "555"}`, string(back.Data), "round %d", n)
			assert.JSONEq(t, `{"name": "kept"}`, string(s.Object("supplier", fmt.Sprint("ERP:", n)).Data), "round %d", n)
			assert.Contains(t, string(s.Object("invoice", fmt.Sprint("CRM:", n)).Refs), drop, "round %d", n)
		}
	}
	return feature{name: "unmerge", types: []string{"supplier", "invoice"}, round: round, check: check}
}
