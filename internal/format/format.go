// Package format reads a sender's file as a stream of records, each of them JSON. It knows nothing of messages.
// docs/connect/formats.md has the rules.
package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/crosswalk/crosswalk/internal/format/grid"
	"github.com/crosswalk/crosswalk/internal/format/unpack"
	"github.com/crosswalk/crosswalk/internal/text"
)

// Kind is a format, by its name in the configuration.
type Kind string

// The formats.
const (
	JSON Kind = "json"
	CSV  Kind = "csv"
	XLSX Kind = "xlsx"
	XML  Kind = "xml"
	Form Kind = "form"
	// Debezium is cut as JSON is. Its events are kept whole, and the mapping reads them.
	Debezium Kind = "debezium"
)

// HasRows reports whether the format's records are rows under a header.
func (k Kind) HasRows() bool { return k == CSV || k == XLSX }

// Record is one unit as its sender wrote it, or the fault found in its place.
type Record struct {
	// Line is where it begins: a line of the file, or a row of the sheet. 0 means the file as a whole.
	Line int
	// Number counts the records from 1. A bad one keeps its number, so that mending it renames no other.
	// A group has that of its first row.
	Number int
	// JSON is an object, a list of objects for a group of rows, or the text of an XML element that holds nothing else.
	// A row has all its columns, under the header's spelling, with null for an empty cell.
	// A JSON file's records are only cut out, and may not be well formed.
	JSON []byte
	Err  error
	// Incomplete says that the input was cut short or that a part of it was not read, so that records may be missing
	// beyond this one. Err is set too.
	Incomplete bool
	// Nearby, if set, reports whether any of the input's first records has a key.
	Nearby func(key string) bool
}

// Options says how to read an input. The fields down to Footer are the mapping's keys.
type Options struct {
	Format  Kind
	Records string
	Sheet   string
	Charset string
	GroupBy string
	// Header is the header's line, or 0 to have it found.
	Header int
	// Footer lists how the rows begin that are no data. If it is nil, rows that look like totals are refused.
	Footer []string

	// Columns lists the only columns that the caller reads, if it knows them. The header is then the first line that
	// has them all, and a fault in another column costs only that cell.
	Columns []string
	// Likely lists names that may be columns. Without Columns, they help to find the header.
	Likely []string
	// Prefixed lists the XML names with a prefix that the caller reads.
	Prefixed []string
	// MaxBytes and MaxDepth bound a record.
	MaxBytes, MaxDepth int
}

// Read yields the records of an input. It goes on after a bad one wherever it can tell where the next begins.
func Read(r io.Reader, o Options) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		if err := o.Check(); err != nil {
			yield(unread(0, err))
			return
		}
		// The numbers go on from one file of an archive to the next.
		before, last := 0, 0
		for file, err := range unpack.Files(r) {
			if err != nil {
				yield(unread(0, err))
				return
			}
			for record := range o.records(file) {
				if record.Err = file.Place(record.Err); record.Number > 0 {
					record.Number += before
					last = max(last, record.Number)
				}
				if !yield(record) {
					return
				}
			}
			before = last
		}
	}
}

func (o Options) records(r io.Reader) iter.Seq[Record] {
	switch o.Format {
	case JSON, Debezium:
		return jsonRecords(r, o)
	case CSV:
		return csvRecords(r, o)
	case XLSX:
		return xlsxRecords(r, o)
	case XML:
		return xmlRecords(r, o)
	case Form:
		return formRecords(r, o)
	}
	return slices.Values([]Record{unread(0, fmt.Errorf("there is no reader for the format %q", o.Format))})
}

// WithNearby reads a little ahead, so that each record can say which keys the others have.
func WithNearby(records iter.Seq[Record]) iter.Seq[Record] {
	const mostRecords, mostBytes = 1000, 2 << 20
	return func(yield func(Record) bool) {
		var held []Record
		var first []byte
		var known sync.Map
		nearby := func(key string) bool {
			has, asked := known.Load(key)
			if !asked {
				has = regexp.MustCompile(`"` + regexp.QuoteMeta(strings.ToValidUTF8(key, "")) + `"\s*:`).Match(first)
				known.Store(key, has)
			}
			return has.(bool)
		}
		release := func() bool {
			return !slices.ContainsFunc(held, func(r Record) bool { return !yield(r) })
		}
		ahead := true
		for r := range records {
			if r.Nearby = nearby; ahead {
				r.JSON, first = bytes.Clone(r.JSON), append(first, r.JSON...) // A reader may use its buffer again.
			}
			if held = append(held, r); ahead && len(held) < mostRecords && len(first) < mostBytes {
				continue
			}
			if ahead = false; !release() {
				return
			}
			held = held[:0]
		}
		release()
	}
}

// Check refuses a setting that is wrong, or that the format has no use for.
func (o Options) Check() error {
	for _, s := range []struct {
		key, formats string
		set, applies bool
	}{
		{"records", "json and xml", o.Records != "", o.Format == JSON || o.Format == XML},
		{"sheet", "xlsx", o.Sheet != "", o.Format == XLSX},
		{"charset", "csv", o.Charset != "", o.Format == CSV},
		{"group_by", "csv and xlsx", o.GroupBy != "", o.Format.HasRows()},
		{"header", "csv and xlsx", o.Header != 0, o.Format.HasRows()},
		{"footer", "csv and xlsx", o.Footer != nil, o.Format.HasRows()},
	} {
		if s.set && !s.applies {
			return fmt.Errorf("%s is for %s, and the format is %s", s.key, s.formats, o.Format)
		}
	}
	if slices.ContainsFunc(o.Footer, func(label string) bool { return strings.Trim(label, "*: ") == "" }) {
		return errors.New("each entry of footer needs the text that such a row begins with")
	}
	if o.Format == XML && o.Records != "" && !parseSelector(o.Records).valid() {
		return errors.New("records is the name of the repeated element, such as order, or a path to it, such as orders/order")
	}
	if o.Charset == "" {
		return nil
	}
	_, err := text.Charset(o.Charset)
	return err
}

// FoldColumn makes "System ID", "system_id" and "SystemID" one name, as a mapping's fields are matched with a row's keys.
func FoldColumn(name string) string { return grid.Fold(name) }

func unread(line int, err error) Record { return Record{Line: line, Err: err, Incomplete: true} }

func (o Options) tooLarge() error {
	return fmt.Errorf("the record is over the limit of %d bytes (CROSSWALK_MAX_MESSAGE_BYTES)", o.MaxBytes)
}
