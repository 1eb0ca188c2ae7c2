package format_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/format"
)

type options = format.Options

// read describes each record: its number and its JSON with ' for ", or its line and its fault.
func read(r io.Reader, kind format.Kind, o options) (described []string) {
	o.Format, o.MaxBytes, o.MaxDepth = kind, 10_000, 8
	for record := range format.Read(r, o) {
		switch {
		case record.Incomplete:
			described = append(described, fmt.Sprintf("incomplete, line %d: %v", record.Line, record.Err))
		case record.Err != nil:
			described = append(described, fmt.Sprintf("line %d: %v", record.Line, record.Err))
		default:
			described = append(described, fmt.Sprintf("%d %s", record.Number, strings.ReplaceAll(string(record.JSON), `"`, "'")))
		}
	}
	return described
}

// expect requires that each record's description begins as wanted. A … stands for any text.
func expect(t *testing.T, kind format.Kind, o options, file string, want ...string) {
	t.Helper()
	got := read(strings.NewReader(file), kind, o)
	require.Len(t, got, len(want), "%.300q", file)
	for i := range want {
		start, more, _ := strings.Cut(want[i], "…")
		require.True(t, strings.HasPrefix(got[i], start) && strings.Contains(got[i], more), "%.300q:\nwant %s\ngot  %.300s", file, want[i], got[i])
	}
}

func TestASettingThatDoesNotApplyIsRefused(t *testing.T) {
	for want, o := range map[string]options{
		"records is for":  {Format: format.CSV, Records: "a"},
		"sheet is for":    {Format: format.CSV, Sheet: "a"},
		"charset is for":  {Format: format.XML, Charset: "latin1"},
		"group_by is for": {Format: format.JSON, GroupBy: "a"},
		"header is for":   {Format: format.JSON, Header: 1},
		"footer is for":   {Format: format.XML, Footer: []string{}},
		"is not known":    {Format: format.CSV, Charset: "ansi"},
		"needs the text":  {Format: format.CSV, Footer: []string{"*"}},
		"or a path to it": {Format: format.XML, Records: "a//b"},
	} {
		require.ErrorContains(t, o.Check(), want)
	}
}

func TestAnInputThatBreaksOffIsIncompleteAndKeepsItsError(t *testing.T) {
	broken := errors.New("the connection was lost")
	rows := "id,v\n" + strings.Repeat("1,a\n", 20_000)
	for _, c := range []struct {
		options
		start string
	}{
		{options{Format: format.CSV}, rows}, {options{Format: format.CSV}, "id"}, {options{Format: format.CSV, GroupBy: "id"}, rows},
		{options{Format: format.JSON}, "{}\n"}, {options{Format: format.JSON, Records: "a"}, `{"a":[{}]`},
		{options{Format: format.XML, Records: "a"}, "<r><a/>"}, {options{Format: format.XLSX}, "PK"},
	} {
		c.MaxBytes, c.MaxDepth = 1000, 8
		var last format.Record
		for last = range format.Read(io.MultiReader(strings.NewReader(c.start), iotest.ErrReader(broken)), c.options) {
			require.Equal(t, errors.Is(last.Err, broken), last.Incomplete)
		}
		require.ErrorIs(t, last.Err, broken, c.options)
	}
}

func TestAFileCutAtAnyByteIsIncomplete(t *testing.T) {
	for kind, file := range map[format.Kind]string{
		format.JSON: `{"n":"]}", "a":[{"b":{"c":1}},` + "\n" + `{"b":2}], "next":{"a":[]}}`,
		format.XML:  `<?xml version="1.0"?><r><a b="1"><c>ä</c></a><a/><!-- end --></r>`,
		format.XLSX: sheetOf(`<row><c t="str"><v>id</v></c></row><row><c><v>1</v></c></row><row><c><v>2</v></c></row>`),
	} {
		o := options{Records: "a"}
		if kind == format.XLSX {
			o.Records = ""
		}
		expect(t, kind, o, file, "1 ", "2 ")
		for n := range len(file) {
			got := read(strings.NewReader(file[:n]), kind, o)
			require.Contains(t, strings.Join(got, "\n"), "incomplete", "%q", file[:n])
		}
	}
}
