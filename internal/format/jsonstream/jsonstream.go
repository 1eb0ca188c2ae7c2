// Package jsonstream cuts a file into JSON objects: JSON Lines, an array, pretty-printed objects, or a page's list.
// It only finds where records begin and end, so that a broken one costs nothing but itself.
package jsonstream

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
)

// The faults that a Record can carry. Faults inside a record are for its parser to find.
var (
	ErrTooLarge  = errors.New("the record is too large")
	ErrNotObject = errors.New("expected a JSON object, starting with {")
	ErrOpenArray = errors.New("the file is cut short: its array is never closed")
)

// Record is one object, or the fault found in its place.
type Record struct {
	Line int
	Raw  []byte
	Err  error
	// Unclosed says that the input ended inside it.
	Unclosed bool
}

// Reader reads records in memory bounded by the size limit.
type Reader struct {
	// SkipNulls passes over a null between records.
	SkipNulls bool

	in           *bufio.Reader
	limit        int
	line, column int
	indent       int // The column at which the last record began.
	inArray      bool
	err          error
	page         *page // Set if the records lie in pages.
	ended        bool
}

// New returns a reader of records of at most limit bytes.
func New(r io.Reader, limit int) *Reader {
	return &Reader{in: bufio.NewReader(r), limit: limit, line: 1}
}

// longestWindow is the most of a record that is looked at before it is given up as too large.
func (r *Reader) longestWindow() int {
	const lookahead = 4096
	return r.limit + lookahead
}

// Next returns the next record, or io.EOF after the last.
func (r *Reader) Next() (Record, error) {
	for !r.ended {
		if r.page != nil && !r.inArray {
			err := r.seekList()
			if _, ok := errors.AsType[PageError](err); ok {
				return Record{Line: r.page.line, Err: err}, nil
			}
			if err != nil {
				return Record{}, err
			}
		}
		window := r.peek(1)
		if len(window) == 0 {
			if r.inArray && errors.Is(r.err, io.EOF) {
				r.ended = true
				return Record{Line: r.line, Err: ErrOpenArray}, nil
			}
			return Record{}, r.err
		}
		switch c := window[0]; {
		case c == '{':
			return r.object()
		case c == '[' && !r.inArray, c == ']' && r.inArray:
			r.inArray = !r.inArray
			r.discard(window[:1])
		case isBlank(c) || c == ',':
			r.discard(window[:1])
		case c == 'n' && r.SkipNulls && nullLine.Match(r.peek(len("null\n"))):
			r.discard([]byte("null"))
		default:
			record := Record{Line: r.line, Err: ErrNotObject}
			r.skipStray()
			return record, nil
		}
	}
	return Record{}, io.EOF
}

// peek returns all that is buffered: n bytes or more, unless the input has ended.
func (r *Reader) peek(n int) []byte {
	if r.in.Buffered() < n && r.err == nil {
		// The buffer grows only for a record that needs it. The new one first drains the old.
		if n > r.in.Size() {
			r.in = bufio.NewReaderSize(r.in, min(4*r.in.Size(), r.longestWindow()))
		}
		_, r.err = r.in.Peek(n)
	}
	window, _ := r.in.Peek(r.in.Buffered())
	return window
}

func (r *Reader) discard(b []byte) {
	r.column += len(b)
	if i := bytes.LastIndexByte(b, '\n'); i >= 0 {
		r.line += bytes.Count(b, []byte{'\n'})
		r.column = len(b) - i - 1
	}
	_, _ = r.in.Discard(len(b)) // b is buffered.
}

func (r *Reader) object() (Record, error) {
	record := Record{Line: r.line}
	r.indent = r.column
	s := scanner{indent: r.indent}
	for {
		window := r.peek(s.offset + 1)
		ended := len(window) == s.offset
		if ended && !errors.Is(r.err, io.EOF) {
			return Record{}, r.err
		}
		found := s.scan(window) || ended
		end := s.offset
		if s.suspect > 0 && s.depth > 0 && (found || end > r.limit) {
			end, found = s.suspect, true
		}
		record.Unclosed = ended && end == s.offset
		if len(bytes.TrimRight(window[:end], " \t\r\n")) > r.limit || end >= r.longestWindow() {
			record.Err = ErrTooLarge
		}
		if found && record.Err == nil {
			record.Raw = bytes.Clone(window[:end])
		}
		if found || record.Err != nil {
			r.discard(window[:end])
			s.offset, s.suspect = 0, 0
		}
		if found {
			return record, nil
		}
	}
}

// skipStray passes over text that is not a record. It never stops at an object nested in that text,
// since a reference taken out of a message would itself read as a message.
func (r *Reader) skipStray() {
	s := scanner{}
	firstLine := r.line
	for lineStart := false; ; {
		window := r.peek(1)
		if len(window) == 0 {
			return
		}
		c := window[0]
		opens := c == '{' || c == '[' && !r.inArray
		if lineStart && r.column <= r.indent && (opens || c == ']' && r.inArray) {
			return
		}
		if r.inArray && r.line == firstLine && s.depth == 0 && !s.inString && (c == ',' || c == ']') {
			return
		}
		s.track(c)
		lineStart = c == '\n' || lineStart && isBlank(c)
		r.discard(window[:1])
	}
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' || c == '\r' || c == '\n' }

var nullLine = regexp.MustCompile(`^null(\s|[,\]]|$)`)
