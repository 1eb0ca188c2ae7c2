package feedops

import (
	"context"

	"github.com/crosswalk/crosswalk/internal/feed"
	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/setup"
	"github.com/crosswalk/crosswalk/internal/ops/watches"
	"github.com/crosswalk/crosswalk/internal/target/outbound"
)

// Watch describes the triggers on one table.
type Watch = feed.Watch

// WatchTable installs triggers that write a table's changes to the feed.
func (o *Ops) WatchTable(ctx context.Context, by ops.Author, w Watch) error {
	if w.Key == "" || w.Type == "" {
		return ops.Invalidf("%s and %s are required", ops.Field("key"), ops.Field("type"))
	}
	return o.Audited(ctx, by, "feed watch", audit.Details{Type: w.Type, Selection: w.Table}, func() (int64, error) {
		if err := watches.Spell(ctx, o.Pool, o.Config, &w); err != nil {
			return 0, ops.Classify(err)
		}
		return 0, ops.Classify(feed.Install(ctx, o.Pool, w))
	})
}

// UnwatchTable removes a table's triggers or, unless typ is empty, those for one type. It counts the watches.
func (o *Ops) UnwatchTable(ctx context.Context, by ops.Author, name, typ string) (removed int, err error) {
	err = o.Audited(ctx, by, "feed unwatch", audit.Details{Type: typ, Selection: name}, func() (_ int64, err error) {
		removed, err = feed.Uninstall(ctx, o.Pool, name, typ)
		if err != nil || removed > 0 {
			return int64(removed), ops.Classify(err)
		}
		return 0, ops.NotFoundf("%s is not watched", name)
	})
	return removed, err
}

// FeedStatus is how far behind each consumer and each target is.
type FeedStatus struct {
	Consumers []feed.Standing     `json:"consumers"`
	Targets   []outbound.Standing `json:"targets"`
}

// FeedStatus returns each consumer's watermark, lag and last error, and each target's backlog.
func (o *Ops) FeedStatus(ctx context.Context) (s FeedStatus, err error) {
	s.Consumers, err = feed.Standings(ctx, o.Pool)
	if err != nil {
		return s, err
	}
	s.Targets, err = outbound.Standings(ctx, o.Pool)
	return s, err
}

// Publish has every existing object of a type sent to its targets once, and counts them.
func (o *Ops) Publish(ctx context.Context, by ops.Author, typ string) (n int64, err error) {
	if err := o.Config.Agrees("feed.targets", "types."+typ); err != nil {
		return 0, err
	}
	err = o.Audited(ctx, by, "feed publish", audit.Details{Type: typ}, func() (_ int64, err error) {
		n, err = o.publish(ctx, typ)
		return n, err
	})
	return n, err
}

func (o *Ops) publish(ctx context.Context, typ string) (int64, error) {
	if !o.Config.Feed.Publishes(typ) {
		return 0, ops.Refusedf("no target under feed.targets has the type %q", typ)
	}
	consumer, err := outbound.Consumer(o.Config, nil)
	if err != nil {
		return 0, err
	}
	// A consumer that no worker has opened yet would start after these events.
	if err := feed.Open(ctx, o.Pool, consumer, true); err != nil {
		return 0, err
	}
	query, err := setup.LiveQuery(ctx, o.Pool, o.Config, typ)
	if err != nil {
		return 0, err
	}
	return feed.EmitAll(ctx, o.Pool, feed.Published, typ, query)
}
