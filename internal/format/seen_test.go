package format_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

	"github.com/crosswalk/crosswalk/internal/format"
)

func sheetWith(t *testing.T, rows ...[]string) *excelize.File {
	t.Helper()
	f := excelize.NewFile()
	for i, row := range rows {
		cell, err := excelize.CoordinatesToCellName(1, i+1)
		require.NoError(t, err)
		require.NoError(t, f.SetSheetRow("Sheet1", cell, &row))
	}
	return f
}

func TestAMergedCellShowsItsValueInEachRowAndColumn(t *testing.T) {
	f := sheetWith(t, []string{"id", "region", "zone"}, []string{"1", "North", "a"}, []string{"2", "", "b"}, []string{"3", "South"}, []string{"4"})
	require.NoError(t, f.MergeCell("Sheet1", "B2", "B3"))
	require.NoError(t, f.MergeCell("Sheet1", "B4", "C4"))
	expect(t, format.XLSX, options{}, saved(t, f),
		"1 {'id':'1','region':'North','zone':'a'}", "2 {'id':'2','region':'North','zone':'b'}",
		"3 {'id':'3','region':'South','zone':'South'}", "4 {'id':'4','region':null,'zone':null}")
}

func TestANumberIsReadAsItsFormatShowsIt(t *testing.T) {
	for _, c := range []struct {
		value   float64
		builtIn int
		custom  string
		want    string
	}{
		{value: 1067, custom: "00000", want: "'01067'"},
		{value: 42, custom: `"K-"0000`, want: "'K-0042'"},
		{value: 5551234567, custom: `[<=9999999]###\-####;\(###\)\ ###\-####`, want: "'(555) 123-4567'"},
		{value: 1067, custom: `#,##0.00\ "€"`, want: "1067"},
		{value: 0.25, builtIn: 9, want: "0.25"},
		{value: 46086, builtIn: 71, want: "'2026-03-05'"},
		{value: 46086, builtIn: 81, want: "'2026-03-05'"},
		{value: 0.5, builtIn: 55, want: "'12:00:00'"},
	} {
		f := sheetWith(t, []string{"v"})
		style := &excelize.Style{NumFmt: c.builtIn}
		if c.custom != "" {
			style.CustomNumFmt = &c.custom
		}
		id, err := f.NewStyle(style)
		require.NoError(t, err)
		// excelize leaves out a built-in format of another language.
		if c.builtIn > 0 {
			f.Styles.CellXfs.Xf = append(f.Styles.CellXfs.Xf, f.Styles.CellXfs.Xf[0])
			id = len(f.Styles.CellXfs.Xf) - 1
			f.Styles.CellXfs.Xf[id].NumFmtID = &c.builtIn
		}
		require.NoError(t, f.SetCellValue("Sheet1", "A2", c.value))
		require.NoError(t, f.SetCellStyle("Sheet1", "A2", "A2", id))
		expect(t, format.XLSX, options{Columns: []string{"v"}}, saved(t, f), "1 {'v':"+c.want+"}")
	}
}

func TestARowMayComeInPieces(t *testing.T) {
	piece := func(cell, v string) string {
		return `<row r="` + cell[1:] + `"><c r="` + cell + `" t="str"><v>` + v + `</v></c></row>`
	}
	file := sheetOf(piece("A1", "id") + piece("B1", "city") + piece("A2", "K-1") + piece("B2", "Kiel"))
	expect(t, format.XLSX, options{}, file, "1 {'id':'K-1','city':'Kiel'}")
}

func TestSharedStringsAreNeededOnlyIfACellUsesThem(t *testing.T) {
	without := func(cell string) string {
		return strings.ReplaceAll(sheetOf(headerV+"<row>"+cell+"</row>"), "xl/s.xml", "xl/t.xml")
	}
	expect(t, format.XLSX, options{}, without(`<c><v>1</v></c>`), "1 {'v':1}")
	expect(t, format.XLSX, options{}, without(`<c t="s"><v>0</v></c>`), "incomplete…damaged")
}
