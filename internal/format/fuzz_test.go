package format_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/format"
)

// readsSoundly requires that each record is a fault, or JSON of a bounded size.
func readsSoundly(t *testing.T, file string, o options) {
	t.Helper()
	o.MaxBytes, o.MaxDepth = 2000, 8
	for r := range format.Read(strings.NewReader(file), o) {
		require.True(t, r.Err != nil || !r.Incomplete)
		if r.Err == nil {
			require.True(t, o.Format == format.JSON || json.Valid(r.JSON), "%q", r.JSON)
			require.Less(t, len(r.JSON), 1<<20)
		}
	}
}

func FuzzCSV(f *testing.F) {
	f.Add("Title\r\nid;v;v\r\n1;\"a\n\"\"b\";\r\n1;x\r\nTotal;;3", true)
	f.Add(gzipped("id,v\n1,a"), false)
	f.Add(zipped("a.csv", "id,v\n1,a"), false)
	f.Fuzz(func(t *testing.T, file string, grouped bool) {
		readsSoundly(t, file, options{Format: format.CSV, GroupBy: map[bool]string{true: "id"}[grouped]})
	})
}

func FuzzJSONPages(f *testing.F) {
	f.Add(`{"a":{"b":[{"id":"\"}"},2,{"id":[{}]}]},"c":1} {"a":{"b":[]}}`)
	f.Fuzz(func(t *testing.T, file string) { readsSoundly(t, file, options{Format: format.JSON, Records: "a.b"}) })
}

func FuzzXML(f *testing.F) {
	f.Add(`<?xml version="1.1" encoding = "latin1"?><r xmlns:x="u"><a x:id="1" id="2">t<b>u</b><x:b/><![CDATA[<]]></a><c><a/></c></r>`)
	f.Fuzz(func(t *testing.T, file string) {
		for _, records := range []string{"", "a", "//a", "/r/x:a"} {
			readsSoundly(t, file, options{Format: format.XML, Records: records})
		}
	})
}

func FuzzSheet(f *testing.F) {
	f.Add(`<w><sheetData>`+headerV+`<row r="2"><c r="A2" t="s"><v>0</v></c><c s="1"><v>1.5E3</v></c></row><row r="3"><c t="d"><v>2024-01-01</v></c></row>`+
		`</sheetData><mergeCells><mergeCell ref="A2:B3"/></mergeCells></w>`, `<si><r><t>a_x000D_</t></r></si>`)
	f.Fuzz(func(t *testing.T, sheet, shared string) {
		readsSoundly(t, workbookOf(sheet, shared), options{Format: format.XLSX})
	})
}

func FuzzForm(f *testing.F) {
	f.Add("id=1&a[b][c]=%C3%B6&t[]=x&t[]=y")
	f.Fuzz(func(t *testing.T, file string) { readsSoundly(t, file, options{Format: format.Form}) })
}
