package main

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/objectops"
)

func (a *app) recompute() *cobra.Command {
	var req objectops.RecomputeRequest
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "recompute TYPE",
		Short: "Apply changed rules of choose to a type's objects",
		Long: `Compares each object with what the rules now choose, and has the workers change those that differ, in batches
and beside live traffic. Put the new rules in force first. If it is interrupted, run it again.`,
		Example: `  starter recompute customer --dry-run
  starter recompute customer --why "the CRM leads for phone numbers now"`,
		Args: cobra.MatchAll(cobra.ExactArgs(1), noneEmpty),
		RunE: a.online(func(ctx context.Context, args []string) error {
			bar := progress("compared", 1, false)
			req.Type, req.Progress = args[0], follow(bar)
			if req.DryRun {
				req.Each = func(d objectops.Difference) error { return a.report(d, func() { a.printDifference(d) }) }
			}
			r, err := objectops.On(a.ops).Recompute(ctx, req)
			_ = bar.Clear()
			if err != nil {
				return err
			}
			if req.DryRun || r.Differ == 0 {
				return a.report(r, func() { a.say("%d of %d objects differ from what the rules choose", r.Differ, r.Objects) })
			}
			return a.awaitRecompute(ctx, req, r, timeout)
		}),
	}
	addAuthor(cmd, &req.By)
	cmd.Flags().BoolVar(&req.DryRun, "dry-run", false, "show each difference, and change nothing")
	cmd.Flags().DurationVar(&timeout, "timeout", 0, "stop waiting after this long, with status 3 (default: no limit)")
	return cmd
}

func (a *app) printDifference(d objectops.Difference) {
	switch d.Operation {
	case message.Delete:
		a.say("%s: is deleted", d.ObjectID)
	case message.Upsert:
		a.say("%s: comes back", d.ObjectID)
	default:
	}
	for _, path := range slices.Sorted(maps.Keys(d.Fields)) {
		a.say("%s: %s from %s to %s", d.ObjectID, path, cmp.Or(string(d.Fields[path].From), "null"), d.Fields[path].To)
	}
	for _, name := range d.Refs {
		a.say("%s: the reference %s changes", d.ObjectID, name)
	}
}

// awaitRecompute compares once more in the end, since a worker with the old rules would have changed nothing.
func (a *app) awaitRecompute(ctx context.Context, req objectops.RecomputeRequest, r objectops.Recomputed, timeout time.Duration) error {
	result := struct {
		objectops.Recomputed
		Left int64 `json:"left"`
	}{Recomputed: r}
	err := a.waitFor(ctx, r.Sent, ops.WaitRequest{Timeout: timeout}, func(map[status.Status]int64) error {
		after, err := objectops.On(a.ops).Recompute(ctx, objectops.RecomputeRequest{Type: req.Type, DryRun: true})
		if err != nil {
			return err
		}
		result.Left = after.Differ
		return a.report(result, func() { a.say("%d of %d objects differed; %d still do", r.Differ, r.Objects, result.Left) })
	})
	if err != nil || result.Left == 0 {
		return err
	}
	return errors.New("some objects still differ; 'starter list --status failed' says why")
}
