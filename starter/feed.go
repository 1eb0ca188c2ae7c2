package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/feedops"
)

func (a *app) feed() *cobra.Command {
	cmd := &cobra.Command{Use: "feed", Short: "Watch tables, read the event feed, and send changes to other systems"}
	cmd.AddCommand(a.feedWatch(), a.feedUnwatch(), a.feedRead(), a.feedStatus(), a.feedSeek(), a.feedSkip(), a.feedDrop())
	cmd.AddCommand(a.feedPublish(), a.feedOutbox(), a.feedResend(), a.feedDiscard())
	return cmd
}

// count reports how many things a command has changed.
func (a *app) count(key string, n int64, format string) error {
	return a.report(map[string]int64{key: n}, func() { a.say(format, n) })
}

func (a *app) feedWatch() *cobra.Command {
	var w feedops.Watch
	var flags []string
	cmd := a.audited(&cobra.Command{
		Use:   "watch TABLE --key COLUMN --type TYPE",
		Short: "Install triggers that write a table's changes to the feed",
		Example: `  starter feed watch customers --key id --type customer --group tenant --flag address=street,city
  starter feed watch order_lines --key order_id --type order --child --flag lines`,
		Args: cobra.ExactArgs(1),
	}, func(ctx context.Context, by ops.Author, args []string) error {
		w.Table, w.Flags = args[0], map[string][]string{}
		for _, flag := range flags {
			name, columns, _ := strings.Cut(flag, "=")
			w.Flags[name] = strings.FieldsFunc(columns, func(r rune) bool { return r == ',' })
		}
		if err := feedops.On(a.ops).WatchTable(ctx, by, w); err != nil {
			return err
		}
		return a.report(
			map[string]string{"table": w.Table, "type": w.Type},
			func() { a.say("Watching %s as %s", w.Table, w.Type) },
		)
	})
	cmd.Flags().StringVar(&w.Key, "key", "", "the column with the object's id")
	cmd.Flags().StringVar(&w.Type, "type", "", "the type of object")
	cmd.Flags().StringVar(&w.Group, "group", "", "a column with the event's group")
	cmd.Flags().
		StringArrayVar(&flags, "flag", nil, "NAME=COLUMN,... sets a flag when one of the columns changes; NAME alone, always")
	cmd.Flags().BoolVar(&w.Child, "child", false, "the rows are parts of the object, so every change modifies it")
	return cmd
}

func (a *app) feedUnwatch() *cobra.Command {
	var typ string
	cmd := a.audited(&cobra.Command{
		Use:     "unwatch TABLE",
		Short:   "Remove a table's triggers",
		Example: "  starter feed unwatch customers",
		Args:    cobra.ExactArgs(1),
	}, func(ctx context.Context, by ops.Author, args []string) error {
		n, err := feedops.On(a.ops).UnwatchTable(ctx, by, args[0], typ)
		if err != nil {
			return err
		}
		return a.count("removed", int64(n), "%d watches removed")
	})
	cmd.Flags().StringVar(&typ, "type", "", "only the watch for this type")
	return cmd
}

func (a *app) feedStatus() *cobra.Command {
	return &cobra.Command{
		Use:   "status",
		Short: "Show each consumer's watermark, lag and last error, and each target's backlog",
		Args:  cobra.NoArgs,
		RunE: a.online(func(ctx context.Context, _ []string) error {
			s, err := feedops.On(a.ops).FeedStatus(ctx)
			if err != nil {
				return err
			}
			return a.report(s, func() {
				t := a.table()
				t.row("CONSUMER", "WATERMARK", "LAG", "LAST ERROR")
				for _, c := range s.Consumers {
					t.row(c.Name, fmt.Sprint(c.Watermark), fmt.Sprint(c.Lag), c.LastError)
				}
				if len(s.Targets) > 0 {
					t.row()
					t.row("TARGET", "DUE", "REFUSED", "HELD", "LAST ERROR")
				}
				for _, c := range s.Targets {
					t.row(c.Name, fmt.Sprint(c.Due), fmt.Sprint(c.Refused), fmt.Sprint(c.Held), trouble(c))
				}
				t.end()
			})
		}),
	}
}
