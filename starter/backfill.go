package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/backfill"
	"github.com/crosswalk/crosswalk/internal/loop"
	"github.com/crosswalk/crosswalk/internal/queue"
)

func (a *app) backfill() *cobra.Command {
	var input mapped
	var w waiting
	cmd := &cobra.Command{
		Use:   "backfill FILE...",
		Short: "Load many messages in batches, without a workflow for each",
		Long: `Stores messages as send does, and has workers apply them in batches, with the same handlers and guarantees.
They may come in any order. One that fails, or still waits in the end, gets a workflow of its own.

It returns once every message has been tried. If it is interrupted, the stored messages carry on, and
running it again stores the rest; that needs a MessageID in each.`,
		Example: "  starter backfill customers.jsonl orders.jsonl",
		Args:    cobra.MinimumNArgs(1),
		RunE: a.online(func(ctx context.Context, files []string) error {
			s := sending{store: backfill.Store}
			if err := a.sendFiles(ctx, &s, &input, files); err != nil {
				return err
			}
			if err := backfill.Seal(ctx, a.pool); err != nil {
				return err
			}
			return a.conclude(ctx, &s, w.timeout, func(ctx context.Context) error {
				if err := a.watchBackfill(ctx, int64(len(s.numbers))); err != nil {
					return err
				}
				if w.wait {
					return a.watch(ctx, s.numbers, queue.Unfinished)
				}
				return a.watch(ctx, s.numbers, queue.Untried)
			})
		}),
	}
	input.addFlags(cmd)
	w.addFlags(cmd, false)
	return cmd
}

func (a *app) watchBackfill(ctx context.Context, total int64) error {
	bar := progress("applied", max(total, 1), false)
	defer func() { _ = bar.Clear() }()
	// Counting reads every item that is left, so it is done rarely.
	every := 10 * time.Second
	if onTerminal() {
		every = time.Second
	}
	counted, before := time.Now(), int64(-1)
	return loop.Poll(ctx, 25*time.Millisecond, func() (bool, error) {
		running, err := backfill.Running(ctx, a.pool)
		if err != nil || time.Since(counted) < every {
			return !running, err
		}
		left, err := queue.CountBulk(ctx, a.pool)
		_ = bar.Set64(max(total-left, 0))
		switch {
		case left == before && !onTerminal():
			warn("%d messages are left, as before; is a worker running?", left)
		case !onTerminal():
			warn("%d messages are left.", left)
		}
		counted, before = time.Now(), left
		return !running, err
	})
}
