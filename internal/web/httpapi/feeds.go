package httpapi

import (
	"cmp"
	"context"

	"github.com/crosswalk/crosswalk/internal/action"
	"github.com/crosswalk/crosswalk/internal/feed"
	"github.com/crosswalk/crosswalk/internal/ops/feedops"
	"github.com/crosswalk/crosswalk/internal/web/access"
)

type outboxBody struct {
	previewed
	MessageIDs []string  `doc:"Without any, all that the target has refused."     json:"message_ids"`
	All        bool      `doc:"Must be set for a discard that names no message." json:"all"`
	ID         action.ID `doc:"For a resend to an API target: its id of the one object." json:"id"`
	Create     bool      `doc:"For a resend to an API target: it has no record of the objects." json:"create"`
	Keep       string    `doc:"ours or theirs, for an object that is set aside with two values." json:"keep"`
}

func (b outboxBody) request(c *call) feedops.OutboxRequest {
	return feedops.OutboxRequest{
		Target: c.path("name"), MessageIDs: b.MessageIDs, All: b.All, ID: string(b.ID), Create: b.Create, Keep: b.Keep, By: c.by,
	}
}

type readBody struct {
	Start  string   `doc:"Where a new consumer starts: oldest or newest." json:"start"`
	Kinds  []string `json:"kinds"`
	Types  []string `json:"types"`
	Groups []string `json:"groups"`
	Flags  []string `json:"flags"`
}

type seekBody struct {
	reason
	To action.ID `doc:"An event's number, oldest or newest." json:"to"`
}

type watermark struct {
	Watermark int64 `json:"watermark"`
}

type skipBody struct {
	reason
	Number int64 `json:"number"`
}

type watchBody struct {
	reason
	Type  string              `json:"type"`
	Key   string              `doc:"The column with the object's id."               json:"key"`
	Group string              `doc:"A column with the event's group."               json:"group"`
	Flags map[string][]string `doc:"Each flag with the columns whose change sets it." json:"flags"`
	Child bool                `doc:"The rows are parts of the object."              json:"child"`
}

type unwatchBody struct {
	reason
	Type string `doc:"Only the watch for this type." json:"type"`
}

func feedRoutes() []operation {
	return []operation{
		get("feed", "Each consumer's lag and each target's backlog", func(c *call) (feedops.FeedStatus, error) { return feedops.On(c.Ops).FeedStatus(c.ctx) }),
		get("outbox", "What targets have refused, and what waits behind that", outbox).with("target", "due", "skip", "limit"),
		ask("targets/{name}/preview", "What a resend or a discard would take",
			func(c *call, b outboxBody) (feedops.SelectedOutbound, error) {
				return feedops.On(c.Ops).SelectOutbound(c.ctx, b.request(c))
			}),
		act("targets/{name}/resend", "Send again what a target has refused", onOutbox((*feedops.Ops).Resend)),
		act("targets/{name}/discard", "Take messages out of a target's outbox for good", onOutbox((*feedops.Ops).DiscardOutbound)),
		act("types/{type}/publish", "Send every object of a type to its targets once",
			func(c *call, _ reason) (changed, error) {
				return counted(feedops.On(c.Ops).Publish(c.ctx, c.by, c.path("type")))
			}).accepted(),
		ask("types/{type}/publish/preview", "The requests that API targets would get", planPublish).
			with("limit").needing(access.Operate),

		ask("consumers/{name}/read", "The events after a consumer's watermark, which only seek moves", readFeed).
			with("limit").needing(access.Operate),
		act("consumers/{name}/seek", "Move a consumer's watermark", func(c *call, b seekBody) (w watermark, err error) {
			w.Watermark, err = feedops.On(c.Ops).SeekConsumer(c.ctx, c.by, c.path("name"), string(b.To))
			return w, err
		}),
		act("consumers/{name}/skip", "Have a consumer pass over one event",
			func(c *call, b skipBody) (changed, error) {
				return changed{1}, feedops.On(c.Ops).SkipEvent(c.ctx, c.by, c.path("name"), b.Number)
			}),
		act("consumers/{name}/drop", "Forget a consumer",
			func(c *call, _ reason) (changed, error) {
				return changed{1}, feedops.On(c.Ops).DropConsumer(c.ctx, c.by, c.path("name"))
			}),

		act("tables/{name}/watch", "Write a table's changes to the feed", func(c *call, b watchBody) (changed, error) {
			w := feedops.Watch{Table: c.path("name"), Type: b.Type, Key: b.Key, Group: b.Group, Flags: b.Flags, Child: b.Child}
			return changed{1}, feedops.On(c.Ops).WatchTable(c.ctx, c.by, w)
		}),
		act("tables/{name}/unwatch", "Remove a table's triggers", func(c *call, b unwatchBody) (changed, error) {
			n, err := feedops.On(c.Ops).UnwatchTable(c.ctx, c.by, c.path("name"), b.Type)
			return changed{int64(n)}, err
		}),
	}
}

func outbox(c *call) (*feedops.OutboxPage, error) {
	due, dueErr := c.flag("due")
	skip, skipErr := c.number("skip", 0)
	_, limit, err := c.paging()
	if err := cmp.Or(dueErr, skipErr, err); err != nil {
		return nil, err
	}
	return feedops.On(c.Ops).OutboxPage(c.ctx, c.query.Get("target"), nil, due, skip, limit)
}

// onOutbox calls a resend or a discard with what its author saw.
func onOutbox(fn func(*feedops.Ops, context.Context, feedops.OutboxRequest) (int64, error)) func(*call, outboxBody) (changed, error) {
	return func(c *call, b outboxBody) (_ changed, err error) {
		req := b.request(c)
		if b.Seen != "" {
			if req, err = feedops.On(c.Ops).AsSeen(c.ctx, req, b.Seen); err != nil {
				return changed{}, err
			}
		}
		return counted(fn(feedops.On(c.Ops), c.ctx, req))
	}
}

// readFeed never moves the watermark, since an answer may be lost.
func readFeed(c *call, b readBody) (first[feed.Event], error) {
	_, limit, err := c.paging()
	if err != nil {
		return first[feed.Event]{}, err
	}
	req := feedops.ReadFeedRequest{
		Consumer: c.path("name"), Start: b.Start, Kinds: b.Kinds, Types: b.Types, Groups: b.Groups, Flags: b.Flags, Unconfirmed: true,
	}
	return take(limit, func(emit func(feed.Event) error) error {
		return feedops.On(c.Ops).ReadFeed(c.ctx, req, func(page []feed.Event) error {
			for _, event := range page {
				if err := emit(event); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

func planPublish(c *call, _ reason) (first[feedops.PlannedRequest], error) {
	_, limit, err := c.paging()
	if err != nil {
		return first[feedops.PlannedRequest]{}, err
	}
	return take(limit, func(emit func(feedops.PlannedRequest) error) error {
		return feedops.On(c.Ops).PlanPublish(c.ctx, c.path("type"), emit)
	})
}
