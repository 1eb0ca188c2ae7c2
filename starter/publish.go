package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/feedops"
)

func (a *app) feedPublish() *cobra.Command {
	var dryRun bool
	var by ops.Author
	cmd := &cobra.Command{
		Use:   "publish TYPE",
		Short: "Send every existing object of a type to its targets once, for a first sync",
		Long: `Sends every existing object of a type to its targets once. For a type with a table that is each live row;
for any other, each live object that Crosswalk knows. A target with api is sent only what it is not known
to hold. With get, each record is read first.`,
		Example: "  starter feed publish customer",
		Args:    cobra.ExactArgs(1),
		RunE: a.online(func(ctx context.Context, args []string) error {
			if dryRun {
				return feedops.On(a.ops).PlanPublish(ctx, args[0], func(p feedops.PlannedRequest) error {
					return a.report(p, func() { a.printRequest(p) })
				})
			}
			n, err := feedops.On(a.ops).Publish(ctx, by, args[0])
			if err != nil {
				return err
			}
			return a.count("published", n, "%d objects are in line; a target with api gets only what it lacks")
		}),
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "print the requests that API targets would get, and send nothing")
	addAuthor(cmd, &by)
	return cmd
}

func (a *app) printRequest(p feedops.PlannedRequest) {
	line := strings.TrimSpace(p.Request + " " + string(p.Body))
	if p.Problem != "" {
		line = "would be set aside: " + p.Problem
	}
	if len(p.After) > 0 {
		line += " (after " + strings.Join(p.After, ", ") + ")"
	}
	a.say("%s %s: %s", p.Target, p.Object, line)
}
