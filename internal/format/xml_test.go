package format_test

import (
	"strings"
	"testing"

	"github.com/crosswalk/crosswalk/internal/format"
)

func TestAnElementBecomesAnObject(t *testing.T) {
	const file = `<?xml version="1.0"?><!DOCTYPE all SYSTEM "all.dtd">
<all xmlns="urn:a" xmlns:b="urn:b" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">
  <head>May</head>
  <b:order b:id="007" xmlns:c="urn:c">
    <line>a &amp; <![CDATA[<b>]]></line> <!-- note -->
    <total currency="EUR"> 9.90 </total>
    <line><order>inner</order></line>
    <note/><paid xsi:nil="true"/>
  </b:order>
  <more><order>plain</order></more>
</all>`
	const first = "1 {'@id':'007','line':['a & <b>',{'order':'inner'}],'total':{'@currency':'EUR','#text':'9.90'},'note':null,'paid':null}"
	expect(t, format.XML, options{Records: "b:order"}, file, first)
	expect(t, format.XML, options{Records: "more/order"}, file, "1 'plain'")
	expect(t, format.XML, options{Records: "//order"}, file, first, "2 'plain'")
	expect(t, format.XML, options{Records: "order"}, file, "incomplete…fits elements at /all/b:order, /all/more/order")
	expect(t, format.XML, options{}, "<order><id>1</id></order>", "1 {'id':'1'}")
	expect(t, format.XML, options{Records: "Order"}, file, "incomplete…no element Order, which the mapping's records names; there are all, head")
	expect(t, format.XML, options{Records: "order"}, "<all/>")
	expect(t, format.XML, options{}, `{"id":1}`, "incomplete…outside the root")
}

func TestXMLNamesItsOwnCharset(t *testing.T) {
	declared := func(name string) string { return `<?xml version="1.0" encoding="` + name + `"?>` }
	utf16 := "\xff\xfe" + strings.Join(strings.Split(declared("UTF-16")+"<a>?</a>", ""), "\x00") + "\x00"
	for _, file := range []string{
		"<a>ö</a>", "\uFEFF" + declared("ISO-8859-1") + "<a>ö</a>", declared("ISO-8859-1") + "<a>\xf6</a>",
		declared("utf-16") + "<a>ö</a>", strings.Replace(utf16, ">\x00?", ">\x00\xf6", 1),
	} {
		expect(t, format.XML, options{}, file, "1 'ö'")
	}
	expect(t, format.XML, options{}, "<a>\xf6</a>", "incomplete…invalid UTF-8")
	expect(t, format.XML, options{}, declared("klingon")+"<a/>", "incomplete…not known")
}

func TestABadElementCostsOnlyItself(t *testing.T) {
	const entities = `<!DOCTYPE r [<!ENTITY x SYSTEM "other.xml"><!ENTITY y "ha"><!ENTITY z "&y;&y;">]>`
	const tooLarge = "the record is over the limit of 10000 bytes"
	o := options{Records: "a"}
	for content, want := range map[string]string{
		"&x;": "an entity", `<b c="&z;"/>`: "an entity",
		strings.Repeat("ä", 100_000):                           tooLarge,
		"<![CDATA[" + strings.Repeat("x", 20_000) + "]]>":      tooLarge,
		strings.Repeat("<b>1</b>", 10_000):                     tooLarge,
		strings.Repeat("<a>", 20) + strings.Repeat("</a>", 20): "nesting is over the limit of 8",
	} {
		expect(t, format.XML, o, entities+"<r><a>1</a>\n<a>"+content+"</a><a>3</a></r>", "1 '1'", "line 2: "+want, "3 '3'")
	}
	for content, want := range map[string]string{
		"&x;":                       "an entity",
		"<a>b & c</a>":              "bad XML",
		strings.Repeat("<b>", 5000): "nesting is over the limit of 1000",
		"<b" + strings.Repeat(` c=""`, 5000) + "/>": "a tag, comment or CDATA section is over the limit",
	} {
		expect(t, format.XML, o, entities+"<r><a>1</a>\n"+content+"</r>", "1 '1'", "incomplete, line 2: "+want)
	}
}
