package main

import (
	"cmp"
	"context"
	"os"
	"os/user"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/crosswalk/crosswalk/internal/audit"
	"github.com/crosswalk/crosswalk/internal/cli"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/operate"
)

// addAuthor gives a command the flags for the audit trail.
func addAuthor(cmd *cobra.Command, by *audit.Author) {
	name := os.Getenv("USER")
	if u, err := user.Current(); err == nil {
		name = u.Username
	}
	cmd.Flags().StringVar(&by.Actor, "by", cmp.Or(name, "unknown"), "who is doing this, for the audit trail")
	cmd.Flags().StringVar(&by.Why, "why", "", "why, for the audit trail")
}

func (a *app) retry() *cobra.Command {
	r := &operate.Request{Action: operate.Retry}
	cmd := a.operation(r, "retried", &cobra.Command{
		Short: "Give messages a fresh start",
		Long: `Gives messages a new handler id and a new workflow run, and clears their note and retry count.
It also resumes suspended ones. A filter without --status takes failed, terminated and suspended messages.`,
		Example: `  starter retry ERP/erp-1042
  starter retry --reason handler --type order --dry-run`,
	})
	cmd.Flags().BoolVar(&r.Force, "force", false, "apply a message although a newer one from its source has been applied")
	return cmd
}

func (a *app) suspend() *cobra.Command {
	return a.operation(&operate.Request{Action: operate.Suspend}, "suspended", &cobra.Command{
		Short:   "Hold messages, and those behind them, until they are retried or discarded",
		Example: `  starter suspend --source ERP --why "wrong export, see ticket 4711"`,
	})
}

func (a *app) discard() *cobra.Command {
	return a.operation(&operate.Request{Action: operate.Discard}, "discarded", &cobra.Command{
		Short:   "End messages for good, without applying them",
		Long:    "Ends messages for good, without applying them. They stay in the journal, so sending one again does nothing.",
		Example: `  starter discard ERP/erp-1042 --why "sent in error"`,
	})
}

func (a *app) operation(r *operate.Request, past string, cmd *cobra.Command) *cobra.Command {
	var dryRun, all bool
	cmd.Use = string(r.Action) + " [NAME...]"
	addFilter(cmd, &r.Filter)
	addAuthor(cmd, &r.By)
	cmd.Flags().BoolVar(&all, "all", false, "take every message, when there is no name or filter")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "list the messages, and change nothing")
	cmd.RunE = a.online(func(ctx context.Context, names []string) error {
		selection := slices.Clone(names)
		cmd.Flags().Visit(func(f *pflag.Flag) {
			if slices.Contains(filterFlags, f.Name) {
				selection = append(selection, "--"+f.Name+"="+f.Value.String())
			}
		})
		if len(selection) == 0 && !all {
			return cli.Usagef("name the messages, or give a filter or --all")
		}
		r.Selection = cmp.Or(strings.Join(selection, " "), "--all")
		unfit, err := a.addNames(ctx, r, names, past)
		switch {
		case err != nil:
			return err
		case dryRun:
			err = a.printEntries(ctx, r.Targets(), 0)
		default:
			err = a.carryOut(ctx, r, past)
		}
		if err == nil && unfit {
			return errReported
		}
		return err
	})
	return cmd
}

// addNames puts the named messages into the filter. One that does not exist stops everything, since
// the name may be mistyped; one that is past the action is only reported.
func (a *app) addNames(ctx context.Context, r *operate.Request, names []string, past string) (unfit bool, err error) {
	for _, name := range names {
		e, err := journal.ByName(ctx, a.pool, name)
		if err != nil {
			return false, err
		}
		r.Filter.Numbers = append(r.Filter.Numbers, e.Number)
		if !slices.Contains(r.Targets().Statuses, string(e.Status)) {
			warn("%s is %s, and is not %s.", e.Name, e.Status, past)
			unfit = true
		}
	}
	return unfit, nil
}

func (a *app) carryOut(ctx context.Context, r *operate.Request, past string) error {
	var result struct {
		Action   operate.Action `json:"action"`
		Selected int64          `json:"selected"`
		Changed  int64          `json:"changed"`
		AuditID  int64          `json:"audit_id"`
	}
	result.Action = r.Action
	err := pgx.BeginFunc(ctx, a.pool, func(tx pgx.Tx) (err error) {
		result.AuditID, result.Selected, err = operate.Submit(ctx, tx, *r)
		return err
	})
	if err != nil {
		return err
	}
	bar := progress(past, max(result.Selected, 1), false)
	for more := true; more; {
		if result.Changed, more, err = operate.Carry(ctx, a.pool, result.AuditID); err != nil {
			warn("The %s of %d messages is recorded, and a worker will finish it.", r.Action, result.Selected)
			return err
		}
		_ = bar.Set64(result.Changed)
	}
	_ = bar.Finish()
	return a.report(result, func() {
		a.say("%d %s", result.Changed, past)
		if moved := result.Selected - result.Changed; moved > 0 {
			a.say("%d had moved on in the meantime, and were left alone", moved)
		}
	})
}
