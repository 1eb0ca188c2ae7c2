package main

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/document"
	"github.com/crosswalk/crosswalk/internal/index"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/subscribe"
)

func (a *app) index() *cobra.Command {
	cmd := &cobra.Command{Use: "index", Short: "Try definitions out, and look after the message index"}
	cmd.AddCommand(a.preview(), a.indexStatus(), a.aside(), a.touch(),
		a.pause("pause", "Stop applying entries; they wait in the sync table", true),
		a.pause("resume", "Go on applying entries", false),
		&cobra.Command{
			Use: "definitions", Short: "Print the built-in definitions", Example: "  starter index definitions", Args: cobra.NoArgs,
			RunE: a.offline(func(context.Context, []string) error {
				_, err := a.out.Write(document.BuiltIn)
				return err
			}),
		})
	return cmd
}

func (a *app) indexStatus() *cobra.Command {
	return &cobra.Command{
		Use: "status", Short: "Show how far behind the index is, and what it has set aside", Example: "  starter index status --json", Args: cobra.NoArgs,
		RunE: a.online(func(ctx context.Context, _ []string) error {
			s, err := index.ReadStatus(ctx, a.pool, &a.config.Index)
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
				func(emit func(index.Aside) error) error { return index.EachAside(ctx, a.pool, &a.config.Index, emit) })
		}),
	}
}

func (a *app) pause(verb, short string, paused bool) *cobra.Command {
	return &cobra.Command{
		Use: verb, Short: short, Example: "  starter index " + verb, Args: cobra.NoArgs,
		RunE: a.online(func(ctx context.Context, _ []string) error {
			if err := index.Pause(ctx, a.pool, paused); err != nil {
				return err
			}
			return a.report(map[string]bool{"paused": paused}, func() { a.say("The index has %sd.", verb) })
		}),
	}
}

func (a *app) touch() *cobra.Command {
	return &cobra.Command{
		Use: "touch NAME", Short: "Set a message's timestamp to now, which restarts its age in work lists",
		Example: "  starter index touch 9900357000004/R-17", Args: cobra.ExactArgs(1),
		RunE: a.online(func(ctx context.Context, args []string) error {
			e, err := journal.ByName(ctx, a.pool, args[0])
			if err != nil {
				return err
			}
			s, err := index.StandingOf(ctx, a.pool, &a.config.Index, &e)
			if err == nil && !s.Handed {
				err = fmt.Errorf("%s is not in the index: %s", e.Name, s.Why)
			}
			if err == nil {
				err = index.Restamp(ctx, a.pool, &e)
			}
			if err != nil {
				return err
			}
			return a.report(map[string]string{"touched": e.Name}, func() { a.say("Touched %s.", e.Name) })
		}),
	}
}

func (a *app) subscribers() *cobra.Command {
	cmd := &cobra.Command{
		Use: "subscribers", Short: "List your subscribers, and the notices that wait for each", Example: "  starter subscribers", Args: cobra.NoArgs,
		RunE: a.online(func(ctx context.Context, _ []string) error {
			return printList(a, []string{"NAME", "NOTICES", "LAST ERROR"},
				func(s subscribe.Standing) []string {
					return []string{s.Name, strconv.FormatInt(s.Notices, 10), s.LastError}
				},
				func(emit func(subscribe.Standing) error) error { return subscribe.Each(ctx, a.pool, emit) })
		}),
	}
	cmd.AddCommand(&cobra.Command{
		Use: "drop NAME", Short: "Forget a subscriber that no worker runs any more", Example: "  starter subscribers drop alerts", Args: cobra.ExactArgs(1),
		RunE: a.online(func(ctx context.Context, args []string) error {
			if err := subscribe.Drop(ctx, a.pool, args[0]); err != nil {
				return err
			}
			return a.report(map[string]string{"dropped": args[0]}, func() { a.say("Dropped %s.", args[0]) })
		}),
	})
	return cmd
}
