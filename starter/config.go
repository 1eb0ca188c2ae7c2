package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/app/cli"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/revision"
	"github.com/crosswalk/crosswalk/internal/ops/systemops"
)

func (a *app) configCommands() *cobra.Command {
	cmd := &cobra.Command{Use: "config", Short: "Put a configuration in force, and see which one is"}
	cmd.AddCommand(a.configApply(), a.configDiff(), a.configList(), a.configShow(), a.configSchema())
	return cmd
}

// withFile runs an action on the database, with the file of its first argument in the place of CROSSWALK_CONFIG.
func (a *app) withFile(run work) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		a.load = func() (*config.Config, error) {
			s, err := config.FromEnv()
			if err != nil {
				return nil, err
			}
			s.Config = strings.Join(args[:min(len(args), 1)], "")
			return config.New(s)
		}
		return a.byOwnFile(run)(cmd, args)
	}
}

func (a *app) configApply() *cobra.Command {
	var move bool
	var by ops.Author
	cmd := &cobra.Command{
		Use:     "apply FILE",
		Short:   "Put a file in force; the workers change over by themselves",
		Example: `  starter config apply crosswalk.yaml --why "the shop's orders"`,
		Args:    cobra.MatchAll(cobra.ExactArgs(1), noneEmpty),
		RunE: a.withFile(func(ctx context.Context, args []string) error {
			r, err := systemops.On(a.ops).ApplyConfig(ctx, by, a.config, move)
			if err != nil {
				return err
			}
			for _, w := range r.Workers {
				if w.Problem != "" {
					warn("The worker %s cannot follow, and takes no work: %s", w.Name, w.Problem)
				}
			}
			return a.report(r, func() {
				a.printChanges(r.Changes)
				if len(r.Withheld) > 0 {
					a.say("Not stored, so each worker takes them from its own file: %s.", strings.Join(r.Withheld, ", "))
				}
				if r.Revision == 0 {
					a.say("%s is in force already, as revision %d.", args[0], r.InForce)
				} else {
					a.say("Revision %d is in force.", r.Revision)
				}
			})
		}),
	}
	cmd.Flags().BoolVar(&move, "move", false, "take the objects along where a type goes from documents to a table, or back")
	addAuthor(cmd, &by)
	return cmd
}

func (a *app) configDiff() *cobra.Command {
	return &cobra.Command{
		Use:     "diff FILE",
		Short:   "Say what a file would change, and whether it would be refused",
		Example: "  starter config diff crosswalk.yaml",
		Args:    cobra.MatchAll(cobra.ExactArgs(1), noneEmpty),
		RunE: a.withFile(func(ctx context.Context, _ []string) error {
			d, err := systemops.On(a.ops).DiffConfig(ctx, a.config)
			if err != nil {
				return err
			}
			return failIfAny(len(d.Refusal), a.report(d, func() {
				if d.InForce == 0 {
					a.say("No configuration is in force.")
				} else if len(d.Changes) == 0 {
					a.say("It is the same as revision %d, which is in force.", d.InForce)
				}
				a.printChanges(d.Changes)
				if len(d.Withheld) > 0 {
					a.say("Not compared, since secrets are not stored: %s.", strings.Join(d.Withheld, ", "))
				}
				for line := range strings.Lines(d.Refusal) {
					a.say("Refused: %s", strings.TrimSpace(line))
				}
			}))
		}),
	}
}

func (a *app) printChanges(changes []config.Change) {
	for i, c := range changes {
		a.say("%s", c)
		if c.Effect != "" && (i == len(changes)-1 || changes[i+1].Effect != c.Effect) {
			a.say("  (%s)", c.Effect)
		}
	}
}

func (a *app) configList() *cobra.Command {
	cells := func(e revision.Entry) []string {
		how := map[bool]string{true: "applied", false: "started with"}[e.Applied]
		return []string{strconv.Itoa(e.Number), clock(e.At), e.Actor, how + " " + e.FileName, e.Why}
	}
	return &cobra.Command{
		Use:   "list",
		Short: "List the revisions; the first is in force",
		Args:  cobra.NoArgs,
		RunE: a.withFile(func(ctx context.Context, _ []string) error {
			return printList(a, []string{"REVISION", "WHEN", "WHO", "WHAT", "WHY"}, cells,
				func(emit func(revision.Entry) error) error { return systemops.On(a.ops).Revisions(ctx, emit) })
		}),
	}
}

func (a *app) configShow() *cobra.Command {
	return &cobra.Command{
		Use:     "show [REVISION]",
		Short:   "Print a revision, or the one in force, as a file without comments and secrets",
		Example: "  starter config show 3 > earlier.yaml",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			number, err := strconv.ParseInt("0"+strings.Join(args, ""), 10, 32)
			if err != nil {
				return cli.Usagef("a revision is a whole number; 'starter config list' has them")
			}
			return a.withFile(func(ctx context.Context, _ []string) error {
				shown, err := systemops.On(a.ops).ShowConfig(ctx, int(number))
				if err != nil {
					return err
				}
				return a.report(shown, func() { _, _ = fmt.Fprintf(a.out, "# Revision %d\n%s", shown.Number, shown.YAML) })
			})(cmd, nil)
		},
	}
}

func (a *app) configSchema() *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print the file's JSON Schema, for an editor; needs no server",
		Example: "  starter config schema > crosswalk.schema.json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			schema, err := config.JSONSchema()
			if err == nil {
				_, err = cmd.OutOrStdout().Write(schema)
			}
			return err
		},
	}
}
