package feedops

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/feed"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/setup"
	"github.com/crosswalk/crosswalk/internal/target/outbound"
)

// ReadFeedRequest reads the feed as one consumer. Its lists add to the filter of a configured one.
type ReadFeedRequest struct {
	// Consumer is NAME or NAME/INSTANCE.
	Consumer string
	// Start is where a new consumer starts: "oldest", "newest", or empty for what the configuration says.
	Start                       string
	Kinds, Types, Groups, Flags []string
	// Peek changes nothing: it moves no watermark, and a new name makes no consumer.
	Peek bool
	// Unconfirmed leaves the watermark for a seek to move, as is always done for a consumer that workers run.
	Unconfirmed bool
	Warn        ops.Warn
}

// ReadFeed streams a consumer's events until it has caught up. The watermark passes a page once emit has returned.
func (o *Ops) ReadFeed(ctx context.Context, req ReadFeedRequest, emit func(page []feed.Event) error) error {
	c, err := o.consumer(&req)
	if err != nil {
		return err
	}
	if req.Peek {
		return feed.Peek(ctx, o.Pool, c, emit)
	}
	if err := feed.Open(ctx, o.Pool, c, c.Handle != nil || c.Name == outbound.Name); err != nil {
		return err
	}
	standings, err := feed.Standings(ctx, o.Pool)
	if err != nil {
		return err
	}
	driven := slices.ContainsFunc(standings, func(s feed.Standing) bool { return s.Name == c.Key() && s.Driven })
	if driven || req.Unconfirmed {
		req.Warn.Printf("Workers run %s, so its watermark stays where it is.", c.Key())
		return feed.Peek(ctx, o.Pool, c, emit)
	}
	c.Handle = func(_ context.Context, _ pgx.Tx, page []feed.Event) error { return emit(page) }
	return feed.Drain(ctx, o.Pool, c, time.Hour)
}

func (o *Ops) consumer(req *ReadFeedRequest) (*feed.Consumer, error) {
	name, instance, hasInstance := strings.Cut(req.Consumer, "/")
	c := setup.Consumer(name, o.Config.Feed.Consumers[name])
	if hasInstance {
		c.Instance = instance
	}
	switch start := config.Start(req.Start); start {
	case "":
	case config.Oldest, config.Newest:
		c.FromOldest = start == config.Oldest
	default:
		return nil, ops.Invalidf("%s is oldest or newest", ops.Field("start"))
	}
	f := &c.Filter
	for _, written := range req.Kinds {
		kind := feed.Kind(written)
		if kind != feed.Created && kind != feed.Modified {
			return nil, ops.Invalidf("%s is created or modified", ops.Field("kind"))
		}
		f.Kinds = append(f.Kinds, kind)
	}
	f.Types = slices.Concat(f.Types, req.Types)
	f.Groups = slices.Concat(f.Groups, req.Groups)
	f.Flags = slices.Concat(f.Flags, req.Flags)
	if err := feed.Check(c); err != nil {
		return nil, ops.Invalid(err)
	}
	return c, nil
}

// SeekConsumer moves a watermark to an event's number, to "oldest" or to "newest", and returns where it is now.
func (o *Ops) SeekConsumer(ctx context.Context, by ops.Author, consumer, to string) (watermark int64, err error) {
	number, err := strconv.ParseInt(to, 10, 64)
	start := config.Start(to)
	if err != nil && start != config.Oldest && start != config.Newest {
		return 0, ops.Invalidf("seek to an event's number, to oldest or to newest")
	}
	watermark, err = feed.Seek(ctx, o.Pool, by, consumer, func(kept feed.Bounds) int64 {
		switch start {
		case config.Oldest:
			return kept.PrunedTo
		case config.Newest:
			return kept.Newest
		}
		return number
	})
	return watermark, ops.Classify(err)
}

// SkipEvent has a consumer pass over one event.
func (o *Ops) SkipEvent(ctx context.Context, by ops.Author, consumer string, number int64) error {
	return ops.Classify(feed.Skip(ctx, o.Pool, by, consumer, number))
}

// DropConsumer forgets a consumer, so that it no longer holds up pruning.
func (o *Ops) DropConsumer(ctx context.Context, by ops.Author, consumer string) error {
	return ops.Classify(feed.Drop(ctx, o.Pool, by, consumer))
}
