package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/objectops"
)

func (a *app) erase() *cobra.Command {
	req := objectops.EraseRequest{Warn: func(sentence string) { warn("%s", sentence) }}
	cmd := &cobra.Command{
		Use:   "erase TYPE SYSTEM ENTITY",
		Short: "Remove an object and what was said about it, for good",
		Long: `Removes an object from its handler, from Crosswalk's tables and from Temporal, and keeps it from coming back.
It happens whole or not at all, and cannot be undone. Backups and logs are out of its reach.`,
		Example: `  starter erase customer CRM 42 --dry-run
  starter erase customer CRM 42 --by dpo --why "request 2291"`,
		Args: cobra.MatchAll(cobra.ExactArgs(3), noneEmpty),
		RunE: a.online(func(ctx context.Context, args []string) error {
			req.Key = ops.Key{Type: args[0], System: args[1], Entity: args[2]}
			r, err := objectops.On(a.ops).Erase(ctx, req)
			if err != nil {
				return err
			}
			return failIfAny(len(r.Blockers), a.report(r, func() { a.printErased(&r) }))
		}),
	}
	addAuthor(cmd, &req.By)
	flags := cmd.Flags()
	flags.BoolVar(&req.DryRun, "dry-run", false, "list what would go, and what blocks it, and change nothing")
	flags.StringArrayVar(&req.Also, "also", nil, "erase this message too, such as an unreadable delivery; may be repeated")
	flags.BoolVar(&req.WithoutHandler, "without-handler", false, "leave what the type's handler keeps, which you remove yourself")
	flags.BoolVar(&req.AtTargets, "at-targets", false, "first delete its records at the API targets")
	flags.BoolVar(&req.NoWait, "no-wait", false, "do not wait for Temporal to delete the workflows")
	return cmd
}

func (a *app) printErased(r *objectops.Erased) {
	t := a.table()
	rows := func(label string, values []string) {
		for _, v := range values {
			t.row(label, v)
			label = ""
		}
	}
	if r.Listing != nil {
		t.field("Objects", strings.Join(r.ObjectIDs, ", "))
		t.field("Identifiers", strings.Join(r.Identifiers, " "))
		rows("Messages that go", r.Messages)
		rows("Messages that change", r.Referring)
	}
	var counts []string
	for _, kind := range slices.Sorted(maps.Keys(r.Counts)) {
		counts = append(counts, fmt.Sprintf("%s: %d", kind, r.Counts[kind]))
	}
	if r.Runs != nil {
		counts = append(counts, fmt.Sprintf("workflow runs: %d", *r.Runs))
	}
	rows("In all", counts)
	t.field("Targets that have it", strings.Join(r.AtTargets, ", "))
	rows("Left", r.Left)
	rows("In the way", r.Blockers)
	t.end()
	switch {
	case len(r.Blockers) > 0:
		a.say("It cannot be erased, and nothing has changed.")
	case r.AuditID == 0:
		a.say("It can be erased, with the workflows of those messages. Nothing has changed.")
	case r.Runs == nil:
		a.say("Erased, as audit entry %d. A worker is deleting its workflows; see 'starter erasures list'.", r.AuditID)
	default:
		a.say("Erased, as audit entry %d.", r.AuditID)
	}
}

func (a *app) erasures() *cobra.Command {
	cmd := &cobra.Command{Use: "erasures", Short: "List erasures, and let an erased object in again"}
	cmd.AddCommand(a.listErasures())
	return cmd
}

func (a *app) listErasures() *cobra.Command {
	cells := func(e objectops.Erasure) []string {
		return []string{fmt.Sprint(e.AuditID), clock(e.At), e.Actor, e.Type, fmt.Sprint(e.KeptOut), fmt.Sprint(e.Pending), e.Why}
	}
	return &cobra.Command{
		Use:     "list",
		Short:   "List erasures, with the workflows that Temporal may still have",
		Example: "  starter erasures list",
		Args:    cobra.NoArgs,
		RunE: a.online(func(ctx context.Context, _ []string) error {
			return printList(a, []string{"ID", "WHEN", "WHO", "TYPE", "KEPT OUT", "PENDING", "WHY"}, cells,
				func(emit func(objectops.Erasure) error) error { return objectops.On(a.ops).Erasures(ctx, emit) })
		}),
	}
}
