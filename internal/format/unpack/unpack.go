// Package unpack reads the files in a gzip or zip archive, within limits, and any other input as it is.
package unpack

import (
	"archive/zip"
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/crosswalk/crosswalk/internal/format/spool"
	"github.com/crosswalk/crosswalk/internal/text"
)

// The limits. Real exports pack to between a fifth and a fiftieth.
const (
	// Small is what anything may unpack to. More may be larger than it was packed by HighestRatio.
	Small        = 16 << 20
	HighestRatio = 200

	largestZip       = 1 << 30
	largestDirectory = 1 << 20
)

// File is the input, or one in it.
type File struct {
	// Name is empty unless an archive holds several.
	Name string
	io.Reader
}

// Files yields the files of an input in turn. A workbook is a zip archive too, and stays one.
func Files(r io.Reader) iter.Seq2[File, error] {
	return func(yield func(File, error) bool) {
		in := bufio.NewReader(r)
		start, _ := in.Peek(4) // The reader meets any error again.
		var err error
		switch {
		case bytes.HasPrefix(start, []byte("\x1f\x8b\x08")):
			err = gunzip(in, yield)
		case string(start) == "PK\x03\x04" || string(start) == "PK\x05\x06":
			err = unzip(in, yield)
		default:
			yield(File{Reader: in}, nil)
		}
		if err != nil {
			yield(File{}, err)
		}
	}
}

// One is Files for a reader that takes a single file.
func One(r io.Reader, read func(io.Reader) error) error {
	for file, err := range Files(r) {
		switch {
		case err != nil:
			return err
		case file.Name != "":
			return errors.New("the archive holds several files; unpack it, and name one")
		}
		return read(file)
	}
	return nil
}

// Place adds the name of a file in an archive to an error.
func (f File) Place(err error) error {
	if err == nil || f.Name == "" {
		return err
	}
	return fmt.Errorf("in %s: %w", text.Clip(f.Name, 200), err)
}

type counted struct {
	io.Reader
	n int64
}

func (c *counted) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.n += int64(n)
	return n, err
}

var errRatio = fmt.Errorf("the archive is over the limit of unpacking to %d MiB, or to %d times its size; unpack it yourself if that is right",
	Small>>20, HighestRatio)

// limited ends what unpacks too far, and names the archive in any other error.
type limited struct {
	counted
	packed *counted
}

func (l *limited) Read(p []byte) (int, error) {
	n, err := l.counted.Read(p)
	switch {
	case l.packed != nil && l.n > max(Small, HighestRatio*l.packed.n):
		return 0, errRatio
	case err != nil && !errors.Is(err, io.EOF):
		return n, damaged(err)
	}
	return n, err
}

// damaged does not wrap, since a reader could take io.ErrUnexpectedEOF for its own.
func damaged(err error) error {
	return errors.New("the archive is cut short or damaged: " + err.Error())
}

func gunzip(r io.Reader, yield func(File, error) bool) error {
	packed := &counted{Reader: r}
	z, err := gzip.NewReader(packed)
	if err != nil {
		return damaged(err)
	}
	content := bufio.NewReader(&limited{counted: counted{Reader: z}, packed: packed})
	const tarMark = 257
	if start, _ := content.Peek(tarMark + 5); bytes.HasSuffix(start, []byte("ustar")) && start[tarMark-1] == 0 {
		return errors.New("the file is a tar archive, which is not read; pack the file with gzip alone, or with zip")
	}
	yield(File{Reader: content}, nil)
	return nil
}

func unzip(r io.Reader, yield func(File, error) bool) error {
	var whole spool.Buffer
	defer whole.Close()
	archive, err := OpenZip(&whole, r)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(archive.File, func(f *zip.File) bool { return strings.HasSuffix(f.Name, ".rels") || f.Name == "mimetype" }) {
		yield(File{Reader: whole.Reader()}, nil)
		return nil
	}
	// Finder and Explorer add files of their own.
	files := slices.DeleteFunc(archive.File, func(f *zip.File) bool {
		name := path.Base(f.Name)
		return f.FileInfo().IsDir() || strings.HasPrefix(f.Name, "__MACOSX/") || strings.HasPrefix(name, ".") || strings.EqualFold(name, "Thumbs.db")
	})
	// Package zip refuses to unpack more than a file's stated size.
	room := uint64(max(Small, HighestRatio*whole.Size())) //nolint:gosec // A size.
	for _, f := range files {
		if f.Flags&1 != 0 {
			return errors.New("the archive has a password; unpack it yourself")
		}
		if f.UncompressedSize64 > room {
			return errRatio
		}
		room -= f.UncompressedSize64
	}
	if len(files) == 0 {
		return errors.New("the archive holds no file")
	}
	for _, f := range files {
		content, err := f.Open()
		if err != nil {
			return damaged(err)
		}
		file := File{Reader: &limited{counted: counted{Reader: content}}}
		if len(files) > 1 {
			file.Name = f.Name
		}
		if !yield(file, nil) {
			break
		}
	}
	return nil
}

// OpenZip copies an archive into a buffer, and reads its list of files.
func OpenZip(into *spool.Buffer, r io.Reader) (*zip.Reader, error) {
	if _, err := io.Copy(into, io.LimitReader(r, largestZip+1)); err != nil {
		return nil, err
	}
	if into.Size() > largestZip {
		return nil, fmt.Errorf("the file is over the limit of %d bytes for a workbook or a zip archive", largestZip)
	}
	directory := &rationed{ReaderAt: into, left: largestDirectory}
	archive, err := zip.NewReader(directory, into.Size())
	if directory.left < 0 {
		return nil, fmt.Errorf("the file's list of parts is over the limit of %d bytes", largestDirectory)
	}
	if err != nil {
		return nil, fmt.Errorf("the file is cut short or damaged: %w", err)
	}
	directory.lifted = true
	return archive, nil
}

// rationed bounds what package zip reads, and so keeps, of an archive's directory.
type rationed struct {
	io.ReaderAt
	left   int
	lifted bool
}

func (r *rationed) ReadAt(p []byte, offset int64) (int, error) {
	if !r.lifted {
		r.left -= len(p)
	}
	if r.left < 0 {
		return 0, io.ErrShortBuffer
	}
	return r.ReaderAt.ReadAt(p, offset)
}
