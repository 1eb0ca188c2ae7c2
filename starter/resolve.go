package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/ops/sendops"
)

func (a *app) resolve() *cobra.Command {
	var input inputFlags
	cmd := &cobra.Command{
		Use:   "resolve FILE...",
		Short: "Say what messages would find and learn, and change nothing",
		Long: `Says what each message would find and learn if it were sent now, alone and under a new name.
It changes nothing. For a table it also names the row that would match, a value that a column cannot
hold, and the mapped paths that no record had. It cannot tell what any other handler would do.`,
		Example: `  starter resolve order.json
  starter show --json ERP/erp-1042 | jq .message | starter resolve -`,
		Args: cobra.MinimumNArgs(1),
		RunE: a.trying(func(ctx context.Context, files []string) error {
			return failIfAny(sendops.On(a.ops).Resolve(ctx, input.of(files), func(f sendops.Forecast) error {
				return a.report(f, func() { a.printForecast(&f) })
			}))
		}),
	}
	input.addFlags(cmd)
	return cmd
}

func (a *app) printForecast(f *sendops.Forecast) {
	a.say("%s: %s", f.Name, strings.TrimSpace(f.Outcome+" "+string(f.Reason)))
	t := a.table()
	defer t.end()
	t.row("  object", describeFinding(f.Finding))
	t.field("  learns", strings.Join(f.Learns, " "))
	for _, r := range f.Refs {
		t.row("  ref "+r.Ref, describeFinding(r))
	}
	t.field("  data", string(f.Data))
	t.field("  note", f.Note)
}

func describeFinding(f sendops.Finding) string {
	if len(f.ID) == 0 {
		return "empty"
	}
	s := strings.TrimSpace(f.Type + " " + strings.Join(f.ID, " ") + ": " + string(f.Verdict) + " " + f.ObjectID)
	if f.Deleted {
		s += " (deleted)"
	}
	return s
}
