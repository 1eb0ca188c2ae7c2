package main

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/app/cli"
	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/text"
)

func (a *app) audit() *cobra.Command {
	var objectID string
	var limit uint32
	cmd := &cobra.Command{
		Use:     "audit",
		Short:   "List what operators did, newest first",
		Example: "  starter audit --object 17",
		Args:    cobra.NoArgs,
		RunE: a.online(func(ctx context.Context, _ []string) error {
			return printList(a, []string{"ID", "WHEN", "WHO", "ACTION", "CHANGED", "WHAT", "WHY"}, auditCells,
				func(emit func(audit.Entry) error) error { return a.ops.Audit(ctx, objectID, int(limit), emit) })
		}),
	}
	cmd.Flags().StringVar(&objectID, "object", "", "only what concerns this object id")
	cmd.Flags().Uint32Var(&limit, "limit", 100, "at most this many; 0 for all")
	return cmd
}

func auditCells(e audit.Entry) []string {
	d := e.Details
	what := []string{d.Selection, d.File, d.Type, text.List(d.Identifiers, 5)}
	if len(d.From) > 0 {
		what = append(what, "from "+strings.Join(d.From, ", "))
	}
	if d.ObjectID != "" {
		what = append(what, "to "+d.ObjectID)
	}
	what = slices.DeleteFunc(what, func(s string) bool { return s == "" })
	return []string{
		strconv.FormatInt(e.ID, 10),
		clock(e.At),
		e.Actor,
		e.Action,
		strconv.FormatInt(e.Changed, 10),
		strings.Join(what, " "),
		e.Why,
	}
}

// addAuthor gives a command the flags for the audit trail.
func addAuthor(cmd *cobra.Command, by *ops.Author) {
	cmd.Flags().StringVar(&by.Actor, "by", cli.UserName(), "who is doing this, for the audit trail")
	cmd.Flags().StringVar(&by.Why, "why", "", "why, for the audit trail")
}
