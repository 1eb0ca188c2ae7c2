// Package xmlstream reads XML in bounded memory, and makes JSON of its elements.
package xmlstream

import (
	"bufio"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"

	"github.com/crosswalk/crosswalk/internal/text"
)

const (
	// deepest bounds the open elements, which a decoder must remember.
	deepest = 1000
	// entityMark takes the place of each entity that a document declares. Unicode keeps it for such uses.
	entityMark = "\uFDD0"
)

// Decoder is an xml.TokenReader with limits on nesting and on each token. It reads nothing but its input,
// and expands no entity that a document declares.
type Decoder struct {
	xml *xml.Decoder
	in  *bounded
	// open has, for each open element, the bytes of its tag and of those around it.
	open []int
	// Cut says that the last token is text which was too long, and has lost its end.
	Cut   bool
	Names *Names
	// text has that of the element which is being read.
	text []byte
}

// NewDecoder reads a document in the character set that it names, with tokens of at most limit bytes.
func NewDecoder(r io.Reader, limit int) *Decoder {
	raw := bufio.NewReader(r)
	start, _ := raw.Peek(2) // An error is met again by the next read.
	marked := len(start) == 2 && start[0] >= 0xEF
	d := &Decoder{in: &bounded{r: bufio.NewReader(plainDeclaration(text.Decode(raw))), limit: limit}, Names: &Names{}}
	d.xml = xml.NewDecoder(d.in)
	d.xml.CharsetReader = func(name string, _ io.Reader) (io.Reader, error) {
		charset, err := text.Charset(name)
		// A byte order mark has been obeyed, and text that could be read this far is not UTF-16.
		if err != nil || marked || charset == unicode.UTF8 || strings.HasPrefix(strings.ToLower(name), "utf-16") {
			return d.in, err
		}
		d.in.r = bufio.NewReader(charset.NewDecoder().Reader(d.in.r))
		return d.in, nil
	}
	return d
}

var (
	declaration = regexp.MustCompile(`^\s*<\?xml\s[^>]*>`)
	laterMinor  = regexp.MustCompile(`(version=["']1\.)\d+`)
	looseEquals = regexp.MustCompile(`[ \t]*=[ \t]*`)
)

// plainDeclaration rewrites what package xml misreads there: a version such as 1.1, and blanks around an equals sign.
func plainDeclaration(r io.Reader) io.Reader {
	in := bufio.NewReader(r)
	start, _ := in.Peek(200) // An error is met again by the next read.
	written := declaration.Find(start)
	plain := laterMinor.ReplaceAll(looseEquals.ReplaceAll(written, []byte("=")), []byte("${1}0"))
	_, _ = in.Discard(len(written)) // It has been read.
	return io.MultiReader(bytes.NewReader(plain), in)
}

var entityDeclaration = regexp.MustCompile(`<!ENTITY\s+([^\s%]+)`)

// Token implements xml.TokenReader.
func (d *Decoder) Token() (xml.Token, error) {
	d.in.beginToken()
	token, err := d.xml.Token()
	d.Cut = d.in.cut
	switch token := token.(type) {
	case xml.StartElement:
		d.open = append(d.open, d.openBytes()+d.in.read)
		d.Names.declare(token)
	case xml.EndElement:
		d.open = d.open[:len(d.open)-1]
	case xml.Directive:
		d.xml.Entity = map[string]string{}
		for _, declared := range entityDeclaration.FindAllSubmatch(token, -1) {
			d.xml.Entity[string(declared[1])] = entityMark
		}
	}
	if len(d.open) > deepest || d.openBytes() > d.in.limit {
		return nil, fmt.Errorf("nesting is over the limit of %d elements, or of %d bytes in their tags", deepest, d.in.limit)
	}
	if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
		if strings.HasPrefix(syntax.Msg, "unexpected EOF") {
			return nil, errors.New("the file is cut short")
		}
		return nil, errors.New("bad XML: " + text.Clip(syntax.Msg, 200))
	}
	return token, err
}

func (d *Decoder) openBytes() int {
	if len(d.open) == 0 {
		return 0
	}
	return d.open[len(d.open)-1]
}

// Line is where the decoder stands.
func (d *Decoder) Line() int {
	line, _ := d.xml.InputPos()
	return line + d.in.linesCut
}

// bounded ends a token that is too long. Plain text is cut, so that what follows can still be read.
type bounded struct {
	r                   *bufio.Reader
	limit, read         int
	last                byte
	inMarkup, inSection bool
	cut                 bool
	linesCut            int
}

// beginToken allows for the < that the decoder has read to find the end of a text.
func (b *bounded) beginToken() {
	b.read, b.inMarkup, b.inSection, b.cut = 0, b.last == '<', false, false
}

func (b *bounded) ReadByte() (c byte, err error) {
	b.read++
	limit := b.limit
	if b.inSection {
		limit *= 4 // It cannot be cut, so one that is only too long for its record is read whole.
	}
	if b.read > limit && b.inMarkup {
		return 0, fmt.Errorf("a tag, comment or CDATA section is over the limit of %d bytes", limit)
	}
	c, err = b.r.ReadByte()
	// The cut must not fall inside a character.
	if b.read > limit && err == nil && c != '<' && (c&0xC0 != 0x80 || b.read > limit+4) {
		c, err = '<', b.skipText()
	}
	b.inSection = b.inSection || b.read <= 2 && b.last == '<' && c == '!'
	b.last, b.inMarkup = c, b.inMarkup || c == '<'
	return c, err
}

func (b *bounded) skipText() error {
	b.cut = true
	for {
		skipped, err := b.r.ReadSlice('<')
		b.linesCut += bytes.Count(skipped, []byte("\n"))
		if !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
}

func (b *bounded) Read(p []byte) (int, error) { return b.r.Read(p) }
