package format

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/crosswalk/crosswalk/internal/format/xmlstream"
	"github.com/crosswalk/crosswalk/internal/text"
)

// xmlReader looks for the repeated element. Without a name for that, the root is the one record.
type xmlReader struct {
	Options
	decoder  *xmlstream.Decoder
	selector selector
	// place is that of the records, once it is known.
	place  *place
	number int
	// open has the elements around the records, and passed some of their names.
	open   []xml.Name
	passed []string
}

func xmlRecords(r io.Reader, o Options) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		var start bytes.Buffer
		x, names := xmlReader{Options: o, selector: parseSelector(o.Records)}, &xmlstream.Names{Wanted: o.Prefixed}
		found := x.selector.look(io.TeeReader(io.LimitReader(r, surveyed), &start), o, names)
		var err error
		if x.place, err = found.choose(x.selector); err != nil {
			yield(unread(0, err))
			return
		}
		x.decoder = xmlstream.NewDecoder(io.MultiReader(&start, r), o.MaxBytes)
		x.decoder.Names = names
		record, err := x.next()
		for ; err == nil; record, err = x.next() {
			if !yield(record) {
				return
			}
		}
		switch {
		case !errors.Is(err, io.EOF):
			yield(unread(x.decoder.Line(), fmt.Errorf("%w; the rest of the file was not read", err)))
		case x.number == 0 && len(x.passed) == 0:
			yield(unread(0, errors.New("the file is empty")))
		case x.number == 0 && len(x.passed) > 1:
			// A wrong name must not pass for an export of nothing.
			yield(unread(0, fmt.Errorf("found no element %s, which the mapping's records names; there are %s",
				o.Records, text.List(x.passed, 10))))
		}
	}
}

func (x *xmlReader) next() (Record, error) {
	for {
		line := x.decoder.Line()
		token, err := x.decoder.Token()
		if err != nil {
			return Record{}, err
		}
		switch token := token.(type) {
		case xml.StartElement:
			if x.open = append(x.open, token.Name); x.takes() {
				return x.record(line, token)
			}
			if len(x.passed) < 100 && !slices.Contains(x.passed, token.Name.Local) {
				x.passed = append(x.passed, token.Name.Local)
			}
		case xml.EndElement:
			x.open = x.open[:len(x.open)-1]
		case xml.CharData:
			if len(x.open) == 0 && len(bytes.Trim(token, " \t\r\n\uFEFF")) > 0 {
				return Record{}, errors.New("bad XML: there is text outside the root element")
			}
			if xmlstream.UsesEntity(token) {
				return unread(x.decoder.Line(), xmlstream.ErrEntity), nil // It may stand for records.
			}
		}
	}
}

// takes passes over an element that only shares the records' name, in a namespace with a prefix.
func (x *xmlReader) takes() bool {
	if !x.selector.takes(x.open, x.decoder.Names) {
		return false
	}
	last := x.open[len(x.open)-1]
	return x.place == nil || x.place.space == last.Space || x.place.path != placeOf(x.open).path ||
		!strings.Contains(strings.TrimPrefix(x.decoder.Names.Prefixed(last), "{"+last.Space+"}"), ":")
}

func (x *xmlReader) record(line int, start xml.StartElement) (Record, error) {
	here := placeOf(x.open)
	if x.open = x.open[:len(x.open)-1]; x.place == nil && !x.selector.anywhere {
		x.place = &here
	}
	x.number++
	raw, fault, err := x.decoder.Element(start, x.MaxBytes, x.MaxDepth)
	switch {
	case x.place != nil && here != *x.place && x.Records != "":
		fault = x.selector.ambiguous([]string{x.place.path, here.path})
	case errors.Is(fault, xmlstream.ErrTooLarge) && (x.Records == "" || len(x.open) == 0):
		fault = fmt.Errorf("%w; if it holds many, set the mapping's records to their element", x.tooLarge())
	case errors.Is(fault, xmlstream.ErrTooLarge):
		fault = x.tooLarge()
	case errors.Is(fault, xmlstream.ErrTooDeep):
		fault = fmt.Errorf("nesting is over the limit of %d (CROSSWALK_MAX_DEPTH)", x.MaxDepth)
	}
	switch {
	case fault != nil && err != nil:
		return Record{}, fmt.Errorf("%w, and %w", fault, err)
	case fault != nil:
		raw = nil
	}
	return Record{Line: line, Number: x.number, JSON: raw, Err: fault}, err
}
