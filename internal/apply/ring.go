package apply

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/apply/lifecycle"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/queue/ring"
	"github.com/crosswalk/crosswalk/internal/queue/waits"
	"github.com/crosswalk/crosswalk/internal/step"
)

// opening is the work on one ring.
type opening struct {
	*Engine
	// loaded holds the messages that were proposed. They keep their hints from one transaction to the next.
	loaded []*member

	// graph is their waits before the work began, and members those that are a ring by it.
	graph   *ring.Graph
	members []*member
	// trying holds the copies of them that the present try works on.
	trying []*member
	// suspect is the member to blame if the transaction fails, and invoked says that a handler has run.
	suspect *member
	invoked bool
}

// OpenRing frees messages that wait on one another, in one transaction. It applies as many as it can, or fails
// those that nothing can free with the reason cycle. Otherwise they go on waiting, and are not tried again as they are.
func (e *Engine) OpenRing(ctx context.Context, items []int64) (step.Outcome, error) {
	o := &opening{Engine: e}
	for {
		out, err := pg.FromTx(ctx, e.Pool, func(tx pgx.Tx) (step.Outcome, error) {
			if err := o.load(ctx, tx, items); err != nil || len(o.members) == 0 {
				return step.Outcome{Next: step.Skip, Note: "the messages no longer wait on one another"}, err
			}
			return o.open(ctx, tx)
		})
		// A handler that ignores its timeout ends the transaction before its pass can name the member.
		if o.suspect == nil && o.trying != nil && handler.AtFault(err, false) {
			o.suspect = o.original(cmp.Or(culprit(o.trying, err), o.trying[0]))
		}
		if err != nil && o.suspect != nil {
			out, err = o.blameSuspect(ctx, err)
		}
		if !errors.Is(err, queue.ErrFenced) && out.Next != again {
			return out, err
		}
	}
}

// load locks the types, and finds out which of the items are still a ring.
func (o *opening) load(ctx context.Context, tx pgx.Tx, items []int64) (err error) {
	o.members, o.trying, o.suspect, o.invoked = nil, nil, nil, false
	if o.loaded == nil {
		if o.loaded, err = o.loadAsParked(ctx, tx, items); err != nil {
			return err
		}
	}
	var types []string
	for _, m := range o.loaded {
		types = append(types, m.Types()...)
	}
	if err := identity.LockTypes(ctx, tx, types...); err != nil {
		return err
	}
	if o.graph, err = ring.Load(ctx, tx, o.Config.SystemID, items); err != nil {
		return err
	}
	rings := o.graph.Rings()
	if len(rings) == 0 {
		return nil
	}
	queued, err := queue.Get(ctx, tx, rings[0]...)
	if err != nil || len(queued) < len(rings[0]) {
		return err
	}
	for _, m := range o.loaded {
		if i, ok := slices.BinarySearch(rings[0], m.Number); ok {
			m.item, m.fence = &queued[i], queued[i].Fence
			o.members = append(o.members, m)
		}
	}
	return nil
}

// loadAsParked reads the messages with what their handlers have asked for, which a rehearsal could not find out.
func (o *opening) loadAsParked(ctx context.Context, tx pgx.Tx, items []int64) ([]*member, error) {
	fences := make([]queue.Fence, len(items))
	for i, id := range items {
		fences[i].ID = id
	}
	members, err := o.Engine.load(ctx, tx, Invoke, fences...)
	if err != nil {
		return nil, err
	}
	asked, err := waits.Asked(ctx, tx, items)
	for _, m := range members {
		m.asked = asked[m.Number]
	}
	return members, err
}

// open looks for the most members that can be applied. At first all may go ahead of their references.
// One whose reference then fails to appear has to wait, and the others are tried without it.
// Handlers run only once a rehearsal has left no reference pending.
func (o *opening) open(ctx context.Context, tx pgx.Tx) (step.Outcome, error) {
	// Giving up a turn is less of a change than going ahead of a reference, so it comes first.
	var b pgx.Batch
	if slices.ContainsFunc(o.graph.Cycles(), func(c ring.Cycle) bool { return yieldTurns(&b, c) }) {
		return step.Outcome{Next: step.Skip, Note: yielded}, pg.Send(ctx, tx, &b)
	}
	mustWait := map[int64]bool{}
	var furthest try
	var later []ring.Later
	for first, rehearses := true, true; ; first = false {
		t, err := o.try(ctx, tx, rehearses, mustWait)
		if err != nil {
			return step.Outcome{}, err
		}
		if first {
			furthest = t
		}
		later = append(later, t.later...)
		switch {
		case len(t.pending) > 0:
			for _, m := range t.pending {
				mustWait[m.Number] = true
			}
		case !t.moved:
			return o.giveUp(ctx, tx, furthest, later)
		case rehearses:
			rehearses = false
		default:
			return step.Outcome{Next: step.End, Status: status.Done}, nil
		}
	}
}

// giveUp is for a ring of which nothing can be applied. furthest is the try in which all went ahead.
func (o *opening) giveUp(ctx context.Context, tx pgx.Tx, furthest try, later []ring.Later) (step.Outcome, error) {
	o.suspect = nil
	var b pgx.Batch
	// A wake-up may have skipped the waits while a rehearsal had them locked.
	waits.Recheck(&b, numbers(o.members)...)
	o.graph.Remember(&b, numbers(o.members), later)
	out := step.Outcome{Next: step.Skip, Note: "the messages also wait for something outside the ring"}
	for _, m := range furthest.conflicts {
		// The objects that the try made are gone, so the note cannot name them.
		note := "its ring cannot be applied, as " + m.conflicting().Reference().String() + " would then lead to several objects"
		waits.WakeNow(&b, m.Number)
		out = lifecycle.Fail(&b, m.fence, queue.Failure{Reason: status.Conflict, Note: note})
		// Without it the others are another ring, or none.
		furthest.cycles = nil
	}
	for _, c := range furthest.cycles {
		if yieldTurns(&b, c) {
			out.Note = yielded
		} else {
			out = o.failCycle(&b, c)
		}
	}
	return out, pg.Send(ctx, tx, &b)
}

const yielded = "a member of a group has yielded its turn"

// yieldTurns opens a cycle that closes through a group's turn, and reports whether it is one.
func yieldTurns(b *pgx.Batch, c ring.Cycle) (found bool) {
	for _, e := range c.Edges {
		if e.Why == string(waits.Turn) {
			queue.Yield(b, []int64{e.On})
			waits.Announce(b, waits.Change{Item: e.On})
			found = true
		}
	}
	return found
}

func (o *opening) failCycle(b *pgx.Batch, c ring.Cycle) (out step.Outcome) {
	names, fences := map[int64]string{}, map[int64]queue.Fence{}
	for _, m := range o.members {
		names[m.Number], fences[m.Number] = m.Name(), m.fence
	}
	waits.WakeNow(b, c.Members...)
	for _, number := range c.Members {
		note := "a ring that no deferrable reference opens: " + c.Spell(number, names)
		out = lifecycle.Fail(b, fences[number], queue.Failure{Reason: status.Cycle, Note: note})
	}
	return out
}

// blameSuspect counts a failed attempt against the member whose handler undid the ring.
func (o *opening) blameSuspect(ctx context.Context, cause error) (step.Outcome, error) {
	out, err := o.blame(ctx, o.suspect, o.invoked, cause)
	if err != nil || out.Next == again {
		return out, err
	}
	return out, pg.InTx(ctx, o.Pool, func(tx pgx.Tx) error {
		var b pgx.Batch
		// Its own workflow has yet to hear of that.
		waits.WakeNow(&b, o.suspect.Number)
		waits.Recheck(&b, numbers(o.members)...)
		return pg.Send(ctx, tx, &b)
	})
}
