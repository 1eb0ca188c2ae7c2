//go:build !race

package e2e

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/crosswalk/crosswalk/internal/testkit"
	"github.com/crosswalk/crosswalk/internal/testkit/crm"
	"github.com/crosswalk/crosswalk/internal/testkit/process"
)

// echoes renames a new lead at once, at a target that tells a hook of every write. In every other round a person then edits it there.
// No echo may bring the first name back, and no edit may be lost.
func (c *chaos) echoes() feature {
	var told atomic.Int64
	var telling sync.WaitGroup
	c.echoing.Announce(func(_ string, r crm.Record) {
		id := fmt.Sprint(told.Add(1))
		telling.Go(func() {
			// One that is never taken shows as an edit that is lost.
			_ = c.deliver(c.t.Context(), "echo", id, fmt.Sprintf(`{"id": %q, "name": %q}`, r.ID, r.Name))
		})
	})
	last := func(n int) string { return fmt.Sprint([]string{"second ", "edited "}[n%2], n) }
	round := func(ctx context.Context, n int) error {
		err := c.apply(ctx, fmt.Sprintf(`ERP/lead%d lead ERP:%[1]d {"name": "first %[1]d"}`, n))
		if err == nil {
			err = c.apply(ctx, fmt.Sprintf(`ERP/renamed-lead%d lead ERP:%[1]d {"name": "second %[1]d"}`, n))
		}
		if err != nil || n%2 == 0 {
			return err
		}
		var id string
		err = persist(ctx, func(ctx context.Context) error {
			for _, r := range c.echoing.Records("contacts") {
				if r.Name == fmt.Sprint("second ", n) {
					id = r.ID
					// An edit that crosses a write of ours is for the targets' own model.
					return c.Pool.QueryRow(ctx, `select where not exists (select from crosswalk.unsent where type = 'lead')`).Scan()
				}
			}
			return errors.Join(errors.New("the target lacks the second name"), c.applied(ctx, "lead"))
		})
		if err == nil {
			c.echoing.Rename(id, last(n))
		}
		return err
	}
	settle := func() {
		eventuallyWithin(c.t, 3*process.Patience, "the echoes have died down", func() bool {
			before := told.Load()
			return c.applied(c.t.Context(), "lead") == nil && c.Count(`crosswalk.consumers, crosswalk.feed
				where name = 'outbound' and watermark = newest and not exists (select from crosswalk.new_events)
				and not exists (select from crosswalk.unsent where type = 'lead' and status = 'due')
				and (select count(*) from crosswalk.messages where source = 'ECHO') >= $1
				and not exists (select from crosswalk.items where type = 'lead' and active)`, before) == 1
		})
		telling.Wait()
	}
	check := func(t *testing.T, s *testkit.Store, rounds int) {
		assert.Empty(t, s.Texts(`select concat_ws(' ', object_id, status, note) from crosswalk.unsent where type = 'lead'`))
		assert.Equal(t, rounds, liveOf(s, "lead"))
		var want, got []string
		for n := range rounds {
			want = append(want, last(n))
			assert.JSONEq(t, fmt.Sprintf(`{"name": %q}`, last(n)), string(s.Object("lead", fmt.Sprint("ERP:", n)).Data))
		}
		for _, r := range c.echoing.Records("contacts") {
			got = append(got, r.Name)
		}
		assert.ElementsMatch(t, want, got)
	}
	return feature{name: "echoing target", types: []string{"lead"}, round: round, settle: settle, check: check}
}
