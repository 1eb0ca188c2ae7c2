package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/ops/sendops"
)

// addCompleteFlags gives a command the flags of a complete export.
func (a *app) addCompleteFlags(cmd *cobra.Command, c *sendops.Completeness) {
	flags := cmd.Flags()
	flags.BoolVar(&c.Complete, "complete", false, "the files are all that the source has: send only news, and find what is missing")
	flags.StringVar(&c.Missing, "missing", "", "what to do about records that the previous export had: report (default) or delete")
	flags.StringVar(&c.MaxMissing, "max-missing", "", "delete nothing if more are missing: a share or a number (default 10%)")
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
