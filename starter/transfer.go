package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/repair"
)

func (a *app) importMap() *cobra.Command {
	var im repair.Import
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Add the rows of a CSV file to the id map",
		Long: `Adds the rows of a CSV file to the id map; - is standard input. The columns are type, system_id,
entity_id and object_id, and optionally system_name and deleted. Rows that give one identifier several
objects are stored and reported. Importing a file again adds nothing.`,
		Example: `  starter ids import legacy-map.csv --why "first load"`,
		Args:    cobra.ExactArgs(1),
		RunE: a.online(func(ctx context.Context, args []string) error {
			r, done, err := openInput(args[0])
			if err != nil {
				return err
			}
			defer done()
			im.Pool, im.Rules, im.File = a.pool, a.config.Rules(), args[0]
			im.Report = func(line int, problem error) { warn("%s:%d: %v", im.File, line, problem) }
			t, err := im.Run(ctx, r)
			if err != nil {
				return fmt.Errorf("%s: %w", im.File, err)
			}
			err = a.report(t, func() {
				a.say("%d added, %d there already, %d refused; %d are ambiguous", t.Added, t.Present, t.Refused, t.Ambiguous)
			})
			if err == nil && t.Refused > 0 {
				return errReported
			}
			return err
		}),
	}
	addAuthor(cmd, &im.By)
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
				return identity.Export(ctx, a.pool, typ, func(r identity.Row) error {
					return a.printJSON(exportedRow{r.Type, r.SystemID, r.EntityID, r.ID, r.SystemName, r.Deleted})
				})
			}
			return repair.Export(ctx, a.pool, typ, a.out)
		}),
	}
	cmd.Flags().StringVar(&typ, "type", "", "only this type of object")
	return cmd
}

type exportedRow struct {
	Type       string `json:"type"`
	SystemID   string `json:"system_id"`
	EntityID   string `json:"entity_id"`
	ObjectID   string `json:"object_id"`
	SystemName string `json:"system_name"`
	Deleted    bool   `json:"deleted"`
}
