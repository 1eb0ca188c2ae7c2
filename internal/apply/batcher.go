package apply

import (
	"context"
	"sync"
	"time"

	"github.com/crosswalk/crosswalk/internal/apply/lifecycle"
	"github.com/crosswalk/crosswalk/internal/apply/slots"
	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/step"
)

const (
	// MaxBatch is how many steps share a transaction. With the default allowance, one of the stages always fills up.
	MaxBatch = 8
	// maxDelay is how long the first of them waits for the others.
	maxDelay = 150 * time.Millisecond
	// batchTimeout keeps one step that waits for a lock from holding up those beside it.
	batchTimeout = 2 * time.Second
	// slotPatience is how long a step waits for a slot, well within the margin that it has on top of its handler's time.
	slotPatience = 10 * time.Second
	// sharedSlots is the name under which shared transactions take their slots.
	sharedSlots = "#shared"
)

// Batcher runs a worker's first attempts. While the worker is busy, steps that arrive together share
// a transaction, since round trips to PostgreSQL cost more than the work that they carry.
type Batcher struct {
	engine *Engine
	busy   func() bool
	slots  *slots.Slots

	mu      sync.Mutex
	filling map[Stage]*crowd
}

// crowd is the steps of one stage that wait for one another.
type crowd struct {
	size int
	due  time.Time
	full chan struct{}
	// parts holds them by the name under which their transaction takes its slot.
	parts map[string]*part
}

// part is the steps of a batch that share a transaction.
type part struct {
	batch    *crowd
	slot     string
	fences   []queue.Fence
	done     chan struct{}
	outcomes map[queue.Fence]step.Outcome
}

// NewBatcher returns one whose transactions each take a slot.
func NewBatcher(e *Engine, s *slots.Slots, busy func() bool) *Batcher {
	return &Batcher{engine: e, busy: busy, slots: s, filling: map[Stage]*crowd{}}
}

// Step runs one step for a message of a type. Under load it shares a transaction with others.
// It returns slots.ErrBusy if the type's slots stay taken.
func (b *Batcher) Step(ctx context.Context, run lifecycle.Run, typ string, stage Stage) (step.Outcome, error) {
	if slot, shares := b.sharing(typ, stage); shares && b.busy() && !b.slots.Stuck(typ) {
		shared, first := b.add(stage, slot, run.Fence)
		if first {
			b.flush(ctx, stage, shared)
		}
		<-shared.done
		if out, ok := shared.outcomes[run.Fence]; ok {
			return out, nil
		}
	}
	release, err := b.slots.Take(ctx, typ, slotPatience)
	if err != nil {
		return step.Outcome{}, err
	}
	defer release()
	return b.engine.Step(ctx, run, stage)
}

// sharing says whether a step may share a transaction, and under which slot.
// One that writes to a user's table stays among its own type, since the table may be locked.
func (b *Batcher) sharing(typ string, stage Stage) (slot string, shares bool) {
	h := b.engine.Handlers.For(typ)
	if stage < Invoke || h.Own {
		return sharedSlots, true
	}
	return typ, h.InSets
}

func (b *Batcher) add(stage Stage, slot string, f queue.Fence) (shared *part, first bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	all := b.filling[stage]
	if all == nil {
		all = &crowd{due: time.Now().Add(maxDelay), full: make(chan struct{}), parts: map[string]*part{}}
		b.filling[stage] = all
	}
	if all.parts[slot] == nil {
		all.parts[slot], first = &part{batch: all, slot: slot, done: make(chan struct{})}, true
	}
	shared = all.parts[slot]
	shared.fences = append(shared.fences, f)
	if all.size++; all.size == MaxBatch {
		delete(b.filling, stage)
		close(all.full)
	}
	return shared, first
}

func (b *Batcher) flush(ctx context.Context, stage Stage, shared *part) {
	defer close(shared.done)
	select {
	case <-shared.batch.full:
	case <-time.After(time.Until(shared.batch.due)):
	}
	b.mu.Lock()
	if b.filling[stage] == shared.batch {
		delete(b.filling, stage)
	}
	b.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, batchTimeout)
	defer cancel()
	release, err := b.slots.Take(ctx, shared.slot, 0)
	if err != nil {
		return
	}
	defer release()
	// Whatever goes wrong, the steps meet it again singly, and then it is clear whose it is.
	shared.outcomes, _ = b.engine.Steps(ctx, stage, shared.fences)
}
