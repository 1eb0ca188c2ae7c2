package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/ops/feedops"
)

func (a *app) feedOutbox() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:     "outbox [TARGET]",
		Short:   "List the messages that targets refused, with the replies, and those held behind them",
		Example: "  starter feed outbox CRM",
		Args:    cobra.MaximumNArgs(1),
		RunE: a.online(func(ctx context.Context, args []string) error {
			return printList(a, []string{"TARGET", "MESSAGE", "TYPE", "OBJECT", "STATUS", "REPLY"},
				func(e feedops.OutboxEntry) []string {
					return []string{e.Target, e.MessageID, e.Type, e.ObjectID, e.Status, e.Refusal}
				},
				func(emit func(feedops.OutboxEntry) error) error {
					return feedops.On(a.ops).Outbox(ctx, strings.Join(args, ""), all, emit)
				})
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "also list the messages that are due")
	return cmd
}

func (a *app) feedResend() *cobra.Command {
	var req feedops.OutboxRequest
	cmd := &cobra.Command{
		Use:   "resend TARGET [MESSAGE_ID...]",
		Short: "Send the messages that a target refused again, unchanged",
		Long: `Sends the messages that a target refused again, unchanged. A target with api is sent objects, named TYPE/ID,
as they are now.`,
		Example: `  starter feed resend CRM
  starter feed resend CRM event-12
  starter feed resend CRM contact/17 --id 4711   # the create whose outcome is unknown made this record
  starter feed resend CRM contact/17 --create    # it made none
  starter feed resend CRM contact/17 --keep theirs   # of two values, the target's is a person's edit`,
		Args: cobra.MinimumNArgs(1),
		RunE: a.online(func(ctx context.Context, args []string) error {
			req.Target, req.MessageIDs = args[0], args[1:]
			n, err := feedops.On(a.ops).Resend(ctx, req)
			if err != nil {
				return err
			}
			return a.count("resent", n, "%d messages will be sent again")
		}),
	}
	cmd.Flags().StringVar(&req.ID, "id", "", "the API target's id of the object")
	cmd.Flags().StringVar(&req.Keep, "keep", "", "ours or theirs: which of the two values of an object that is set aside stands")
	cmd.Flags().BoolVar(&req.Create, "create", false, "the API target has no record of the objects, so create them")
	addAuthor(cmd, &req.By)
	return cmd
}

func (a *app) feedDiscard() *cobra.Command {
	var req feedops.OutboxRequest
	cmd := &cobra.Command{
		Use:     "discard TARGET [MESSAGE_ID...]",
		Short:   "Remove outbound messages for good, so that those behind them go on",
		Example: `  starter feed discard CRM event-12 --why "the name was too long"`,
		Args:    cobra.MinimumNArgs(1),
		RunE: a.online(func(ctx context.Context, args []string) error {
			req.Target, req.MessageIDs = args[0], args[1:]
			n, err := feedops.On(a.ops).DiscardOutbound(ctx, req)
			if err != nil {
				return err
			}
			return a.count("discarded", n, "%d messages discarded")
		}),
	}
	cmd.Flags().BoolVar(&req.All, "all", false, "take every message that the target refused")
	addAuthor(cmd, &req.By)
	return cmd
}

// trouble says what keeps a target's messages back.
func trouble(t feedops.TargetStanding) string {
	parts := []string{t.LastError, t.LastRefusal}
	if t.Unknown > 0 {
		parts = slices.Insert(parts, 0, fmt.Sprintf("%d creates with an unknown outcome", t.Unknown))
	}
	if t.PausedUntil != nil {
		parts = slices.Insert(parts, 0, "paused until "+clock(*t.PausedUntil))
	}
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), "; ")
}
