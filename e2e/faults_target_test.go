//go:build !race

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/crosswalk/crosswalk/internal/testkit"
	"github.com/crosswalk/crosswalk/internal/testkit/crm"
	"github.com/crosswalk/crosswalk/internal/testkit/process"
)

// apiTarget adds a company and a contact, and renames those of the round before. The target loses replies, and tells a hook of
// each record before it answers. Every object must end once on each side, with its last name and its reference.
func (c *chaos) apiTarget() feature {
	var calls, announcing atomic.Int64
	c.sales.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		if calls.Add(1)%7 == 0 {
			crm.LoseReply(w, r, serve)
		}
		serve(w, r)
	})
	c.sales.Announce(func(kind string, r crm.Record) {
		announcing.Add(1)
		defer announcing.Add(-1)
		typ := map[string]string{"companies": "company", "contacts": "contact"}[kind]
		// The count of messages shows an announcement that was never taken.
		_ = c.deliver(c.t.Context(), "sales", r.ID, fmt.Sprintf(`{"type": %q, "id": %q}`, typ, r.ID))
	})
	pair := func(n int, state string) []string {
		return []string{
			fmt.Sprintf(`ERP/%s-contact%d contact ERP:%[2]d company>company/ERP:%[2]d {"name": "%[1]s contact %[2]d"}`, state, n),
			fmt.Sprintf(`ERP/%s-company%d company ERP:%[2]d {"name": "%[1]s company %[2]d"}`, state, n),
		}
	}
	round := func(ctx context.Context, n int) error {
		lines := pair(n, "new")
		if n > 0 {
			lines = append(lines, pair(n-1, "renamed")...)
		}
		return c.apply(ctx, lines...)
	}
	// The last objects may still be on their way to the target when the rounds end.
	rests := func() bool {
		return announcing.Load() == 0 && c.Count(`crosswalk.consumers, crosswalk.feed where name = 'outbound' and watermark = newest
			and not exists (select from crosswalk.new_events) and not exists (select from crosswalk.unsent where status = 'due')
			and not exists (select from crosswalk.items where active and type in ('company', 'contact'))`) == 1
	}
	check := func(t *testing.T, s *testkit.Store, rounds int) {
		assert.Empty(t, s.Texts(`select concat_ws(' ', type, object_id, status, note) from crosswalk.unsent where target = 'SALES'`))
		var want, got []string
		for n := range rounds {
			state := "renamed"
			if n == rounds-1 {
				state = "new"
			}
			want = append(want, fmt.Sprintf("%s company %d > ", state, n), fmt.Sprintf("%s contact %d > %[1]s company %[2]d", state, n))
		}
		for kind, typ := range map[string]string{"companies": "company", "contacts": "contact"} {
			assert.Equal(t, rounds, liveOf(s, typ))
			for _, r := range c.sales.Records(kind) {
				got = append(got, r.Name+" > "+c.sales.Record(r.CompanyID).Name)
				assert.Equal(t, r.ExternalID, s.Object(typ, "SALES:"+r.ID).ObjectID)
			}
		}
		assert.ElementsMatch(t, want, got)
		assert.Equal(t, 2*rounds, s.Count(`crosswalk.messages where source = 'SALES'`))
	}
	settle := func() { eventuallyWithin(c.t, 3*process.Patience, "the API target has been sent everything", rests) }
	return feature{name: "API target", types: []string{"company", "contact"}, round: round, settle: settle, check: check}
}
