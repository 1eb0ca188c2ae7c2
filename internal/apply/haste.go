package apply

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/choose"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// haste is how a batch does in one pass what takes a workflow two or three. It finds the row that a message matches
// before the handler runs, and stores new identifiers in the handler's transaction. Wherever anything stands
// in a message's way, that goes the long way.
type haste struct {
	// sought says that this pass has looked for its row, and matched that it has adopted what it found.
	sought, matched bool
	// learnsFirst says that its identifiers are stored right before its handler runs.
	learnsFirst bool
	// unhurried keeps a member from being matched again.
	unhurried bool
}

// forgetMatch is for the start of a pass. A row that matched in the last may have changed since.
func (m *member) forgetMatch() {
	if m.matched {
		m.adopted = ""
	}
	m.haste = haste{unhurried: m.unhurried}
}

// mayHurry leaves out a message that may be an echo, since the id map has a say in that.
func (p *pass) mayHurry(m *member) bool {
	return p.caller != nil && p.caller.hurries() && !m.isRepair() && !p.isReport(m) && !p.isPeer(m)
}

// match has the members adopt the known objects whose rows they match.
func (p *pass) match(ctx context.Context, tx pgx.Tx) error {
	var seeking []*member
	for _, m := range p.members {
		isNew := m.subject.Verdict == identity.NotFound && m.item.Creates && m.Operation != message.Delete
		if isNew && m.handler.Match != nil && !m.sought && !m.unhurried && p.mayHurry(m) {
			m.sought, seeking = true, append(seeking, m)
		}
	}
	until := time.Now().Add(longestInvoking)
	for _, set := range p.sets(seeking) {
		deliveries := make([]*handler.Delivery, len(set))
		for i, m := range set {
			deliveries[i] = m.unchosen(tx)
			m.delivered = deliveries[i]
		}
		ids, err := set[0].handler.Matcher().Call(ctx, tx, handler.Budget{Each: p.timeout(set[0].Type), Until: until}, deliveries)
		if err != nil {
			return err
		}
		for i, id := range ids {
			set[i].adopted, set[i].matched = id, id != ""
		}
	}
	return adopt(ctx, tx, seeking)
}

// verdictOn decides about a member. One that could learn and go on to its handler does both.
func (p *pass) verdictOn(m *member) decision {
	// An earlier message, a tombstone, a contribution on a new identifier or a local edit would each change the facts.
	alone := m.nearest == nil && len(m.subject.Tombstones) == 0 && !m.bringsContribution() && (m.state == nil || !m.state.Edited)
	if m.learnsFirst = m.subject.Teaches() && alone && p.mayHurry(m); m.learnsFirst {
		if d := m.decide(); d.action == invoke {
			return d
		}
		m.learnsFirst = false
	}
	return m.decide()
}

// bringsContribution reports whether one hangs on an identifier that its object has yet to learn.
func (f *facts) bringsContribution() bool {
	unknown := message.Reference{ID: f.subject.Unknown()}
	return f.state != nil && f.state.Stores(func(c *choose.Contribution) bool { return unknown.Has(c.Record) })
}

// unlessHeldUp returns a member's decision, unless it would rest on a match that the handler has not confirmed.
func (m *member) unlessHeldUp(d decision) decision {
	if m.matched && d.action != invoke {
		m.unhurried = true
		return decision{action: repeat}
	}
	return d
}

// learnFirst stores the identifiers of the members that go on in this pass.
func (p *pass) learnFirst(ctx context.Context, tx pgx.Tx) error {
	var b pgx.Batch
	teach(&b, slices.DeleteFunc(slices.Clone(p.members), func(m *member) bool { return !m.acted || !m.learnsFirst }))
	return pg.Send(ctx, tx, &b)
}
