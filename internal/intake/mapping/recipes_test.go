package mapping_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/format"
)

func TestTheManualsRecipes(t *testing.T) {
	var manual []byte
	for _, page := range []string{"debezium", "recipes"} {
		content, err := os.ReadFile("../../../docs/connect/" + page + ".md")
		require.NoError(t, err)
		manual = append(manual, content...)
	}
	recipes := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(manual), -1)
	cases := [][]string{
		{`{"op":"c","before":null,"after":{"id":5,"balance":"B88="}} {"payload":{"op":"d","before":{"id":5},"after":null}}`,
			`customer ERP:5 {"balance":19.99}`, "customer ERP:5 delete"},
		{"Name,Email,Sku\n#1001,ada@example.org,MUG\n#1001,,TEA",
			`order SHOP:#1001 {"email":"ada@example.org","items":[{"sku":"MUG"},{"sku":"TEA"}]}`},
		{"order,line,props\n100,1,\"{\"\"tier\"\":\"\"gold\"\"}\"\n200,1,\n,1,",
			`line ERP:100/1 {"props":{"tier":"gold"}}`, `line ERP:200/1 {"props":null}`,
			`the mapping's message 1, of type line: the message has no identifier: Id is {"ERP":null}`},
		{`{"results":[{"id":1},{"id":2}]}`, `customer ERP:1 {"id":1}`, `customer ERP:2 {"id":2}`},
		{`{"id":8,"name":"Mill","parent_id":[7,"Harbour"]} {"id":8,"name":"Mill","parent_id":false}`,
			`customer ODOO:8 parent[customer ODOO:7] {"name":"Mill"}`, `customer ODOO:8 parent[customer] {"name":"Mill"}`},
		{`{"id":"ev1","created":1772668800,"object":{"id":"s1","attempt":1}}`, `subscription PAY:s1 {"id":"s1"}`},
		{`<Orders><Order no="1"><Line><Sku>MUG</Sku><Price currency="EUR">9.90</Price></Line></Order></Orders>`,
			`order ERP:1 {"lines":[{"price":9.90,"sku":"MUG"}]}`},
	}
	require.Len(t, recipes, len(cases))
	for i, c := range cases {
		yaml := "mappings:\n  m:\n    source: S\n    " + strings.ReplaceAll(recipes[i][1], "\n", "\n    ")
		require.Equal(t, c[1:], mapped(t, yaml, c[0]), yaml)
	}
}

func TestFieldsAreReadInXML(t *testing.T) {
	yaml := withFields(`format: xml, records: O, ids: {S: Id}, delete_if: {"@gone": x}, refs: {p: {each: L, ids: {P: "@sku"}}}, ` +
		`decimal: ".", data: {n: {from: N, as: number}}`)
	require.Equal(t, []string{`t S:007 p[p P:a] {"n":1.250}`, `t S:8 delete p[p P:a p P:b] {"n":null}`}, mapped(t, yaml,
		`<All><O><Id scheme="x">007</Id><L sku="a"/><N unit="kg">1.250</N></O><O gone="X"><Id>8</Id><L sku="a"/><L sku="b"/><N/></O></All>`))
}

func TestLikelyMistakesAreWarnedOfOnce(t *testing.T) {
	warnings := func(yaml string) (all []string) {
		m := open(t, yaml)
		w := m.Watch()
		for r := range format.Read(strings.NewReader("Handle,Title\nshirt,Linen Shirt\nshirt,\ncap,Cap\ncap,"), m.Options()) {
			_, messages, err := m.Messages(t.Context(), r, nil)
			require.NoError(t, err)
			all = append(all, w.Warnings(r, messages)...)
		}
		return all
	}
	const products = "format: csv, ids: {S: Handle}, data: {title: Title}"
	require.Empty(t, warnings(withFields(products+", skip_empty: true")))
	for yaml, want := range map[string]string{
		withFields(products): "this row is about t S:shirt too, and clears title",
		withJQ("format: csv", `{Type: "t", Id: {S: .handle}, Data: {title: (.Caption // null)}}`): "null in a row: Caption",
	} {
		got := warnings(yaml)
		require.Len(t, got, 1)
		require.Contains(t, got[0], want)
	}
}

func TestAMissingColumnIsRefusedUnlessTheProgramAllowsForIt(t *testing.T) {
	const file, refusal = "id,name\n1,Ada", "the file has no column mail"
	for data, refused := range map[string]bool{
		`{mail}`: true, `{a: (.mail | lower)}`: true, `{a: "\(."mail")"}`: true, `(select(.id) | {a: [.["mail"]]})`: true,
		`{a: (.mail // null)}`: false, `{a: .mail?}`: false, `{a: ({mail: 1} | .mail)}`: false, `{a: .Name}`: false,
		`(if has("mail") then {mail} else {} end)`: false, `(.mail = 1 | {mail})`: false,
	} {
		got := mapped(t, withJQ("format: csv", `{Type: "t", Id: {S: .id}, Data: `+data+`}`), file)
		require.Equal(t, refused, strings.Contains(got[0], refusal), "%s: %s", data, got)
	}
	for _, data := range []string{`{a: .[0].mail}`, `{a: map({mail})}`, `{a: [.[] | .mail]}`} {
		got := mapped(t, withJQ("format: csv, group_by: id", `{Type: "t", Id: {S: .[0].id}, Data: `+data+`}`), file)
		require.Contains(t, got[0], refusal, data)
	}
}
