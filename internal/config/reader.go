package config

import (
	"errors"

	"github.com/goccy/go-yaml/ast"

	"github.com/crosswalk/crosswalk/internal/format"
	"github.com/crosswalk/crosswalk/internal/format/debezium"
	"github.com/crosswalk/crosswalk/internal/message"
)

// Reader holds the keys of a mapping that say how its input is cut into records. docs/connect/formats.md describes them.
type Reader struct {
	Format  Format `yaml:"format"`
	Records Text   `yaml:"records"`
	Sheet   Text   `yaml:"sheet"`
	Charset Text   `yaml:"charset"`
	GroupBy Text   `yaml:"group_by"`
	// Header is the header's line. Footer lists how the rows begin that are no data.
	Header Count    `yaml:"header"`
	Footer []string `yaml:"footer"`
	// Schema describes the columns of change events that come without one.
	Schema map[string]LogicalType `json:",omitempty" yaml:"schema"`
}

// LogicalType is written like Date or Decimal(2).
type LogicalType struct{ *debezium.Schema }

// UnmarshalYAML implements yaml.NodeUnmarshaler.
func (t *LogicalType) UnmarshalYAML(node ast.Node) (err error) {
	t.Schema, err = debezium.ParseSchema(typed(node))
	return err
}

// Schemas returns Schema as package debezium takes it.
func (r Reader) Schemas() map[string]*debezium.Schema {
	schemas := make(map[string]*debezium.Schema, len(r.Schema))
	for column, t := range r.Schema {
		schemas[column] = t.Schema
	}
	return schemas
}

// Format is that of a sender's records.
type Format format.Kind

// The formats.
const (
	CSV      = Format(format.CSV)
	JSON     = Format(format.JSON)
	XLSX     = Format(format.XLSX)
	XML      = Format(format.XML)
	FormBody = Format(format.Form)
	Debezium = Format(format.Debezium)
)

// UnmarshalYAML implements yaml.NodeUnmarshaler.
func (f *Format) UnmarshalYAML(node ast.Node) error {
	return oneOf(node, f, CSV, JSON, XLSX, XML, FormBody, Debezium)
}

// HasRows reports whether the format's records are rows under a header.
func (f Format) HasRows() bool { return format.Kind(f).HasRows() }

// ReadOptions returns the keys as package format takes them. The caller adds the columns that it reads.
func (r Reader) ReadOptions(limits message.Limits) format.Options {
	return format.Options{
		Format: format.Kind(r.Format), Records: string(r.Records), Sheet: string(r.Sheet), Charset: string(r.Charset),
		GroupBy: string(r.GroupBy), Header: int(r.Header), Footer: r.Footer,
		MaxBytes: limits.MaxMessageBytes, MaxDepth: limits.MaxDepth,
	}
}

func (r Reader) checkReader() error {
	if r.Format == "" {
		return nil // The mapping reports that.
	}
	if r.Schema != nil && r.Format != Debezium {
		return errors.New("schema is for the format debezium")
	}
	return r.ReadOptions(message.Limits{}).Check()
}
