package message_test

import (
	"encoding/hex"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/message"
)

var rules = message.Rules{Limits: message.DefaultLimits(), Own: "us", Placeholders: map[string][]string{"ERP": {"0"}}}

const id = `"Id":[{"SystemID":"A","EntityID":1}]`

func parse(t *testing.T, raw string) *message.Parsed {
	t.Helper()
	m, err := rules.Parse([]byte(raw))
	require.NoError(t, err)
	return m
}

func TestIdentifiersAreNormalizedAndPlaceholdersDropped(t *testing.T) {
	m := parse(t, `{"TYPE":"t","id":[
		{"systemid":"us","entityid":"5"},
		{"SystemID":7,"EntityID":12345678901234567890123},
		{"SystemID":"7","EntityID":" 12345678901234567890123 "},
		{"SystemID":"A","EntityID":"6F9619FF-8B86-D011-B42D-00C04FC964FF"},
		{"SystemID":"A","EntityID":"Ab"},{"SystemID":"A","EntityID":"007"},{"SystemID":"A","EntityID":0},
		{"SystemID":"ERP","EntityID":0},{"SystemID":"A","EntityID":""},{"SystemID":"A","EntityID":null},null,
		{"SystemID":"A","EntityID":"00000000-0000-0000-0000-000000000000"}],
		"refs":{"r":{"Type":"x","Id":[{"SystemID":"ERP","EntityID":"0"}]}}}`)
	require.Equal(t, "t us:5 7:12345678901234567890123 A:6f9619ff-8b86-d011-b42d-00c04fc964ff A:Ab A:007 A:0", m.Subject().String())
	require.Equal(t, "7", m.Source, "the first foreign system")
	require.Equal(t, message.Upsert, m.Operation)
	require.True(t, m.Generated)
	require.Empty(t, m.Refs["r"].Items[0].ID)
}

func repeat(entry string, n int) string { return "[" + strings.Repeat(entry+",", n-1) + entry + "]" }

func TestLimitsAreInclusive(t *testing.T) {
	nested := func(n int) string {
		return `{"Type":"t",` + id + `,"Data":` + strings.Repeat("[", n-1) + strings.Repeat("]", n-1) + `}`
	}
	sized := func(n int) string {
		head := `{"Type":"t",` + id + `,"Data":"`
		return head + strings.Repeat("x", n-len(head)-2) + `"}`
	}
	for setting, c := range map[string]struct {
		limit int
		build func(int) string
	}{
		"MAX_MESSAGE_BYTES": {4 << 20, sized},
		"MAX_DEPTH":         {64, nested},
		"MAX_IDENTIFIERS":   {256, func(n int) string { return `{"Type":"t","Id":` + repeat(`{"SystemID":"A","EntityID":1}`, n) + `}` }},
		"MAX_REFERENCES": {10000, func(n int) string {
			return `{"Type":"t",` + id + `,"Refs":{"r":` + repeat(`{"Type":"x",`+id+`}`, n) + `}}`
		}},
		"MAX_ID_BYTES": {512, func(n int) string { return `{"Type":"t",` + id + `,"MessageID":"` + strings.Repeat("x", n) + `"}` }},
	} {
		parse(t, c.build(c.limit))
		_, err := rules.Parse([]byte(c.build(c.limit + 1)))
		require.ErrorContains(t, err, "CROSSWALK_"+setting)
	}
}

func TestARefusalNamesItsCause(t *testing.T) {
	for raw, cause := range map[string]string{
		`{` + id + `}`: "Type is required",
		`{"Type":"t"}`: "no identifier",
		`{"Type":"t","Id":[{"SystemID":"ERP","EntityID":0}]}`:   "no identifier",
		`{"Type":"t","Id":[{"EntityID":1}]}`:                    "Id[0] has an EntityID and no SystemID",
		`{"Type":"t","Id":[{"SystemID":"A","EntityID":7e15}]}`:  "Id[0].EntityID is 7e15",
		`{"Type":"t","Id":[{"SystemID":"A","EntityId2":1}]}`:    `unknown key "EntityId2"`,
		`{"Type":"t","Id":{"SystemID":"A","EntityID":1}}`:       "Id must be an array",
		`{"Type":"t",` + id + `,"Payload":{}}`:                  `unknown key "Payload"`,
		`{"Type":"t","type":"u",` + id + `}`:                    "Type twice",
		`{"Type":"t",` + id + `,"Operation":"create"}`:          `Operation is "create"`,
		`{"Type":"t",` + id + `,"Version":1.5}`:                 "Version is 1.5",
		`{"Type":"t",` + id + `,"Version":9223372036854775808}`: "at most 64 bits",
		`{"Type":"t",` + id + `,"Refs":{"r":[{` + id + `}]}}`:   "Refs.r[0].Type is required",
		`{"Type":"t",` + id + `,"Data":{"a":"\u0000"}}`:         `NUL character (\u0000), which PostgreSQL cannot store, at /Data/a`,
		`{"Type":"t",` + id + `,"Data":{"a":"\ud800"}}`:         "surrogate",
		`{"Type":"t",` + id + `,"Data":{"a":"` + "\xff" + `"}}`: "invalid UTF-8",
		`{"Type":"t",` + id + `,"Data":{"a":1,"a":2}}`:          "duplicate",
		`{"Type":"t",` + id:                                     "cut short",
		`{"Type":"t",` + id + `} {}`:                            "more follows",
		`[]`:                                                    "must be a JSON object",
	} {
		_, err := rules.Parse([]byte(raw))
		require.ErrorContains(t, err, cause, raw)
	}
	parse(t, `{"Type":"t",`+id+`,"Data":{"a":"\\u0000 is only text"}}`)
}

func TestTheDigestSeesContentAndNotSpelling(t *testing.T) {
	const original = `{"Type":"t","Id":[{"SystemID":"A","EntityID":1},{"SystemID":"ERP","EntityID":0}],"Version":3,` +
		`"Refs":{"r":{"Type":"x",` + id + `}},"Data":{"a":"é","n":9007199254740993}}`
	digest := parse(t, original).Digest
	// Stored digests must match for ever.
	require.Equal(t, "6451989f20e15b103e434e1c32b31bddf8c331e12607ef59bcd28ee50a330562", hex.EncodeToString(digest))

	respelled := `{"data": {"n": 9007199254740993, "a": "\u00e9"}, "operation": "UPSERT", "type": "t", "version": "3",
		"id": [{"SystemID": "ERP", "EntityID": "0"}, {"SystemID": "A", "SystemName": "x", "EntityID": "1"}], "Refs": {"r": {"Type": "x", ` + id + `}}}`
	require.Equal(t, digest, parse(t, respelled).Digest)
	require.NotEqual(t, digest, parse(t, strings.Replace(original, "993", "992", 1)).Digest)

	unconfigured, err := message.Rules{Limits: message.DefaultLimits()}.Parse([]byte(original))
	require.NoError(t, err)
	require.Equal(t, digest, unconfigured.Digest)
}

func FuzzWhatIsAcceptedCanBeStoredAndSentAgain(f *testing.F) {
	f.Add(`{"MessageID":1,"Type":"t",` + id + `,"Refs":{"a":null,"b":[],"c":[{"Type":"x",` + id + `}]},"Data":{"n":1.50}}`)
	f.Fuzz(func(t *testing.T, raw string) {
		plain := message.Rules{Limits: message.DefaultLimits()}
		m, err := plain.Parse([]byte(raw))
		if err != nil {
			return
		}
		stored, err := message.Encode(&m.Message)
		require.NoError(t, err)
		loaded, err := message.Decode(stored)
		require.NoError(t, err)
		again, err := plain.Check(&loaded)
		require.NoError(t, err)
		require.Equal(t, m.Digest, again.Digest)
	})
}
