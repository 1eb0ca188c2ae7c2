package inbox

import (
	"context"
	"sync"
	"time"

	"github.com/crosswalk/crosswalk/internal/lifecycle"
	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/step"
)

const (
	// Seats is how many steps share a transaction. With the default allowance, one of the stages always fills up.
	Seats = 8
	// linger is how long the first of them waits for the others.
	linger = 150 * time.Millisecond
	// longestTrip keeps one step that waits for a lock from holding up those beside it.
	longestTrip = 2 * time.Second
)

// Shuttle runs a worker's first attempts. While the worker is busy, steps that arrive together share
// a transaction, since round trips to PostgreSQL cost more than the work that they carry.
type Shuttle struct {
	inbox *Inbox
	busy  func() bool
	// slots bounds the transactions.
	slots chan struct{}

	mu       sync.Mutex
	boarding map[Stage]*trip
}

type trip struct {
	fences     []queue.Fence
	full, back chan struct{}
	outcomes   map[queue.Fence]step.Outcome
}

// NewShuttle returns one that runs at most the configured number of transactions at once.
func NewShuttle(in *Inbox, busy func() bool) *Shuttle {
	return &Shuttle{inbox: in, busy: busy, slots: make(chan struct{}, in.Config.Concurrency), boarding: map[Stage]*trip{}}
}

// Step has the result of Inbox.Step.
func (s *Shuttle) Step(ctx context.Context, run lifecycle.Run, stage Stage) (out step.Outcome, err error) {
	if s.busy() {
		t, first := s.board(stage, run.Fence)
		if first {
			s.drive(ctx, stage, t)
		}
		<-t.back
		if out, ok := t.outcomes[run.Fence]; ok {
			return out, nil
		}
	}
	if !s.inSlot(ctx, func() { out, err = s.inbox.Step(ctx, run, stage) }) {
		err = ctx.Err()
	}
	return out, err
}

func (s *Shuttle) inSlot(ctx context.Context, fn func()) (ran bool) {
	select {
	case s.slots <- struct{}{}:
		// A handler that ignores its context must not keep its slot for good.
		release := sync.OnceFunc(func() { <-s.slots })
		defer context.AfterFunc(ctx, release)()
		defer release()
		fn()
		return true
	case <-ctx.Done():
		return false
	}
}

func (s *Shuttle) board(stage Stage, f queue.Fence) (t *trip, first bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t = s.boarding[stage]; t == nil {
		t, first = &trip{full: make(chan struct{}), back: make(chan struct{})}, true
		s.boarding[stage] = t
	}
	if t.fences = append(t.fences, f); len(t.fences) == Seats {
		delete(s.boarding, stage)
		close(t.full)
	}
	return t, first
}

func (s *Shuttle) drive(ctx context.Context, stage Stage, t *trip) {
	defer close(t.back)
	select {
	case <-t.full:
	case <-time.After(linger):
	}
	s.mu.Lock()
	if s.boarding[stage] == t {
		delete(s.boarding, stage)
	}
	s.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, longestTrip)
	defer cancel()
	// Whatever went wrong, the steps meet it again singly, and then it is clear whose it is.
	s.inSlot(ctx, func() { t.outcomes, _ = s.inbox.Together(ctx, stage, t.fences) })
}
