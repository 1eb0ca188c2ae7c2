package main

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/ops/systemops"
)

func (a *app) check() *cobra.Command {
	var offline bool
	cmd := &cobra.Command{
		Use:     "check",
		Short:   "Check the configuration and each connection, and say what to mend",
		Example: "  CROSSWALK_CONFIG=crosswalk.yaml starter check",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			results := systemops.Check(cmd.Context(), offline)
			err := a.printChecks(results)
			if err == nil && slices.ContainsFunc(results, func(r systemops.Checked) bool { return !r.OK }) {
				err = errReported
			}
			return errors.Join(err, a.out.Flush())
		},
	}
	cmd.Flags().BoolVar(&offline, "offline", false, "check only the file, which needs no server and no secret")
	return cmd
}

// printChecks gives each of a check's problems a row, except in JSON.
func (a *app) printChecks(results []systemops.Checked) error {
	rows := results
	if !a.json {
		rows = nil
		for _, r := range results {
			for problem := range strings.SplitSeq(r.Problem, "\n") {
				rows = append(rows, systemops.Checked{Name: r.Name, OK: r.OK, Problem: problem, Note: r.Note})
			}
		}
	}
	return printList(a, []string{"CHECK", "RESULT"}, func(r systemops.Checked) []string {
		if r.Note != "" {
			return []string{r.Name, "ok, but " + r.Note}
		}
		if r.OK {
			return []string{r.Name, "ok"}
		}
		return []string{r.Name, strings.Join(strings.Fields(r.Problem), " ")}
	}, eachOf(rows))
}
