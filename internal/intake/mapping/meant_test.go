package mapping_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/format"
	"github.com/crosswalk/crosswalk/internal/format/jq"
	"github.com/crosswalk/crosswalk/internal/format/notation"
)

func TestAFieldThatIsLeftOutClearsNothing(t *testing.T) {
	const records = `{"id":1,"phone":"5"} {"id":2,"name":null,"email":"A@x","boss":null} {"id":3,"name":"Cy","email":"c@x","phone":"6","boss":1}`
	want := []string{
		`t S:1 {"phone":"5"}`, `t S:2 boss[t] {"email":"A@x","name":null}`, `t S:3 boss[t S:1] {"email":"c@x","name":"Cy","phone":"6"}`,
	}
	require.Equal(t, want, mapped(t,
		withJQ("format: json", `{Type: "t", Id: {S: .id}, Refs: {boss: {Type: "t", Id: {S: .boss}}}, Data: {name, email, phone}}`), records))
	require.Equal(t, want, mapped(t, withFields(
		`format: json, ids: {S: id}, refs: {boss: {type: t, ids: {S: boss}}}, data: {name: name, email: email, phone: phone}`), records))

	for data, want := range map[string]string{
		`{phone, mail: (.email | lower)}`:       `{"phone":"5"}`,
		`{phone, address: (.address | {city})}`: `{"phone":"5"}`,
		`pick(.phone, .name)`:                   `{"phone":"5"}`,
		`{phone, name: (.name // null)}`:        `{"name":null,"phone":"5"}`,
	} {
		require.Equal(t, []string{"t S:1 " + want}, mapped(t, withJQ("format: json", `{Type: "t", Id: {S: .id}, Data: `+data+`}`), `{"id":1,"phone":"5"}`), data)
	}
}

func TestARecordWithoutItsFieldsOrWithASlipIsRefused(t *testing.T) {
	for _, yaml := range []string{
		withJQ("format: json", `{Type: "t", Id: {S: .id}, Data: {name, email}}`),
		withFields(`format: json, ids: {S: id}, data: {name: name, email: email}`),
	} {
		require.Contains(t, mapped(t, yaml, `{"id":1,"full_name":"Ada"}`)[0], "the nearest that it has are full_name")
		require.Contains(t, mapped(t, yaml, `{"id":1,"name":"Ada","emial":"a@x"}`)[0], "reads email, which the input lacks, and the record has emial")
		require.Equal(t, `t S:1 {"name":"Ada"}`, mapped(t, yaml, `{"id":1,"name":"Ada","emails":[]} {"id":2,"email":"b@x"}`)[0])
	}
}

func TestAnXMLPathGivesOneShapeInEveryRecord(t *testing.T) {
	const file = `<r xmlns:atom="urn:a"><c><id>1</id><a><city>Kiel</city></a><p cur="EUR">9</p><link>x</link><atom:link>y</atom:link></c>` +
		`<c><id>2</id><a><city>Ulm</city></a><a><city>Bonn</city></a><p>8</p><link>Do <b>not</b> call.</link><atom:link>z</atom:link></c></r>`
	fields := func(path string) string {
		return withFields(`format: xml, records: c, ids: {S: id}, data: {v: "` + path + `"}`)
	}
	program := func(v string) string {
		return withJQ("format: xml, records: c", `{Type: "t", Id: {S: .id}, Data: {v: (`+v+`)}}`)
	}
	for yaml, want := range map[string][2]string{
		fields("a.0.city"): {`"Kiel"`, `"Ulm"`}, fields("a.*.city"): {`["Kiel"]`, `["Ulm","Bonn"]`}, fields("a.city"): {`"Kiel"`, "comes 2 times"},
		fields("p"): {`"9"`, `"8"`}, fields("p.#text"): {`"9"`, `"8"`},
		fields("link"): {`"x"`, `"Do not call."`}, fields("atom:link"): {`"y"`, `"z"`},
		program(".p"): {`"9"`, `"8"`}, program(`.p."#text"`): {`"9"`, `"8"`}, program("[.a[].city]"): {`["Kiel"]`, `["Ulm","Bonn"]`},
		program(".a[0].city"): {`"Kiel"`, `"Ulm"`}, program(".a.city"): {`"Kiel"`, "comes 2 times"},
	} {
		got := mapped(t, yaml, file)
		require.Len(t, got, 2, yaml)
		require.Contains(t, got[0], want[0], yaml)
		require.Contains(t, got[1], want[1], yaml)
	}
}

func TestADayNumberNeedsItsUnit(t *testing.T) {
	for _, kind := range []string{"date", "time"} {
		require.Contains(t, cell(t, kind, "", "46086"), "excel_1900")
		for unit, value := range map[string]string{"excel_1900": "46086", "excel_1904": "44624", "epoch_days": "20517"} {
			require.Contains(t, cell(t, kind, "date_format: "+unit, value), "2026-03-05", unit)
		}
	}
	require.Equal(t, []string{`t S:1 {"born":["2024-03-05","1971-05-16","1970-01-01"]}`},
		mapped(t, withJQ("format: json", `{Type: "t", Id: {S: 1}, Data: {born: (.born | map(date("days")))}}`), `{"born":[19787,500,0]}`))
}

const changeWithSchema = `{"schema":{"fields":[{"field":"after","fields":[` +
	`{"field":"sum","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"}},` +
	`{"field":"any","name":"io.debezium.data.VariableScaleDecimal"},{"field":"born","name":"io.debezium.time.Date"},` +
	`{"field":"at","name":"io.debezium.time.MicroTimestamp"},{"field":"opens","name":"io.debezium.time.MicroTime"}]}]},` +
	`"payload":{"op":"c","before":null,"after":{"id":1,"sum":"B88=","any":{"scale":1,"value":"/w=="},"born":500,` +
	`"at":1772668800000001,"opens":30600000000},"source":{"table":"customers","ts_ms":1772668800000}}}`

func TestChangeEventsAreReadByTheirSchema(t *testing.T) {
	yaml := withFields("format: debezium, ids: {S: id}, schema: {sum: Decimal(1)}")
	for events, want := range map[string][]string{
		changeWithSchema: {`t S:1 {"any":-0.1,"at":"2026-03-05T00:00:00.000001","born":"1971-05-16","id":1,"opens":"08:30:00","sum":19.99}`},
		`{"op":"u","after":{"id":1,"sum":"AQI=","notes":"__debezium_unavailable_value"}}`:  {`t S:1 {"id":1,"sum":25.8}`},
		`{"op":"d","before":{"id":1,"name":""},"after":null}` + "\nnull\n" + `{"ts_ms":1}`: {"t S:1 delete"},
		`{"op":"u","before":{"id":1},"after":{"id":2}}`:                                    {"t S:1 delete", `t S:2 {"id":2}`},
		"\x00\x00\x00\x00\x01" + `{"op":"r","after":{"id":3}}`:                             {`t S:3 {"id":3}`},
	} {
		require.Equal(t, want, mapped(t, yaml, events), events)
	}
	for event, want := range map[string]string{
		`{"op":"t"}`: "truncated", `{"id":1,"name":"Mill"}`: "no change event", `{"op":"c","after":{"id":1,"sum":"?"}}`: "the column sum",
	} {
		require.Contains(t, mapped(t, yaml, event)[0], want)
	}
	require.Equal(t, []string{`t S:1 {"id":1}`}, mapped(t, withJQ("format: json", `{Type: "t", Id: {S: .after.id}, Data: .after}`),
		`{"op":"u","after":{"id":1,"notes":"__debezium_unavailable_value"}}`))
}

func FuzzChangeEvents(f *testing.F) {
	f.Add(changeWithSchema)
	f.Fuzz(func(t *testing.T, events string) {
		m := open(t, withFields("format: debezium, ids: {S: id}"))
		for r := range format.Read(strings.NewReader(events), m.Options()) {
			_, messages, err := m.Messages(t.Context(), r, nil)
			require.True(t, err == nil || len(messages) == 0)
			require.LessOrEqual(t, len(messages), 2)
		}
	})
}

func FuzzValues(f *testing.F) {
	f.Add("(1.234,50 €)", "DD.MM.YYYY hh:mm", `(?i)(?<a>\w+)[[:alpha:]\d]\b`)
	f.Add("05.03.2026 14:20 +01:00", "excel_1900", `a(?=b)|\p{L}{2,}`)
	f.Fuzz(func(t *testing.T, value, dates, pattern string) {
		n := notation.Notation{Regional: true}
		n.Dates, _ = notation.ParseDateFormat(dates)
		if number, err := n.Number(value); err == nil {
			require.True(t, json.Valid([]byte(number)), number)
		}
		p, err := jq.Compile(`.[1] as $p | .[0] | [date?, time?, (number * 3 / 7)?, gsub($p; "")?]`, jq.Options{Notation: n})
		require.NoError(t, err)
		results, err := p.Run(t.Context(), jq.Input{Value: []jq.Value{strings.ToValidUTF8(value, ""), strings.ToValidUTF8(pattern, "")}})
		require.True(t, err != nil || len(results) == 1)
	})
}
