package xlsxfile

import (
	"encoding/binary"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/crosswalk/crosswalk/internal/format/spool"
	"github.com/crosswalk/crosswalk/internal/format/xmlstream"
)

// sharedStrings holds the texts that cells refer to by number. A large workbook has millions.
type sharedStrings struct {
	// offsets has eight bytes for the start of each text, and for the end of the last.
	text, offsets spool.Buffer
}

func (s *Sheet) loadStrings(part string) error {
	if part == "" {
		return nil
	}
	r, err := s.stream(part)
	// That matters only if a cell refers to it.
	if errors.Is(err, errLacksPart) {
		return nil
	}
	if err != nil {
		return err
	}
	if err := s.strings.load(xmlstream.NewDecoder(r, longestToken), s.longestRow); err != nil {
		return fmt.Errorf("the workbook's part %s: %w", part, err)
	}
	return nil
}

func (s *sharedStrings) load(d *xmlstream.Decoder, longest int) error {
	if err := s.add(""); err != nil {
		return err
	}
	for {
		token, err := d.Token()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if start, ok := token.(xml.StartElement); !ok || start.Name.Local != "si" {
			continue
		}
		text, err := readText(d, false, longest)
		if err != nil {
			return err
		}
		if err := s.add(text); err != nil {
			return err
		}
	}
}

func (s *sharedStrings) add(text string) error {
	if _, err := io.WriteString(&s.text, text); err != nil {
		return err
	}
	_, err := s.offsets.Write(binary.LittleEndian.AppendUint64(nil, uint64(s.text.Size()))) //nolint:gosec // A size.
	return err
}

func (s *sharedStrings) get(number string) (string, error) {
	i, err := strconv.ParseUint(number, 10, 32)
	var bounds [16]byte
	if err == nil {
		_, err = s.offsets.ReadAt(bounds[:], 8*int64(i))
	}
	if err != nil {
		return "", errors.New("the workbook is damaged: a cell refers to a text that it lacks")
	}
	start, end := binary.LittleEndian.Uint64(bounds[:8]), binary.LittleEndian.Uint64(bounds[8:])
	if start == end {
		return "", nil
	}
	text := make([]byte, end-start)
	_, err = s.text.ReadAt(text, int64(start)) //nolint:gosec // add wrote it.
	return string(text), err
}

// readText reads to the end of the open element. Unless that is plain, its text is that of its t elements, without
// the phonetic guides. A text of more than longest bytes comes back cut, but still too long.
func readText(d *xmlstream.Decoder, plain bool, longest int) (string, error) {
	var text []byte
	wanted, inGuide := plain, false
	for depth := 1; depth > 0; {
		token, err := d.Token()
		if err != nil {
			return "", err
		}
		switch token := token.(type) {
		case xml.StartElement:
			depth++
			wanted, inGuide = token.Name.Local == "t", inGuide || token.Name.Local == "rPh"
		case xml.EndElement:
			depth--
			wanted, inGuide = false, inGuide && token.Name.Local != "rPh"
		case xml.CharData:
			if wanted && !inGuide && len(text) <= longest {
				text = append(text, token...)
			}
			if d.Cut && len(text) <= longest {
				return "", fmt.Errorf("a cell is over the limit of %d bytes", longestToken)
			}
		}
	}
	switch {
	case xmlstream.UsesEntity(text):
		return "", xmlstream.ErrEntity
	case len(text) > longest:
		return string(text), nil
	}
	return unescape(string(text)), nil
}

var escapes = regexp.MustCompile(`(?:_x[0-9A-Fa-f]{4}_)+`)

// unescape restores the characters that XML cannot hold, which are written like _x000D_.
func unescape(text string) string {
	if !strings.Contains(text, "_x") {
		return text
	}
	return escapes.ReplaceAllStringFunc(text, func(run string) string {
		var units []uint16
		for ; run != ""; run = run[len("_x0000_"):] {
			unit, _ := strconv.ParseUint(run[2:6], 16, 16) // The pattern has checked it.
			units = append(units, uint16(unit))
		}
		return string(utf16.Decode(units))
	})
}
