package format_test

import (
	"archive/zip"
	"compress/gzip"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/format"
)

func gzipped(content string) string {
	var b strings.Builder
	z := gzip.NewWriter(&b)
	_, _ = io.WriteString(z, content) // Memory does not fail.
	_ = z.Close()
	return b.String()
}

// zipped takes each file's name and then its content.
func zipped(files ...string) string {
	var b strings.Builder
	z := zip.NewWriter(&b)
	for i := 0; i < len(files); i += 2 {
		w, _ := z.Create(files[i]) // Memory does not fail.
		_, _ = io.WriteString(w, files[i+1])
	}
	_ = z.Close()
	return b.String()
}

func TestAPackedFileIsReadAsThePlainOne(t *testing.T) {
	for kind, file := range map[format.Kind]string{
		format.CSV: "v\na\n", format.JSON: `{"v":"a"}`, format.XML: "<r><v>a</v></r>", format.Form: "v=a",
		format.XLSX: sheetOf(headerV + `<row><c t="str"><v>a</v></c></row>`),
	} {
		for _, packed := range []string{file, gzipped(file), zipped("a", file, "__MACOSX/._a", "\x00")} {
			expect(t, kind, options{Likely: []string{"v"}}, packed, "1 {'v':'a'}")
		}
	}
	expect(t, format.JSON, options{}, zipped("a.json", `{"v":1}`, "b.json", "x\n"+`{"v":2}`), "1 {'v':1}", "line 1: in b.json", "2 {'v':2}")
}

func TestAnArchiveThatIsCutOrUnpacksTooFarIsRefused(t *testing.T) {
	blanks := strings.Repeat(" ", 20<<20)
	expect(t, format.JSON, options{}, gzipped(blanks), "incomplete…over the limit of unpacking")
	expect(t, format.JSON, options{}, zipped("a", blanks), "incomplete…over the limit of unpacking")
	whole := gzipped(`{"v":1}` + "\n")
	var last format.Record
	for last = range format.Read(strings.NewReader(whole[:len(whole)-3]), options{Format: format.JSON, MaxBytes: 100, MaxDepth: 8}) {
		require.LessOrEqual(t, last.Number, 1)
	}
	require.True(t, last.Incomplete)
	require.ErrorContains(t, last.Err, "cut short or damaged")
}

func TestAFormIsOneRecordAndARegistrysPrefixIsPassedOver(t *testing.T) {
	expect(t, format.Form, options{}, "id=1&name=Mill+Cafe&data%5Bcity%5D=K%C3%B6ln&tag[]=a&n=1&n=2",
		"1 {'data':{'city':'Köln'},'id':'1','n':['1','2'],'name':'Mill Cafe','tag':['a']}")
	expect(t, format.Form, options{}, `{"id":1}`, "line 1: the body is no form")
	expect(t, format.JSON, options{}, "id=1&name=Mill", "incomplete…format: form")
	expect(t, format.JSON, options{}, "\x00\x00\x00\x00\x07"+`{"id":1}`, "1 {'id':1}")
	expect(t, format.JSON, options{}, "\x00\x00\x00\x00\x07\x02\x08Mill", "incomplete…Avro and Protobuf are not read")
}
