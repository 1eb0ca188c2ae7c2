// Package draft guesses a first configuration from a sample of what a sender sends.
package draft

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"
	"unicode"

	"github.com/crosswalk/crosswalk/internal/format"
	"github.com/crosswalk/crosswalk/internal/format/notation"
	"github.com/crosswalk/crosswalk/internal/format/spool"
	"github.com/crosswalk/crosswalk/internal/format/unpack"
	"github.com/crosswalk/crosswalk/internal/handler/table"
)

// Given is what the user has said. Whatever is empty is guessed.
type Given struct {
	// File is the sample's name.
	File                  string
	Mapping, Source, Type string
	// ID is the field that holds the sender's id.
	ID      string
	Table   string
	Reading format.Options
	// Page is set if the sample is one of an API.
	Page *Page
}

// Draft is a configuration with one mapping.
type Draft struct {
	Given
	// Guesses says in sentences what was guessed, and what was left open.
	Guesses []string
	// Sample holds the records that the guesses rest on.
	Sample []format.Record

	// records counts those that could be read.
	records    int
	fields     []*field
	id         *field
	notation   notation.Notation
	dateFormat string
	// columns is the table's, or nil if it could not be read.
	columns []table.Column
}

// The guesses rest on the beginning of a file.
const (
	sampleRecords = 5000
	sampleBytes   = 16 << 20
)

// New reads a sample. columns describes the table, and is nil if there is none to read.
func New(r io.Reader, g Given, columns []table.Column) (*Draft, error) {
	d := &Draft{Given: g, columns: columns}
	if err := unpack.One(r, d.read); err != nil {
		return nil, err
	}
	d.chooseNames()
	d.findFields()
	if err := d.chooseID(); err != nil {
		return nil, err
	}
	d.matchColumns()
	d.chooseNotation()
	d.chooseKinds()
	return d, nil
}

func (d *Draft) guess(sentence string, args ...any) {
	d.Guesses = append(d.Guesses, fmt.Sprintf(sentence, args...))
}

func (d *Draft) read(r io.Reader) error {
	var start spool.Buffer
	defer start.Close()
	if _, err := io.Copy(&start, io.LimitReader(r, sampleBytes)); err != nil {
		return err
	}
	if err := d.chooseReading(&start); err != nil {
		return err
	}
	var firstFault error
	size, readable := 0, 0
	for record := range format.Read(io.MultiReader(start.Reader(), r), d.Reading) {
		d.Sample, size = append(d.Sample, record), size+len(record.JSON)
		if record.Err == nil {
			readable++
		} else if firstFault == nil {
			firstFault = Placed(record, record.Err)
		}
		if len(d.Sample) == sampleRecords || size > sampleBytes {
			break
		}
	}
	if readable == 0 {
		return cmp.Or(firstFault, errors.New("the file has no record to learn from"))
	}
	return nil
}

// Placed puts a record's line before its fault.
func Placed(r format.Record, err error) error {
	if r.Line == 0 {
		return err
	}
	return fmt.Errorf("line %d: %w", r.Line, err)
}

var digitsAtEnd = regexp.MustCompile(`[_\d]+$`)

func (d *Draft) chooseNames() {
	base := filepath.Base(d.File)
	stem := digitsAtEnd.ReplaceAllString(snake(strings.TrimSuffix(base, filepath.Ext(base))), "")
	d.Mapping = cmp.Or(d.Mapping, strings.ReplaceAll(stem, "_", "-"), "sample")
	if d.Type == "" {
		name := cmp.Or(snake(d.Table[strings.LastIndex(d.Table, ".")+1:]), stem[strings.LastIndex(stem, "_")+1:], "record")
		d.Type = singular(name)
		d.guess("Each record is of the type %s, after the name of the %s (--type).", d.Type, choose(d.Table != "", "table", "file"))
	}
	if d.Source == "" {
		d.Source = "SENDER"
		d.guess("The sending system is called SENDER. Name it before you send, since its ids are kept under that name (--source).")
	}
}

func choose(first bool, a, b string) string {
	if first {
		return a
	}
	return b
}

func singular(name string) string {
	for _, ending := range [][2]string{{"ies", "y"}, {"sses", "ss"}, {"xes", "x"}, {"ss", "ss"}, {"us", "us"}, {"s", ""}} {
		if stem, ok := strings.CutSuffix(name, ending[0]); ok && stem != "" {
			return stem + ending[1]
		}
	}
	return name
}

var wordStart = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)

// snake writes "Order No." and "orderNo" as order_no.
func snake(name string) string {
	words := strings.FieldsFunc(wordStart.ReplaceAllString(name, "$1 $2"), func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark)
	})
	return strings.ToLower(strings.Join(words, "_"))
}
