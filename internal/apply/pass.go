package apply

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/step"
)

// Stage is how far a pass may take a message.
type Stage int

// The stages.
const (
	Resolve Stage = iota // Look, and park it if need be.
	Enrich               // Also store identifiers.
	Invoke               // Also run the handler.
)

// member is a message in a set.
type member struct {
	facts
	// fence is the right to work on it. The backfill needs none.
	fence queue.Fence
	// idleWaits counts the times that its handler has asked to wait.
	idleWaits int

	// The rest is what the last pass made of it. Its item is nil if it was no longer ours.

	// acted means that the decision was carried out, with this outcome.
	acted   bool
	outcome step.Outcome
	// delivered is what its handler got.
	delivered *handler.Delivery
	// created is the id that the handler gave a new object.
	created string
}

func (e *Engine) newMember(body *journal.Body) *member {
	return &member{facts: facts{
		Body: body, policy: e.Config.Policy(body.Type), handler: e.Handlers.For(body.Type), mistyped: e.mistyped(&body.Message),
	}}
}

// mode is all that differs between the engine's callers.
type mode struct {
	stage Stage
	// firstLook takes no locks, and so may park a message but not end it.
	firstLook bool
	// backfill locks whole types. A member that has to wait stays in the backfill, and one that fails leaves it.
	backfill bool
	// ring has its types locked already, and calls no external handler.
	ring bool
	// rehearsal makes up the ids of new objects, and calls no handler. It is for a transaction that is rolled back.
	rehearsal bool
}

// pass takes each message of a set one decision further.
type pass struct {
	*Engine
	mode
	members []*member

	// invoked says that a handler has run.
	invoked bool
}

func (p *pass) run(ctx context.Context, tx pgx.Tx) error {
	if len(p.members) == 0 {
		return nil
	}
	locks, err := p.lock(ctx, tx)
	if err != nil {
		return err
	}
	if err := p.admit(ctx, tx); err != nil || len(p.members) == 0 {
		return err
	}
	if err := p.look(ctx, tx, locks); err != nil {
		return err
	}
	p.reserve()
	if err := p.invoke(ctx, tx); err != nil {
		return err
	}
	return p.commit(ctx, tx)
}

// lock returns nil where gather has no further locks to take.
func (p *pass) lock(ctx context.Context, tx pgx.Tx) (locks *identity.Locks, err error) {
	messages := make([]*message.Message, len(p.members))
	for i, m := range p.members {
		messages[i] = &m.Message
	}
	switch {
	case p.backfill:
		err = pg.WithLockTimeout(ctx, tx, longestLockWait, func() error { return identity.LockMany(ctx, tx, messages) })
	case !p.firstLook && !p.ring:
		locks, err = p.Map().Lock(ctx, tx, messages...)
	}
	return locks, err
}

// admit reads the members' items, and leaves out those that have changed hands.
func (p *pass) admit(ctx context.Context, tx pgx.Tx) error {
	items, err := queue.Get(ctx, tx, numbers(p.members)...)
	if err != nil {
		return err
	}
	byNumber := make(map[int64]queue.Item, len(items))
	for _, item := range items {
		byNumber[item.ID] = item
	}
	for _, m := range p.members {
		m.item, m.acted, m.created = nil, false, ""
		switch item, ok := byNumber[m.Number]; {
		case ok && p.backfill && item.InBackfill:
			m.item = &item
		case ok && !p.backfill && item.Admits(m.fence):
			item.Fence = m.fence
			m.item = &item
		}
	}
	p.members = slices.DeleteFunc(slices.Clone(p.members), func(m *member) bool { return m.item == nil })
	return nil
}

// look gathers the facts, decides and chooses. It writes nothing.
func (p *pass) look(ctx context.Context, tx pgx.Tx, locks *identity.Locks) error {
	if err := p.gather(ctx, tx, locks); err != nil {
		return err
	}
	for _, m := range p.members {
		m.decision = m.decide()
	}
	if !p.firstLook {
		if err := p.siftEchoes(ctx, tx); err != nil {
			return err
		}
		return p.choose(ctx, tx)
	}
	outdated, err := p.outdated(ctx, tx)
	if err != nil || !outdated {
		return err
	}
	return p.look(ctx, tx, locks)
}

// outdated reports whether a member is about to park on a resolution that has changed since. Without locks, the
// message before it may have created its object and left the queue between two reads, and nothing would wake it.
func (p *pass) outdated(ctx context.Context, tx pgx.Tx) (bool, error) {
	var parking []*member
	var subjects []message.Reference
	for _, m := range p.members {
		if m.decision.action == park && m.hold == nil && m.subject.Verdict == identity.NotFound {
			parking, subjects = append(parking, m), append(subjects, m.Subject())
		}
	}
	now, err := p.Map().Find(ctx, tx, subjects...)
	if err != nil {
		return false, err
	}
	for i, m := range parking {
		if now[i].Verdict != identity.NotFound || !slices.Equal(now[i].Tombstones, m.subject.Tombstones) {
			return true, nil
		}
	}
	return false, nil
}

// reserve picks the decisions to carry out. Of members about one object or in one group only
// the first may change anything, since the facts about the others are then out of date.
func (p *pass) reserve() {
	var taken identity.Locks
	for _, m := range p.members {
		m.acted = m.decision.action == park || p.allows(m) && taken.Reserve(&m.subject, &m.Message)
	}
}

func (p *pass) allows(m *member) bool {
	switch m.decision.action {
	case enrich:
		return p.stage >= Enrich
	case invoke:
		return p.stage >= Invoke && (!p.ring || !m.handler.External)
	default:
		return !p.firstLook
	}
}

func numbers(members []*member) []int64 {
	all := make([]int64, len(members))
	for i, m := range members {
		all[i] = m.Number
	}
	return all
}

// culprit returns the member on which a handler has failed, or nil if that is not known.
func culprit(members []*member, err error) *member {
	if len(members) == 1 {
		return members[0]
	}
	fault, ok := errors.AsType[*handler.Fault](err)
	for _, m := range members {
		if ok && fault.Delivery != nil && fault.Delivery == m.delivered {
			return m
		}
	}
	return nil
}
