package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/sendops"
)

func (a *app) backfill() *cobra.Command {
	var input inputFlags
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
			sent, err := sendops.On(a.ops).Backfill(ctx, input.of(files))
			if err != nil {
				return err
			}
			return a.waitAndReport(ctx, sent, ops.WaitRequest{UntilTried: !w.wait, Timeout: w.timeout})
		}),
	}
	input.addFlags(cmd)
	a.addCompleteFlags(cmd, &input.Completeness)
	a.orLook(cmd, &input)
	w.addFlags(cmd, false)
	return cmd
}
