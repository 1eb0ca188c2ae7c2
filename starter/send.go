package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/sendops"
)

func (a *app) send() *cobra.Command {
	var input inputFlags
	var w waiting
	cmd := &cobra.Command{
		Use:   "send FILE...",
		Short: "Store messages and start their workflows",
		Long: `Stores messages and starts their workflows. A file holds JSON Lines, an array, or pretty-printed
objects, or EDIFACT; - is standard input. A bad record is reported with its line, and the others go on.
Sending a file again is safe for every message that has a MessageID.`,
		Example: `  starter send --wait --timeout 5m customers.jsonl orders.jsonl
  starter send --mapping erp-customers --export 2026-05-01 customers.csv
  starter send --mapping erp-customers --complete --missing delete customers.csv
  echo '{"Type":"customer","Id":[{"SystemID":"CRM","EntityID":42}]}' | starter send -`,
		Args: cobra.MinimumNArgs(1),
		RunE: a.online(func(ctx context.Context, files []string) error {
			sent, err := sendops.On(a.ops).Send(ctx, input.of(files))
			if err != nil {
				return err
			}
			if w.wait {
				return a.waitAndReport(ctx, sent, ops.WaitRequest{Timeout: w.timeout})
			}
			warnOfGeneratedIDs(sent)
			return failOfSend(sent, a.reportSent(sent, nil))
		}),
	}
	input.addFlags(cmd)
	a.addCompleteFlags(cmd, &input.Completeness)
	a.orLook(cmd, &input)
	w.addFlags(cmd, true)
	return cmd
}

func warnOfGeneratedIDs(s *sendops.Sent) {
	if s.GeneratedIDs > 0 {
		warn("%d of the messages had no MessageID and were given one, so repeats of them will not be recognised.", s.GeneratedIDs)
	}
}

// reportSent prints a send's result, with the statuses at the end of its wait if it had one.
func (a *app) reportSent(s *sendops.Sent, statuses map[status.Status]int64) error {
	result := struct {
		*sendops.Sent
		Messages map[status.Status]int64 `json:"messages,omitempty"`
	}{s, statuses}
	return a.report(result, func() {
		a.say("%d accepted, %d duplicates, %d refused", s.Accepted, s.Duplicates, s.Refused)
		if e := s.Exported; e != nil {
			a.say("%d new, %d changed, %d unchanged, %d missing, %d deleted", e.New, e.Changed, e.Unchanged, e.Missing, e.Deleted)
		}
		if s.Empty > 0 || s.Exported == nil && s.Records > 0 && s.Records != s.Accepted+s.Duplicates+s.Refused {
			a.say("%d records, %d of them without a message", s.Records, s.Empty)
		}
		if len(statuses) > 0 {
			a.say("%s", tally(statuses))
		}
	})
}
