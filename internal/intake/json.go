package intake

import (
	"errors"
	"io"
	"iter"

	"github.com/crosswalk/crosswalk/internal/jsonstream"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/text"
)

// JSON reads messages from JSON Lines, an array, or pretty-printed objects.
func JSON(r io.Reader, rules message.Rules) iter.Seq[Record] {
	return jsonRecords(r, rules, rules.Parse)
}

func jsonRecords(r io.Reader, rules message.Rules, parse func([]byte) (*message.Parsed, error)) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		stream := jsonstream.New(text.Decode(r), rules.MaxMessageBytes)
		for {
			raw, err := stream.Next()
			if err != nil {
				if !errors.Is(err, io.EOF) {
					yield(Record{Err: err})
				}
				return
			}
			record := Record{Line: raw.Line, Err: raw.Err, Size: len(raw.Raw)}
			if raw.Err == nil {
				record.Message, record.Err = parse(raw.Raw)
			} else if errors.Is(raw.Err, jsonstream.ErrTooLarge) {
				record.Err = rules.TooLarge()
			}
			if syntax, ok := errors.AsType[*message.SyntaxError](record.Err); ok {
				record.Line += syntax.Line
			}
			if !yield(record) {
				return
			}
		}
	}
}
