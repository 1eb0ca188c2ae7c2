package format

import (
	"bytes"
	"errors"
	"io"
	"iter"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/crosswalk/crosswalk/internal/format/jsonpath"
	"github.com/crosswalk/crosswalk/internal/format/jsonstream"
)

func jsonRecords(r io.Reader, o Options) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		r, err := OpenJSON(r)
		if err != nil {
			yield(unread(0, err))
			return
		}
		stream := o.jsonStream(r)
		stream.SkipNulls = o.Format == Debezium // Tombstones, as a console consumer prints them.
		for number := 0; ; {
			raw, err := stream.Next()
			if errors.Is(err, io.EOF) {
				return
			}
			if err != nil {
				yield(unread(0, err))
				return
			}
			record := Record{Line: raw.Line, JSON: raw.Raw, Err: raw.Err}
			_, inPage := errors.AsType[jsonstream.PageError](raw.Err)
			switch {
			case inPage || errors.Is(raw.Err, jsonstream.ErrOpenArray):
				record.Incomplete = true
			case errors.Is(raw.Err, jsonstream.ErrTooLarge):
				record.Err, record.Incomplete = o.tooLarge(), raw.Unclosed
			case raw.Unclosed && endsEarly(raw.Raw):
				record.Line += bytes.Count(bytes.TrimSpace(raw.Raw), []byte("\n"))
				record.Err, record.Incomplete = errors.New("the record is cut short"), true
			}
			if !inPage && !errors.Is(raw.Err, jsonstream.ErrNotObject) {
				number++
				record.Number = number
			}
			if !yield(record) {
				return
			}
		}
	}
}

func (o Options) jsonStream(r io.Reader) *jsonstream.Reader {
	if o.Records == "" {
		return jsonstream.New(r, o.MaxBytes)
	}
	return jsonstream.NewPages(r, o.MaxBytes, jsonpath.Split(o.Records))
}

// endsEarly tells a record that was cut from one that is broken, whose fault its parser describes better.
func endsEarly(raw []byte) bool {
	_, err := jsontext.NewDecoder(bytes.NewBuffer(bytes.TrimSpace(raw))).ReadValue()
	return errors.Is(err, io.ErrUnexpectedEOF)
}
