package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/ops/objectops"
)

func (a *app) importMap() *cobra.Command {
	req := objectops.ImportRequest{Warn: warnLine}
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Add the rows of a CSV file to the id map",
		Long: `Adds the rows of a CSV file to the id map; - is standard input. The columns are type, system_id,
entity_id and object_id, and optionally system_name and deleted. Rows that give one identifier several
objects are stored and reported. Importing a file again adds nothing.`,
		Example: `  starter ids import legacy-map.csv --why "first load"`,
		Args:    cobra.ExactArgs(1),
		RunE: a.online(func(ctx context.Context, args []string) error {
			req.File = inputFile(args[0])
			t, err := objectops.On(a.ops).ImportMap(ctx, req)
			if err != nil {
				return err
			}
			return failIfAny(int(t.Refused), a.report(t, func() {
				a.say("%d added, %d there already, %d refused; %d are ambiguous", t.Added, t.Present, t.Refused, t.Ambiguous)
			}))
		}),
	}
	addAuthor(cmd, &req.By)
	return cmd
}

func (a *app) exportMap() *cobra.Command {
	var typ string
	cmd := &cobra.Command{
		Use:     "export",
		Short:   "Write the id map as CSV",
		Example: "  starter ids export --type customer > customers.csv",
		Args:    cobra.NoArgs,
		RunE: a.online(func(ctx context.Context, _ []string) error {
			if a.json {
				return objectops.On(a.ops).ExportMap(ctx, typ, func(r objectops.MapRow) error { return a.printJSON(r) })
			}
			return objectops.On(a.ops).ExportMapCSV(ctx, typ, a.out)
		}),
	}
	cmd.Flags().StringVar(&typ, "type", "", "only this type of object")
	return cmd
}
