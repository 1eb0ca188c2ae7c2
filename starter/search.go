package main

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/cli"
	"github.com/crosswalk/crosswalk/internal/csvfile"
	"github.com/crosswalk/crosswalk/internal/document"
	"github.com/crosswalk/crosswalk/internal/search"
	"github.com/crosswalk/crosswalk/internal/text"
)

// paging is the flags that search and worklist share.
type paging struct {
	limit   uint32
	after   string
	csv     bool
	columns []string
}

func (p *paging) addFlags(cmd *cobra.Command, limit uint32) {
	cmd.Flags().Uint32Var(&p.limit, "limit", limit, "at most this many; 0 means all")
	cmd.Flags().StringVar(&p.after, "after", "", "go on after this cursor of an earlier page")
	cmd.Flags().BoolVar(&p.csv, "csv", false, "print CSV that is safe in a spreadsheet")
	cmd.Flags().StringSliceVar(&p.columns, "columns", nil, "the fields to show, separated by commas")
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
			terms, err := search.Parse(document.New(a.config.Index.Definitions), args...)
			if err != nil {
				return cli.Usagef("%w", err)
			}
			return a.printHits(ctx, &p, search.Query{Terms: terms, Rows: rows}, search.Columns{}, func(*search.Hit) {})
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
			q, err := search.Worklist(&a.config.Index, document.New(a.config.Index.Definitions), args[0])
			if err != nil {
				return err
			}
			w := a.config.Index.Worklists[args[0]]
			return a.printHits(ctx, &p, q, search.Columns{Fields: w.Columns, State: true},
				func(h *search.Hit) { h.State = search.StateOf(w, time.Since(h.Time)) })
		}),
	}
	p.addFlags(cmd, 0)
	return cmd
}

func (a *app) printWorklists() error {
	type named struct {
		Name string `json:"name"`
	}
	return printList(a, []string{"NAME"}, func(n named) []string { return []string{n.Name} }, func(emit func(named) error) (err error) {
		for _, name := range slices.Sorted(maps.Keys(a.config.Index.Worklists)) {
			err = errors.Join(err, emit(named{name}))
		}
		return err
	})
}

func (a *app) printHits(ctx context.Context, p *paging, q search.Query, columns search.Columns, judge func(*search.Hit)) (err error) {
	if p.csv && a.json {
		return cli.Usagef("choose --csv or --json")
	}
	if q.After, err = search.ParseCursor(p.after); err == nil {
		err = columns.Choose(document.New(a.config.Index.Definitions), p.columns, q.Terms)
	}
	if err != nil {
		return cli.Usagef("%w", err)
	}
	q.Limit = int(p.limit)
	var last string
	var more bool
	each := func(emit func(search.Hit) error) (err error) {
		more, err = search.Each(q, func(q search.Query) ([]search.Hit, error) { return search.Page(ctx, a.pool, q) }, func(h search.Hit) error {
			judge(&h)
			last = h.Next
			return emit(h)
		})
		return err
	}
	if p.csv {
		w := csvfile.NewWriter(a.out)
		err = errors.Join(w.Write(columns.Header()...), each(func(h search.Hit) error { return w.Write(columns.Cells(h)...) }), w.Flush())
	} else {
		err = printList(a, strings.Fields(strings.ToUpper(strings.Join(columns.Header(), " "))), func(h search.Hit) []string {
			cells := columns.Cells(h)
			for i := range cells {
				cells[i] = text.Clip(cells[i], 120)
			}
			return cells
		}, each)
	}
	if err = errors.Join(err, a.out.Flush()); err == nil && more {
		warn("There are more. Go on with --after %s, or ask for all with --limit 0.", last)
	}
	return err
}
