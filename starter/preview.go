package main

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/index/document"
	"github.com/crosswalk/crosswalk/internal/ops/sendops"
)

func (a *app) preview() *cobra.Command {
	var input inputFlags
	cmd := &cobra.Command{
		Use:     "preview FILE...",
		Short:   "Show the documents that files would give; needs no server",
		Example: "  starter index preview examples/market/utilmd.edi\n  starter index preview --charset utf-8 --json *.edi",
		Args:    cobra.MinimumNArgs(1),
		RunE: a.offlineWithFile(func(ctx context.Context, files []string) error {
			return failIfAny(sendops.PreviewIndex(ctx, a.config, input.of(files), func(docs *sendops.Documents) error {
				return a.report(docs, func() { printDocuments(a.table(), docs) })
			}))
		}),
	}
	input.addFlags(cmd)
	return cmd
}

func printDocuments(t *table, p *sendops.Documents) {
	defer t.end()
	t.row("file", p.File)
	delete(p.Header, "warning")
	t.row("header", spell(p.Header))
	t.row("rows", strconv.Itoa(len(p.Rows)))
	for i, row := range p.Rows {
		t.row("  "+strconv.Itoa(i+1), spell(row))
	}
	for _, u := range p.Updates {
		t.row("update", "where "+spell(u.Terms)+" set "+spell(u.Changes))
	}
	for _, w := range p.Warnings {
		t.row("warning", w)
	}
}

// spell writes a document as terms.
func spell(fields document.Shown) string {
	var terms []string
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		if len(fields[field]) > 0 {
			terms = append(terms, field+"="+strings.Join(fields[field], "|"))
		}
	}
	return strings.Join(terms, " ")
}
