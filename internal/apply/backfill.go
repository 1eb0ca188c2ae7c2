package apply

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/queue"
)

// A pass of the backfill keeps live messages of all its types waiting, so it waits for no one type for long.
const (
	longestLockWait = 2 * time.Second
	longestCall     = 5 * time.Second
)

// Batched counts what became of a batch.
type Batched struct {
	// Applied reached their end. LetGo get a workflow of their own, which meets their obstacle again and records it.
	Applied, LetGo int
	// Kept have to wait, and stay in the backfill.
	Kept int
}

func (b Batched) plus(other Batched) Batched {
	return Batched{Applied: b.Applied + other.Applied, LetGo: b.LetGo + other.LetGo, Kept: b.Kept + other.Kept}
}

// errTypeInUse means that a batch cannot have its types to itself.
var errTypeInUse = errors.New("a type is in use")

// Batch takes items of the backfill as far as they can go, with a transaction for each pass. An error means an outage.
func (e *Engine) Batch(ctx context.Context, items []int64) (Batched, error) {
	bodies, err := e.bodies(ctx, items)
	if err != nil {
		return Batched{}, err
	}
	did, left, err := e.batch(ctx, inBatch, bodies)
	if !errors.Is(err, errTypeInUse) {
		return did, err
	}
	// A handler that is stuck on one object has a share of its type's lock, and must not keep the other objects waiting.
	did.Kept = 0
	rest, err := e.BatchInLane(ctx, numbers(left), 1)
	return did.plus(rest), err
}

// BatchInLane is Batch as one of so many that run side by side.
func (e *Engine) BatchInLane(ctx context.Context, items []int64, lanes int) (all Batched, _ error) {
	var mostLocks int
	// The lanes leave two thirds of PostgreSQL's locks to everything else.
	err := e.Pool.QueryRow(ctx, `
		select current_setting('max_locks_per_transaction')::integer * current_setting('max_connections')::integer / 3 / $1::integer`,
		lanes).Scan(&mostLocks)
	if err != nil {
		return all, err
	}
	bodies, err := e.bodies(ctx, items)
	for err == nil && len(bodies) > 0 {
		n := 1
		for locks := identity.LocksOf(&bodies[0].Message); n < len(bodies); n++ {
			if locks += identity.LocksOf(&bodies[n].Message); locks > mostLocks {
				break
			}
		}
		var part Batched
		part, _, err = e.batch(ctx, lane{inBatch}, bodies[:n])
		all, bodies = all.plus(part), bodies[n:]
	}
	return all, err
}

func (e *Engine) bodies(ctx context.Context, items []int64) ([]*journal.Body, error) {
	return pg.FromTx(ctx, e.Pool, func(tx pgx.Tx) ([]*journal.Body, error) { return journal.Bodies(ctx, tx, true, items...) })
}

func (e *Engine) batch(ctx context.Context, c caller, bodies []*journal.Body) (_ Batched, left []*member, _ error) {
	setAside := 0
	transact := func(fn func(pgx.Tx) error) error { return pg.InTx(ctx, e.Pool, fn) }
	letGo := func(members ...*member) error {
		setAside += len(members)
		return transact(func(tx pgx.Tx) error {
			var b pgx.Batch
			queue.LetGo(&b, numbers(members)...)
			return pg.Send(ctx, tx, &b)
		})
	}
	hurried := *e
	hurried.longestCall = longestCall
	d := &drain{
		Engine: &hurried, caller: c, transact: transact, goesAround: true,
		setAside: func(m *member, _ error) error { return letGo(m) },
	}
	var external []*member
	for _, body := range bodies {
		if m := e.newMember(body); m.handler.External {
			external = append(external, m)
		} else {
			d.left = append(d.left, m)
		}
	}
	if len(external) > 0 {
		if err := letGo(external...); err != nil {
			return Batched{}, nil, err
		}
	}
	err := d.run(ctx)
	return Batched{Applied: len(d.ended), LetGo: setAside + len(d.failed), Kept: len(d.left)}, d.left, err
}

// isStall reports whether a pass has run out of time for a lock or a handler.
func isStall(err error) bool {
	if fault, ok := errors.AsType[*handler.Fault](err); ok {
		return fault.TimedOut
	}
	return pg.Code(err) == pg.LockNotAvailable
}

func (d *drain) isStalled(m *member) bool { return slices.Contains(d.stalled, m.Type) }

// goAround carries on after a stall. It tries each type alone, and leaves the one that stalls for the next
// pass over the backfill. One of its messages gets a workflow, which has the full timeout and reports the cause.
func (d *drain) goAround(ctx context.Context, due []*member, stall error) error {
	first := culprit(due, stall)
	if first == nil {
		first = due[0]
		same := slices.DeleteFunc(slices.Clone(due), func(m *member) bool { return m.Type != first.Type })
		if len(same) < len(due) {
			if err := d.pass(ctx, same); err != nil {
				return err
			}
			return d.pass(ctx, slices.DeleteFunc(due, func(m *member) bool { return m.Type == first.Type }))
		}
	}
	if err := d.setAside(first, stall); err != nil {
		return err
	}
	d.gone[first.Number], d.stalled = true, append(d.stalled, first.Type)
	return d.pass(ctx, due)
}
