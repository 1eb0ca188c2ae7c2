package intake

import (
	"errors"
	"io"
	"iter"

	"github.com/crosswalk/crosswalk/internal/format"
	"github.com/crosswalk/crosswalk/internal/format/jsonstream"
	"github.com/crosswalk/crosswalk/internal/message"
)

// JSON reads messages from JSON Lines, an array, or pretty-printed objects.
func JSON(r io.Reader, rules message.Rules) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		r, err := format.OpenJSON(r)
		if err != nil {
			yield(Record{Err: err})
			return
		}
		stream := jsonstream.New(r, rules.MaxMessageBytes)
		for {
			raw, err := stream.Next()
			if err != nil {
				if !errors.Is(err, io.EOF) {
					yield(Record{Err: err})
				}
				return
			}
			record := Record{Err: raw.Err}
			if raw.Err == nil {
				record = Single(rules.Parse(raw.Raw))
			} else if errors.Is(raw.Err, jsonstream.ErrTooLarge) {
				record.Err = rules.TooLarge()
			}
			record.Line, record.Size = lineOf(raw.Line, record.Err), len(raw.Raw)
			if !yield(record) {
				return
			}
		}
	}
}

// lineOf returns the line of a record's error, given the line where the record begins.
func lineOf(start int, err error) int {
	if syntax, ok := errors.AsType[*message.SyntaxError](err); ok {
		return start + syntax.Line
	}
	return start
}
