package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/cli"
	"github.com/crosswalk/crosswalk/internal/document"
	"github.com/crosswalk/crosswalk/internal/index"
	"github.com/crosswalk/crosswalk/internal/loop"
)

func (a *app) reindex() *cobra.Command {
	var s index.Selection
	var since, until string
	var wait bool
	cmd := &cobra.Command{
		Use:   "reindex",
		Short: "Hand stored messages to the index, for the first time or again",
		Long: `Hands the stored messages of allowed channels to the index, where workers replace their documents.
What answers have set is kept. If it is interrupted, the same command goes on where it stopped.`,
		Example: `  starter reindex --channel market --wait
  starter reindex --type UTILMD --since 2026-05-01 --until 2026-06-01`,
		Args: cobra.NoArgs,
		PreRunE: func(*cobra.Command, []string) (err error) {
			if s.Since, err = moment("--since", since); err == nil {
				s.Until, err = moment("--until", until)
			}
			if err == nil && s.Since != nil && s.Until != nil && !s.Since.Before(*s.Until) {
				err = cli.Usagef("--since must be before --until")
			}
			return err
		},
		RunE: a.online(func(ctx context.Context, _ []string) error {
			if cfg := &a.config.Index; s.Channel != "" && !cfg.Allows(s.Channel) || cfg.Allow != nil && len(cfg.Allow) == 0 {
				return fmt.Errorf("only the channels under index.allow are indexed, which are %q", cfg.Allow)
			}
			handed, err := a.handOver(ctx, s)
			if err == nil && wait {
				err = a.awaitIndex(ctx)
			}
			if err != nil {
				return err
			}
			return a.report(map[string]int64{"handed": handed}, func() { a.say("%d messages were handed to the index.", handed) })
		}),
	}
	cmd.Flags().StringVar(&s.Channel, "channel", "", "only this channel")
	cmd.Flags().StringVar(&s.Type, "type", "", "only this type")
	cmd.Flags().StringVar(&since, "since", "", "only those accepted at or after this day or moment, in UTC")
	cmd.Flags().StringVar(&until, "until", "", "only those accepted before this one")
	cmd.Flags().BoolVar(&wait, "wait", false, "wait until workers have indexed them")
	return cmd
}

func moment(flag, written string) (*time.Time, error) {
	if written == "" {
		return nil, nil //nolint:nilnil // No bound.
	}
	date, _ := document.Date(written)
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if t, err := time.Parse(layout, date); err == nil {
			return &t, nil
		}
	}
	return nil, cli.Usagef("%s is %q; write it as 2026-05-01 or 2026-05-01T08:00:00Z", flag, written)
}

func (a *app) handOver(ctx context.Context, s index.Selection) (handed int64, err error) {
	bar := progress("handed over", 1, false)
	defer func() { _ = bar.Clear() }()
	for {
		p, err := index.Reindex(ctx, a.pool, &a.config.Index, s)
		if err != nil || p.Done {
			return p.Handed, err
		}
		bar.ChangeMax64(p.Newest)
		_ = bar.Set64(p.Reached)
	}
}

func (a *app) awaitIndex(ctx context.Context) error {
	newest, err := index.Newest(ctx, a.pool)
	if err != nil {
		return err
	}
	hint := time.AfterFunc(15*time.Second, func() { warn("Still waiting. 'starter index status' says how far it is; is a worker running?") })
	defer hint.Stop()
	return loop.Poll(ctx, 100*time.Millisecond, func() (bool, error) { return index.Reached(ctx, a.pool, newest) })
}
