package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/ops/indexops"
)

func (a *app) reindex() *cobra.Command {
	var req indexops.ReindexRequest
	var wait bool
	cmd := &cobra.Command{
		Use:   "reindex",
		Short: "Hand stored messages to the index, for the first time or again",
		Long: `Hands the stored messages of allowed channels to the index, where workers replace their documents.
What answers have set is kept. If it is interrupted, the same command goes on where it stopped.`,
		Example: `  starter reindex --channel market --wait
  starter reindex --type UTILMD --since 2026-05-01 --until 2026-06-01`,
		Args:    cobra.NoArgs,
		PreRunE: func(*cobra.Command, []string) error { return exit(req.Check()) },
		RunE: a.online(func(ctx context.Context, _ []string) error {
			bar := progress("handed over", 1, false)
			req.Progress = follow(bar)
			handed, err := indexops.On(a.ops).Reindex(ctx, req)
			_ = bar.Clear()
			if err != nil {
				return err
			}
			if wait {
				if err := a.waitForIndex(ctx); err != nil {
					return err
				}
			}
			return a.report(map[string]int64{"handed": handed}, func() { a.say("%d messages were handed to the index.", handed) })
		}),
	}
	cmd.Flags().StringVar(&req.Channel, "channel", "", "only this channel")
	cmd.Flags().StringVar(&req.Type, "type", "", "only this type")
	cmd.Flags().StringVar(&req.Since, "since", "", "only those accepted at or after this day or moment, in UTC")
	cmd.Flags().StringVar(&req.Until, "until", "", "only those accepted before this one")
	cmd.Flags().BoolVar(&wait, "wait", false, "wait until workers have indexed them")
	addAuthor(cmd, &req.By)
	return cmd
}

func (a *app) waitForIndex(ctx context.Context) error {
	hint := time.AfterFunc(patience, func() {
		warn("Still waiting. 'starter index status' says how far it is; is a worker running?")
	})
	defer hint.Stop()
	return indexops.On(a.ops).WaitForIndex(ctx)
}
