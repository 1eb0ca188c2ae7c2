package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/ops/sendops"
)

func (a *app) mapping() *cobra.Command {
	cmd := &cobra.Command{Use: "mapping", Short: "Try a mapping out"}
	cmd.AddCommand(a.tryMapping())
	return cmd
}

func (a *app) tryMapping() *cobra.Command {
	var input inputFlags
	var headers []string
	cmd := &cobra.Command{
		Use:   "try NAME [FILE...]",
		Short: "Show the messages that a mapping makes of each record; needs no server",
		Long: `Shows the messages that a mapping makes of each record, or why it refuses the record. It needs no server
and stores nothing. With no file, or with -, it reads standard input. It exits with 1 if a record was refused.`,
		Example: `  starter mapping try erp-customers customers.csv
  starter mapping try shopify -H 'X-Shopify-Topic: orders/create' -H 'X-Shopify-Webhook-Id: 1' < order.json`,
		Args: cobra.MinimumNArgs(1),
		RunE: a.offlineWithFile(func(ctx context.Context, args []string) (err error) {
			input.Mapping = args[0]
			if input.Headers, err = sendops.ParseHeaders(headers); err != nil {
				return err
			}
			files := args[1:]
			if len(files) == 0 {
				files = []string{"-"}
			}
			return failIfAny(sendops.TryMapping(ctx, a.config, input.of(files), func(t *sendops.Tried) error {
				return a.report(t, func() { a.printTried(t) })
			}))
		}),
	}
	cmd.Flags().StringArrayVarP(&headers, "header", "H", nil, "a header for $headers, as 'NAME: VALUE'; may be repeated")
	cmd.Flags().StringVar(&input.Export, "export", "", "the export id, for the names of records that have no message id")
	return cmd
}

func (a *app) printTried(t *sendops.Tried) {
	at := sendops.Remark{File: t.File, Line: t.Line, Cause: t.Record}
	switch {
	case t.Error != "":
		at.Cause = "refused: " + t.Error
	case len(t.Messages) == 0:
		at.Cause = "no message"
	}
	a.say("%s", at)
	for _, m := range t.Messages {
		a.say("  %s", m)
	}
	for _, w := range t.Warnings {
		a.say("  warning: %s", w)
	}
}
