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
	// span is the traceparent of the last one that was begun for it.
	span string
	// idleWaits counts the times that its handler has asked to wait.
	idleWaits int

	// The rest is what the last pass made of it. Its item is nil if it was no longer ours.

	// lockedOut means that another transaction had one of its locks, so nothing was decided.
	lockedOut bool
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
		remembered: e.Remembers(body.Type), chooses: e.Config.Chooses(body.Type), stamps: body.Contributions,
	}}
}

// pass takes each message of a set one decision further.
type pass struct {
	*Engine
	caller  caller
	members []*member

	// invoked says that a handler has run.
	invoked bool
	// foretells means that it only looks ahead, and may lack the handlers.
	foretells bool
}

func (p *pass) run(ctx context.Context, tx pgx.Tx) (err error) {
	if len(p.members) == 0 {
		return nil
	}
	_, end := spans(ctx, p.caller.step(), p.members, func(m *member) string { return m.Intent.Trace })
	defer func() { end(err) }()
	messages := make([]*message.Message, len(p.members))
	for i, m := range p.members {
		messages[i] = &m.Message
	}
	locks, err := p.caller.lock(ctx, tx, p.Map(), messages)
	if err != nil {
		return err
	}
	if err := p.admit(ctx, tx); err != nil || len(p.members) == 0 {
		return err
	}
	if err := p.caller.look(ctx, tx, p, locks); err != nil {
		return err
	}
	due := p.reserve()
	if err := p.learnFirst(ctx, tx); err != nil {
		return err
	}
	if err := p.caller.invoke(ctx, tx, p, due); err != nil {
		return err
	}
	return p.commit(ctx, tx)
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
		m.item, m.lockedOut, m.acted, m.created = nil, false, false, ""
		m.forgetMatch()
		if item, ok := byNumber[m.Number]; ok && p.caller.owns(m, &item) {
			m.item = &item
		}
	}
	p.members = slices.DeleteFunc(slices.Clone(p.members), func(m *member) bool { return m.item == nil })
	return nil
}

// look is for a caller that holds the locks. Each stage adds to what is known of a member, and settle has the last word.
func (p *pass) look(ctx context.Context, tx pgx.Tx, locks *identity.Locks) error {
	if err := p.gather(ctx, tx, locks, p.loadStates, p.findCreates); err != nil {
		return err
	}
	for _, m := range p.members {
		m.verdict = p.verdictOn(m)
	}
	if err := p.sift(ctx, tx); err != nil {
		return err
	}
	if err := p.choose(ctx, tx); err != nil {
		return err
	}
	for _, m := range p.members {
		m.decision = m.unlessHeldUp(m.settle())
	}
	return nil
}

// isDue reports whether the rules of order let a member through to its handler, in this pass.
func (p *pass) isDue(m *member) bool {
	return m.verdict.action == invoke && p.caller.carriesOut(m, invoke)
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

// reserve picks the decisions to carry out, and returns the members whose handlers are due. Of members about one object
// or in one group only the first may change anything, since the facts about the others are then out of date.
func (p *pass) reserve() (due []*member) {
	var taken identity.Locks
	for _, m := range p.members {
		a := m.decision.action
		if m.acted = a == park || a != repeat && p.caller.carriesOut(m, a) && taken.Reserve(&m.subject, &m.Message); m.acted && a == invoke {
			due = append(due, m)
		}
	}
	return due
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
