package sendops

import (
	"cmp"
	"context"
	"errors"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/index/document"
	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/ops"
)

// Documents is what the index would make of one message. A row has the fields in which it differs from the header.
type Documents struct {
	File    string           `json:"file"`
	Header  document.Shown   `json:"header"`
	Rows    []document.Shown `json:"rows"`
	Updates []Update         `json:"updates,omitempty"`
	// Warnings includes what would have a send refuse the message.
	Warnings []string `json:"warnings,omitempty"`
}

// Update is what an answer would change in the documents that fit its terms.
type Update struct {
	Terms   document.Shown `json:"terms"`
	Changes document.Shown `json:"changes"`
}

// BuiltInDefinitions returns the index's own definitions, as YAML.
func BuiltInDefinitions() []byte { return document.BuiltIn }

// PreviewIndex streams the documents that files would give, and counts what it refused. It needs no server.
func PreviewIndex(ctx context.Context, cfg *config.Config, in Input, emit func(*Documents) error) (refused int, err error) {
	p := indexPreview{config: cfg, input: &in, definitions: document.New(&cfg.Index), emit: emit}
	p.reader, err = in.dryReader(cfg)
	if err != nil {
		return 0, err
	}
	for _, file := range in.Files {
		if err := p.file(ctx, file); err != nil {
			return p.refused, err
		}
	}
	return p.refused, nil
}

type indexPreview struct {
	config      *config.Config
	input       *Input
	reader      intake.Reader
	definitions *document.Definitions
	emit        func(*Documents) error
	refused     int
}

func (p *indexPreview) refuse(file string, line int, cause error) {
	p.input.refuse(file, line, cause)
	p.refused++
}

func (p *indexPreview) file(ctx context.Context, file ops.File) error {
	r, err := file.Open()
	if err != nil {
		p.refuse(file.Name, 0, err)
		return nil
	}
	defer func() { _ = r.Close() }()
	empty := true
	for record := range p.reader(ctx, r) {
		empty = false
		if err := p.record(file.Name, &record); err != nil {
			return err
		}
	}
	if empty {
		p.refuse(file.Name, 0, errors.New("the file holds no message"))
	}
	return nil
}

func (p *indexPreview) record(file string, r *intake.Record) error {
	if r.Err != nil && !errors.Is(r.Err, intake.ErrUnnamed) {
		p.refuse(file, r.Line, r.Err)
		return nil
	}
	for _, m := range r.Messages {
		docs, err := p.documents(file, r, m)
		if err != nil {
			p.refuse(file, r.Line, err)
		}
		if docs == nil {
			continue
		}
		if err := p.emit(docs); err != nil {
			return err
		}
	}
	return nil
}

// documents returns, with an error, those that were made before it.
func (p *indexPreview) documents(file string, r *intake.Record, m *message.Parsed) (_ *Documents, err error) {
	channel := p.config.Channel(m)
	header := document.Named(m.Type, m.Source, m.MessageID, m.Box, channel)
	if m.Generated {
		delete(header, "message_id")
	}
	var made *document.Documents
	if m.Interchange != nil {
		charset := cmp.Or(m.Interchange.Charset, p.config.Charset(channel))
		made, err = p.definitions.FromEDIFACT(header, m.Interchange.Raw, charset)
	} else {
		made, err = p.definitions.FromJSON(header, &m.Message)
	}
	if err != nil {
		return nil, err
	}
	docs := &Documents{File: file, Header: document.Shown(made.Header), Rows: []document.Shown{}, Warnings: r.Warnings}
	if r.Err != nil {
		docs.Warnings = append(docs.Warnings, r.Err.Error())
	}
	return docs, made.Walk(document.Visitor{
		Row: func(row document.Fields) error {
			docs.Rows = append(docs.Rows, document.Shown(row))
			return nil
		},
		Update: func(u document.Update) {
			docs.Updates = append(docs.Updates, Update{document.Shown(u.Terms), document.Shown(u.Changes)})
		},
	})
}
