package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/ops/systemops"
	"github.com/crosswalk/crosswalk/internal/owner"
)

func (a *app) status() *cobra.Command {
	return &cobra.Command{
		Use:     "status",
		Short:   "Count messages, objects and identifiers, and say what is stuck",
		Example: "  starter status --json",
		Args:    cobra.NoArgs,
		RunE: a.online(func(ctx context.Context, _ []string) error {
			o, err := systemops.On(a.ops).Status(ctx)
			if err != nil {
				return err
			}
			return a.report(o, func() { printOverview(a.table(), &o) })
		}),
	}
}

func printOverview(t *table, o *systemops.Overview) {
	defer t.end()
	t.row("Messages", tally(o.Messages))
	t.field("Objects", counted(o.Objects))
	t.row("Identifiers", strconv.FormatInt(o.Identifiers, 10))
	t.field("Failures", counted(o.Failures))
	if e := o.Oldest; e != nil {
		t.row(
			"Oldest unfinished",
			fmt.Sprintf("%s, %s, accepted %s ago", e.Name, e.Status, time.Since(e.AcceptedAt).Round(time.Second)),
		)
	}
	for _, name := range slices.Sorted(maps.Keys(o.Queues)) {
		t.row("Queue "+name, tally(o.Queues[name]))
	}
	for _, s := range o.Sources {
		t.row("Source "+s.Name, s.String())
	}
	label := "Missing objects"
	for _, m := range o.Missing {
		t.row(label, fmt.Sprintf("%s %s blocks %d", m.Type, strings.Join(m.Identifiers, " "), m.Blocks))
		label = ""
	}
	label = "Crowded objects"
	for _, c := range o.Crowded {
		t.row(label, c.String())
		label = ""
	}
	label = "Placeholders in the map"
	for _, p := range o.Placeholders {
		t.row(label, p.String())
		label = ""
	}
	if o.Revision > 0 {
		t.row("Configuration", fmt.Sprintf("revision %d", o.Revision))
	}
	label = "Workers that take no work"
	for _, w := range o.Workers {
		if w.Problem != "" {
			t.row(label, w.Name+" cannot follow "+w.Problem)
			label = ""
		}
	}
	printSpace(t, o.Space)
}

// printSpace leaves out what is too small to matter.
func printSpace(t *table, spaces []owner.Space) {
	const megabyte = 1_000_000
	var total int64
	for _, s := range spaces {
		total += s.Bytes
	}
	t.row("Space", fmt.Sprintf("%.1f MB", float64(total)/megabyte))
	for _, s := range spaces {
		if s.Bytes < max(megabyte, total/100) {
			break
		}
		line := fmt.Sprintf("%.1f MB %s", float64(s.Bytes)/megabyte, s.What)
		if s.Setting != "" {
			line += " (" + s.Setting + ")"
		}
		t.row("", line)
	}
}

func counted[K ~string](counts map[K]int64) string {
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%d %s", counts[key], key))
	}
	return strings.Join(parts, ", ")
}
