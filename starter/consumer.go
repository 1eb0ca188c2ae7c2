package main

import (
	"context"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/app/cli"
	"github.com/crosswalk/crosswalk/internal/feed"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/feedops"
)

func (a *app) feedRead() *cobra.Command {
	req := feedops.ReadFeedRequest{Warn: warnLine}
	cmd := &cobra.Command{
		Use:   "read CONSUMER",
		Short: "Print a consumer's events until it has caught up, and move its watermark",
		Long: `Prints a consumer's events until it has caught up, and moves its watermark. A name that is new starts
at the newest event. Write NAME/INSTANCE for an instance. The watermark of a consumer that workers run is not moved.`,
		Example: "  starter feed read audit --start oldest --type customer --json",
		Args:    cobra.ExactArgs(1),
		RunE: a.online(func(ctx context.Context, args []string) error {
			req.Consumer = args[0]
			return a.printFeed(ctx, req)
		}),
	}
	cmd.Flags().StringVar(&req.Start, "start", "", "where a new consumer starts: newest (the default) or oldest")
	cmd.Flags().StringSliceVar(&req.Kinds, "kind", nil, "only these kinds")
	cmd.Flags().StringSliceVar(&req.Types, "type", nil, "only these types")
	cmd.Flags().StringSliceVar(&req.Groups, "group", nil, "only these groups")
	cmd.Flags().StringSliceVar(&req.Flags, "flag", nil, "only events with one of these flags")
	cmd.Flags().BoolVar(&req.Peek, "peek", false, "leave the watermark where it is, and make no consumer")
	return cmd
}

func (a *app) printFeed(ctx context.Context, req feedops.ReadFeedRequest) error {
	t := a.table()
	if !a.json {
		t.row("NUMBER", "TIME", "KIND", "TYPE", "OBJECT", "GROUP", "FLAGS")
	}
	err := feedops.On(a.ops).ReadFeed(ctx, req, func(page []feed.Event) error {
		for _, e := range page {
			err := a.report(e, func() {
				number := strconv.FormatInt(e.Number, 10)
				t.row(number, clock(e.Time), string(e.Kind), e.ObjectType, e.ObjectID, e.Group, strings.Join(e.Flags, ","))
			})
			if err != nil {
				return err
			}
		}
		// The watermark must pass only what has been written out.
		t.end()
		return a.out.Flush()
	})
	if err != nil {
		return err
	}
	t.end()
	return nil
}

// audited returns a command that changes a consumer, and is recorded.
func (a *app) audited(cmd *cobra.Command, run func(ctx context.Context, by ops.Author, args []string) error) *cobra.Command {
	var by ops.Author
	addAuthor(cmd, &by)
	cmd.RunE = a.online(func(ctx context.Context, args []string) error { return run(ctx, by, args) })
	return cmd
}

func (a *app) feedSeek() *cobra.Command {
	return a.audited(&cobra.Command{
		Use:     "seek CONSUMER NUMBER|oldest|newest",
		Short:   "Move a watermark, so that the consumer goes on after that event",
		Example: `  starter feed seek audit oldest --why "rebuild the report"`,
		Args:    cobra.ExactArgs(2),
	}, func(ctx context.Context, by ops.Author, args []string) error {
		to, err := feedops.On(a.ops).SeekConsumer(ctx, by, args[0], args[1])
		if err != nil {
			return err
		}
		return a.count("watermark", to, "The watermark is %d")
	})
}

func (a *app) feedSkip() *cobra.Command {
	return a.audited(&cobra.Command{
		Use:     "skip CONSUMER NUMBER",
		Short:   "Have a consumer pass over one event",
		Example: `  starter feed skip audit 4711 --why "the row is broken"`,
		Args:    cobra.ExactArgs(2),
	}, func(ctx context.Context, by ops.Author, args []string) error {
		number, err := strconv.ParseInt(args[1], 10, 64)
		if err != nil {
			return cli.Usagef("%q is not an event's number", args[1])
		}
		if err := feedops.On(a.ops).SkipEvent(ctx, by, args[0], number); err != nil {
			return err
		}
		return a.count("skipped", number, "Event %d will be skipped")
	})
}

func (a *app) feedDrop() *cobra.Command {
	return a.audited(&cobra.Command{
		Use:   "drop CONSUMER",
		Short: "Forget a consumer that is gone, so that it no longer holds up pruning",
		Args:  cobra.ExactArgs(1),
	}, func(ctx context.Context, by ops.Author, args []string) error {
		if err := feedops.On(a.ops).DropConsumer(ctx, by, args[0]); err != nil {
			return err
		}
		return a.count("dropped", 1, "%d consumer dropped")
	})
}
