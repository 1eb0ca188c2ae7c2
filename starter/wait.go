package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/app/cli"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/sendops"
)

// patience is how long a wait may stand still before the command says so.
const patience = 15 * time.Second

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

// waitAndReport waits for the messages of a send, prints the result, and chooses the exit status.
func (a *app) waitAndReport(ctx context.Context, sent *sendops.Sent, req ops.WaitRequest) error {
	warnOfGeneratedIDs(sent)
	report := func(statuses map[status.Status]int64) error { return a.reportSent(sent, statuses) }
	return failOfSend(sent, a.waitFor(ctx, &sent.Stored, req, report))
}

// waitFor waits for messages, has report print where they stand, and fails unless all is well with them.
func (a *app) waitFor(ctx context.Context, sent *ops.Stored, req ops.WaitRequest, report func(map[status.Status]int64) error) error {
	shown := waitDisplay{applied: progress("applied", 1, false), handled: progress("handled", 1, false), left: -1}
	req.Batches, req.Messages, req.CountEvery = shown.batches, shown.messages, 10*time.Second
	if onTerminal() {
		req.CountEvery = time.Second
	}
	waited, err := a.ops.Wait(ctx, sent, req)
	_, _ = shown.applied.Clear(), shown.handled.Clear()
	if err != nil {
		return err
	}
	if err := report(waited.Statuses); err != nil {
		return err
	}
	switch {
	case waited.TimedOut:
		err := fmt.Errorf("stopped waiting after %s; the messages carry on", req.Timeout)
		return &cli.ExitError{Status: cli.TimedOut, Err: err}
	case waited.NeedPerson() > 0:
		return errors.New("some messages need a person; see 'starter list --status failed,terminated'")
	}
	return nil
}

// waitDisplay shows how a wait goes: with bars on a terminal, and with a few lines elsewhere.
type waitDisplay struct {
	applied, handled *progressbar.ProgressBar
	// left is the last count of a backfill's messages.
	left int64
	// done is the last count of the messages that have ended, and moved is when that changed.
	done   int64
	moved  time.Time
	hinted bool
}

func (d *waitDisplay) batches(done, total int64) {
	left := total - done
	switch {
	case onTerminal():
		follow(d.applied)(done, total)
	case left == d.left:
		warn("%d messages are left, as before; is a worker running?", left)
	default:
		warn("%d messages are left.", left)
	}
	d.left = left
}

func (d *waitDisplay) messages(done, total int64) {
	if d.moved.IsZero() {
		_ = d.applied.Clear()
		d.moved = time.Now()
	}
	if done > d.done {
		follow(d.handled)(done, total)
		d.done, d.moved = done, time.Now()
	}
	if !d.hinted && time.Since(d.moved) > patience {
		d.hinted = true
		warn("Still waiting for %d messages. 'starter status' says what holds them; is a worker running?", total-done)
	}
}

// tally writes the counts that are not zero, as "5 done, 1 waiting".
func tally(counts map[status.Status]int64) string {
	var parts []string
	for _, status := range status.All() {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[status], status))
		}
	}
	if len(parts) == 0 {
		return "none"
	}
	return strings.Join(parts, ", ")
}
