package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/ops/objectops"
)

func (a *app) rewrite() *cobra.Command {
	var req objectops.RewriteRequest
	cmd := &cobra.Command{
		Use:   "rewrite",
		Short: "Bring the stored ids to the forms that the configuration names",
		Long: `Brings the stored ids to the forms under systems.NAME.form, in one transaction, and lists the ids that then
lead to several objects. No message is stored or applied meanwhile, also in a dry run. The exit status is 1 if
any id collides or does not fit its form.`,
		Example: `  starter ids rewrite --dry-run
  starter ids rewrite --why "the CRM sends GUIDs with and without braces"`,
		Args: cobra.NoArgs,
		RunE: a.trying(func(ctx context.Context, _ []string) error {
			r, err := objectops.On(a.ops).Rewrite(ctx, req)
			if err != nil {
				return err
			}
			return failIfAny(len(r.Collisions)+int(r.Misfits), a.report(r, func() { a.printRewritten(r, req.DryRun) }))
		}),
	}
	addAuthor(cmd, &req.By)
	cmd.Flags().BoolVar(&req.DryRun, "dry-run", false, "report, and change nothing")
	return cmd
}

func (a *app) printRewritten(r objectops.Rewritten, dryRun bool) {
	if len(r.Systems) == 0 {
		a.say("The stored ids are in the configured forms already.")
		return
	}
	verb := "were"
	if dryRun {
		verb = "would be"
	}
	a.say("%d ids of %s %s rewritten; %d collide", r.Changed, strings.Join(r.Systems, ", "), verb, len(r.Collisions))
	for _, c := range r.Collisions {
		a.say("%s:%s leads to %s %s; merge them, or unlink it from one", c.System, c.Entity, c.Type, strings.Join(c.ObjectIDs, ", "))
	}
	if r.Misfits > 0 {
		a.say("%d ids do not fit their form, and messages that carry them are refused: %s",
			r.Misfits, strings.Join(r.MisfitExamples, ", "))
	}
}
