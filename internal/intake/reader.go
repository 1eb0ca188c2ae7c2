package intake

import (
	"context"
	"errors"
	"io"
	"iter"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format/edifact"
	"github.com/crosswalk/crosswalk/internal/format/unpack"
)

// Reader cuts one file, request or delivery into records.
type Reader func(context.Context, io.Reader) iter.Seq[Record]

// Format is what a sender says about its input. With no Mapping, that holds envelopes or EDIFACT.
type Format struct {
	Mapping, Export string
	// Charset overrides the one that an interchange declares, or that a CSV mapping names.
	Charset string
	// Headers came with the input. The mapping sees those that are no credentials.
	Headers map[string]string
	// OwnSource refuses a record with a message of another source than the mapping's.
	OwnSource bool
}

// NewReader returns the reader for a format.
func NewReader(cfg *config.Config, f Format) (Reader, error) {
	if f.Charset != "" && f.Mapping == "" {
		if _, err := edifact.ParseCharset(f.Charset); err != nil {
			return nil, err
		}
	}
	switch {
	case f.Mapping == "" && f.Export != "":
		return nil, errors.New("an export id goes with a mapping")
	case f.Mapping == "":
		return func(_ context.Context, r io.Reader) iter.Seq[Record] { return unmapped(r, cfg, f.Charset) }, nil
	}
	m, err := NewMapper(cfg, f)
	if err != nil {
		return nil, err
	}
	return m.Read, nil
}

func unmapped(r io.Reader, cfg *config.Config, charset string) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		for file, err := range unpack.Files(r) {
			if err != nil {
				yield(Record{Err: err})
				return
			}
			isEDIFACT, content := edifact.Detect(file)
			records := JSON(content, cfg.Rules())
			if isEDIFACT {
				records = edifactRecords(content, cfg, charset)
			}
			for record := range records {
				if record.Err = file.Place(record.Err); !yield(record) {
					return
				}
			}
		}
	}
}
