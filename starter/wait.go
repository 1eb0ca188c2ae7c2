package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/cli"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/loop"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/queue"
)

// watchedAtOnce bounds each query of a wait, however large the send.
const watchedAtOnce = 5000

// waiting is the flags of a command that can wait for its messages.
type waiting struct {
	wait    bool
	timeout time.Duration
}

// addFlags adds them. optional says that the command waits for nothing without --wait.
func (w *waiting) addFlags(cmd *cobra.Command, optional bool) {
	cmd.Flags().BoolVar(&w.wait, "wait", false, "wait until every message has finished or failed")
	cmd.Flags().DurationVar(&w.timeout, "timeout", 0, "stop waiting after this long, with status 3 (default: no limit)")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		switch {
		case w.timeout < 0:
			return cli.Usagef("--timeout takes a duration above zero")
		case optional && cmd.Flags().Changed("timeout") && !w.wait:
			return cli.Usagef("--timeout goes with --wait")
		}
		return nil
	}
}

// await waits, and counts the messages' statuses.
// With the counts it returns the error that sets the exit status, if any.
func (a *app) await(ctx context.Context, numbers []int64, timeout time.Duration, wait func(context.Context) error) (map[queue.Status]int64, error) {
	limited := ctx
	if timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	err := wait(limited)
	timedOut := errors.Is(err, context.DeadlineExceeded)
	if err != nil && !timedOut {
		return nil, err
	}

	counts := map[queue.Status]int64{}
	for chunk := range slices.Chunk(numbers, watchedAtOnce) {
		some, err := journal.Count(ctx, a.pool, journal.Filter{Numbers: chunk})
		if err != nil {
			return nil, err
		}
		for status, n := range some {
			counts[status] += n
		}
	}
	switch {
	case timedOut:
		return counts, &cli.ExitError{Status: cli.TimedOut, Err: fmt.Errorf("stopped waiting after %s; the messages carry on", timeout)}
	case counts[queue.Failed]+counts[queue.Terminated] > 0:
		return counts, errors.New("some messages need a person; see 'starter list --status failed,terminated'")
	}
	return counts, nil
}

// watch returns once pending has none of the messages left.
func (a *app) watch(ctx context.Context, numbers []int64, pending func(context.Context, pg.DB, []int64) ([]int64, error)) error {
	bar := progress("handled", int64(max(len(numbers), 1)), false)
	defer func() { _ = bar.Clear() }()
	const patience = 15 * time.Second
	var open []int64
	unseen, moved, hinted := numbers, time.Now(), false
	return loop.Poll(ctx, min(20*time.Millisecond+time.Duration(len(numbers))*time.Millisecond/10, 250*time.Millisecond), func() (bool, error) {
		for {
			n := min(len(unseen), max(watchedAtOnce-len(open), 0))
			open, unseen = append(open, unseen[:n]...), unseen[n:]
			left, err := pending(ctx, a.pool, open)
			if err != nil {
				return false, err
			}
			finished := len(open) - len(left)
			if open = left; finished > 0 {
				_, moved = bar.Add(finished), time.Now()
			}
			if len(unseen) == 0 || finished < watchedAtOnce/2 {
				break
			}
		}
		if !hinted && time.Since(moved) > patience {
			hinted = true
			warn("Still waiting for %d messages. 'starter status' says what holds them; is a worker running?", len(open)+len(unseen))
		}
		return len(open)+len(unseen) == 0, nil
	})
}

// tally writes the counts that are not zero, as "5 done, 1 waiting".
func tally(counts map[queue.Status]int64) string {
	var parts []string
	for _, status := range queue.Statuses() {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[status], status))
		}
	}
	if len(parts) == 0 {
		return "none"
	}
	return strings.Join(parts, ", ")
}
