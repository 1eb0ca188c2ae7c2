package mapping_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format"
	"github.com/crosswalk/crosswalk/internal/intake/mapping"
	"github.com/crosswalk/crosswalk/internal/message"
)

func configure(yaml string) (_ *config.Config, err error) {
	cfg := &config.Config{}
	cfg.Limits = message.DefaultLimits()
	cfg.File, err = config.ReadFile("c.yaml", strings.NewReader(yaml))
	return cfg, err
}

func open(t testing.TB, yaml string) *mapping.Mapping {
	t.Helper()
	cfg, err := configure(yaml)
	require.NoError(t, err)
	m, err := mapping.New(cfg, "m", "x")
	require.NoError(t, err)
	return m
}

// withJQ is a configuration whose program begins on line 6.
func withJQ(keys, program string) string {
	return "mappings:\n  m:\n    <<: {" + keys + "}\n    source: S\n    jq: |\n      " + strings.ReplaceAll(program, "\n", "\n      ")
}

func withFields(keys string) string { return "mappings: {m: {source: S, type: t, " + keys + "}}" }

// mapped describes each message of a file, and each error.
func mapped(t *testing.T, yaml, file string) (described []string) {
	t.Helper()
	m := open(t, yaml)
	for r := range format.WithNearby(format.Read(strings.NewReader(file), m.Options())) {
		_, messages, err := m.Messages(t.Context(), r, nil)
		if err != nil {
			require.Empty(t, messages)
			described = append(described, err.Error())
		}
		for _, p := range messages {
			described = append(described, describe(p))
		}
	}
	return described
}

func describe(p *message.Parsed) string {
	parts := []string{p.Subject().String()}
	if p.Operation != message.Upsert {
		parts = append(parts, string(p.Operation))
	}
	for _, name := range p.RefNames() {
		parts = append(parts, fmt.Sprint(name, p.Refs[name].Items))
	}
	return strings.TrimSpace(strings.Join(append(parts, string(p.Data)), " "))
}

const shopify = `mappings:
  m:
    format: json
    source: SHOPIFY
    message_id: $headers["x-shopify-webhook-id"]
    jq: |
      select($headers["x-shopify-topic"] | startswith("orders/"))
      | (.customer | values
          | {Type: "customer", Id: {SHOPIFY: .id}, Time: .updated_at, Data: {email: (.email | lower)}}),
        {Type: "order", Id: {SHOPIFY: .id}, Time: .updated_at,
         Refs: {customer: {Id: {SHOPIFY: .customer.id}}},
         Data: {total: .total_price, lines: [.line_items[] | {id, sku, quantity}]}}
`

const ada = `{"id":115310627314723954,"email":"ÄDA@Example.org","updated_at":"2026-03-01T10:00:00Z"}`

func order(customer string) format.Record {
	return format.Record{Line: 1, Number: 1, JSON: []byte(`{"id":820982911946154508123,"updated_at":"2026-03-05T09:00:00-05:00",
		"total_price":99.90,"customer":` + customer + `,"line_items":[{"id":1,"sku":"MUG","quantity":2,"title":"A mug"}]}`)}
}

var orderHeaders = map[string]string{"x-shopify-webhook-id": "w1", "x-shopify-topic": "orders/create"}

func TestAnOrderFansOut(t *testing.T) {
	m := open(t, shopify)
	const data = ` {"lines":[{"id":1,"quantity":2,"sku":"MUG"}],"total":99.90}`
	name, both, err := m.Messages(t.Context(), order(ada), orderHeaders)
	require.NoError(t, err)
	require.Equal(t, "w1", name)
	require.Len(t, both, 2)
	require.Equal(t, `customer SHOPIFY:115310627314723954 {"email":"äda@example.org"}`, describe(both[0]))
	require.Equal(t, "order SHOPIFY:820982911946154508123 customer[customer SHOPIFY:115310627314723954]"+data, describe(both[1]))
	require.Equal(t, "SHOPIFY/w1:order:49bce54a", both[1].Name(), "names are stored for good")

	_, alone, err := m.Messages(t.Context(), order("null"), orderHeaders)
	require.NoError(t, err)
	require.Len(t, alone, 1)
	require.Equal(t, "order SHOPIFY:820982911946154508123 customer[customer]"+data, describe(alone[0]))
	require.Equal(t, both[1].Name(), alone[0].Name())

	_, none, err := m.Messages(t.Context(), order(ada), map[string]string{"x-shopify-topic": "products/create"})
	require.NoError(t, err)
	require.Empty(t, none)
}

func TestARunTimeErrorNamesItsLineAndField(t *testing.T) {
	m := open(t, shopify)
	name, _, err := m.Messages(t.Context(), order(`{"id":1,"email":7}`), orderHeaders)
	require.Equal(t, "w1", name)
	require.EqualError(t, err, "the mapping's jq, on line 9 of the configuration: Data.email: lower got 7, which is no text")
	_, _, err = m.Messages(t.Context(), order(ada), nil)
	require.ErrorContains(t, err, "on line 7 of the configuration: startswith")
	_, _, err = m.Messages(t.Context(), format.Record{JSON: []byte(`{"id":1}`)}, orderHeaders)
	require.ErrorContains(t, err, "on line 12 of the configuration: Data.lines: cannot iterate over: null")
}

func TestAMendedMappingRenamesNoMessage(t *testing.T) {
	names := func(program string) map[string]string {
		_, messages, err := open(t, withJQ("format: json", program)).Messages(t.Context(), format.Record{Number: 3, JSON: []byte(`{}`)}, nil)
		require.NoError(t, err)
		byData := map[string]string{}
		for _, p := range messages {
			byData[string(p.Data)] = p.MessageID + " " + p.RootMessageID
		}
		return byData
	}
	before := names(`{Type: "a", Id: {S: 1}, Data: {n: 1}}, {Type: "a", Id: {S: 1}, Data: {n: 2}}`)
	after := names(`{Type: "b", Id: {S: 1}, Data: {n: 3}, MessageID: "head"}, {Type: "a", Id: {S: 2}, Data: {n: 4}, RootMessageID: "head"},
		{Type: "a", Id: {A: 9, S: "1"}, Data: {n: 1}}, {Type: "a", Id: {S: 1}, Data: {n: 2}}`)
	require.Subset(t, after, before)
	require.Equal(t, map[string]string{
		`{"n":1}`: "m:x#3:a:6b86b273 ", `{"n":2}`: "m:x#3:a:6b86b273#2 ", `{"n":3}`: "m:x#3:head ", `{"n":4}`: "m:x#3:a:d4735e3a m:x#3:head",
	}, after)
}

func TestWhatAProgramYieldsIsChecked(t *testing.T) {
	const record = `{"big":12345678901234567891,"whole":42.0,"text":"12345678901234567891"}`
	for program, want := range map[string]string{
		`{Type: "t", Id: {S: (.big + 1), T: (.text | tonumber)}}`:             "t S:12345678901234567892 T:12345678901234567891",
		`{type: "t", id: [{SystemID: "S", EntityID: 1}, {T: 2}]}`:             "t S:1 T:2",
		`{Type: "t", Id: {SystemID: "S", EntityID: 1}}`:                       "t S:1",
		`{Type: "t", Id: {S: (.whole | floor)}, Refs: {p: false}}`:            "t S:42 p[]",
		`{Type: "t", Id: {S: 1}, Refs: {p: [{Id: {P: (1, 2)}}]}}`:             "t S:1 p[p P:1 p P:2]",
		`{Type: "t", Id: {S: (.big | floor)}}`:                                "t S:12345678901234567891",
		`{Type: "t", Id: {S: "K-\(.big * 1.0)"}}`:                             "t S:K-12345678901234567891",
		`{Type: "t", Id: {S: ([.big / 7, 1] | join("/"))}}`:                   "t S:1763668414462081127.28571428571428",
		`{Type: "t", Id: {S: (.big | round | scale(0))}}`:                     "t S:12345678901234567891",
		`{Type: "t", Id: {S: 1}, Refs: {p: {Id: {P: (.big + 0.0)}}}}`:         "p P:12345678901234567891",
		`{Type: "t", Id: {S: 1}, Version: (.big / 1000)}`:                     "Version must be",
		`{Type: "t", Id: {S: (.big / 1e6 | floor)}}`:                          "t S:12345678901234",
		`{Type: "t", Id: {S: (.big / 1e6 | floor | tostring)}}`:               "t S:12345678901234",
		`{Type: "t", Id: {S: (.big % 1e6)}}`:                                  "t S:567891",
		`{Type: "t", Id: {S: (.big % 1000)}, Data: {n: (.big / 1e19)}}`:       `t S:891 {"n":1.23456789012345`,
		`{Type: "t", Id: {S: .whole}}`:                                        "Id.S is 42.0; it must be a string or an integer",
		`{Type: "t", Id: {S: .missing}}`:                                      `message 1, of type t: the message has no identifier: Id is {"S":null}`,
		`{Type: "t", Id: .big}`:                                               "an object from system to id",
		`{Type: "t", Id: {S: 1}, Refs: {p: {S: 1}}}`:                          "the reference p is",
		`{Type: "t", Id: {S: 1}, Data: {n: infinite}}`:                        "Data.n is infinite",
		`{Type: "t", Id: {S: 1}, Date: {}}`:                                   `unknown key "Date"`,
		`{Type: "t", Id: {S: 1}}, null`:                                       "message 2: it is null",
		`[{Type: "t", Id: {S: 1}}]`:                                           ".[]",
		`{Type: "t", Id: {S: 1}, Data: {a: ("x" * 5e6)}}`:                     "CROSSWALK_MAX_MESSAGE_BYTES",
		`("x" * 4e6) as $s | {Type: "t", Id: {S: range(99)}, Data: {$s}}`:     "CROSSWALK_MAX_REQUEST_BYTES",
		`{Type: "t", Id: {S: 1}, Data: (reduce range(99) as $i (1; [., .]))}`: "CROSSWALK_MAX_MESSAGE_BYTES",
	} {
		got := mapped(t, withJQ("format: json", program), record)
		require.Len(t, got, 1, program)
		require.Contains(t, got[0], want, program)
	}
}

func TestAMappingsSettingsActOnAProgram(t *testing.T) {
	require.Equal(t, []string{`t S:1 update {"b":{},"d":"2026-02-01","n":1234.5}`}, mapped(t,
		withJQ(`format: csv, operation: update, skip_empty: true, decimal: ",", date_format: DD/MM/YYYY`,
			`{Type: "t", Id: {S: .order_no}, Refs: {p: {Id: {P: .p}}}, Data: {a: .p, b: {c: ""}, n: (.n | number), d: (.d | date)}}`),
		"Order No,P,N,D\n1,,\"1.234,5\",01/02/2026"))
	got := mapped(t, withJQ("format: csv", `{Type: "t", Id: {S: .id}}`), "id,n\n7.0E+15,1\n42.0,1")
	require.Contains(t, got[0], "a spreadsheet has cut short")
	require.Contains(t, got[1], "decimal_ids")
}

func TestAFaultyMappingIsAConfigurationError(t *testing.T) {
	for yaml, want := range map[string]string{
		withJQ("format: json", ".a\n| {b: }\n| ."):                 `c.yaml: line 7: mappings.m: jq: unexpected token "}"`,
		withJQ("format: json", ".a\n| .b\n| lowr"):                 "line 8: mappings.m: jq: function not defined: lowr/0",
		withJQ("format: json", ".a\n| $header"):                    "line 7: mappings.m: jq: variable not defined: $header",
		withJQ("format: json", ".a\n| {at: now}"):                  "line 7: mappings.m: jq: now is not available",
		withJQ("format: json", ".") + "\n    message_id: id":       "line 7: mappings.m: message_id: function not defined: id/0",
		withJQ("format: json, version: v", "."):                    "version does not go with jq",
		"mappings: {m: {format: json, source: S, jq: {a: b}}}":     "write |",
		withFields("format: csv, ids: {S: [order, line]}"):         "write the mapping in jq",
		withFields("format: csv, ids: {S: a}, group_by: a"):        "only a mapping with jq",
		withFields("format: csv, ids: {S: a}, date_format: DD.MM"): "date_format needs",
	} {
		_, err := configure(yaml)
		require.ErrorContains(t, err, want)
	}
}

func TestUnknownTypesAreFoundInAProgram(t *testing.T) {
	const strict = "\nunknown_types: refuse\ntypes: {order: {}}"
	_, err := configure(withJQ("format: json", `{Type: "ordr", Id: {S: 1}, Refs: {buyer: {Id: {S: 2}}}}`) + strict)
	require.ErrorContains(t, err, `"ordr" is unknown`)
	require.ErrorContains(t, err, `"buyer" is unknown`)
	got := mapped(t, withJQ("format: json", `{Type: .kind, Id: {S: 1}, Data: {Type: "x", Id: 1}}`)+strict, `{"kind":"order"}{"kind":"other"}`)
	require.Equal(t, `order S:1 {"Id":1,"Type":"x"}`, got[0])
	require.Contains(t, got[1], `"other" is unknown`)
}

// BenchmarkAnOrder compares a mapping with reading the same messages as envelopes.
func BenchmarkAnOrder(b *testing.B) {
	m, r := open(b, shopify), order(ada)
	b.Run("jq", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			if _, _, err := m.Messages(b.Context(), r, orderHeaders); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("envelopes", func(b *testing.B) {
		_, messages, err := m.Messages(b.Context(), r, orderHeaders)
		require.NoError(b, err)
		var envelopes [][]byte
		for _, p := range messages {
			raw, err := message.Encode(&p.Message)
			require.NoError(b, err)
			envelopes = append(envelopes, raw)
		}
		rules := message.Rules{Limits: message.DefaultLimits()}
		b.ReportAllocs()
		for b.Loop() {
			for _, raw := range envelopes {
				if _, err := rules.Parse(raw); err != nil {
					b.Fatal(err)
				}
			}
		}
	})
}
