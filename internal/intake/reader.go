package intake

import (
	"errors"
	"io"
	"iter"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/csvfile"
	"github.com/crosswalk/crosswalk/internal/mapping"
)

// Reader cuts one file, request or delivery into records.
type Reader func(io.Reader) iter.Seq[Record]

// NewReader returns the reader of a named mapping or, for "", that of the envelope.
func NewReader(cfg *config.Config, name, export string) (Reader, error) {
	rules := cfg.Rules()
	if name == "" {
		if export != "" {
			return nil, errors.New("an export id goes with a mapping")
		}
		return func(r io.Reader) iter.Seq[Record] { return JSON(r, rules) }, nil
	}
	m, err := mapping.New(cfg, name, export)
	if err != nil {
		return nil, err
	}
	if m.Format == config.JSON {
		return func(r io.Reader) iter.Seq[Record] { return jsonRecords(r, rules, m.FromJSON) }, nil
	}
	return func(r io.Reader) iter.Seq[Record] { return csvRecords(r, *m, rules.MaxMessageBytes) }, nil
}

func csvRecords(r io.Reader, m mapping.Mapping, longestRow int) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		file, err := csvfile.Open(r, m.Columns(), nil, longestRow)
		if err != nil {
			yield(Record{Err: err})
			return
		}
		m.Semicolons = file.Separator() == ';'
		for row := range file.Rows() {
			record := Record{Line: row.Line, Err: row.Err, Size: row.Size()}
			if row.Err == nil {
				record.Message, record.Err = m.FromRow(row)
			}
			if !yield(record) {
				return
			}
		}
	}
}
