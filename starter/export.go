package main

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/ops/sendops"
)

// addCompleteFlags gives a command the flags of a complete export.
func (a *app) addCompleteFlags(cmd *cobra.Command, c *sendops.Completeness) {
	flags := cmd.Flags()
	flags.BoolVar(&c.Complete, "complete", false, "the files are all that the source has: send only news, and find what is missing")
	flags.StringVar(&c.Missing, "missing", "", "what to do about records that the source has sent before: report (default) or delete")
	flags.StringVar(&c.MaxMissing, "max-missing", "", "delete nothing if more are missing: a share or a number (default 10%)")
	flags.StringVar(&c.MaxChanged, "max-changed", "", "store nothing if more objects would change or go: a share or a number")
	offer(cmd, "missing", []string{"report", "delete"})
	c.Report = func(m sendops.MissingRecord) {
		say := a.say
		if a.json {
			say = warn
		}
		if m.Note == "" {
			say("missing: %s %s:%s", m.Type, m.System, m.Entity)
		} else {
			say("missing: %s %s:%s (not deleted: %s)", m.Type, m.System, m.Entity, m.Note)
		}
	}
}

// failOfSend ends a send that has printed its result with status 1 if any of it was refused.
func failOfSend(sent *sendops.Sent, err error) error {
	if sent.Exported != nil && sent.Problem != "" {
		warn("Nothing is deleted, since %s.", sent.Problem)
		return cmp.Or[error](err, errReported)
	}
	// Its source may go on exporting an erased object every night.
	if sent.Exported != nil {
		return failIfAny(sent.Refused-sent.Erased, err)
	}
	return failIfAny(sent.Refused, err)
}

// orLook gives a command that stores files its --dry-run.
func (a *app) orLook(cmd *cobra.Command, input *inputFlags) {
	dryRun, store := cmd.Flags().Bool("dry-run", false, "count what would change, with examples, and store nothing"), cmd.RunE
	look := a.online(func(ctx context.Context, files []string) error {
		l, err := sendops.On(a.ops).Look(ctx, input.of(files))
		if err != nil {
			return err
		}
		err = a.report(l, func() {
			a.say("%d new, %d changed, %d unchanged, %d deleted, %d restored", l.New, l.Changed, l.Unchanged, l.Deleted, l.Restored)
			a.say("%d records, %d refused, %d duplicates, %d missing", l.Records, l.Refused, l.Duplicates, l.Missing)
			for _, line := range l.Lines() {
				a.say("%s", line)
			}
			a.say("Nothing was stored.")
		})
		switch {
		case l.TooMany != "":
			warn("Nothing would be stored, since %s.", l.TooMany)
		case l.Problem != "":
			warn("Nothing would be deleted, since %s.", l.Problem)
		default:
			return failIfAny(l.Refused, err)
		}
		return cmp.Or[error](err, errReported)
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *dryRun {
			return look(cmd, args)
		}
		return store(cmd, args)
	}
}
