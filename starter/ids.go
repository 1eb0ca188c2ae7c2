package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"
)

func (a *app) ids() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ids",
		Short: "Repair and move the id map",
		Long:  "Repairs and moves the id map. Every change is safe beside running workers, and is recorded for 'starter audit'.",
	}
	cmd.AddCommand(a.rewrite(), a.importMap(), a.exportMap())
	return cmd
}

// noneEmpty refuses an empty argument, which is usually an unset shell variable.
func noneEmpty(_ *cobra.Command, args []string) error {
	if i := slices.Index(args, ""); i >= 0 {
		return fmt.Errorf("argument %d is empty", i+1)
	}
	return nil
}
