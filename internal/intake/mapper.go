package intake

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format"
	"github.com/crosswalk/crosswalk/internal/intake/mapping"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/message"
)

// Mapper puts the records of one input through a mapping. It is safe for concurrent use.
type Mapper struct {
	mapping *mapping.Mapping
	options format.Options
	source  string
	headers map[string]string
	// common is what its records' originals have in common.
	common journal.Original
}

// NewMapper returns the mapper for a format that names a mapping.
func NewMapper(cfg *config.Config, f Format) (*Mapper, error) {
	if err := cfg.Rules().CheckText(f.Export); err != nil {
		return nil, fmt.Errorf("the export id %w", err)
	}
	if err := cfg.Agrees("mappings." + f.Mapping); err != nil {
		return nil, err
	}
	named, err := mapping.New(cfg, f.Mapping, f.Export)
	if err != nil {
		return nil, err
	}
	m := &Mapper{
		mapping: named, options: named.Options(), source: SourceOf(cfg, f.Mapping), headers: Visible(f.Headers),
		common: journal.Original{Mapping: f.Mapping, Export: f.Export, OwnSource: f.OwnSource},
	}
	if f.Charset != "" {
		if m.options.Format != format.CSV {
			return nil, errors.New("a character set goes with EDIFACT, which needs no mapping, or with CSV")
		}
		m.options.Charset = f.Charset
		if err := m.options.Check(); err != nil {
			return nil, err
		}
	}
	if len(m.headers) > 0 {
		m.common.Headers, err = json.Marshal(m.headers)
	}
	return m, err
}

// MapperFor returns the mapper that puts a kept record through a mapping as it is today.
func MapperFor(cfg *config.Config, o *journal.Original) (*Mapper, error) {
	f := Format{Mapping: o.Mapping, Export: o.Export, OwnSource: o.OwnSource}
	if o.Headers != nil {
		if err := json.Unmarshal(o.Headers, &f.Headers); err != nil {
			return nil, err
		}
	}
	return NewMapper(cfg, f)
}

// SourceOf returns a mapping's source as its messages have it.
func SourceOf(cfg *config.Config, mapping string) string {
	return message.Normalize(string(cfg.Mappings[mapping].Source))
}

// SeesHeaders reports whether a mapping can read headers.
func SeesHeaders(cfg *config.Config, mapping string) bool { return cfg.Mappings[mapping].JQ != nil }

// Cut yields an input's records before they are mapped.
func (m *Mapper) Cut(r io.Reader) iter.Seq[format.Record] {
	if m.options.Format.HasRows() {
		return format.Read(r, m.options)
	}
	return format.WithNearby(format.Read(r, m.options))
}

// Read is a Reader.
func (m *Mapper) Read(ctx context.Context, r io.Reader) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		for record := range m.ReadUnmapped(ctx, r) {
			record.Map(ctx)
			if !yield(record) {
				return
			}
		}
	}
}

// ReadUnmapped is Read for a caller that can do without the messages of some records, and calls Map for the others.
func (m *Mapper) ReadUnmapped(ctx context.Context, r io.Reader) iter.Seq[Record] {
	return m.Unmapped(ctx, m.Cut(r))
}

// Reads reports whether the mapping reads a field of that name.
func (m *Mapper) Reads(field string) bool { return m.mapping.Reads(field) }

// Unmapped is ReadUnmapped for records that have been cut.
func (m *Mapper) Unmapped(ctx context.Context, records iter.Seq[format.Record]) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		watcher := m.mapping.Watch()
		for in := range records {
			record := m.unmapped(in)
			if in.Err != nil {
				record = m.Map(ctx, in)
			} else {
				record.watcher = watcher
			}
			if !yield(record) {
				return
			}
		}
	}
}

// Unmapped reports whether the record has been read, and has yet to get its messages.
func (r *Record) Unmapped() bool { return r.watcher != nil }

// Map gives an unmapped record its messages. The records of one input must take turns.
func (r *Record) Map(ctx context.Context) {
	if !r.Unmapped() {
		return
	}
	in := format.Record{Line: r.Line, Number: r.Original.Number, JSON: r.Original.JSON, Nearby: r.nearby}
	r.fill(ctx, in)
	r.Warnings, r.watcher = r.watcher.Warnings(in, r.Messages), nil
}

// ReadDelivery reads all the records of a delivery. Only a page may have none.
func (m *Mapper) ReadDelivery(ctx context.Context, body []byte) ([]Record, error) {
	records, err := Collect(m.Read(ctx, bytes.NewReader(body)))
	if err == nil && len(records) == 0 && (m.mapping.Records == "" || len(body) == 0) {
		return nil, errNoMessage
	}
	return records, err
}

// Map makes the messages of one record.
func (m *Mapper) Map(ctx context.Context, in format.Record) Record {
	r := m.unmapped(in)
	r.fill(ctx, in)
	return r
}

func (m *Mapper) unmapped(in format.Record) Record {
	r := Record{Line: in.Line, Size: len(in.JSON) + len(m.common.Headers), mapper: m, nearby: in.Nearby}
	if in.Err == nil {
		original := m.common
		original.Number, original.JSON = in.Number, bytes.Clone(in.JSON) // A reader may use its buffer again.
		r.Original = &original
	}
	return r
}

func (r *Record) fill(ctx context.Context, in format.Record) {
	m := r.mapper
	r.Name, r.Messages, r.Err = m.mapping.Messages(ctx, in, m.headers)
	if m.mapping.Format == config.JSON || m.mapping.Format == config.Debezium {
		r.Line = lineOf(r.Line, r.Err)
	}
	for _, made := range r.Messages {
		r.Size += len(made.Data)
		if made.Contributions != nil {
			r.Messages, r.Err = nil, errors.New("a mapping cannot write Contributions, which speak for other sources")
			break
		}
		if m.common.OwnSource && made.Source != m.source {
			r.Messages, r.Err = nil, fmt.Errorf("a message has the source %q, and this sender may send only as %q", made.Source, m.source)
			break
		}
	}
}

// InExport maps a record again, under another export id.
func (r *Record) InExport(ctx context.Context, cfg *config.Config, export string) Record {
	original := *r.Original
	original.Export = export
	m, err := MapperFor(cfg, &original)
	if err != nil {
		return Record{Line: r.Line, Err: err, mapper: r.mapper}
	}
	return m.Map(ctx, format.Record{Line: r.Line, Number: original.Number, JSON: original.JSON, Nearby: r.nearby})
}

// Key tells a repeat of a record whose messages are named after what they are about, and so may all have other names
// than the first time. It is nil for any other record.
func (r *Record) Key() []byte {
	if r.mapper == nil || r.mapper.mapping.JQ == nil || r.Err != nil || len(r.Messages) == 0 {
		return nil
	}
	return key(r.mapper.source, r.Name)
}

func key(source, name string) []byte {
	sum := sha256.Sum256([]byte(source + "\x00" + name))
	return sum[:16]
}

// KeysOf returns the keys that a record written as SOURCE/NAME may have, since both parts may hold slashes.
func KeysOf(written string) (keys [][]byte) {
	for i, c := range written {
		if c == '/' {
			keys = append(keys, key(message.Normalize(written[:i]), written[i+1:]))
		}
	}
	return keys
}

// CutPage returns the records of a page, or why it is none. A page may be empty.
func (m *Mapper) CutPage(page []byte) (records []format.Record, _ error) {
	if len(bytes.TrimSpace(page)) == 0 {
		return nil, nil
	}
	for r := range m.Cut(bytes.NewReader(page)) {
		if r.Incomplete {
			return nil, r.Err
		}
		r.JSON = bytes.Clone(r.JSON) // A reader may use its buffer again.
		records = append(records, r)
	}
	return records, nil
}
