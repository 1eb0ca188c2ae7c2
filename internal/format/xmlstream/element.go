package xmlstream

import (
	"bytes"
	"encoding/xml"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// The faults that cost only one element.
var (
	ErrTooLarge = errors.New("the element is too large")
	ErrTooDeep  = errors.New("the element is nested too deeply")
	ErrEntity   = errors.New("an entity that the document declares is used here; the limit on those is 0, so write out its text")
)

// UsesEntity reports whether a text stood for a declared entity.
func UsesEntity(text []byte) bool { return bytes.Contains(text, []byte(entityMark)) }

const blanks = " \t\r\n"

// Element reads the element that has just begun, and returns it as JSON. After a fault the decoder stands
// at the element's end. After an error it cannot go on.
func (d *Decoder) Element(start xml.StartElement, maxBytes, maxDepth int) (raw []byte, fault, err error) {
	outside := len(d.open) - 1
	d.text = d.text[:0]
	open := []*element{d.newElement(start)}
	for size := open[0].size(); fault == nil; {
		token, err := d.Token()
		if err != nil {
			return nil, nil, err
		}
		top := open[len(open)-1]
		switch token := token.(type) {
		case xml.StartElement:
			d.part(token.Name)
			open = append(open, d.newElement(token))
			size += open[len(open)-1].size()
		case xml.CharData:
			size += d.addText(top, token)
		case xml.EndElement:
			open, raw = open[:len(open)-1], d.json(top)
			if len(open) == 0 {
				return raw, check(raw, maxBytes), nil
			}
			if top.hasText && top.members != nil {
				size += len(d.text) - top.textFrom
			}
			d.part(top.name)
			d.Names.meet(open[len(open)-1].name, "", top.name)
			open[len(open)-1].members = append(open[len(open)-1].members, member{name: top.name, value: raw})
		}
		if size > maxBytes || d.Cut {
			fault = ErrTooLarge
		} else if len(open) > maxDepth {
			fault = ErrTooDeep
		}
	}
	for len(d.open) > outside {
		if _, err := d.Token(); err != nil {
			return nil, fault, err
		}
	}
	return nil, fault, nil
}

// addText returns the bytes that count. Indentation between children is no text, and only keeps words apart.
func (d *Decoder) addText(e *element, text []byte) int {
	if e.hasText = e.hasText || len(bytes.Trim(text, blanks)) > 0; e.hasText {
		d.text = append(d.text, text...)
		return len(text)
	}
	if len(d.text) > 0 && !strings.Contains(blanks, string(d.text[len(d.text)-1:])) {
		d.text = append(d.text, ' ')
	}
	return 0
}

// inline lists the markup that stands within a word or a line. Any other element parts the texts around it.
var inline = strings.Fields("a abbr b big bold code em emphasis font i italic mark s small span strike strong sub sup tt u")

// partMark stands in a text where an element has begun or ended. XML cannot hold it.
const partMark = "\x00"

func (d *Decoder) part(name xml.Name) {
	if !bytes.HasSuffix(d.text, []byte(partMark)) && !slices.ContainsFunc(inline, func(s string) bool { return strings.EqualFold(s, name.Local) }) {
		d.text = append(d.text, partMark...)
	}
}

// joinParts makes a line break of each mark that has no blank beside it.
func joinParts(text []byte) string {
	var out []byte
	for part := range bytes.SplitSeq(text, []byte(partMark)) {
		if len(out) > 0 && len(part) > 0 && !bytes.ContainsAny(out[len(out)-1:], blanks) && !bytes.ContainsAny(part[:1], blanks) {
			out = append(out, '\n')
		}
		out = append(out, part...)
	}
	return string(bytes.Trim(out, blanks))
}

func check(raw []byte, maxBytes int) error {
	switch {
	case len(raw) > maxBytes:
		return ErrTooLarge
	case UsesEntity(raw):
		return ErrEntity
	}
	return nil
}

// element is one that is still open. Its attributes and finished children are JSON already.
type element struct {
	name    xml.Name
	members []member
	// textFrom is where its text and its children's begin in the decoder's. hasText says that it has any of its own.
	textFrom int
	hasText  bool
}

type member struct {
	// mark is "@" for an attribute.
	mark  string
	name  xml.Name
	value []byte
}

func (d *Decoder) newElement(start xml.StartElement) *element {
	const schemaInstance = "http://www.w3.org/2001/XMLSchema-instance"
	e := &element{name: start.Name, textFrom: len(d.text)}
	for _, a := range start.Attr {
		if !declares(a) && a.Name != (xml.Name{Space: schemaInstance, Local: "nil"}) {
			d.Names.meet(e.name, "@", a.Name)
			e.members = append(e.members, member{mark: "@", name: a.Name, value: quote(nil, a.Value)})
		}
	}
	return e
}

// size is roughly what the element's tag takes as JSON.
func (e *element) size() int {
	n := len(e.name.Local) + len(`"",`)
	for _, m := range e.members {
		n += len(m.name.Local) + len(m.value)
	}
	return n
}

func (d *Decoder) json(e *element) []byte {
	switch {
	case e.members == nil && !e.hasText:
		return []byte("null")
	case e.members == nil:
		return quote(nil, string(bytes.Trim(d.text[e.textFrom:], blanks)))
	}
	var keys []string
	values := make(map[string][][]byte, len(e.members))
	for _, m := range e.members {
		key := d.Names.key(e.name, m.mark, m.name)
		if values[key] == nil {
			keys = append(keys, key)
		}
		values[key] = append(values[key], m.value)
	}
	if e.hasText {
		keys, values["#text"] = append(keys, "#text"), [][]byte{quote(nil, joinParts(d.text[e.textFrom:]))}
	}
	var out []byte
	for _, key := range keys {
		out = append(quote(append(out, ','), key), ':')
		if values := values[key]; len(values) == 1 {
			out = append(out, values[0]...)
		} else {
			out = append(append(append(out, '['), bytes.Join(values, []byte(","))...), ']')
		}
	}
	out[0] = '{'
	return append(out, '}')
}

func quote(out []byte, s string) []byte {
	out, _ = jsontext.AppendQuote(out, s) // The decoder has checked that s is UTF-8.
	return out
}
