package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/crosswalk/crosswalk/internal/text"
)

// Errors in writing are left to the buffered writer, which reports the first one when it is flushed.

func (a *app) printJSON(v any) error {
	enc := json.NewEncoder(a.out)
	enc.SetEscapeHTML(false)
	return enc.Encode(v)
}

// report prints v as JSON, or has readable describe it.
func (a *app) report(v any, readable func()) error {
	if a.json {
		return a.printJSON(v)
	}
	readable()
	return nil
}

// say prints one line of results. Users' text in it cannot break the line or steer the terminal.
func (a *app) say(format string, args ...any) {
	_, _ = fmt.Fprintln(a.out, text.Line(fmt.Sprintf(format, args...)))
}

// warn is say for standard error.
func warn(format string, args ...any) {
	if onTerminal() {
		fmt.Fprint(os.Stderr, "\r\x1b[K") // Clears the progress bar, which draws itself again.
	}
	fmt.Fprintln(os.Stderr, text.Line(fmt.Sprintf(format, args...)))
}

// table aligns columns.
type table struct {
	w    *tabwriter.Writer
	rows int
}

func (a *app) table() *table { return &table{w: tabwriter.NewWriter(a.out, 0, 0, 2, ' ', 0)} }

func (t *table) row(cells ...string) {
	for i, c := range cells {
		cells[i] = text.Line(c)
	}
	_, _ = fmt.Fprintln(t.w, strings.Join(cells, "\t"))
	// Aligning needs the rows in memory, so a long table goes out in parts.
	if t.rows++; t.rows%1000 == 0 {
		t.end()
	}
}

// field adds a row of name and value, unless the value is empty.
func (t *table) field(name, value string) {
	if value != "" {
		t.row(name, value)
	}
}

func (t *table) end() { _ = t.w.Flush() }

// printList prints what each yields, as JSON lines or as a table.
func printList[T any](a *app, header []string, cells func(T) []string, each func(func(T) error) error) error {
	if a.json {
		return each(func(v T) error { return a.printJSON(v) })
	}
	t := a.table()
	defer t.end()
	t.row(header...)
	return each(func(v T) error { t.row(cells(v)...); return nil })
}

func clock(t time.Time) string { return t.Local().Format(time.DateTime) } //nolint:gosmopolitan // The operator's own time.

func onTerminal() bool { return term.IsTerminal(int(os.Stderr.Fd())) }

// progress returns a bar that shows only on a terminal. A total of -1 means unknown.
func progress(title string, total int64, bytes bool) *progressbar.ProgressBar {
	var w io.Writer = os.Stderr
	if !onTerminal() {
		w = io.Discard
	}
	return progressbar.NewOptions64(total,
		progressbar.OptionSetWriter(w), progressbar.OptionSetDescription(text.Line(title)), progressbar.OptionShowBytes(bytes),
		progressbar.OptionShowCount(), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
}

// openInput opens a file, or standard input for "-", with a bar that follows the reading.
func openInput(name string) (r io.Reader, done func(), err error) {
	f, size := os.Stdin, int64(-1)
	if name != "-" {
		if f, err = os.Open(name); err != nil { //nolint:gosec // The user names the file.
			return nil, nil, err
		}
	}
	if info, err := f.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		size = info.Size()
	}
	bar := progress(name, size, true)
	return io.TeeReader(f, counter{bar}), func() { _, _ = bar.Finish(), f.Close() }, nil
}

// counter feeds a bar, whose complaints about a file that grows must not end the reading.
type counter struct{ bar *progressbar.ProgressBar }

func (c counter) Write(p []byte) (int, error) {
	_ = c.bar.Add(len(p))
	return len(p), nil
}
