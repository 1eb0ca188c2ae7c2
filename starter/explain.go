package main

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/choose"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/text"
)

func (a *app) explain() *cobra.Command {
	return &cobra.Command{
		Use:     "explain TYPE SYSTEM ENTITY",
		Short:   "Say which source each of an object's values is from, and what the others say",
		Example: "  starter explain customer CRM 42",
		Args:    cobra.ExactArgs(3),
		RunE: a.online(func(ctx context.Context, args []string) error {
			e, err := a.ops.Explain(ctx, ops.Key{Type: args[0], System: args[1], Entity: args[2]})
			if err != nil {
				return err
			}
			return a.report(e, func() { a.printExplanation(e) })
		}),
	}
}

func (a *app) printExplanation(e *ops.Explanation) {
	var records []string
	for _, r := range e.Records {
		record := r.Source + " (" + r.Record + ")"
		if r.Deleted {
			record = r.Source + " (" + r.Record + ", deleted)"
		}
		records = append(records, record)
	}
	state := "has"
	if e.Deleted {
		state = "is deleted, and has"
	}
	a.say("%s %s %s records of: %s", e.Type, e.ObjectID, state, cmp.Or(strings.Join(records, ", "), "no source yet"))
	t := a.table()
	t.row("FIELD", "RULE", "VALUE", "SOURCE", "TIME", "MESSAGE")
	printReasons(t, "", e.Fields)
	printReasons(t, "reference ", e.Refs)
	t.end()
	if e.Pending != nil {
		a.say("The object does not have these values yet; 'starter recompute %s' applies them.", e.Type)
	}
}

func printReasons(t *table, prefix string, reasons map[string]*choose.Reason) {
	row := func(field, rule string, s choose.Said) {
		when := ""
		if s.Time != nil {
			when = clock(*s.Time)
		}
		t.row(field, rule, text.Clip(string(s.Value), 60), cmp.Or(s.Source, "none"), when, s.Message)
	}
	for _, name := range slices.Sorted(maps.Keys(reasons)) {
		r := reasons[name]
		row(prefix+name, r.Rule, r.Said)
		for _, other := range r.Others {
			row("", "  not", other)
		}
	}
}
