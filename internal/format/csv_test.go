package format_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/format"
)

// either has the header found by its shape, and by its columns.
var either = []options{{}, {Columns: []string{"NO", "name"}}}

func TestCSVAsPeopleSaveItReadsTheSame(t *testing.T) {
	for _, file := range []string{
		"no,name,city\n007,\"27\"\" a,b\",\n8,c,Ulm\n",
		"\uFEFFno;name;city\r\n007; 27\" a,b ;\r\n8;c;Ulm",
		"no\tname\tcity\r007\t27\" a,b\t\r8\tc\tUlm\r",
		"no|name|city\r\r\n007|27\" a,b|\r\r\n8|c|Ulm\r\r\n",
		"sep=;\nno;name;city\n007;27\" a,b;;\n8;c;Ulm;\n",
		"Customers, May\nNorth, South\nno;name;city\n007;27\" a,b;\n;;\n\n8;c;Ulm\n",
		"Customers;;\nPrinted:;2024-05-01;\nno;name;city\n007;27\" a,b;\nno;name;city\n8;c;Ulm\n",
		"Customers, May\n\nno, name, city\n007, \"27\"\" a,b\" ,\n8, c, Ulm\n",
	} {
		for _, o := range either {
			expect(t, format.CSV, o, file, `1 {'no':'007','name':'27\' a,b','city':null}`, "2 {'no':'8','name':'c','city':'Ulm'}")
		}
	}
}

func TestAHeaderIsFoundWithoutItsColumnsOrAskedFor(t *testing.T) {
	for file, want := range map[string]string{
		"id\n1\n":                         "1 {'id':'1'}",
		"Customers\n\nid\n1\n":            "1 {'id':'1'}",
		"Printed,2024-05-01\n\nid,v\n1,a": "1 {'id':'1','v':'a'}",
		"Prices, May\nid;v\n1;1,5":        "1 {'id':'1','v':'1,5'}",
		"id,tags\n1,a|b|c\n":              "1 {'id':'1','tags':'a|b|c'}",
		"land,2020,2021\nDE,1,2\n":        "1 {'land':'DE','2020':'1','2021':'2'}",
		",id,v\n0,a,b\n":                  "1 {'id':'a','v':'b','#1':'0'}",
		"id,tag,tag\n1,a,\n":              "1 {'id':'1','tag':['a',null]}",
		"\"Order\nno\",v\n1,a\n":          `1 {'Order\nno':'1','v':'a'}`,
		"Customers,May,\nid,v,w\n1,a,b\n": "incomplete…could be line 1 or line 2; set the mapping's header",
		"Printed,2024-05-01\nid,v\n1,a\n": "incomplete…could be line 1 or line 2",
		"1,a\n2,b\n":                      "incomplete…line 1 looks like data",
		"PK\x03\x04":                      "incomplete…cut short or damaged",
		strings.Repeat("x", 100_000):      "incomplete…no header within the limit",
		"i\x00d\x00\n\x001\x00\n\x00":     "incomplete…not UTF-8",
		"Stra\xdfe;id\nWeg;1\n":           "incomplete…set the mapping's charset",
		"\xff\xfei\x00d\x00\n\x001\x00":   "1 {'id':'1'}",
		" \n":                             "incomplete…the file is empty",
	} {
		expect(t, format.CSV, options{}, file, want)
	}
	expect(t, format.CSV, options{Likely: []string{"ID", "v", "x"}}, "Customers,May,\nid,v,w\n1,a,b\n", "1 {'id':'1','v':'a','w':'b'}")
	for _, o := range either {
		o.Header = 2
		expect(t, format.CSV, o, "no,name,\nno,name,w\n1,a,b\n", "1 {'no':'1','name':'a','w':'b'}")
		o.Header = 9
		expect(t, format.CSV, o, "no,name\n1,a\n", "incomplete…no header on line 9")
	}
}

func TestAShiftedRowIsRefusedEvenIfItEndsEmpty(t *testing.T) {
	for _, o := range either {
		expect(t, format.CSV, o, "no,name,city,note\n1,Mill,Bergen,\n2,Lind, Ada,Oslo,\n3,c,d,\n",
			"1 ", "line 3: the row has 5 values and the header has 4 columns", "3 ")
		expect(t, format.CSV, o, "no,name,note\n1,Mill,,\n2,Lind, Ada,,\n", "1 ", "line 3: the row has 5 values")
	}
}

func TestAFaultInAColumnThatIsNotReadCostsOnlyItsCell(t *testing.T) {
	const file = "no,name,city\n1,a,K\xf6ln\n2,b\n"
	expect(t, format.CSV, either[1], file, "1 {'no':'1','name':'a'}", "2 {'no':'2','name':'b'}")
	expect(t, format.CSV, either[0], file, "line 2: the row is not UTF-8…charset", "line 3: the row has 2 values")
}

func TestTheCharsetIsNamed(t *testing.T) {
	o := options{Charset: "Windows-1252"}
	expect(t, format.CSV, o, "no;Stra\xdfe\n1;M\xf6we \x80\n", "1 {'no':'1','Straße':'Möwe €'}")
	expect(t, format.CSV, o, "\uFEFFno;v\n1;Möwe\n", "1 {'no':'1','v':'Möwe'}")
	expect(t, format.CSV, options{Charset: "shift_jis"}, "no;v\n1;\x82\xa0\n2;\xff\n", "1 {'no':'1','v':'あ'}", "line 3: …not shift_jis")
	expect(t, format.CSV, options{Charset: "utf-8"}, "no;v\n1;\xf6\n", "line 2: the row is not UTF-8")
}

func TestRowsGoOnAfterOneThatIsTooLarge(t *testing.T) {
	long := strings.Repeat("x", 100_000)
	expect(t, format.CSV, either[1], "no,name\n1,"+long+"\n2,b\n3,\"open\n4,d\n",
		"line 2: a row is over the limit of 10000 bytes (CROSSWALK_MAX_MESSAGE_BYTES)", "2 ", "incomplete, line 4: a quote is never closed")
}

func TestAFooterIsRefusedUntilTheMappingSaysWhatItIs(t *testing.T) {
	const file = "no,name,sum\n1,a,10.50\nSubtotal,,10.50\nTotal,,4.50\n4,d,1\n\nTotal:,,15.00\nPrinted on 1 May,,\n"
	for _, o := range either {
		expect(t, format.CSV, o, file, "1 ", "line 3: the row looks like a footer", "3 ", "4 ", `line 7: …footer to ["Total:"]`, "line 8: …footer")
		expect(t, format.CSV, o, "no,name\n1,a\nTotal,Paris\n", "1 ", "2 ")
		expect(t, format.CSV, o, "no,name\n1,a\n(1 row)\n", "1 ", "line 3: the row looks like a footer")
		o.Footer = []string{"total", "Subtotal", "Printed on *"}
		expect(t, format.CSV, o, file, "1 ", "4 ")
		o.Footer = []string{}
		expect(t, format.CSV, o, file, "1 ", "2 ", "3 ", "4 ", "5 ", "6 ")
	}
}

func TestAGroupIsWholeOrRefused(t *testing.T) {
	const spoiled = "could not be read and may belong to it"
	for rows, want := range map[string][]string{
		"a,1\nb, 1\n\nc,2\n":           {"1 [{'sku':'a','No':'1'},{'sku':'b','No':'1'}]", "3 [{'sku':'c','No':'2'}]"},
		"a,1\nb,2\nc,1\n":              {"line 2: …not neighbours", "2 ", "line 4: …sort the file by no"},
		"a,1\nb,2\n\xff,2\nd,2\ne,3\n": {"1 ", "line 4: …no row of its group", "5 "},
		"a,1\n\xff,2\ne,3\n":           {"1 ", "line 3: ", "3 "},
		"a,0\na,1\nb,c,1\nd,2\ne,3\n":  {"1 ", "line 3: …" + spoiled, "line 4: the row has 3", "line 5: …" + spoiled, "5 "},
		"a,1\nb,\nc,2\n":               {"line 2: …" + spoiled, "line 3: no is empty", "3 "},
		"a,0\na,1\n\"b,1\nc,2\n":       {"1 ", "line 3: …" + spoiled, "incomplete, line 4"},
		"a,1\nTotal,1\n":               {"1 [{'sku':'a','No':'1'}]", "line 3: …footer"},

		strings.Repeat("a,1\n", 1000) + "b,2\n": {"line 2: the record is over the limit", "1001 "},
	} {
		expect(t, format.CSV, options{GroupBy: "no"}, "sku,No\n"+rows, want...)
	}
	expect(t, format.CSV, options{GroupBy: "order"}, "sku,No\na,1\n", "incomplete…has no column order, but sku, No")
}

func TestGroupsAreWholeBeyondWhatIsKeptInMemory(t *testing.T) {
	var file strings.Builder
	file.WriteString("no,v\n")
	long := strings.Repeat("x", 3000)
	for i := range 4000 {
		fmt.Fprintf(&file, "%d,%s\n", i/2, long)
	}
	got := read(strings.NewReader(file.String()), format.CSV, options{GroupBy: "no"})
	require.Len(t, got, 2000)
	for i, record := range got {
		require.Equal(t, fmt.Sprintf("%d [{'no':'%d','v':'%s'},{'no':'%[2]d','v':'%[3]s'}]", 2*i+1, i, long), record)
	}
}
