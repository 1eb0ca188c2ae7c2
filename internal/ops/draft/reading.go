package draft

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/crosswalk/crosswalk/internal/format"
	"github.com/crosswalk/crosswalk/internal/format/edifact"
	"github.com/crosswalk/crosswalk/internal/format/spool"
	"github.com/crosswalk/crosswalk/internal/format/xmlstream"
	"github.com/crosswalk/crosswalk/internal/text"
)

// chooseReading guesses the format, and where the records lie in it.
func (d *Draft) chooseReading(start *spool.Buffer) error {
	o := &d.Reading
	if o.Format == "" {
		if is, _ := edifact.Detect(start.Reader()); is {
			return errors.New("the file is EDIFACT, which needs no mapping; send it as it is")
		}
		o.Format = formatOf(start.Reader())
		d.guess("The format is %s, by how the file begins (--format).", o.Format)
	}
	if o.Format == format.XLSX && o.Sheet == "" {
		d.guess("The records are on the first sheet (--sheet).")
	}
	if o.Records != "" || o.Format.HasRows() {
		return nil
	}
	if o.Format == format.JSON {
		o.Records = listOfPage(text.Decode(start.Reader()))
	} else {
		o.Records = repeatedElement(xmlstream.NewDecoder(start.Reader(), o.MaxBytes))
	}
	if o.Records != "" {
		d.guess("The records are at %s (--records).", o.Records)
	} else if o.Format == format.XML {
		d.guess("The root element is the one record (--records).")
	}
	return nil
}

func formatOf(r io.Reader) format.Kind {
	start, _ := io.ReadAll(io.LimitReader(text.Decode(r), 4096)) // The reader will meet any error again.
	start = bytes.TrimSpace(start)
	begins := func(s string) bool { return bytes.HasPrefix(start, []byte(s)) }
	switch {
	case begins("PK\x03\x04"), begins("\xD0\xCF\x11\xE0"):
		return format.XLSX
	case begins("<"):
		return format.XML
	case begins("{"), begins("["):
		return format.JSON
	}
	return format.CSV
}

// listOfPage returns the path of the first object's longest list of objects. It returns "" if that object,
// or one on the way to the list, has an id, since the list is then a part of a record.
func listOfPage(r io.Reader) (path string) {
	const deepest = 5
	dec := jsontext.NewDecoder(r)
	var lists, ids []jsontext.Pointer
	counts := map[jsontext.Pointer]int{}
	for {
		token, err := dec.ReadToken()
		if err != nil || dec.StackDepth() == 0 {
			break
		}
		outerLists := 0
		for level := range min(dec.StackDepth(), deepest) + 1 {
			if kind, _ := dec.StackIndex(level); kind == '[' {
				outerLists++
			}
		}
		holder, _ := dec.StackIndex(dec.StackDepth() - 1)
		switch {
		case dec.StackDepth() > deepest:
		case outerLists == 0 && token.Kind() == '"' && idRank(dec.StackPointer().LastToken(), "") == namedID:
			ids = append(ids, dec.StackPointer().Parent())
		case outerLists == 1 && holder == '[' && token.Kind() == '{':
			list := dec.StackPointer().Parent()
			if counts[list] == 0 {
				lists = append(lists, list)
			}
			counts[list]++
		}
	}
	lists = slices.DeleteFunc(lists, func(list jsontext.Pointer) bool {
		return slices.ContainsFunc(ids, func(object jsontext.Pointer) bool { return object.Contains(list) })
	})
	if len(lists) == 0 {
		return ""
	}
	longest := slices.MaxFunc(lists, func(a, b jsontext.Pointer) int { return counts[a] - counts[b] })
	return joinPath(slices.Collect(longest.Tokens()))
}

func joinPath(keys []string) string {
	escaped := make([]string, len(keys))
	for i, key := range keys {
		escaped[i] = strings.ReplaceAll(key, ".", `\.`)
	}
	return strings.Join(escaped, ".")
}

// outline is the elements of one name under those of another.
type outline struct {
	name, path string
	count      int
	hasID      bool
	hasParts   bool
	children   []*outline
}

func outlineOf(d *xmlstream.Decoder) *outline {
	const mostNames = 200
	open := []*outline{{}}
	for {
		token, err := d.Token()
		if err != nil {
			return open[0]
		}
		switch token := token.(type) {
		case xml.EndElement:
			open = open[:len(open)-1]
		case xml.StartElement:
			parent := open[len(open)-1]
			e := &outline{name: token.Name.Local, path: parent.path + "/" + token.Name.Local}
			if i := slices.IndexFunc(parent.children, func(c *outline) bool { return c.name == e.name }); i >= 0 {
				e = parent.children[i]
			} else if len(parent.children) < mostNames {
				parent.children = append(parent.children, e)
			}
			e.count++
			parent.hasParts, parent.hasID = true, parent.hasID || idRank(e.name, parent.name) == namedID
			for _, a := range token.Attr {
				e.hasParts, e.hasID = true, e.hasID || idRank(a.Name.Local, e.name) == namedID
			}
			open = append(open, e)
		}
	}
}

// repeatedElement returns the outermost element that has parts and repeats, or else has an id. It is "" for the root.
func repeatedElement(d *xmlstream.Decoder) string {
	// A feed has an id too, but more entries than most records have lines.
	const manyLines = 10
	roots := outlineOf(d).children
	var withID *outline
	for level := roots; len(level) > 0; {
		var below []*outline
		for _, e := range level {
			below = append(below, slices.DeleteFunc(slices.Clone(e.children), func(c *outline) bool { return !c.hasParts })...)
		}
		most := slices.MaxFunc(level, func(a, b *outline) int { return a.count - b.count })
		if most.count >= manyLines || most.count > 1 && withID == nil {
			return most.among(roots)
		}
		if i := slices.IndexFunc(level, func(e *outline) bool { return e.hasID }); i >= 0 {
			withID = cmp.Or(withID, level[i])
		}
		level = below
	}
	if withID == nil || withID == roots[0] {
		return ""
	}
	return withID.among(roots)
}

// among returns an element's name, or its path if others have that name too.
func (e *outline) among(level []*outline) string {
	for _, other := range level {
		if other != e && (other.name == e.name || e.among(other.children) != e.name) {
			return e.path
		}
	}
	return e.name
}
