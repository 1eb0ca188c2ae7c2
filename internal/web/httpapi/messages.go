package httpapi

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/indexops"
	"github.com/crosswalk/crosswalk/internal/ops/messageops"
	"github.com/crosswalk/crosswalk/internal/ops/objectops"
	"github.com/crosswalk/crosswalk/internal/ops/why"
	"github.com/crosswalk/crosswalk/internal/web/access"
)

const (
	// A GET's path ends in the MessageID, slashes and all, so each view of a message has a path of its own.
	anyMessage = "/{source}/{message_id...}"
	oneMessage = "messages/{source}/{message_id}/"
)

type messageAction struct {
	reason
	Force bool     `doc:"Lets a retried message apply although a newer one has." json:"force"`
	Seen  ops.Seen `doc:"What you saw. If it no longer holds, nothing is done."  json:"seen"`
}

type selection struct {
	Names []string `doc:"Each as SOURCE/MESSAGE_ID."                             json:"names"`
	All   bool     `doc:"Must be set where there is neither a name nor a filter." json:"all"`
}

type bulkAction struct {
	messageAction
	selection
}

type messageReplay struct {
	reason
	Through string   `doc:"A mapping to use from now on, instead of each record's own." json:"through"`
	Seen    ops.Seen `doc:"What you saw. If it no longer holds, nothing is done."       json:"seen"`
}

type bulkReplay struct {
	messageReplay
	selection
	Mapping string `doc:"Only this mapping's records." json:"mapping"`
	Export  string `doc:"Only this export's records."  json:"export"`
}

type replayChanges struct {
	*messageops.Replayed
	Changes []messageops.ReplayedRecord `doc:"The first 1,000 records that would change, or are refused." json:"changes"`
}

func messageRoutes() []operation {
	filter := ops.FilterKeys()
	routes := []operation{
		get("messages", "A page of messages, newest first", func(c *call) (*messageops.MessagePage, error) { return messages(c, false) }).
			with(filter...).with("before", "limit"),
		get("conflicts", "The same for those whose identifiers lead to several objects",
			func(c *call) (*messageops.MessagePage, error) { return messages(c, true) }).with("type", "source", "before", "limit"),
		get("conflicts"+anyMessage, "A message's objects side by side", named(func(o *messageops.Ops, ctx context.Context, name string) (*objectops.Conflict, error) {
			return objectops.On(o.Ops).Conflict(ctx, name)
		})),
		get("bodies"+anyMessage, "A message with its body and its record", named((*messageops.Ops).Show)),
		get("why"+anyMessage, "The tree from a message to the cause of its wait", whyOf),
		download("raw"+anyMessage, "The bytes of an interchange, a record or an unreadable delivery", raw, "application/octet-stream"),

		act(oneMessage+"replay", "Put a message's record through today's mapping", replayOne),
		act(oneMessage+"touch", "Restart a message's age in work lists", func(c *call, _ reason) (changed, error) {
			_, err := named(func(o *messageops.Ops, ctx context.Context, name string) (string, error) {
				return indexops.On(o.Ops).Touch(ctx, c.by, name)
			})(c)
			return changed{1}, err
		}),
		act("messages/replay", "Replay the records of all that a filter selects", replaying((*messageops.Ops).StartReplay)).
			with(filter...).accepted(),
		ask("messages/replay/preview", "Count the records that a replay would take", replaying((*messageops.Ops).CountReplay)).
			with(filter...),
		ask("messages/replay/changes", "Show what a replay would change", replaying(tryReplay)).with(filter...).needing(access.Operate),
	}
	for _, action := range []messageops.Action{messageops.Retry, messageops.Suspend, messageops.Discard} {
		name := string(action)
		verb := strings.ToUpper(name[:1]) + name[1:]
		routes = append(routes,
			act(oneMessage+name, verb+" a message", func(c *call, b messageAction) (messageops.Acted, error) { return actOnOne(c, action, b) }),
			act("messages/"+name, verb+" all that a filter selects", acting(action, (*messageops.Ops).StartAct)).with(filter...).accepted(),
			ask("messages/"+name+"/preview", "Count the messages that a "+name+" would take", acting(action, (*messageops.Ops).CountAct)).
				with(filter...),
		)
	}
	return routes
}

// name returns the path's message as operations take it. Where slashes could be read in several ways, that is its number.
func (c *call) name() (string, error) {
	e, err := c.MessageByID(c.ctx, c.path("source"), c.path("message_id"))
	if err != nil {
		return "", err
	}
	if same, err := c.Message(c.ctx, e.Name); err != nil || same.Number != e.Number {
		return "#" + strconv.FormatInt(e.Number, 10), nil //nolint:nilerr // The number needs no reading.
	}
	return e.Name, nil
}

// named calls an operation with the path's message.
func named[T any](fn func(*messageops.Ops, context.Context, string) (T, error)) func(*call) (T, error) {
	return func(c *call) (result T, err error) {
		name, err := c.name()
		if err != nil {
			return result, err
		}
		return fn(messageops.On(c.Ops), c.ctx, name)
	}
}

// whyOf also takes TYPE/ID, for an object on its way to a target.
func whyOf(c *call) (*why.Node, error) {
	name, err := c.name()
	if errors.Is(err, ops.ErrNotFound) {
		name, err = c.path("source")+"/"+c.path("message_id"), nil
	}
	if err != nil {
		return nil, err
	}
	return messageops.On(c.Ops).Why(c.ctx, name)
}

func messages(c *call, conflicts bool) (*messageops.MessagePage, error) {
	f, filterErr := ops.ParseFilter(c.query)
	before, limit, err := c.paging()
	if err := cmp.Or(filterErr, err); err != nil {
		return nil, err
	}
	f.Conflicts = f.Conflicts || conflicts
	return messageops.On(c.Ops).Messages(c.ctx, f, before, limit)
}

func raw(c *call) error {
	sent, err := named((*messageops.Ops).Raw)(c)
	if err != nil {
		return err
	}
	c.w.Header().Set("Content-Type", "application/octet-stream")
	c.w.Header().Set("Content-Disposition", "attachment")
	_, _ = c.w.Write(sent) // The client has gone.
	return nil
}

func actOnOne(c *call, action messageops.Action, b messageAction) (messageops.Acted, error) {
	name, err := c.name()
	if err != nil {
		return messageops.Acted{}, err
	}
	return messageops.On(c.Ops).Act(c.ctx, messageops.ActRequest{Action: action, Names: []string{name}, Force: b.Force, Strict: true, Seen: b.Seen, By: c.by})
}

func acting[T any](action messageops.Action, fn func(*messageops.Ops, context.Context, messageops.ActRequest) (T, error)) func(*call, bulkAction) (T, error) {
	return func(c *call, b bulkAction) (result T, err error) {
		f, err := ops.ParseFilter(c.query)
		if err != nil {
			return result, err
		}
		return fn(messageops.On(c.Ops), c.ctx, messageops.ActRequest{
			Action: action, Names: b.Names, Filter: f, All: b.All, Force: b.Force, Seen: b.Seen, By: c.by,
		})
	}
}

func replayOne(c *call, b messageReplay) (*messageops.Replayed, error) {
	name, err := c.name()
	if err != nil {
		return nil, err
	}
	return messageops.On(c.Ops).Replay(c.ctx, messageops.ReplayRequest{Names: []string{name}, Through: b.Through, Seen: b.Seen, By: c.by})
}

func replaying[T any](fn func(*messageops.Ops, context.Context, messageops.ReplayRequest) (T, error)) func(*call, bulkReplay) (T, error) {
	return func(c *call, b bulkReplay) (result T, err error) {
		f, err := ops.ParseFilter(c.query)
		if err != nil {
			return result, err
		}
		return fn(messageops.On(c.Ops), c.ctx, messageops.ReplayRequest{
			Names: b.Names, Filter: f, Mapping: b.Mapping, Export: b.Export, All: b.All, Through: b.Through, Seen: b.Seen, By: c.by,
		})
	}
}

func tryReplay(o *messageops.Ops, ctx context.Context, req messageops.ReplayRequest) (r replayChanges, err error) { //nolint:revive // Shaped like a method.
	r.Changes = []messageops.ReplayedRecord{}
	req.DryRun = true
	req.Each = func(record *messageops.ReplayedRecord) error {
		if len(r.Changes) < ops.LongestPage {
			r.Changes = append(r.Changes, *record)
		}
		return nil
	}
	r.Replayed, err = o.Replay(ctx, req)
	return r, err
}
