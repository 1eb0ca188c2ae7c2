package pgvalue

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/format/jsonpath"
)

func TestTextBecomesWhatItsTypeHoldsExactlyOrIsRefused(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	plain := func(base string) *Type { return &Type{Base: base, mod: -1} }
	sized := func(base string, n int) *Type { return &Type{Base: base, mod: n + headerSize, Text: base != "numeric"} }
	cents := sized("numeric", 5<<16|2)
	for _, c := range []struct {
		typ            *Type
		in, want, says string
	}{
		{typ: plain("int4"), in: " 42 ", want: "42"},
		{typ: plain("int4"), in: "42.0", want: "42"},
		{typ: plain("int4"), in: "42.5", says: "decimal"},
		{typ: plain("int4"), in: "  ", want: "NULL"},
		{typ: cents, in: "19.99", want: "19.99"},
		{typ: cents, in: "19.999", says: "decimal"},
		{typ: plain("float4"), in: "16777217", says: "digits"},
		{typ: sized("varchar", 3), in: "äöü", want: "äöü"},
		{typ: sized("varchar", 3), in: "abcd", says: "room for 3"},
		{typ: sized("varchar", 3), in: "", want: ""},
		{typ: sized("varchar", 3), in: "a\x00", says: "NUL"},
		{typ: sized("bpchar", 2), in: "ab  ", want: "ab  "},
		{typ: &Type{Base: "bit", mod: 3}, in: "10", says: "2 bits"},
		{typ: plain("bytea"), in: "ab", want: `\x6162`},
		{typ: plain("bytea"), in: `a\b`, says: "backslash"},
		{typ: plain("date"), in: "2026-03-01", want: "2026-03-01"},
		{typ: plain("date"), in: "01/03/2026", says: "date"},
	} {
		got, err := c.typ.FromText(c.in, Options{Zone: berlin})
		if c.says != "" {
			require.ErrorContains(t, err, c.says, "%s %q", c.typ.Base, c.in)
			continue
		}
		require.NoError(t, err, "%s %q", c.typ.Base, c.in)
		require.Equal(t, Value{Text: strings.TrimPrefix(c.want, "NULL"), Null: c.want == "NULL"}, got, "%s %q", c.typ.Base, c.in)
	}
}

func TestAJSONValueOfTheWrongShapeIsRefused(t *testing.T) {
	text, number := &Type{Base: "text", Text: true, mod: -1}, &Type{Base: "numeric", mod: -1}
	for _, c := range []struct {
		typ      *Type
		in, says string
	}{
		{text, `{"a": 1}`, "a list or an object"},
		{text, `[1]`, "a list or an object"},
		{text, `false`, "false_as"},
		{number, `"7.000"`, errTwoWays.Error()},
	} {
		_, err := c.typ.FromJSON(jsonpath.New([]byte(c.in)), Options{})
		require.ErrorContains(t, err, c.says, c.in)
	}
}
