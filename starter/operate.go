package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/ops/messageops"
)

func (a *app) retry() *cobra.Command {
	req := &messageops.ActRequest{Action: messageops.Retry}
	cmd := a.operation(req, &cobra.Command{
		Short: "Give messages a fresh start",
		Long: `Gives messages a new handler id and a new workflow run, and clears their note and retry count.
It also resumes suspended ones. A filter without --status takes failed, terminated and suspended messages.`,
		Example: `  starter retry ERP/erp-1042
  starter retry --reason handler --type order --dry-run`,
	})
	cmd.Flags().BoolVar(&req.Force, "force", false, "apply a message although a newer one from its source has been applied")
	return cmd
}

func (a *app) suspend() *cobra.Command {
	return a.operation(&messageops.ActRequest{Action: messageops.Suspend}, &cobra.Command{
		Short:   "Hold messages, and those behind them, until they are retried or discarded",
		Example: `  starter suspend --source ERP --why "wrong export, see ticket 4711"`,
	})
}

func (a *app) discard() *cobra.Command {
	return a.operation(&messageops.ActRequest{Action: messageops.Discard}, &cobra.Command{
		Short:   "End messages for good, without applying them",
		Long:    "Ends messages for good, without applying them. They stay in the journal, so sending one again does nothing.",
		Example: `  starter discard ERP/erp-1042 --why "sent in error"`,
	})
}

func (a *app) operation(req *messageops.ActRequest, cmd *cobra.Command) *cobra.Command {
	var dryRun bool
	cmd.Use = string(req.Action) + " [NAME...]"
	addFilter(cmd, &req.Filter)
	addAuthor(cmd, &req.By)
	cmd.Flags().BoolVar(&req.All, "all", false, "take every message, when there is no name or filter")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "list the messages, and change nothing")
	cmd.RunE = a.online(func(ctx context.Context, names []string) error {
		req.Names, req.Warn = names, warnLine
		if dryRun {
			return a.dryRun(ctx, *req)
		}
		return a.act(ctx, *req)
	})
	return cmd
}

func (a *app) dryRun(ctx context.Context, req messageops.ActRequest) error {
	var unfit int
	err := a.printEntries(func(emit func(journal.Traced) error) (err error) {
		unfit, err = messageops.On(a.ops).DryRun(ctx, req, emit)
		return err
	})
	return failIfAny(unfit, err)
}

func (a *app) act(ctx context.Context, req messageops.ActRequest) error {
	past := messageops.Past(req.Action)
	bar := progress(past, 1, false)
	req.Progress = follow(bar)
	result, err := messageops.On(a.ops).Act(ctx, req)
	if err != nil {
		return err
	}
	_ = bar.Finish()
	return failIfAny(result.Unfit, a.report(result, func() {
		a.say("%d %s", result.Changed, past)
		if moved := result.Selected - result.Changed; moved > 0 {
			a.say("%d had moved on in the meantime, and were left alone", moved)
		}
	}))
}
