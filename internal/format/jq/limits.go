package jq

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math/big"
	"runtime/metrics"
	"time"
)

// The limits of one run. All but the last two are counted rather than measured, so that a busy machine refuses no more than
// an idle one.
const (
	// MaxResults bounds how many values a program yields.
	MaxResults = 10_000
	// baseSteps bounds gojq's instructions, with stepsForAByte more for each byte of input.
	baseSteps     = 1_000_000
	stepsForAByte = 20
	// maxRounds bounds loops and recursion, which unlike a walk over the input need not grow with it.
	maxRounds = 250_000
	// maxMemory bounds the bytes of all that functions and operators make, whether or not it is kept.
	maxMemory = 128 << 20
	// maxPairs bounds the work of one call that compares each part of a value with each of another.
	maxPairs = 25_000_000
	maxDepth = 10_000

	maxTime = 10 * time.Second
	// maxGrowth bounds what the process's heap gains after baseSteps, since a large input allows enough steps to fill it.
	maxGrowth = 256 << 20
)

// Roughly what Go needs for an entry of a list and of an object, and what one match of a pattern becomes.
const (
	entryBytes  = 16
	memberBytes = 48
	matchBytes  = 512
)

type limitError struct{ limit string }

func (e *limitError) Error() string { return "the program is over the limit of " + e.limit }

func overLimit(format string, args ...any) error { return &limitError{fmt.Sprintf(format, args...)} }

// run is what one run has used. It is also the run's context, since gojq asks that before each instruction.
type run struct {
	context.Context
	steps, maxSteps int
	rounds, memory  int
	// deadline is set by the first look at the clock, which most runs end before.
	deadline  time.Time
	leastHeap uint64
	absent    Absences
	// err ends the run, and no try can catch it.
	err   error
	trace trace
}

func newRun(ctx context.Context, inputBytes int) *run {
	return &run{Context: ctx, maxSteps: baseSteps + stepsForAByte*inputBytes}
}

var closed = func() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

// Done counts a step.
func (r *run) Done() <-chan struct{} {
	const stepsBetweenLooks = 1024
	r.steps++
	if r.steps%stepsBetweenLooks == 0 {
		r.look()
	}
	if r.err != nil {
		return closed
	}
	return nil
}

func (r *run) Err() error { return r.err }

func (r *run) look() {
	switch now := time.Now(); {
	case r.Context.Err() != nil:
		r.stop(r.Context.Err())
	case r.steps > r.maxSteps:
		r.stop(overLimit("%d steps for a record of this size; it may loop or recurse for ever", r.maxSteps))
	case r.deadline.IsZero():
		r.deadline = now.Add(maxTime)
	case now.After(r.deadline):
		r.stop(overLimit("%s of time", maxTime))
	case r.steps > baseSteps:
		r.watchHeap()
	}
}

func (r *run) watchHeap() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	heap := live[0].Value.Uint64()
	r.leastHeap = min(cmp.Or(r.leastHeap, heap), heap)
	if heap-r.leastHeap > maxGrowth {
		r.stop(overLimit("%d MiB of memory for its lists and calls", maxGrowth>>20))
	}
}

func (r *run) stop(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *run) round() {
	r.rounds++
	if r.rounds > maxRounds {
		r.stop(overLimit("%d steps of a loop or recursion", maxRounds))
	}
}

// spend takes a float, so that a product cannot overflow.
func (r *run) spend(bytes float64) {
	if r.fits(bytes) && bytes > 0 {
		r.memory += int(bytes)
	}
}

func (r *run) fits(bytes float64) bool {
	if bytes > float64(maxMemory-r.memory) {
		r.stop(overLimit("%d MiB of memory", maxMemory>>20))
	}
	return r.err == nil
}

func (r *run) compare(pairs float64) {
	if pairs > maxPairs {
		r.stop(overLimit("%d comparisons in one call", maxPairs))
	}
}

// ownSize returns a value's bytes without those of the values in it.
func ownSize(v Value) int {
	switch v := v.(type) {
	case string:
		return len(v)
	case json.Number:
		return len(v)
	case *big.Int:
		// Multiplying or printing one takes much longer than its bytes suggest.
		return len(v.Bits()) * len(v.Bits())
	case []Value:
		return len(v) * entryBytes
	case map[string]Value:
		return len(v) * memberBytes
	}
	return 0
}

// size returns a value's bytes as if no part of it were shared, since [., .] doubles them at no cost.
// It ends the run once they do not fit.
func (r *run) size(v Value) float64 {
	total := 0
	var add func(v Value, depth int)
	add = func(v Value, depth int) {
		if depth > maxDepth {
			r.stop(overLimit("%d levels of nesting", maxDepth))
		}
		total += ownSize(v)
		if !r.fits(float64(total)) {
			return
		}
		switch v := v.(type) {
		case []Value:
			for _, entry := range v {
				add(entry, depth+1)
			}
		case map[string]Value:
			for key, member := range v {
				total += len(key)
				add(member, depth+1)
			}
		}
	}
	add(v, 0)
	if total > 1<<16 {
		r.look() // Between two steps that count, much time may pass on a value of this size.
	}
	return float64(total)
}
