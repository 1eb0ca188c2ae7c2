package main

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/audit"
	"github.com/crosswalk/crosswalk/internal/cli"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/feed"
	"github.com/crosswalk/crosswalk/internal/outbound"
	"github.com/crosswalk/crosswalk/internal/service"
)

func (a *app) feedRead() *cobra.Command {
	var kinds, types, groups, flags []string
	var start string
	var peek bool
	cmd := &cobra.Command{
		Use:   "read CONSUMER",
		Short: "Print a consumer's events until it has caught up, and move its watermark",
		Long: `Prints a consumer's events until it has caught up, and moves its watermark. A name that is new starts
at the newest event. Write NAME/INSTANCE for an instance. The watermark of a consumer that workers run is not moved.`,
		Example: "  starter feed read audit --start oldest --type customer --json",
		Args:    cobra.ExactArgs(1),
		RunE: a.online(func(ctx context.Context, args []string) error {
			name, instance, named := strings.Cut(args[0], "/")
			c := service.ConfiguredConsumer(name, a.config.Feed.Consumers[name])
			if named {
				c.Instance = instance
			}
			if start != "" && start != string(config.Oldest) && start != string(config.Newest) {
				return cli.Usagef("--start is oldest or newest")
			}
			c.FromOldest = start == string(config.Oldest) || start == "" && c.FromOldest
			for _, k := range kinds {
				if c.Filter.Kinds = append(c.Filter.Kinds, feed.Kind(k)); k != string(feed.Created) && k != string(feed.Modified) {
					return cli.Usagef("--kind is created or modified")
				}
			}
			f := &c.Filter
			f.Types, f.Groups, f.Flags = append(f.Types, types...), append(f.Groups, groups...), append(f.Flags, flags...)
			if err := feed.Check(c); err != nil {
				return cli.Usagef("%w", err)
			}
			return a.readFeed(ctx, c, peek)
		}),
	}
	cmd.Flags().StringVar(&start, "start", "", "where a new consumer starts: newest (the default) or oldest")
	cmd.Flags().StringSliceVar(&kinds, "kind", nil, "only these kinds")
	cmd.Flags().StringSliceVar(&types, "type", nil, "only these types")
	cmd.Flags().StringSliceVar(&groups, "group", nil, "only these groups")
	cmd.Flags().StringSliceVar(&flags, "flag", nil, "only events with one of these flags")
	cmd.Flags().BoolVar(&peek, "peek", false, "leave the watermark where it is")
	return cmd
}

func (a *app) readFeed(ctx context.Context, c *feed.Consumer, peek bool) error {
	if err := feed.Open(ctx, a.pool, c, c.Handle != nil || c.Name == outbound.Name); err != nil {
		return err
	}
	standings, err := feed.Standings(ctx, a.pool)
	if err != nil {
		return err
	}
	if !peek && slices.ContainsFunc(standings, func(s feed.Standing) bool { return s.Name == c.Key() && s.Driven }) {
		warn("Workers run %s, so its watermark stays where it is.", c.Key())
		peek = true
	}
	t := a.table()
	if !a.json {
		t.row("NUMBER", "TIME", "KIND", "TYPE", "OBJECT", "GROUP", "FLAGS")
		defer t.end()
	}
	// The watermark passes only what has been written out.
	show := func(page []feed.Event) error {
		for _, e := range page {
			err := a.report(e, func() {
				t.row(strconv.FormatInt(e.Number, 10), clock(e.Time), string(e.Kind), e.ObjectType, e.ObjectID, e.Group, strings.Join(e.Flags, ","))
			})
			if err != nil {
				return err
			}
		}
		t.end()
		return a.out.Flush()
	}
	if peek {
		return feed.Peek(ctx, a.pool, c, show)
	}
	c.Handle = func(_ context.Context, _ pgx.Tx, page []feed.Event) error { return show(page) }
	return feed.Drain(ctx, a.pool, c, time.Hour)
}

// audited returns a command that changes a consumer, and is recorded.
func (a *app) audited(cmd *cobra.Command, run func(ctx context.Context, by audit.Author, args []string) error) *cobra.Command {
	var by audit.Author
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
	}, func(ctx context.Context, by audit.Author, args []string) error {
		number, err := strconv.ParseInt(args[1], 10, 64)
		start := config.Start(args[1])
		if err != nil && start != config.Oldest && start != config.Newest {
			return cli.Usagef("seek to an event's number, to oldest or to newest")
		}
		to, err := feed.Seek(ctx, a.pool, by, args[0], func(b feed.Bounds) int64 {
			return map[config.Start]int64{config.Oldest: b.PrunedTo, config.Newest: b.Newest}[start] + number
		})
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
	}, func(ctx context.Context, by audit.Author, args []string) error {
		number, err := strconv.ParseInt(args[1], 10, 64)
		if err != nil {
			return cli.Usagef("%q is not an event's number", args[1])
		}
		if err := feed.Skip(ctx, a.pool, by, args[0], number); err != nil {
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
	}, func(ctx context.Context, by audit.Author, args []string) error {
		if err := feed.Drop(ctx, a.pool, by, args[0]); err != nil {
			return err
		}
		return a.count("dropped", 1, "%d consumer dropped")
	})
}
