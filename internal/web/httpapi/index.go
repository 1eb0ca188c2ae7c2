package httpapi

import (
	"github.com/crosswalk/crosswalk/internal/index"
	"github.com/crosswalk/crosswalk/internal/index/subscribe"
	"github.com/crosswalk/crosswalk/internal/ops/feedops"
	"github.com/crosswalk/crosswalk/internal/ops/indexops"
	"github.com/crosswalk/crosswalk/internal/ops/sendops"
)

type worklists struct {
	Names []string `json:"names"`
}

type reindexBody struct {
	reason
	Channel string `json:"channel"`
	Type    string `json:"type"`
	Since   string `doc:"A day or a moment of acceptance, which is included." json:"since"`
	Until   string `doc:"One that is not."                                    json:"until"`
}

func indexRoutes() []operation {
	return []operation{
		get("worklists", "The work lists of the configuration",
			func(c *call) (worklists, error) {
				return worklists{append([]string{}, indexops.On(c.Ops).Worklists()...)}, nil
			}),
		get("index", "How far behind the index is", func(c *call) (index.Status, error) { return indexops.On(c.Ops).IndexStatus(c.ctx) }),
		list("index/aside", "The answers whose target has not come",
			func(c *call, emit func(index.Aside) error) error { return indexops.On(c.Ops).IndexAside(c.ctx, emit) }),
		download("index/definitions", "The built-in definitions", func(c *call) error {
			c.w.Header().Set("Content-Type", "application/yaml")
			_, _ = c.w.Write(sendops.BuiltInDefinitions()) // The client has gone.
			return nil
		}, "application/yaml"),
		act("index/pause", "Stop the index", func(c *call, _ reason) (changed, error) {
			return changed{1}, indexops.On(c.Ops).PauseIndex(c.ctx, c.by, true)
		}),
		act("index/resume", "Let it go on", func(c *call, _ reason) (changed, error) {
			return changed{1}, indexops.On(c.Ops).PauseIndex(c.ctx, c.by, false)
		}),
		act("index/reindex", "Hand stored messages to the index", func(c *call, b reindexBody) (changed, error) {
			return counted(indexops.On(c.Ops).Reindex(c.ctx, indexops.ReindexRequest{Channel: b.Channel, Type: b.Type, Since: b.Since, Until: b.Until, By: c.by}))
		}).accepted(),
		list("subscribers", "The subscribers, and the notices that wait for each",
			func(c *call, emit func(subscribe.Standing) error) error {
				return feedops.On(c.Ops).Subscribers(c.ctx, emit)
			}),
		act("subscribers/{name}/drop", "Forget a subscriber",
			func(c *call, _ reason) (changed, error) {
				return changed{1}, feedops.On(c.Ops).DropSubscriber(c.ctx, c.by, c.path("name"))
			}),
	}
}
