package apply

import (
	"context"
	"fmt"
	"slices"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/apply/lifecycle"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/step"
)

// caller is all that differs between those who make passes.
type caller interface {
	// lock returns nil where gather has no further locks to take.
	lock(ctx context.Context, tx pgx.Tx, ids identity.Map, messages []*message.Message) (*identity.Locks, error)
	// step names it in traces.
	step() string
	// owns reports whether a member's item is still the caller's to work on.
	owns(m *member, item *queue.Item) bool
	// look leaves each member with its decision, and writes nothing.
	look(ctx context.Context, tx pgx.Tx, p *pass, locks *identity.Locks) error
	// hurries reports whether its passes go with haste.
	hurries() bool
	// carriesOut reports whether the caller goes as far as an action other than parking.
	carriesOut(m *member, a action) bool
	// invoke calls the handlers of the members that are due for it.
	invoke(ctx context.Context, tx pgx.Tx, p *pass, due []*member) error
	// create records new objects, and stop a member that parks or fails.
	create(ctx context.Context, tx pgx.Tx, b *pgx.Batch, members []*member) error
	stop(b *pgx.Batch, e *Engine, m *member)
}

// workflows takes messages as far as a stage, for the runs that hold their fences.
type workflows struct{ stage Stage }

func (workflows) lock(ctx context.Context, tx pgx.Tx, ids identity.Map, messages []*message.Message) (*identity.Locks, error) {
	return ids.Lock(ctx, tx, messages...)
}

func (w workflows) step() string {
	return [...]string{Resolve: step.ResolveIdentifiers, Enrich: step.EnrichIdentifiers, Invoke: step.InvokeHandler}[w.stage]
}

func (workflows) owns(m *member, item *queue.Item) bool {
	admitted := item.Admits(m.fence)
	item.Fence = m.fence
	return admitted
}

func (workflows) look(ctx context.Context, tx pgx.Tx, p *pass, locks *identity.Locks) error {
	return p.look(ctx, tx, locks)
}

func (workflows) hurries() bool { return false }

func (w workflows) carriesOut(_ *member, a action) bool {
	return (a != enrich || w.stage >= Enrich) && (a != invoke || w.stage >= Invoke)
}

func (workflows) invoke(ctx context.Context, tx pgx.Tx, p *pass, due []*member) error {
	return p.invokeSets(ctx, tx, p.sets(due))
}

func (workflows) create(_ context.Context, _ pgx.Tx, b *pgx.Batch, members []*member) error {
	create(b, members)
	return nil
}

func (workflows) stop(b *pgx.Batch, e *Engine, m *member) {
	if m.decision.action == park {
		m.outcome = e.park(b, m)
	} else {
		m.outcome = lifecycle.Fail(b, m.item.Fence, m.decision.failure)
	}
}

// unlocked is for a caller that needs no locks, or has them already.
type unlocked struct{ workflows }

func (unlocked) lock(context.Context, pgx.Tx, identity.Map, []*message.Message) (*identity.Locks, error) {
	return nil, nil //nolint:nilnil // There are none.
}

// firstLook takes no locks, and so may park a message but not end it.
type firstLook struct{ unlocked }

func (firstLook) carriesOut(*member, action) bool { return false }

func (firstLook) look(ctx context.Context, tx pgx.Tx, p *pass, _ *identity.Locks) error {
	for {
		if err := p.gather(ctx, tx, nil); err != nil {
			return err
		}
		for _, m := range p.members {
			m.decision = m.decide()
		}
		if outdated, err := p.outdated(ctx, tx); err != nil || !outdated {
			return err
		}
	}
}

// forStage returns the caller for a step's first pass.
func forStage(stage Stage) caller {
	if stage == Resolve {
		return firstLook{}
	}
	return workflows{stage}
}

// batch locks whole types. A member that has to wait stays in the backfill, and one that fails leaves it.
type batch struct{ workflows }

var inBatch = batch{workflows{Invoke}}

func (batch) lock(ctx context.Context, tx pgx.Tx, _ identity.Map, messages []*message.Message) (*identity.Locks, error) {
	err := pg.WithLockTimeout(ctx, tx, longestLockWait, func() error { return identity.LockMany(ctx, tx, messages) })
	if pg.Code(err) == pg.LockNotAvailable {
		err = fmt.Errorf("%w: %w", errTypeInUse, err)
	}
	return nil, err
}

func (batch) hurries() bool { return true }

func (batch) owns(_ *member, item *queue.Item) bool { return item.InBackfill }

// create takes a round trip of its own. An object that is not new undoes the pass, which is then spared all other writes.
func (batch) create(ctx context.Context, tx pgx.Tx, _ *pgx.Batch, members []*member) error {
	var b pgx.Batch
	create(&b, members)
	return pg.Send(ctx, tx, &b)
}

// stop gives a member that fails a workflow, which meets the obstacle again and records it.
func (batch) stop(b *pgx.Batch, _ *Engine, m *member) {
	if m.decision.action == fail {
		queue.LetGo(b, m.Number)
	}
}

// lane is a batch that locks as a step does, so that others of its types can run beside it. It leaves a message
// whose object is locked for the next pass, since waiting would hold up all its others.
type lane struct{ batch }

func (lane) lock(ctx context.Context, tx pgx.Tx, ids identity.Map, messages []*message.Message) (locks *identity.Locks, err error) {
	err = pg.WithLockTimeout(ctx, tx, longestLockWait, func() error {
		locks, err = ids.TryLock(ctx, tx, messages...)
		return err
	})
	return locks, err
}

func (lane) look(ctx context.Context, tx pgx.Tx, p *pass, locks *identity.Locks) error {
	return pg.WithLockTimeout(ctx, tx, longestLockWait, func() error { return p.look(ctx, tx, locks) })
}

// ringTry has its types locked already, and calls no external handler.
type ringTry struct{ unlocked }

func (ringTry) carriesOut(m *member, a action) bool { return a != invoke || !m.handler.External }

// invoke calls the members singly, since a ring cannot be split to find out whose fault an error is.
func (ringTry) invoke(ctx context.Context, tx pgx.Tx, p *pass, due []*member) error {
	return p.invokeSets(ctx, tx, slices.Collect(slices.Chunk(due, 1)))
}

// rehearsal makes up the ids of new objects, and calls no handler. It is for a transaction that is rolled back.
type rehearsal struct{ ringTry }

func (rehearsal) invoke(_ context.Context, _ pgx.Tx, _ *pass, due []*member) error {
	for _, m := range due {
		if m.subject.Verdict == identity.NotFound {
			m.created = uuid.NewString()
		}
	}
	return nil
}
