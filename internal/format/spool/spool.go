// Package spool holds bytes that must be read again: in memory while they are few, and then in a temporary file.
package spool

import (
	"bytes"
	"fmt"
	"io"
	"os"
)

const (
	inMemory = 4 << 20
	// chunk is all that is held back once there is a file. A workbook has several buffers at once.
	chunk = 64 << 10
)

// Buffer is ready to use, and must be closed.
type Buffer struct {
	file *os.File
	// tail follows the bytes that are in the file.
	written int64
	tail    []byte
}

func (b *Buffer) Write(p []byte) (int, error) {
	b.tail = append(b.tail, p...)
	if len(b.tail) < chunk || b.Size() < inMemory {
		return len(p), nil
	}
	return len(p), b.flush()
}

func (b *Buffer) flush() error {
	if b.file == nil {
		file, err := os.CreateTemp("", "crosswalk-")
		if err != nil {
			return fmt.Errorf("this input needs a temporary file; set TMPDIR: %w", err)
		}
		// Where an open file can be removed, not even a killed process leaves it behind.
		_ = os.Remove(file.Name())
		b.file = file
	}
	n, err := b.file.Write(b.tail)
	if b.written, b.tail = b.written+int64(n), b.tail[:0]; cap(b.tail) > 2*chunk {
		b.tail = nil
	}
	return err
}

// Size counts the bytes written.
func (b *Buffer) Size() int64 { return b.written + int64(len(b.tail)) }

// ReadAt implements io.ReaderAt.
func (b *Buffer) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset >= 0 && offset < b.written {
		n, err = b.file.ReadAt(p[:min(int64(len(p)), b.written-offset)], offset)
		if err != nil || n == len(p) {
			return n, err
		}
	}
	more, err := bytes.NewReader(b.tail).ReadAt(p[n:], offset+int64(n)-b.written)
	return n + more, err
}

// Reader reads what has been written so far.
func (b *Buffer) Reader() io.Reader { return io.NewSectionReader(b, 0, b.Size()) }

// Close removes the file.
func (b *Buffer) Close() {
	if b.file != nil {
		_ = b.file.Close()
		_ = os.Remove(b.file.Name())
	}
}
