package main

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/document"
	"github.com/crosswalk/crosswalk/internal/intake"
)

// previewed is one message's documents. A row has the fields in which it differs from the header.
type previewed struct {
	File    string            `json:"file"`
	Header  document.Shown    `json:"header"`
	Rows    []document.Shown  `json:"rows"`
	Updates []previewedUpdate `json:"updates,omitempty"`
	// Warnings includes what would have a send refuse the message.
	Warnings []string `json:"warnings,omitempty"`
}

type previewedUpdate struct {
	Terms   document.Shown `json:"terms"`
	Changes document.Shown `json:"changes"`
}

func (a *app) preview() *cobra.Command {
	var input mapped
	cmd := &cobra.Command{
		Use:     "preview FILE...",
		Short:   "Show the documents that files would give; needs no server",
		Example: "  starter index preview examples/market/utilmd.edi\n  starter index preview --charset utf-8 --json *.edi",
		Args:    cobra.MinimumNArgs(1),
		RunE: a.offline(func(_ context.Context, files []string) error {
			reader, err := input.reader(a.config, files)
			if err != nil {
				return err
			}
			var s sending
			defs := document.New(a.config.Index.Definitions)
			for _, file := range files {
				r, done, err := openInput(file)
				if err != nil {
					s.refuse(file, 0, err)
					continue
				}
				fault := errors.New("the file holds no message")
				for record := range reader(r) {
					if fault = nil; !errors.Is(record.Err, intake.ErrUnnamed) && record.Err != nil {
						s.refuse(file, record.Line, record.Err)
					} else if err := a.previewRecord(defs, file, &record); err != nil {
						s.refuse(file, record.Line, err)
					}
				}
				if done(); fault != nil {
					s.refuse(file, 0, fault)
				}
			}
			if s.Refused > 0 {
				return errReported
			}
			return nil
		}),
	}
	input.addFlags(cmd)
	return cmd
}

func (a *app) previewRecord(defs *document.Definitions, file string, r *intake.Record) (err error) {
	m, channel := r.Message, a.config.Channel(r.Message)
	header := document.Named(m.Type, m.Source, m.MessageID, m.Box, channel)
	if m.Generated {
		delete(header, "message_id")
	}
	var docs *document.Documents
	if m.Interchange != nil {
		docs, err = defs.FromEDIFACT(header, m.Interchange.Raw, cmp.Or(m.Interchange.Charset, a.config.Charset(channel)))
	} else {
		docs, err = defs.FromJSON(header, &m.Message)
	}
	if err != nil {
		return err
	}
	p := previewed{File: file, Header: document.Shown(docs.Header), Rows: []document.Shown{}, Warnings: r.Warnings}
	if r.Err != nil {
		p.Warnings = append(p.Warnings, r.Err.Error())
	}
	err = docs.Walk(document.Visitor{
		Row: func(row document.Fields) error { p.Rows = append(p.Rows, document.Shown(row)); return nil },
		Update: func(u document.Update) {
			p.Updates = append(p.Updates, previewedUpdate{document.Shown(u.Terms), document.Shown(u.Changes)})
		},
	})
	return cmp.Or(err, a.report(p, func() { p.print(a.table()) }))
}

func (p *previewed) print(t *table) {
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
