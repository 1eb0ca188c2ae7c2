package ops

import (
	"context"
	"errors"
	"time"

	"github.com/crosswalk/crosswalk/internal/apply/backfill"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/loop"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/queue"
)

// watchedAtOnce bounds each query of a wait, however large the send.
const watchedAtOnce = 5000

// Stored is the messages that an operation has stored, for Wait.
type Stored struct {
	numbers numberSet
	// Backfill says that they are applied in batches.
	Backfill bool `json:"-"`
}

// Add notes more of them.
func (s *Stored) Add(numbers ...int64) { s.numbers.add(numbers...) }

// Span returns the lowest and the highest of their numbers.
func (s *Stored) Span() (first, last int64) {
	if all := s.numbers.sorted().ranges; len(all) > 0 {
		return all[0].first, all[len(all)-1].last
	}
	return 0, 0
}

// WaitRequest says how to wait for the messages of a send.
type WaitRequest struct {
	// UntilTried ends the wait once each message has been tried. Otherwise each must finish or fail.
	UntilTried bool
	// Timeout bounds the wait. Zero means no limit.
	Timeout time.Duration
	// Batches follows a backfill's batches, which come first. Counting them reads every item that is left,
	// so it is told only once in CountEvery. done is below zero while others' messages are in the backfill too.
	Batches    Progress
	CountEvery time.Duration
	// Messages follows the messages.
	Messages Progress
}

// Waited is where the messages stand after a wait.
type Waited struct {
	Statuses map[status.Status]int64
	TimedOut bool
}

// NeedPerson counts the messages that will not go on by themselves.
func (w Waited) NeedPerson() int64 { return w.Statuses[status.Failed] + w.Statuses[status.Terminated] }

// Wait waits for the messages of a send, duplicates included. Running out of time is no error.
func (o *Ops) Wait(ctx context.Context, s *Stored, req WaitRequest) (Waited, error) {
	ctx = pg.Fenced(ctx, nil) // Waiting goes by no rule.
	err := o.watch(ctx, s, req)
	w := Waited{Statuses: map[status.Status]int64{}, TimedOut: errors.Is(err, context.DeadlineExceeded)}
	if err != nil && !w.TimedOut {
		return Waited{}, err
	}
	for left := s.numbers.sorted(); len(left.ranges) > 0; {
		some, err := journal.Count(ctx, o.Pool, journal.Filter{Numbers: left.take(watchedAtOnce)})
		if err != nil {
			return Waited{}, err
		}
		for status, n := range some {
			w.Statuses[status] += n
		}
	}
	return w, nil
}

func (o *Ops) watch(ctx context.Context, s *Stored, req WaitRequest) error {
	if req.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, req.Timeout)
		defer cancel()
	}
	numbers := s.numbers.sorted()
	if s.Backfill {
		if err := o.watchBackfill(ctx, numbers.count(), req); err != nil {
			return err
		}
	}
	return o.watchMessages(ctx, numbers, req)
}

func (o *Ops) watchBackfill(ctx context.Context, total int64, req WaitRequest) error {
	counted := time.Now()
	return loop.Poll(ctx, 25*time.Millisecond, func() (bool, error) {
		running, err := backfill.Running(ctx, o.Pool)
		if err != nil {
			return false, err
		}
		if req.Batches == nil || time.Since(counted) < req.CountEvery {
			return !running, nil
		}
		left, err := queue.CountInBackfill(ctx, o.Pool)
		if err != nil {
			return false, err
		}
		req.Batches(total-left, total)
		counted = time.Now()
		return !running, nil
	})
}

// watchMessages looks at a window of the messages, which moves on as those in it end.
func (o *Ops) watchMessages(ctx context.Context, unseen *numberSet, req WaitRequest) error {
	pending := queue.Unfinished
	if req.UntilTried {
		pending = queue.Untried
	}
	var window []int64
	total, seen := unseen.count(), int64(0)
	every := min(20*time.Millisecond+time.Duration(total)*time.Millisecond/10, 250*time.Millisecond)
	return loop.Poll(ctx, every, func() (bool, error) {
		for {
			more := unseen.take(watchedAtOnce - len(window))
			window, seen = append(window, more...), seen+int64(len(more))
			left, err := pending(ctx, o.Pool, window)
			if err != nil {
				return false, err
			}
			ended := len(window) - len(left)
			window = left
			req.Messages.Report(seen-int64(len(window)), total)
			if seen == total || ended < watchedAtOnce/2 {
				return len(window) == 0 && seen == total, nil
			}
		}
	})
}

// WaitFor waits until one message has finished or failed, and returns where it stands.
// If ctx ends first, it returns where the message stood last, with the error.
func (o *Ops) WaitFor(ctx context.Context, name string) (last journal.Traced, err error) {
	err = loop.Poll(ctx, 50*time.Millisecond, func() (bool, error) {
		e, err := o.Message(ctx, name)
		if err != nil {
			return false, err
		}
		last = e
		return !e.Status.Running() && e.Status != status.Suspended, nil
	})
	return last, err
}
