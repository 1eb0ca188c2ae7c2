package main

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/app/cli"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/messageops"
	"github.com/crosswalk/crosswalk/internal/text"
)

func (a *app) replay() *cobra.Command {
	var req messageops.ReplayRequest
	var w waiting
	cmd := &cobra.Command{
		Use:   "replay [NAME...]",
		Short: "Put kept records through today's mapping",
		Long: `Puts kept records through their mapping as it is now, in their first order. A result that is the same as before
does nothing. One that differs takes the place of an unfinished message, or follows a finished one. One that would undo
a newer message is reported, and not applied. It is safe to interrupt, and to run again.`,
		Example: `  starter replay --mapping shop --dry-run
  starter replay --reason invalid --wait
  starter replay SHOP/evt_1 --why "the price was read from the wrong field"`,
	}
	w.addFlags(cmd, true)
	checkWait := cmd.PreRunE
	addFilter(cmd, &req.Filter)
	checkFilter := cmd.PreRunE
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		// An unset shell variable must not widen the selection.
		for _, name := range []string{"mapping", "export", "through"} {
			if flag := cmd.Flags().Lookup(name); flag.Changed && flag.Value.String() == "" {
				return cli.Usagef("--%s is empty", name)
			}
		}
		return cmp.Or(checkWait(cmd, args), checkFilter(cmd, args))
	}
	addAuthor(cmd, &req.By)
	flags := cmd.Flags()
	flags.StringVar(&req.Mapping, "mapping", "", "only the records of this mapping")
	flags.StringVar(&req.Export, "export", "", "only the records of this export")
	flags.BoolVar(&req.All, "all", false, "take every record, when there is no name or filter")
	flags.StringVar(&req.Through, "through", "", "use this mapping from now on, instead of each record's own")
	flags.BoolVar(&req.Backfill, "backfill", false, "apply the new messages in batches, without a workflow for each")
	flags.BoolVar(&req.DryRun, "dry-run", false, "show each difference, and change nothing")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "wait")
	cmd.RunE = a.online(func(ctx context.Context, names []string) error {
		req.Names, req.Warn = names, warnLine
		return a.runReplay(ctx, req, w)
	})
	return cmd
}

func (a *app) runReplay(ctx context.Context, req messageops.ReplayRequest, w waiting) error {
	bar := progress("replayed", 1, false)
	req.Progress, req.Each = follow(bar), warnOfReplayed
	if req.DryRun {
		req.Each = func(r *messageops.ReplayedRecord) error { return a.report(r, func() { a.printDifferences(r) }) }
	}
	result, err := messageops.On(a.ops).Replay(ctx, req)
	_ = bar.Clear()
	if err != nil {
		return err
	}
	if req.DryRun {
		// The list is the result, so the sum goes beside it.
		if err := a.out.Flush(); err != nil {
			return err
		}
		sumUpReplay(result, warn)
		return failIfAny(result.Refused, nil)
	}
	report := func(statuses map[status.Status]int64) error {
		return a.report(struct {
			*messageops.Replayed
			Messages map[status.Status]int64 `json:"messages,omitempty"`
		}{result, statuses}, func() {
			sumUpReplay(result, a.say)
			if len(statuses) > 0 {
				a.say("%s", tally(statuses))
			}
		})
	}
	if !w.wait {
		return failIfAny(result.Refused, report(nil))
	}
	return failIfAny(result.Refused, a.waitFor(ctx, result.Sent, ops.WaitRequest{Timeout: w.timeout}, report))
}

func sumUpReplay(r *messageops.Replayed, say func(string, ...any)) {
	say("%d records: %d unchanged, %d changed, %d refused", r.Records, r.Unchanged, r.Changed, r.Refused)
	if r.Changed > 0 {
		say("Messages: %d replaced, %d followed, %d added, %d dropped; %d overtaken by newer ones",
			r.Replaced, r.Followed, r.Added, r.Dropped, r.Overtaken)
	}
}

func warnOfReplayed(r *messageops.ReplayedRecord) error {
	if r.Error != "" {
		warn("%s: %s", r.Record, r.Error)
	}
	for _, c := range r.Changes {
		if c.Overtaken != "" {
			warn("%s: %s is not applied: %s", r.Record, c.Message, c.Overtaken)
		}
		if c.Note != "" {
			warn("%s no longer yields %s; %s", r.Record, c.Message, c.Note)
		}
	}
	return nil
}

func (a *app) printDifferences(r *messageops.ReplayedRecord) {
	a.say("%s", r.Record)
	if r.Error != "" {
		a.say("  refused: %s", r.Error)
	}
	shown := func(value []byte) string { return cmp.Or(text.Clip(string(value), 200), "(none)") }
	for _, c := range r.Changes {
		switch {
		case c.Overtaken != "":
			a.say("  %s %s, not applied: %s", c.Action, c.Message, c.Overtaken)
		case c.Note != "":
			a.say("  %s %s: %s", c.Action, c.Message, c.Note)
		default:
			a.say("  %s %s", c.Action, c.Message)
		}
		for _, d := range c.Differences {
			a.say("    %s: %s -> %s", d.Path, shown(d.Old), shown(d.New))
		}
	}
}
