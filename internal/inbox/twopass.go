package inbox

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/waits"
)

// stuckError undoes a ring that cannot be applied. member, if set, has an obstacle of its own.
type stuckError struct {
	member   *facts
	decision decision
}

func (*stuckError) Error() string { return "the ring cannot be applied" }

// apply makes the two passes. The first applies each member as soon as the usual rules allow,
// with deferrable references left pending. The second completes those.
func (k *knot) apply(ctx context.Context, tx pgx.Tx) error {
	var applied []*result
	left := slices.Clone(k.facts)
	parked := map[*facts]decision{}
	for moved := true; moved; slices.Reverse(left) {
		moved = false
		for i := 0; i < len(left); i++ {
			r, err := k.advance(ctx, tx, left[i])
			if err != nil {
				return err
			}
			if r.decision.action == park {
				parked[left[i]] = r.decision
				continue
			}
			applied, left, moved = append(applied, r), slices.Delete(left, i, i+1), true
			i--
		}
	}
	if len(left) > 0 {
		return k.obstacle(left, parked)
	}
	return k.complete(ctx, tx, applied)
}

// advance applies one member if it can.
func (k *knot) advance(ctx context.Context, tx pgx.Tx, f *facts) (*result, error) {
	k.working = k.members[f.Number]
	for {
		if err := k.gather(ctx, tx, nil, f); err != nil {
			return nil, err
		}
		r := &result{facts: f, decision: f.decide()}
		d := &r.decision
		if d.action == park && d.hold == nil && !slices.ContainsFunc(d.needs, func(n waits.Need) bool { return !f.canDefer(n) }) {
			d.action = invoke
		}
		switch {
		case d.action == enrich:
			if err := learn(ctx, tx, f); err != nil {
				return nil, err
			}
			continue
		case d.action == fail:
			return nil, &stuckError{member: f, decision: *d}
		case d.action == park || d.action == invoke && f.handler.External:
			d.action = park
			return r, nil
		case d.action == invoke:
			k.working.invoked = true
			if err := k.invoke(ctx, tx, r); err != nil {
				return nil, err
			}
		}
		return r, commit(ctx, tx, r)
	}
}

func (f *facts) canDefer(n waits.Need) bool {
	return n.Kind == waits.ForReference && handler.Defers(f.handler, n.Name)
}

// obstacle looks for something that a member waits for and that the ring's edges did not show,
// because the member was held back before it got that far.
func (k *knot) obstacle(left []*facts, parked map[*facts]decision) error {
	for _, f := range left {
		d := parked[f]
		if d.hold != nil && k.members[d.hold.Behind] == nil {
			return &stuckError{member: f, decision: d}
		}
		if stuck := k.unseenNeeds(f, d.needs); stuck != nil && d.hold == nil {
			return stuck
		}
	}
	return &stuckError{}
}

// unseenNeeds adds needs to a member's waits, unless they are there already.
func (k *knot) unseenNeeds(f *facts, needs []waits.Need) *stuckError {
	d := decision{action: park, needs: needs}
	seen := map[[2]string]bool{}
	for _, e := range k.edges {
		if e.Item != f.Number {
			continue
		}
		seen[[2]string{e.Why, e.Name}] = true
		if kind := waits.HoldKind(e.Why); kind == waits.Predecessor || kind == waits.Root {
			d.hold = &waits.Hold{Kind: kind, Behind: e.On, Revision: e.Revision}
		}
	}
	if slices.ContainsFunc(needs, func(n waits.Need) bool { return n.Kind != waits.ForObject && !seen[[2]string{string(n.Kind), n.Name}] }) {
		return &stuckError{member: f, decision: d}
	}
	return nil
}

// complete writes the pending references. Later messages about the same object are completed too,
// in order, so that an earlier one's reference does not overwrite theirs.
func (k *knot) complete(ctx context.Context, tx pgx.Tx, applied []*result) error {
	reopened := map[[2]string]bool{}
	for _, r := range applied {
		object := [2]string{r.Type, r.ending().ObjectID}
		if reopened[object] = reopened[object] || len(r.decision.needs) > 0; !reopened[object] || r.decision.action != invoke {
			continue
		}
		k.working = k.members[r.Number]
		if err := k.resolve(ctx, tx, []*facts{r.facts}); err != nil {
			return err
		}
		var needs []waits.Need
		for i := range r.refs {
			if r.refs[i].missing() || r.refs[i].Broken() {
				needs = append(needs, r.refs[i].need())
			}
		}
		if stuck := k.unseenNeeds(r.facts, needs); stuck != nil {
			return stuck
		} else if len(needs) > 0 {
			return &stuckError{}
		}
		err := k.onBehalf(ctx, tx, r.facts, func(ctx context.Context, tx pgx.Tx) error { return r.handler.Complete(ctx, tx, r.delivery(tx)) })
		if err != nil {
			return err
		}
	}
	return nil
}
