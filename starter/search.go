package main

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/app/cli"
	"github.com/crosswalk/crosswalk/internal/format/csvfile"
	"github.com/crosswalk/crosswalk/internal/index/search"
	"github.com/crosswalk/crosswalk/internal/ops/indexops"
	"github.com/crosswalk/crosswalk/internal/text"
)

// paging is the flags that search and worklist share.
type paging struct {
	indexops.Page
	limit uint32
	csv   bool
}

func (p *paging) addFlags(cmd *cobra.Command, limit uint32) {
	cmd.Flags().Uint32Var(&p.limit, "limit", limit, "at most this many; 0 means all")
	cmd.Flags().StringVar(&p.After, "after", "", "go on after this cursor of an earlier page")
	cmd.Flags().BoolVar(&p.csv, "csv", false, "print CSV that is safe in a spreadsheet")
	cmd.Flags().StringSliceVar(&p.Columns, "columns", nil, "the fields to show, separated by commas")
}

func (a *app) search() *cobra.Command {
	var p paging
	var rows bool
	cmd := &cobra.Command{
		Use:   "search FIELD=VALUE...",
		Short: "Find messages and their transactions in the index, newest first",
		Long: `Finds the documents that fit every term. A row has its header's fields too.

  FIELD=VALUE    exactly; A|B for either      FIELD=A..B    from A to B, both included
  FIELD=VAL*     by its beginning             FIELD>=A      also >, <= and <
  FIELD!=VALUE   without the value            FIELD!=*      without the field
  FIELD==VALUE   exactly, with *, | and .. as plain text`,
		Example: `  starter search location=51238696781
  starter search type=UTILMD 'date>=2026-05-01' 'transaction=V-17*' --columns transaction,answer
  starter search id=CRM:42 --csv --limit 0`,
		Args: cobra.MinimumNArgs(1),
		RunE: a.online(func(ctx context.Context, args []string) error {
			listing, err := indexops.On(a.ops).Search(indexops.SearchRequest{Terms: args, Rows: rows, Page: p.Page})
			if err != nil {
				return err
			}
			return a.printHits(ctx, &p, listing)
		}),
	}
	p.addFlags(cmd, 50)
	cmd.Flags().BoolVar(&rows, "rows", false, "list a message's rows even where its header alone fits")
	return cmd
}

func (a *app) worklist() *cobra.Command {
	var p paging
	cmd := &cobra.Command{
		Use:     "worklist [NAME]",
		Short:   "Show a work list of the configuration, oldest first, or name them all",
		Example: "  starter worklist unanswered --csv",
		Args:    cobra.MaximumNArgs(1),
		RunE: a.online(func(ctx context.Context, args []string) error {
			if len(args) == 0 {
				return a.printWorklists()
			}
			listing, err := indexops.On(a.ops).Worklist(args[0], p.Page)
			if err != nil {
				return err
			}
			return a.printHits(ctx, &p, listing)
		}),
	}
	p.addFlags(cmd, 0)
	return cmd
}

func (a *app) printWorklists() error {
	type named struct {
		Name string `json:"name"`
	}
	var all []named
	for _, name := range indexops.On(a.ops).Worklists() {
		all = append(all, named{name})
	}
	return printList(a, []string{"NAME"}, func(n named) []string { return []string{n.Name} }, eachOf(all))
}

func (a *app) printHits(ctx context.Context, p *paging, listing *indexops.Listing) (err error) {
	if p.csv && a.json {
		return cli.Usagef("choose --csv or --json")
	}
	var next string
	columns := listing.Columns
	each := func(emit func(search.Hit) error) (err error) {
		next, err = listing.Each(ctx, int(p.limit), emit)
		return err
	}
	if p.csv {
		w := csvfile.NewWriter(a.out)
		err = errors.Join(w.Write(columns.Header()...), each(func(h search.Hit) error { return w.Write(columns.Cells(h)...) }),
			w.Flush())
	} else {
		err = printList(a, strings.Fields(strings.ToUpper(strings.Join(columns.Header(), " "))), func(h search.Hit) []string {
			cells := columns.Cells(h)
			for i := range cells {
				cells[i] = text.Clip(cells[i], 120)
			}
			return cells
		}, each)
	}
	if err := errors.Join(err, a.out.Flush()); err != nil {
		return err
	}
	if next != "" {
		warn("There are more. Go on with --after %s, or ask for all with --limit 0.", next)
	}
	return nil
}
