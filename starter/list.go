package main

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/app/cli"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/messageops"
	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/text"
)

var filterFlags = []string{"queue", "external-id", "status", "reason", "type", "source", "root", "box", "root-box", "channel"}

// addFilter gives a command the flags that select messages.
func addFilter(cmd *cobra.Command, f *ops.Filter) {
	flags := cmd.Flags()
	flags.StringSliceVar(&f.Statuses, "status", nil, "only these statuses, separated by commas")
	flags.StringVar(&f.Queue, "queue", "", "the items of this application queue, instead of messages")
	flags.StringVar(&f.Name, "external-id", "", "only the items with this external id")
	flags.StringVar(&f.Reason, "reason", "", "only those that failed for this reason")
	flags.StringVar(&f.Type, "type", "", "only this type of object")
	flags.StringVar(&f.Source, "source", "", "only from this source")
	flags.StringVar(&f.Root, "root", "", "only the group of this RootMessageID")
	flags.StringVar(&f.Box, "box", "", "only this mailbox")
	flags.StringVar(&f.RootBox, "root-box", "", "only the mailboxes of this organisation")
	flags.StringVar(&f.Channel, "channel", "", "only this channel")
	offer(cmd, "status", status.All())
	offer(cmd, "reason", status.Reasons())
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		// An unset shell variable must not widen a filter to everything.
		for _, name := range filterFlags {
			if flag := cmd.Flags().
				Lookup(name); flag.Changed &&
				(flag.Value.String() == "" || name == "status" && len(f.Statuses) == 0) {
				return cli.Usagef("--%s is empty", name)
			}
		}
		return exit(ops.CheckFilter(*f))
	}
}

// offer has the shell complete a flag's values.
func offer[T ~string](cmd *cobra.Command, flag string, values []T) {
	choices := make([]string, len(values))
	for i, v := range values {
		choices[i] = string(v)
	}
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
}

func (a *app) list() *cobra.Command {
	var filter ops.Filter
	var limit uint32
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List messages, oldest first",
		Example: "  starter list --status failed,terminated --type order",
		Args:    cobra.NoArgs,
		RunE: a.online(func(ctx context.Context, _ []string) error {
			return a.printEntries(func(emit func(journal.Traced) error) error {
				return messageops.On(a.ops).List(ctx, filter, int(limit), emit)
			})
		}),
	}
	addFilter(cmd, &filter)
	cmd.Flags().Uint32Var(&limit, "limit", 0, "at most this many (default: all)")
	return cmd
}

func (a *app) printEntries(each func(func(journal.Traced) error) error) error {
	return printList(a, []string{"NAME", "TYPE", "STATUS", "RETRIES", "UPDATED", "NOTE"},
		func(e journal.Traced) []string {
			if e.Queue != queue.Messages {
				e.Name = "#" + strconv.FormatInt(e.Number, 10) + " " + e.Name
			}
			return []string{e.Name, e.Type, standing(&e.Entry), strconv.Itoa(e.Retries), clock(e.UpdatedAt), text.Clip(e.Note, 160)}
		},
		each)
}

// standing is a status with its reason, as "failed (conflict)".
func standing(e *journal.Entry) string {
	if e.Reason == "" {
		return string(e.Status)
	}
	return string(e.Status) + " (" + string(e.Reason) + ")"
}
