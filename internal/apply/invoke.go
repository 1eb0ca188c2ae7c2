package apply

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/feed"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/queue/waits"
)

// delivery is the message as its handler sees it.
func (f *facts) delivery(tx pgx.Tx) *handler.Delivery {
	if f.choice != nil {
		return f.chosen(f.sent(tx))
	}
	return f.sent(tx)
}

// unchosen is for asking a built-in handler about a message of which nothing has been chosen yet.
func (f *facts) unchosen(tx pgx.Tx) *handler.Delivery {
	if f.choice != nil {
		return f.delivery(tx)
	}
	d := f.sent(tx)
	d.Choice = &handler.Choice{Patch: d.Message.Data, Refs: slices.Collect(maps.Keys(d.Refs)), Sent: f.sent(tx)}
	return d
}

// sent is the message with its object and its references. Missing ones are pending.
func (f *facts) sent(tx pgx.Tx) *handler.Delivery {
	name := sha256.Sum256([]byte(f.Source + "\x00" + f.MessageID))
	d := &handler.Delivery{
		Message: *f.said(), Refs: make(map[string][]handler.Ref, len(f.Refs)),
		IdempotencyKey: "msg_" + hex.EncodeToString(name[:16]), Attempt: f.item.Retries + 1,
	}
	if f.subject.Verdict == identity.Found {
		d.Object = &handler.Object{ID: f.subject.Object.ID, Deleted: f.subject.Object.Deleted}
	}
	if f.EDIFACT {
		d.Raw = func(ctx context.Context) ([]byte, error) { return journal.Raw(ctx, tx, f.Number) }
	}
	for name := range d.Message.Refs {
		d.Refs[name] = []handler.Ref{}
	}
	for i := range f.refs {
		if r := &f.refs[i]; r.kind == waits.ForReference && d.Refs[r.name] != nil {
			d.Refs[r.name] = append(d.Refs[r.name], handler.Ref{
				Type:    r.Type,
				ID:      r.Object.ID,
				Deleted: r.Object.Deleted,
				Pending: r.missing(),
				Self:    r.missing() && f.refersToItself(r),
			})
		}
	}
	return d
}

// longestInvoking is how long a pass begins further calls. Others wait for its locks.
const longestInvoking = 500 * time.Millisecond

// invokeSets calls a handler for each set. Those that it has no time left for stay as they are.
func (p *pass) invokeSets(ctx context.Context, tx pgx.Tx, sets [][]*member) error {
	until := time.Now().Add(longestInvoking)
	for i, call := range sets {
		applied := 0
		if i == 0 || time.Now().Before(until) {
			var err error
			if applied, err = p.call(ctx, tx, call, until); err != nil {
				return err
			}
		}
		for _, m := range call[applied:] {
			m.acted = false
		}
	}
	return nil
}

// sets splits members into those that a handler gets: one type, which came through the same systems.
func (p *pass) sets(due []*member) (calls [][]*member) {
	places := map[string]int{}
	for _, m := range due {
		kind := m.Type
		if len(p.Config.Feed.Targets) > 0 {
			kind += "\x00" + strings.Join(message.Via(&m.Message), "\x00")
		}
		if place, ok := places[kind]; ok {
			calls[place] = append(calls[place], m)
		} else {
			places[kind], calls = len(calls), append(calls, []*member{m})
		}
	}
	return calls
}

// call runs one handler on a set, and returns how many members it has applied.
func (p *pass) call(ctx context.Context, tx pgx.Tx, set []*member, until time.Time) (applied int, err error) {
	if err := p.markEvents(ctx, tx, set[0]); err != nil {
		return 0, err
	}
	deliveries := make([]*handler.Delivery, len(set))
	for i, m := range set {
		deliveries[i] = m.delivery(tx)
		m.delivered = deliveries[i]
	}
	p.invoked = true
	budget := handler.Budget{Each: p.timeout(set[0].Type), Until: until}
	traced, end := spans(ctx, "handler", set, func(m *member) string { return m.span })
	// What a handler does for several belongs to none of their traces.
	if len(set) > 1 {
		traced = ctx
	}
	noting, adoptions := handler.WithAdoptions(traced)
	ids, err := set[0].handler.Call(noting, tx, budget, deliveries)
	if end(err); err != nil {
		return 0, err
	}
	for i, id := range ids {
		if err := p.takeID(ctx, tx, set[i], id); err != nil {
			return 0, err
		}
	}
	return len(ids), p.seeAdopted(ctx, tx, set[:len(ids)], adoptions)
}

// markEvents says which systems the events of a handler came through, so that its change is not sent back to them.
func (e *Engine) markEvents(ctx context.Context, tx pgx.Tx, m *member) error {
	if len(e.Config.Feed.Targets) == 0 {
		return nil
	}
	return feed.Cause(ctx, tx, m.Type, message.Via(&m.Message))
}

// takeID checks the id that the handler has returned, and sees to what a new object needs.
func (e *Engine) takeID(ctx context.Context, tx pgx.Tx, m *member, id string) error {
	if err := e.checkID(m, id); err != nil {
		return &handler.Fault{Err: err, Delivery: m.delivered}
	}
	if m.subject.Verdict == identity.Found {
		return nil
	}
	m.created = id
	if err := e.completeSelf(ctx, tx, m); err != nil {
		return err
	}
	if e.Config.Feed.Publishes(m.Type) {
		return feed.Identify(ctx, tx, m.Type, id)
	}
	return nil
}

func (e *Engine) checkID(m *member, id string) error {
	found := m.subject.Object.ID
	switch {
	case found != "" && id != "" && message.Normalize(id) != message.Normalize(found):
		return handler.Failf("the handler returned the id %q for %s %s; to join two objects, merge them", id, m.Type, found)
	case found != "":
		return nil
	case id != "" && id == m.claimed:
		return m.errClaimed()
	}
	// Our id comes back in messages, and must then be read as the same id.
	_, err := e.Config.Rules().Identifier(e.Config.SystemID, id)
	if err == nil && id != strings.TrimSpace(id) {
		err = fmt.Errorf("%q has outer blanks", id)
	}
	if err != nil {
		return handler.Failf("the handler returned no usable id for the new object: %w", err)
	}
	return nil
}

// completeSelf gives a new object's references to itself their id, unless its ring will complete them all later.
func (e *Engine) completeSelf(ctx context.Context, tx pgx.Tx, m *member) error {
	refersToItself := slices.ContainsFunc(m.refs, func(r ref) bool { return r.missing() })
	if !refersToItself || len(m.decision.needs) > 0 || m.handler.Complete == nil {
		return nil
	}
	d := m.delivery(tx)
	d.Object = &handler.Object{ID: m.created}
	for _, refs := range d.Refs {
		for i := range refs {
			if refs[i].Self {
				refs[i] = handler.Ref{Type: m.Type, ID: m.created}
			}
		}
	}
	return e.complete(ctx, tx, m, d)
}

func (e *Engine) complete(ctx context.Context, tx pgx.Tx, m *member, d *handler.Delivery) error {
	return e.Guard(ctx, tx, m.Type, func(ctx context.Context, tx pgx.Tx) error { return m.handler.Complete(ctx, tx, d) })
}
