package format_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

	"github.com/crosswalk/crosswalk/internal/format"
	"github.com/crosswalk/crosswalk/internal/testkit/workbook"
)

func workbookOf(sheet, shared string) string {
	var file strings.Builder
	_ = workbook.Write(&file, strings.NewReader(sheet), strings.NewReader("<sst>"+shared+"</sst>")) // Memory does not fail.
	return file.String()
}

func sheetOf(rows string) string { return workbookOf("<w><sheetData>"+rows+"</sheetData></w>", "") }

func saved(t *testing.T, f *excelize.File) string {
	t.Helper()
	file, err := f.WriteToBuffer()
	require.NoError(t, err)
	return file.String()
}

const headerV = `<row><c t="str"><v>v</v></c></row>`

func TestACellIsReadByItsStoredValueAndType(t *testing.T) {
	const shared = `<si><r><t xml:space="preserve">a </t></r><r><t>b_x000D_c_x005F_x0041_</t></r><rPh><t>guide</t></rPh></si>`
	for cell, want := range map[string]string{
		`<c t="s"><v>0</v></c>`:                    `1 {'v':'a b\rc_x0041_'}`,
		`<c t="inlineStr"><is><t>007</t></is></c>`: "1 {'v':'007'}",
		`<c><v>99.900000000000006</v></c>`:         "1 {'v':99.9}",
		`<c><v>59.969999999999992</v></c>`:         "1 {'v':59.97}",
		`<c><v>1.23456789012345E+14</v></c>`:       "1 {'v':123456789012345}",
		`<c><v>12345678901234567891</v></c>`:       "1 {'v':12345678901234567891}",
		`<c><v>1234567890123450000</v></c>`:        "1 {'v':1.23456789012345E+18}",
		`<c t="b"><v>0</v></c>`:                    "1 {'v':false}",
		`<c t="d"><v>2024-12-31</v></c>`:           "1 {'v':'2024-12-31'}",
		`<c><f>1+1</f><v>2</v></c>`:                "1 {'v':2}",
		`<c><f>1+1</f><v/></c>`:                    "line 2: the column v has a formula that was never calculated",
		`<c><f>1+1</f><v>0</v></c>`:                "line 2: the column v has a formula that was never calculated",
		`<c t="e"><f>x</f><v>#N/A</v></c>`:         "line 2: the column v has the error #N/A",
		`<c t="s"><v>1</v></c>`:                    "incomplete…damaged",
		`<c r="XFE2"><v>1</v></c>`:                 "incomplete…limit of 16384",

		`<c><v>1</v></c><c r="C2" t="e"><v>#REF!</v></c>`:           "1 {'v':1}",
		`<c t="str"><v>` + strings.Repeat("x", 20_000) + `</v></c>`: "line 2: a row is over the limit of 10000 bytes",
	} {
		file := workbookOf("<w><sheetData>"+headerV+"<row>"+cell+"</row></sheetData></w>", shared)
		expect(t, format.XLSX, options{Columns: []string{"v"}}, file, want)
	}
}

func TestADateIsADateInBothSystems(t *testing.T) {
	noon := time.Date(2024, 12, 31, 12, 30, 5, 0, time.UTC)
	for _, from1904 := range []bool{false, true} {
		f := excelize.NewFile()
		require.NoError(t, f.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: &from1904}))
		require.NoError(t, f.SetCellValue("Sheet1", "A1", "v"))
		var want []string
		for i, c := range []struct {
			value      any
			code, want string
		}{
			{noon.Truncate(24 * time.Hour), `[$-407]dd\.mm\.yyyy;@`, "'2024-12-31'"}, {noon, "d mmm yy", "'2024-12-31T12:30:05'"},
			{noon.Truncate(24 * time.Hour), "m/d/yy h:mm", "'2024-12-31T00:00:00'"}, {0.4375, "h:mm AM/PM", "'10:30:00'"},
			{1.5, "[h]:mm", "'36:00:00'"}, {3, `0 "days"`, "3"}, {0.25, "0%", "0.25"}, {-2, `[Red]General`, "-2"},
		} {
			cell := fmt.Sprint("A", i+2)
			style, err := f.NewStyle(&excelize.Style{CustomNumFmt: &c.code})
			require.NoError(t, err)
			require.NoError(t, f.SetCellValue("Sheet1", cell, c.value))
			require.NoError(t, f.SetCellStyle("Sheet1", cell, cell, style))
			want = append(want, fmt.Sprintf("%d {'v':%s}", i+1, c.want))
		}
		expect(t, format.XLSX, options{}, saved(t, f), want...)
	}
}

func TestASheetHasTitlesGroupsAndFootersAsCSVDoes(t *testing.T) {
	f := excelize.NewFile()
	_, err := f.NewSheet("Orders")
	require.NoError(t, err)
	for at, row := range map[string][]any{
		"A1": {"Orders of May"}, "A2": {"Printed", time.Now()}, "B4": {"no", "sku", "qty"},
		"B5": {1, "a", 2}, "B6": {1, "b"}, "B8": {2, "c", 1}, "B9": {"Total", nil, 3},
	} {
		require.NoError(t, f.SetSheetRow("Orders", at, &row))
	}
	expect(t, format.XLSX, options{Sheet: "orders", GroupBy: "No"}, saved(t, f),
		"1 [{'no':1,'sku':'a','qty':2},{'no':1,'sku':'b','qty':null}]", "3 ", "line 9: the row looks like a footer")
	expect(t, format.XLSX, options{}, saved(t, f), "incomplete…the mapping's sheet chooses among Sheet1, Orders")
	expect(t, format.XLSX, options{Sheet: "x"}, saved(t, f), `incomplete…no sheet "x", but Sheet1, Orders`)
	f.SetActiveSheet(1)
	require.NoError(t, f.SetSheetVisible("Sheet1", false))
	expect(t, format.XLSX, options{Header: 4, Footer: []string{"Total"}}, saved(t, f), "1 ", "2 ", "3 ")
}

func TestWhatIsNoSoundWorkbookIsRefused(t *testing.T) {
	const row = `<row><c><v>1</v></c></row>`
	expect(t, format.XLSX, options{}, workbookOf("<w><sheetData>"+headerV+row, ""), "1 ", "incomplete…cut short")
	expect(t, format.XLSX, options{}, "id,v\n", "incomplete…no xlsx workbook")
	expect(t, format.XLSX, options{}, "\xD0\xCF\x11\xE0", "incomplete…old xls format")
	expect(t, format.XLSX, options{}, sheetOf(strings.Repeat(" ", 1<<24)), "incomplete…over the limit of 16777216")

	again := strings.Repeat(`<row><c t="s"><v>0</v></c></row>`, 8000)
	file := workbookOf("<w>"+headerV+again+"</w>", "<si><t>"+strings.Repeat("x", 9000)+"</t></si>")
	var last format.Record
	for last = range format.Read(strings.NewReader(file), options{Format: format.XLSX, MaxBytes: 10_000}) {
		require.Equal(t, last.Incomplete, last.Err != nil)
	}
	require.ErrorContains(t, last.Err, "cells are over the limit")
}
