package feedops

import (
	"cmp"
	"context"

	"github.com/crosswalk/crosswalk/internal/index/subscribe"
	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/ops"
)

// Subscribers streams the subscribers, with the notices that wait for each.
func (o *Ops) Subscribers(ctx context.Context, emit func(subscribe.Standing) error) error {
	return subscribe.Each(ctx, o.Pool, emit)
}

// DropSubscriber forgets a subscriber and its notices.
func (o *Ops) DropSubscriber(ctx context.Context, by ops.Author, name string) error {
	return o.Audited(ctx, by, "subscribers drop", audit.Details{Selection: name}, func() (int64, error) {
		found, err := subscribe.Drop(ctx, o.Pool, name)
		if !found {
			return 0, cmp.Or(err, ops.NotFoundf("there is no subscriber %q", name))
		}
		return 1, err
	})
}
