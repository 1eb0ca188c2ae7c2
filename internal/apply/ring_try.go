package apply

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/queue/ring"
	"github.com/crosswalk/crosswalk/internal/queue/waits"
)

// try is what came of applying a ring once.
type try struct {
	moved bool
	// pending lists the members that went ahead of a reference which did not
	// resolve in the end, and those that depend on them.
	pending []*member
	// later is what the members waited for by then, and cycles those that were left waiting only on one another.
	later  []ring.Later
	cycles []ring.Cycle
	// conflicts lists the members with identifiers that had come to lead to several objects.
	conflicts []*member
}

// errUndo rolls a try back.
var errUndo = errors.New("undo the try")

// try applies the members, with references left pending, and then completes those.
// It is undone unless it is for real and leaves none pending.
func (o *opening) try(ctx context.Context, tx pgx.Tx, rehearses bool, mustWait map[int64]bool) (t try, err error) {
	err = pgx.BeginFunc(ctx, tx, func(tx pgx.Tx) error {
		d, err := o.apply(ctx, tx, rehearses, mustWait)
		if err != nil {
			return err
		}
		if t, err = o.judge(ctx, tx, d); err != nil {
			return err
		}
		if rehearses || !t.moved || len(t.pending) > 0 {
			return errUndo
		}
		return o.completeAll(ctx, tx, d.ended)
	})
	if errors.Is(err, errUndo) {
		err = nil
	}
	return t, err
}

// apply takes copies of the members as far as they can go.
func (o *opening) apply(ctx context.Context, tx pgx.Tx, rehearses bool, mustWait map[int64]bool) (*drain, error) {
	d := &drain{
		Engine: o.Engine, caller: ringTry{},
		transact: func(fn func(pgx.Tx) error) error { return pgx.BeginFunc(ctx, tx, fn) },
		setAside: func(m *member, err error) error {
			o.suspect = o.original(m)
			return err
		},
	}
	if rehearses {
		d.caller = rehearsal{}
	}
	for _, m := range o.members {
		c := *m
		c.inRing, c.mayDefer = true, !mustWait[m.Number]
		d.left = append(d.left, &c)
	}
	o.trying, o.invoked = slices.Clone(d.left), o.invoked || !rehearses
	// The members' own workflows must hear of whatever becomes of them.
	var b pgx.Batch
	waits.WakeNow(&b, numbers(o.members)...)
	if err := pg.Send(ctx, tx, &b); err != nil {
		return nil, err
	}
	// A drain skips the members that seem to be waiting still. The last one finds that all of them are.
	for before := -1; d.changes > before; {
		before = d.changes
		if err := d.run(ctx); err != nil {
			return nil, err
		}
	}
	return d, nil
}

func (o *opening) original(m *member) *member {
	return o.members[slices.IndexFunc(o.members, func(other *member) bool { return other.Number == m.Number })]
}

// judge resolves the pending references, and finds out what stands in the way.
func (o *opening) judge(ctx context.Context, tx pgx.Tx, d *drain) (t try, err error) {
	t.moved = d.changes > 0
	ahead := slices.DeleteFunc(slices.Clone(d.ended), func(m *member) bool { return len(m.decision.needs) == 0 })
	if err := o.resolve(ctx, tx, ahead); err != nil {
		return t, err
	}
	for _, m := range ahead {
		var needs []waits.Need
		for i := range m.refs {
			if r := &m.refs[i]; r.missing() || r.Broken() {
				needs = append(needs, r.need())
			}
		}
		if len(needs) > 0 {
			t.pending, t.later = append(t.pending, m), append(t.later, o.later(m, nil, needs))
		}
	}
	t.conflicts = slices.DeleteFunc(slices.Concat(d.failed, t.pending), func(m *member) bool { return m.conflicting() == nil })
	t.pending = withDependants(t.pending, d.ended)

	// An external handler cannot run in this transaction, so a ring that needs one is a cycle as it was found.
	graph, external := o.graph, false
	for _, m := range d.left {
		t.later = append(t.later, o.later(m, m.decision.hold, m.decision.needs))
		external = external || m.decision.action == invoke
	}
	if !external {
		if graph, err = ring.Load(ctx, tx, o.Config.SystemID, numbers(o.members)); err != nil {
			return t, err
		}
	}
	t.cycles = slices.DeleteFunc(graph.Cycles(), func(c ring.Cycle) bool {
		_, ours := slices.BinarySearch(numbers(o.members), c.Members[0])
		return !ours
	})
	return t, nil
}

// conflicting returns the first of a message's resolutions that needs a person, or nil.
func (f *facts) conflicting() *identity.Resolution {
	if f.subject.Broken() {
		return &f.subject
	}
	for i := range f.refs {
		if f.refs[i].Broken() {
			return &f.refs[i].Resolution
		}
	}
	return nil
}

// object names one by its type and id.
type object struct{ typ, id string }

// withDependants adds the members that need an object which one of the pending ones has created.
// Further tries would find them too, but only one for each step along the ring.
func withDependants(pending, ended []*member) []*member {
	users := map[object][]*member{}
	for _, m := range ended {
		own := object{m.Type, m.outcome.ObjectID}
		users[own] = append(users[own], m)
		for _, r := range m.refs {
			if target := (object{r.Type, r.Object.ID}); m.decision.action == invoke {
				users[target] = append(users[target], m)
			}
		}
	}
	for i := 0; i < len(pending); i++ {
		if created := (object{pending[i].Type, pending[i].created}); created.id != "" {
			pending = append(pending, users[created]...)
			delete(users, created)
		}
	}
	return pending
}

// later returns what could change the outcome for a member that did not get through.
func (o *opening) later(m *member, hold *waits.Hold, needs []waits.Need) ring.Later {
	if m.policy.Order == config.Latest {
		// A newer snapshot may come under any of its object's identifiers.
		// Our own id is left out, as each try makes up another.
		aliases := message.Reference{
			Type: m.Type,
			ID: slices.DeleteFunc(slices.Clone(m.aliases.ID), func(id message.Identifier) bool {
				return id.SystemID == o.Config.SystemID
			}),
		}
		needs = append(slices.Clip(needs), waits.Need{Kind: waits.ForObject, Reference: aliases})
	}
	return ring.Later{Item: m.Number, Hold: hold, Needs: needs}
}

// completeAll writes the references that were pending. Later messages about the same object are
// completed too, in order, so that an earlier one's reference does not overwrite theirs.
func (o *opening) completeAll(ctx context.Context, tx pgx.Tx, ended []*member) error {
	reopened := map[object]bool{}
	for _, m := range ended {
		if m.decision.action != invoke {
			continue
		}
		// A constraint that is deferred to the commit is laid to the last member.
		o.suspect = o.original(m)
		own := object{m.Type, m.outcome.ObjectID}
		if len(m.decision.needs) == 0 && !reopened[own] {
			continue
		}
		reopened[own] = true
		if err := o.markEvents(ctx, tx, m); err != nil {
			return err
		}
		var err error
		switch {
		case m.choice == nil:
			err = o.complete(ctx, tx, m, m.delivery(tx))
		case len(m.decision.needs) > 0:
			err = o.completeChosen(ctx, tx, m)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
