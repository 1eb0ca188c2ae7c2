package mapping_test

import (
	"encoding/hex"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/format"
	"github.com/crosswalk/crosswalk/internal/message"
)

// cell reads one value of a CSV file as a kind, and returns its JSON or the reason for its refusal.
func cell(t *testing.T, kind, keys, value string) string {
	t.Helper()
	got := mapped(t, withFields("format: csv, ids: {S: id}, data: {v: {from: v, as: "+kind+"}}, "+keys), "id,v\n1,\""+value+`"`)[0]
	if data, ok := strings.CutPrefix(got, `t S:1 {"v":`); ok {
		return strings.Trim(data, `"}`)
	}
	require.Contains(t, got, "v is ")
	return "refused: " + got
}

func TestSpellingsOfNumbers(t *testing.T) {
	for keys, cases := range map[string]map[string]string{
		`decimal: "."`: {
			"75.20-": "-75.20", "(75.20)": "-75.20", "$75.20": "75.20", "'-75.20": "-75.20", "1.5E-05": "0.000015",
			"+75.20": "75.20", "1,075.20": "1075.20", "−75.20": "-75.20", "1.275E+01": "12.75", "7.000": "7.000",
			"-$75.20": "-75.20", "$-75.20": "-75.20", "($1,075.20)": "-1075.20", "USD 75": "75", "1’075.20": "1075.20",
			"1,23,456.50": "123456.50", ".5": "0.5", "12345678901234567890.123456789": "12345678901234567890.123456789",
		},
		`decimal: ","`: {"7.000": "7000", "2.417,35": "2417.35", "75,20- €": "-75.20", "1 075,20 EUR": "1075.20", "1,275E+01": "12.75"},
		"":             {"2.417,35": "2417.35", "0.125": "0.125", "1234.567": "1234.567", "1.234.567": "1234567", "1.275E+01": "12.75"},
	} {
		for value, want := range cases {
			require.Equal(t, want, cell(t, "number", keys, value), value)
		}
	}
	for _, value := range []string{"7.000", "1,234", "-7.000 €"} {
		require.Contains(t, cell(t, "number", "", value), "set the mapping's decimal", value)
	}
	for _, value := range []string{"-75-", "(-75)", "75,-", "75%", "75 PCS", "75¢", "75 CR", "$75€", "1e9999", "-", "e5", "1,2,3", "1.5.E3", "NaN"} {
		require.Contains(t, cell(t, "number", "", value), "refused", value)
	}
}

func TestSpellingsOfDatesAndTimes(t *testing.T) {
	const berlin = "time_zone: Europe/Berlin"
	for _, c := range [][4]string{
		{"date", "date_format: DD.MM.YYYY hh:mm:ss", "05.03.2026 14:20:07", "2026-03-05T14:20:07Z"},
		{"date", "date_format: DD.MM.YYYY hh:mm:ss", "2026-03-05T14:20:07Z", "2026-03-05T14:20:07Z"},
		{"date", "date_format: DD.MM.YYYY hh:mm:ss", "05.03.2026", "2026-03-05"},
		{"date", "date_format: DD.MM.YY", "05.03.26", "2026-03-05"},
		{"date", "date_format: DD-MMM-YY", "05-MAR-99", "1999-03-05"},
		{"date", "date_format: DDMMYYYY", "05032026", "2026-03-05"},
		{"date", "", "2026-03-01T23:30:00-05:00", "2026-03-01T23:30:00-05:00"},
		{"date", "", "2026-03-05+01:00", "2026-03-05"},
		{"date", berlin, "2026-03-05", "2026-03-05"},
		{"date", "", "0000-00-00", "null"}, {"date", "", "00000000", "null"}, {"date", "", "00.00.0000", "null"},
		{"time", "", "0000-00-00 00:00:00", "null"},
		{"time", "date_format: MM/DD/YYYY hh:mm AM", "3/5/2026 2:20 PM", "2026-03-05T14:20:00Z"},
		{"time", "date_format: MM/DD/YYYY", "3/5/2026 12:20:07 AM", "2026-03-05T00:20:07Z"},
		{"time", "date_format: YYYYMMDDhhmm", "202603051420", "2026-03-05T14:20:00Z"},
		{"time", "date_format: DD.MM.YYYY", "20260305T142007+0100", "2026-03-05T13:20:07Z"},
		{"time", berlin, "2026-07-05 14:20:07.25", "2026-07-05T12:20:07.25Z"},
		{"time", berlin, "2026-07-05 14:20:07+00", "2026-07-05T14:20:07Z"},
		{"time", berlin, "05.03.2026", "2026-03-04T23:00:00Z"},
		{"time", berlin, "20260305142007", "2026-03-05T13:20:07Z"},
		{"time", "", "Thu, 05 Mar 2026 14:20:07 GMT", "2026-03-05T14:20:07Z"},
		{"time", "", "1772668800", "2026-03-05T00:00:00Z"},
		{"time", "", "/Date(1772668800000)/", "2026-03-05T00:00:00Z"},
		{"time", "date_format: epoch_ms", "1772668800000", "2026-03-05T00:00:00Z"},
	} {
		require.Equal(t, c[3], cell(t, c[0], c[1], c[2]), c)
	}
	for _, c := range [][3]string{
		{"", "01/02/2026 10:00", "date_format"}, {"", "05.03.26", "date_format"}, {"", "46086", "date_format"},
		{"", "1772668800000", "epoch_ms"}, {"", "2026-03-05 10:00 CST", "has a zone"}, {"", "2026-03-05 25:00", "time of day"},
		{berlin, "2026-10-25 02:30", "skips or repeats"}, {berlin, "2026-03-29 02:30", "skips or repeats"},
	} {
		require.Contains(t, cell(t, "time", c[0], c[1]), c[2], c)
	}
}

func TestSettingsActOnJSONAsOnCSV(t *testing.T) {
	const data = "data: {phone: phone, note: note, d: {from: d, as: date}, n: {from: n, as: number}, b: {from: b, as: boolean}}"
	require.Equal(t, []string{
		`t S:1 {"b":true,"d":"2026-03-01T21:20:00Z","n":1.25}`,
		"n is true, which is no number",
		`t S:3 {"d":"2026-03-05"}`,
	}, mapped(t, withFields("format: json, ids: {S: id}, skip_empty: true, refs: {p: {ids: {S: p}}}, "+data),
		`{"id":1,"phone":null,"note":"","d":1772400000,"n":"1.25","b":1,"p":null} {"id":2,"n":true} {"id":3,"d":20260305}`))
	require.Equal(t, []string{`t S:1 {"a":{},"id":1,"list":[null]}`},
		mapped(t, withFields("format: json, ids: {S: id}, skip_empty: true"), `{"id":1,"a":{"b":""},"c":null,"list":[null]}`))
	require.Equal(t, []string{`t S:1 {"at":"2026-03-05T00:00:00Z"}`, `t S:2 {"at":"2026-03-05T00:00:00Z"}`},
		mapped(t, withFields("format: json, ids: {S: id}, date_format: epoch_ms, data: {at: {from: at, as: time}}"),
			`{"id":1,"at":1772668800000} {"id":2,"at":"1772668800000"}`))
}

func TestASettingWithoutEffectIsNoted(t *testing.T) {
	require.Len(t, open(t, withFields(`format: csv, ids: {S: id}, decimal: ",", date_format: DD.MM.YY, time_zone: UTC, data: {items.0.sku: sku}`)).Notes(), 4)
	require.Len(t, open(t, withJQ(`format: csv, decimal: ","`, `.total | tonumber`)).Notes(), 1)
	require.Empty(t, open(t, withJQ(`format: csv, decimal: ",", time_zone: UTC`, `{Time: .at, Data: (.total | number)}`)).Notes())
}

func TestARemovedLinkIsCleared(t *testing.T) {
	for _, c := range [][2]string{
		{withFields("format: json, ids: {S: id}, refs: {p: {ids: {S: p.0}}}, data: {name: p.1}"), `t S:8 p[p] {"name":null}`},
		{withFields("format: json, ids: {S: id}, refs: {p: {ids: {S: p}}, q: {each: p, ids: {S: .}}}, data: {id: id}"), `t S:8 p[p] q[] {"id":8}`},
		{withJQ("format: json", `{Type: "t", Id: {S: .id}, Refs: {p: {Id: {S: (.p | list[0])}}}}`), `t S:8 p[p]`},
	} {
		require.Equal(t, c[1:], mapped(t, c[0], `{"id":8,"p":false}`))
	}
}

func TestAMissingIDNamesItsField(t *testing.T) {
	require.Equal(t, []string{"the record has no identifier: after.id is missing, empty or a placeholder"},
		mapped(t, withFields("format: json, ids: {S: after.id}"), `{"before":{"id":5},"after":null}`))
	require.Contains(t, mapped(t, withFields("format: json, ids: {S: id}"), `{"results":[{"id":1},{"id":2}]}`)[0],
		"id is missing, empty or a placeholder; if the records are the entries of results, set the mapping's records")
	require.Contains(t, mapped(t, withFields("format: csv, ids: {S: no}"), "no,a\nNULL,1")[0], `in no, "NULL" is a placeholder`)
}

func one(t *testing.T, yaml, record string) *message.Parsed {
	t.Helper()
	_, messages, err := open(t, yaml).Messages(t.Context(), format.Record{Number: 1, JSON: []byte(record)}, nil)
	require.NoError(t, err)
	require.Len(t, messages, 1)
	return messages[0]
}

func TestARecordIsOrderedByItsTime(t *testing.T) {
	for _, yaml := range []string{
		withFields("format: json, ids: {S: id}, version: iso"),
		withFields("format: json, ids: {S: id}, time: epoch"),
		withFields("format: json, ids: {S: id}, time: local, time_zone: Europe/Berlin"),
		withJQ("format: json, time_zone: Europe/Berlin", `{Type: "t", Id: {S: .id}, Time: .local}`),
	} {
		m := one(t, yaml, `{"id":1,"iso":"2026-03-04T19:00:00-05:00","epoch":1772668800,"local":"5.3.2026 01:00"}`)
		require.Nil(t, m.Version, yaml)
		require.Equal(t, "2026-03-05T00:00:00Z", m.Time.UTC().Format(time.RFC3339), yaml)
	}
}

func TestAnAttemptCounterIsLeftOutOrPointedAt(t *testing.T) {
	const whole = "format: json, ids: {S: id}, message_id: event"
	require.Contains(t, open(t, withFields(whole)).ConflictHint(), "under data")
	attempt := func(n int) *message.Parsed {
		return one(t, withJQ("format: json, message_id: .event", `{Type: "t", Id: {S: .id}, Data: del(.attempt)}`),
			`{"event":900,"id":5,"attempt":`+strconv.Itoa(n)+`}`)
	}
	require.Equal(t, attempt(0), attempt(1))
}

// The digests are those that the release with schema version 9 gives these records.
func TestFieldsGiveTheNamesAndDigestsThatAreStored(t *testing.T) {
	for _, c := range [][3]string{
		{`format: json, ids: {S: id, T: t}, message_id: e, version: v, refs: {p: {each: l, ids: {P: k}}, c: {ids: {C: c}}, n: {ids: {N: n}}}`,
			`{"e":" e1 ","id":1,"v":"07","l":[{"k":1},{}],"c":null,"x":1.50}`, "S/e1 12f5e5c5a39aa748d570913c"},
		{`format: csv, ids: {S: id}, delete_if: {gone: x}, refs: {p: {split: "|", ids: {P: l}}, c: {type: k, ids: {C: c}}},
			data: {a.n: {from: n, as: number}, a.d: {from: d, as: date}, b: {from: gone, as: boolean}, c: c}`,
			"ID;l;c;n;d;gone\n007;a|b;;1.234,50;31.12.2024;X", "S/m:x#1 115bb2037220eb11c3d6a405"},
	} {
		m := open(t, withFields(strings.Join(strings.Fields(c[0]), " ")))
		var got []string
		for r := range format.Read(strings.NewReader(c[1]), m.Options()) {
			_, messages, err := m.Messages(t.Context(), r, nil)
			require.NoError(t, err)
			got = append(got, messages[0].Name()+" "+hex.EncodeToString(messages[0].Digest[:12]))
		}
		require.Equal(t, c[2:], got)
	}
}

func TestJSONInACellIsReadOrWarnedOf(t *testing.T) {
	const file = "id,props\n1,\"{\"\"n\"\": 1.10}\"\n2,{broken"
	got := mapped(t, withFields("format: csv, ids: {S: id}, data: {props: {from: props, as: json}}"), file)
	require.Equal(t, `t S:1 {"props":{"n":1.10}}`, got[0])
	require.Contains(t, got[1], "which is no JSON")

	m := open(t, withFields("format: csv, ids: {S: id}, data: {props: props}"))
	var warnings []string
	w := m.Watch()
	for r := range format.Read(strings.NewReader(file), m.Options()) {
		_, messages, err := m.Messages(t.Context(), r, nil)
		require.NoError(t, err)
		warnings = append(warnings, w.Warnings(r, messages)...)
	}
	require.Equal(t, []string{"the data key props has JSON, and is sent as text; to send its value, add as: json"}, warnings)
}
