package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/ops/sendops"
)

func (a *app) test() *cobra.Command {
	var update bool
	cmd := &cobra.Command{
		Use:   "test FOLDER",
		Short: "Compare what the mappings make of inputs with expected files; needs no server",
		Long: `Puts each input in FOLDER through its mapping, and compares the messages and the API targets' requests with
INPUT.expected.json. An input is FOLDER/MAPPING/ANY_NAME or FOLDER/MAPPING.EXTENSION; any other file in FOLDER holds
envelopes. INPUT.headers may give its headers, one to a line. It needs no server and no secret, and exits with 1 if a case fails.`,
		Example: `  CROSSWALK_CONFIG=crosswalk.yaml starter test cases --update
  CROSSWALK_CONFIG=crosswalk.yaml starter test cases`,
		Args: cobra.MatchAll(cobra.ExactArgs(1), noneEmpty),
		RunE: a.offlineWithFile(func(ctx context.Context, args []string) error {
			return failIfAny(sendops.RunCases(ctx, a.config, args[0], update, func(c sendops.Case) error {
				return a.report(c, func() { a.say("%-8s%s", c.Result, strings.TrimSuffix(c.File+": "+c.Problem, ": ")) })
			}))
		}),
	}
	cmd.Flags().BoolVar(&update, "update", false, "write the expected files from today's results")
	return cmd
}
