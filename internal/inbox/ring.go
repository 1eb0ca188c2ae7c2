package inbox

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/lifecycle"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/ring"
	"github.com/crosswalk/crosswalk/internal/step"
	"github.com/crosswalk/crosswalk/internal/waits"
)

// knot is one try at freeing a ring.
type knot struct {
	*Inbox
	numbers []int64
	// members keeps each one's hints from a transaction that was rolled back to the next.
	members map[int64]*attempt
	facts   []*facts
	edges   []waits.Edge
	// working is the member whose handler runs, and so is to blame for an error.
	working *attempt
}

// Untie frees messages that wait only on one another: it applies them in one transaction, or fails
// them with the reason cycle. It does nothing if they are a ring no longer.
func (in *Inbox) Untie(ctx context.Context, numbers []int64) (step.Outcome, error) {
	k := &knot{Inbox: in, numbers: numbers, members: map[int64]*attempt{}}
	for {
		out, err := pg.FromTx(ctx, in.Pool, func(tx pgx.Tx) (step.Outcome, error) { return k.untie(ctx, tx) })
		if err == nil || k.working == nil {
			return out, err
		}
		if out, err = k.working.recover(ctx, err); err != nil {
			return out, err
		}
		if out.Next != again {
			// The member's own workflow has yet to hear of its failed attempt.
			return out, pg.InTx(ctx, in.Pool, func(tx pgx.Tx) error {
				var b pgx.Batch
				waits.Poke(&b, k.working.run.ID)
				waits.Recheck(&b, numbers...)
				return pg.Send(ctx, tx, &b)
			})
		}
	}
}

func (k *knot) untie(ctx context.Context, tx pgx.Tx) (step.Outcome, error) {
	moved := step.Outcome{Next: step.Skip, Note: "the messages no longer wait only on one another"}
	k.working = nil
	if isRing, err := k.load(ctx, tx); err != nil || !isRing {
		return moved, err
	}
	if loosened, err := k.loosen(ctx, tx); err != nil || loosened {
		return moved, err
	}

	err := pgx.BeginFunc(ctx, tx, func(tx pgx.Tx) error {
		// The members' own workflows must hear that they are done.
		var b pgx.Batch
		waits.Poke(&b, k.numbers...)
		if err := pg.Send(ctx, tx, &b); err != nil {
			return err
		}
		return k.apply(ctx, tx)
	})
	stuck, isStuck := errors.AsType[*stuckError](err)
	if !isStuck {
		return step.Outcome{Next: step.End, Status: queue.Done}, err
	}

	// A wake-up may have skipped the waits while the undone passes had them locked.
	var b pgx.Batch
	waits.Recheck(&b, k.numbers...)
	out := moved
	switch {
	case stuck.member == nil:
		waits.Poke(&b, k.numbers...)
		out, err = k.failAll(ctx, tx)
	case stuck.decision.action == fail:
		waits.Poke(&b, stuck.member.Number)
		out, err = lifecycle.Fail(ctx, tx, stuck.member.item.Fence, stuck.decision.failure)
	default:
		// One member also waits on something outside the ring. A signal now would have it forget that.
		waits.Set(&b, stuck.member.Number, stuck.decision.hold, stuck.decision.needs)
		err = nil
	}
	if err != nil {
		return moved, err
	}
	return out, pg.Send(ctx, tx, &b)
}

// load locks the members' types and reads their facts. It reports whether they are still a ring.
func (k *knot) load(ctx context.Context, tx pgx.Tx) (bool, error) {
	bodies, err := journal.Bodies(ctx, tx, true, k.numbers...)
	if err != nil {
		return false, err
	}
	var types []string
	for _, body := range bodies {
		types = append(types, body.Types()...)
	}
	if err := identity.LockTypes(ctx, tx, types...); err != nil {
		return false, err
	}
	if err := waits.Settle(ctx, tx, k.Config.SystemID, k.numbers); err != nil {
		return false, err
	}
	items, err := queue.Get(ctx, tx, k.numbers...)
	if err != nil || len(items) != len(k.numbers) || len(bodies) != len(items) {
		return false, err
	}
	if k.edges, err = waits.Edges(ctx, tx, k.numbers); err != nil {
		return false, err
	}
	if rings := ring.Find(k.edges); len(rings) != 1 || !slices.Equal(rings[0], k.numbers) {
		return false, nil
	}
	k.facts = nil
	for i := range items {
		a := k.members[items[i].ID]
		if a == nil {
			a = &attempt{Inbox: k.Inbox}
			k.members[items[i].ID] = a
		}
		a.facts, a.invoked = k.newFacts(bodies[i], &items[i]), false
		a.facts.hints = a.hints
		a.run = lifecycle.Run{Fence: items[i].Fence, Current: func(context.Context) (bool, error) { return false, nil }}
		k.facts = append(k.facts, a.facts)
	}
	return true, nil
}

// loosen opens a ring that closes through a group's turn, by having the awaited member yield it.
func (k *knot) loosen(ctx context.Context, tx pgx.Tx) (bool, error) {
	var b pgx.Batch
	for _, e := range k.edges {
		if e.Why == string(waits.Turn) {
			queue.Yield(&b, []int64{e.On})
			waits.Announce(&b, waits.Change{Item: e.On})
		}
	}
	return b.Len() > 0, pg.Send(ctx, tx, &b)
}

func (k *knot) failAll(ctx context.Context, tx pgx.Tx) (out step.Outcome, err error) {
	names := map[int64]string{}
	for _, f := range k.facts {
		names[f.Number] = f.Name()
	}
	for _, f := range k.facts {
		why := queue.Failure{Reason: queue.Cycle, Note: "a ring that no deferrable reference opens: " + ring.Spell(f.Number, k.edges, names)}
		if out, err = lifecycle.Fail(ctx, tx, f.item.Fence, why); err != nil {
			break
		}
	}
	return out, err
}
