// Package outbound tells other systems about local changes. A consumer of the feed stores their
// messages together with its watermark, and a sender for each target delivers them in order.
package outbound

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/feed"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/target/api"
	"github.com/crosswalk/crosswalk/internal/target/held"
)

// Name is the outbound consumer's.
const Name = "outbound"

type builder struct {
	config   *config.Config
	handlers *handler.Registry
}

// Consumer returns the outbound consumer. handlers is not used until it runs.
func Consumer(cfg *config.Config, handlers *handler.Registry) (*feed.Consumer, error) {
	getsMessages := func(t config.Target) bool { return t.API == nil }
	if cfg.SystemID == config.DefaultSystemID && slices.ContainsFunc(slices.Collect(maps.Values(cfg.Feed.Targets)), getsMessages) {
		return nil, errors.New(
			"feed.targets: outbound messages carry our system's id, so set CROSSWALK_SYSTEM_ID to one that no other system has")
	}
	b := builder{config: cfg, handlers: handlers}
	c := &feed.Consumer{Name: Name, PageSize: 100, Interval: 250 * time.Millisecond, Handle: b.store}
	c.Filter.Kinds = []feed.Kind{feed.Created, feed.Modified, feed.Identified, feed.Published, feed.Contributed}
	for _, t := range cfg.Feed.Targets {
		c.Filter.Types = append(c.Filter.Types, t.Types...)
	}
	return c, nil
}

// news is what one target is told about one object. A page's events about it become one message.
type news struct {
	target, typ, objectID string
	identify              bool
}

func (b builder) store(ctx context.Context, tx pgx.Tx, page []feed.Event) error {
	if err := api.Enqueue(ctx, tx, b.config, page); err != nil {
		return err
	}
	page, err := b.withhold(ctx, tx, page)
	if err != nil {
		return err
	}
	last := map[news]feed.Event{}
	for _, e := range page {
		for name, t := range b.config.Feed.Targets {
			n := news{target: name, typ: e.ObjectType, objectID: e.ObjectID, identify: e.Kind == feed.Identified}
			if t.API != nil || !slices.Contains(t.Types, e.ObjectType) || !b.concerns(name, e) {
				continue
			}
			joined := e
			if earlier, ok := last[n]; ok {
				joined.Via = slices.DeleteFunc(slices.Clone(e.Via), func(s string) bool { return !slices.Contains(earlier.Via, s) })
			}
			last[n] = joined
		}
	}
	var drafts []*draft
	for _, n := range slices.SortedFunc(maps.Keys(last), func(a, b news) int { return int(last[a].Number - last[b].Number) }) {
		drafts = append(drafts, &draft{news: n, event: last[n].Number, via: last[n].Via})
	}
	if err := b.fill(ctx, tx, drafts, firstLimit); err != nil {
		return err
	}
	var batch pgx.Batch
	for _, d := range drafts {
		if d.body != "" {
			batch.Queue(`
				insert into crosswalk.outbox (target, message_id, body, object_type, object_id, refusal, refused_at)
				values ($1, $2, $3, $4, $5, nullif($6, ''), case when $6 <> '' then clock_timestamp() end)`,
				d.target, d.messageID(), d.body, d.typ, d.objectID, d.problem)
		}
	}
	return pg.Send(ctx, tx, &batch)
}

// concerns reports whether a target is told of an event. Those that a change came through learn our id, and only the
// others learn the change. Contributions need no such care, since one that is known already goes no further.
func (b builder) concerns(target string, e feed.Event) bool {
	place := slices.Index(e.Via, message.Normalize(target))
	switch e.Kind {
	case feed.Identified:
		return place >= 0
	case feed.Contributed:
		return b.config.Shares(target, e.ObjectType) && (place < 0 || place < len(e.Via)-1)
	}
	return place < 0
}

// build describes the object as it is now.
// It returns nil for one that was merged away, whose delete would hit the kept one.
func (b builder) build(ctx context.Context, tx pgx.Tx, n *draft) (*message.Message, error) {
	subject, objectID, err := b.reference(ctx, tx, n.typ, n.objectID)
	if err != nil || objectID != n.objectID {
		return nil, err
	}
	m := &message.Message{MessageID: n.messageID(), Source: b.config.SystemID, Type: n.typ, ID: subject.ID}
	if n.identify {
		m.Operation = message.Identify
		return m, nil
	}
	m.Version = &n.event
	if b.config.Shares(n.target, n.typ) {
		if err := b.addContributions(ctx, tx, m, n.objectID); err != nil {
			return nil, err
		}
	}
	read := b.handlers.For(n.typ).Read
	if read == nil {
		return nil, errors.New("its handler has no Read")
	}
	c, err := lockClock(ctx, tx, n.typ, n.objectID)
	if err != nil {
		return nil, err
	}
	snapshot, err := read(ctx, tx, n.typ, n.objectID)
	if err := cmp.Or(err, b.describe(ctx, tx, m, snapshot)); err != nil {
		return nil, err
	}
	c = maps.Collect(maps.All(c))
	shape := held.ShapeOf(b.config, n.typ, "")
	c.see(shape, snapshot, true)
	if snapshot != nil {
		c.withdraw(m)
	}
	// Edits can cross only with a target that has told us its own id of the object, or in a ring of Crosswalks.
	answers := c[alive].Shared || slices.ContainsFunc(m.ID, func(id message.Identifier) bool { return id.SystemID == message.Normalize(n.target) })
	if wanted := b.config.Feed.Targets[n.target].Contributions; answers && !b.config.Chooses(n.typ) && (wanted == nil || *wanted) {
		m.Contributions = c.stamp(shape, m)
	}
	var batch pgx.Batch
	return m, cmp.Or(c.save(&batch, n.typ, n.objectID), pg.Send(ctx, tx, &batch))
}

// describe gives a message an object's values, or makes it a delete.
func (b builder) describe(ctx context.Context, tx pgx.Tx, m *message.Message, snapshot *handler.Snapshot) (err error) {
	if snapshot == nil {
		m.Operation = message.Delete
		return nil
	}
	m.Data, m.Refs = snapshot.Data, map[string]message.References{}
	for name, links := range snapshot.Refs {
		field := message.References{List: links.List}
		for _, ref := range links.Refs {
			var r message.Reference
			if ref.ID != "" {
				if r, _, err = b.reference(ctx, tx, ref.Type, ref.ID); err != nil {
					return err
				}
			}
			field.Items = append(field.Items, r)
		}
		m.Refs[name] = field
	}
	return nil
}

// reference returns every identifier of an object, ours first, and the id that it has after any merge.
func (b builder) reference(ctx context.Context, tx pgx.Tx, typ, objectID string) (message.Reference, string, error) {
	o, _, err := identity.Follow(ctx, tx, typ, objectID)
	if err != nil {
		return message.Reference{}, "", err
	}
	ref := message.Reference{Type: typ, ID: []message.Identifier{{SystemID: b.config.SystemID, EntityID: o.ID}}}
	entries, err := identity.Entries(ctx, tx, typ, o.ID)
	for _, e := range entries {
		ref.ID = append(ref.ID, e.Identifier)
	}
	return ref, o.ID, err
}
