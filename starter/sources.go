package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/ops/sendops"
)

func (a *app) sources() *cobra.Command {
	cmd := &cobra.Command{Use: "sources", Short: "See and steer what Crosswalk fetches"}
	cmd.AddCommand(&cobra.Command{
		Use:     "try NAME",
		Short:   "Show the messages that a source's first page gives, and store nothing",
		Example: "  starter sources try companies",
		Args:    cobra.ExactArgs(1),
		RunE: a.offlineWithFile(func(ctx context.Context, args []string) error {
			return failIfAny(sendops.TrySource(ctx, a.config, args[0], func(t *sendops.Tried) error {
				return a.report(t, func() { a.printTried(t) })
			}))
		}),
	})
	return cmd
}
