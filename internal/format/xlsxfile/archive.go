package xlsxfile

import (
	"archive/zip"
	"bufio"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/crosswalk/crosswalk/internal/format/spool"
	"github.com/crosswalk/crosswalk/internal/format/unpack"
	"github.com/crosswalk/crosswalk/internal/format/xmlstream"
)

// The limits on a workbook.
const (
	// A part that is read whole may unpack to smallPart. One that is streamed may be larger by highestRatio.
	smallPart    = unpack.Small
	highestRatio = unpack.HighestRatio
	largestPart  = 4 << 30
	longestToken = 1 << 20
)

var errLacksPart = errors.New("the file is no xlsx workbook: it lacks the part")

// archive is the zip file that holds a workbook's parts.
type archive struct {
	file spool.Buffer
	zip  *zip.Reader
}

func (a *archive) load(r io.Reader) error {
	in := bufio.NewReader(r)
	start, err := in.Peek(4)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case len(start) == 0:
		return errors.New("the file is empty")
	case bytes.Equal(start, []byte{0xD0, 0xCF, 0x11, 0xE0}):
		return errors.New("the file is in the old xls format, or has a password; save it as xlsx without one")
	case !bytes.HasPrefix(start, []byte("PK")):
		return errors.New("the file is no xlsx workbook; check the mapping's format")
	}
	a.zip, err = unpack.OpenZip(&a.file, in)
	return err
}

// stream opens a part that may be large.
func (a *archive) stream(name string) (io.Reader, error) {
	return a.open(name, func(packed uint64) uint64 {
		return min(max(smallPart, highestRatio*min(packed, uint64(a.file.Size()))), largestPart) //nolint:gosec // A size.
	})
}

// decode reads a small part into v.
func (a *archive) decode(name string, v any) error {
	r, err := a.open(name, func(uint64) uint64 { return smallPart })
	if err != nil {
		return err
	}
	if err := xml.NewTokenDecoder(xmlstream.NewDecoder(r, longestToken)).Decode(v); err != nil {
		return fmt.Errorf("the workbook's part %s: %w", name, err)
	}
	return nil
}

// open trusts a part's stated size, since package zip refuses to unpack more.
func (a *archive) open(name string, limit func(packed uint64) uint64) (io.Reader, error) {
	i := slices.IndexFunc(a.zip.File, func(f *zip.File) bool {
		return strings.EqualFold(strings.TrimPrefix(strings.ReplaceAll(f.Name, `\`, "/"), "/"), name)
	})
	if i < 0 {
		return nil, fmt.Errorf("%w %s", errLacksPart, name)
	}
	part := a.zip.File[i]
	if most := limit(part.CompressedSize64); part.UncompressedSize64 > most {
		return nil, fmt.Errorf("the workbook's part %s unpacks from %d to %d bytes, over the limit of %d",
			name, part.CompressedSize64, part.UncompressedSize64, most)
	}
	r, err := part.Open()
	if err != nil {
		return nil, fmt.Errorf("the workbook's part %s: %w", name, err)
	}
	return r, nil
}

// link leads from one part to another.
type link struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:"Type,attr"`
	Target string `xml:"Target,attr"`
}

type links []link

// links returns those of a part, or with "" those of the archive. Each target is a part's full name.
func (a *archive) links(from string) (links, error) {
	dir, name := path.Split(from)
	var list struct {
		Links links `xml:"Relationship"`
	}
	err := a.decode(dir+"_rels/"+name+".rels", &list)
	for i, l := range list.Links {
		if !path.IsAbs(l.Target) {
			l.Target = path.Join(dir, l.Target)
		}
		list.Links[i] = link{ID: l.ID, Type: path.Base(l.Type), Target: strings.TrimPrefix(l.Target, "/")}
	}
	return list.Links, err
}

// target returns the first part of a type, or "". With an id, it must have that too.
func (ls links) target(typ, id string) string {
	for _, l := range ls {
		if l.Type == typ && (id == "" || l.ID == id) {
			return l.Target
		}
	}
	return ""
}
