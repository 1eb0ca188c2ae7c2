package main

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/index"
	"github.com/crosswalk/crosswalk/internal/index/subscribe"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/feedops"
	"github.com/crosswalk/crosswalk/internal/ops/indexops"
	"github.com/crosswalk/crosswalk/internal/ops/sendops"
)

func (a *app) index() *cobra.Command {
	cmd := &cobra.Command{Use: "index", Short: "Try definitions out, and look after the message index"}
	cmd.AddCommand(a.preview(), a.indexStatus(), a.aside(), a.touch(),
		a.pause("pause", "Stop applying entries; they wait in the sync table", true),
		a.pause("resume", "Go on applying entries", false),
		&cobra.Command{
			Use: "definitions", Short: "Print the built-in definitions", Example: "  starter index definitions", Args: cobra.NoArgs,
			RunE: a.offline(func(context.Context, []string) error {
				_, err := a.out.Write(sendops.BuiltInDefinitions())
				return err
			}),
		})
	return cmd
}

func (a *app) indexStatus() *cobra.Command {
	return &cobra.Command{
		Use:     "status",
		Short:   "Show how far behind the index is, and what it has set aside",
		Example: "  starter index status --json",
		Args:    cobra.NoArgs,
		RunE: a.online(func(ctx context.Context, _ []string) error {
			s, err := indexops.On(a.ops).IndexStatus(ctx)
			if err != nil {
				return err
			}
			return a.report(s, func() {
				t := a.table()
				defer t.end()
				t.row("Paused", strconv.FormatBool(s.Paused))
				t.row("Depth", strconv.FormatInt(s.Depth, 10))
				t.field("By channel", counted(s.Indexes))
				if s.Oldest != nil {
					t.row("Oldest entry", time.Since(*s.Oldest).Round(time.Second).String()+" ago")
				}
				t.row("Updates", fmt.Sprintf("%d wait for their target, %d set aside", s.Deferred, s.Aside))
				t.row("Could not be indexed", strconv.FormatInt(s.Faults, 10))
			})
		}),
	}
}

func (a *app) aside() *cobra.Command {
	return &cobra.Command{
		Use: "aside", Short: "List the answers whose target has not come", Example: "  starter index aside", Args: cobra.NoArgs,
		RunE: a.online(func(ctx context.Context, _ []string) error {
			return printList(a, []string{"NAME", "ACCEPTED", "LOOKS FOR"},
				func(u index.Aside) []string { return []string{u.Name, clock(u.Time), spell(u.Terms)} },
				func(emit func(index.Aside) error) error { return indexops.On(a.ops).IndexAside(ctx, emit) })
		}),
	}
}

func (a *app) pause(verb, short string, paused bool) *cobra.Command {
	return a.audited(&cobra.Command{
		Use: verb, Short: short, Example: "  starter index " + verb, Args: cobra.NoArgs,
	}, func(ctx context.Context, by ops.Author, _ []string) error {
		if err := indexops.On(a.ops).PauseIndex(ctx, by, paused); err != nil {
			return err
		}
		return a.report(map[string]bool{"paused": paused}, func() { a.say("The index has %sd.", verb) })
	})
}

func (a *app) touch() *cobra.Command {
	return a.audited(&cobra.Command{
		Use: "touch NAME", Short: "Set a message's timestamp to now, which restarts its age in work lists",
		Example: "  starter index touch 9900357000004/R-17", Args: cobra.ExactArgs(1),
	}, func(ctx context.Context, by ops.Author, args []string) error {
		name, err := indexops.On(a.ops).Touch(ctx, by, args[0])
		if err != nil {
			return err
		}
		return a.report(map[string]string{"touched": name}, func() { a.say("Touched %s.", name) })
	})
}

func (a *app) subscribers() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "subscribers",
		Short:   "List your subscribers, and the notices that wait for each",
		Example: "  starter subscribers",
		Args:    cobra.NoArgs,
		RunE: a.online(func(ctx context.Context, _ []string) error {
			return printList(a, []string{"NAME", "NOTICES", "LAST ERROR"},
				func(s subscribe.Standing) []string {
					return []string{s.Name, strconv.FormatInt(s.Notices, 10), s.LastError}
				},
				func(emit func(subscribe.Standing) error) error { return feedops.On(a.ops).Subscribers(ctx, emit) })
		}),
	}
	cmd.AddCommand(a.audited(&cobra.Command{
		Use:     "drop NAME",
		Short:   "Forget a subscriber that no worker runs any more",
		Example: "  starter subscribers drop alerts",
		Args:    cobra.ExactArgs(1),
	}, func(ctx context.Context, by ops.Author, args []string) error {
		if err := feedops.On(a.ops).DropSubscriber(ctx, by, args[0]); err != nil {
			return err
		}
		return a.report(map[string]string{"dropped": args[0]}, func() { a.say("Dropped %s.", args[0]) })
	}))
	return cmd
}
