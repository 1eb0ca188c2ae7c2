package jq_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/format/jq"
	"github.com/crosswalk/crosswalk/internal/testkit/pgtest"
)

var server *pgtest.Server

func TestMain(m *testing.M) { pgtest.Main(m, &server) }

func TestMoneyIsExact(t *testing.T) {
	for program, want := range map[string]string{
		`99.90 * 3, (19.99 * 100 | floor), 0.10 + 0.20, 12345678901234567.89 + 0.01`:          `299.70,1999,0.30,12345678901234567.90`,
		`1 / 3, 10 / 4, 1e3 / 8, 5.5 % 2, fmod(5.5; 2), pow(1.1; 2), pow(10; -2), 1.5 * 2`:    `0.33333333333333333333333333333333333,2.5,125,1,1.5,1.21,0.01,3`,
		`([0.1, null, 0.2] | add), [range(0; 0.4; 0.1)], (1.005 * 100 | round), (2.5 | rint)`: `0.3,[0,0.1,0.2,0.3],101,2`,
		`"0.1000000000000000001" | tonumber | ., . > 0.1, ([., 0.1] | sort, unique, max)`: `0.1000000000000000001,true,` +
			`[0.1,0.1000000000000000001],[0.1,0.1000000000000000001],0.1000000000000000001`,
		`{a: 0.1} | .a += 0.2 | .a *= 3 | "\(.a) \(-.a) \(-.a | abs)"`: `"0.9 -0.9 0.9"`,
	} {
		assert.Equal(t, want, run(t, program, "null"), program)
	}
	require.Contains(t, run(t, `1.5 / 0`, "null"), "by zero")
	require.Contains(t, run(t, `"B88=" | @base64d`, "null"), "no text")
}

func TestArithmeticIsThatOfPostgreSQLsNumeric(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	pool, random := pgtest.Connect(t, server.Empty(t)), rand.New(rand.NewPCG(1, 2))
	number := func() string {
		digits := func(most int) (s string) {
			for range random.IntN(most) {
				s += fmt.Sprint(random.IntN(10))
			}
			return s
		}
		most := []int{2, 4, 25}[random.IntN(3)]
		whole := []string{"0", fmt.Sprint(1+random.IntN(9)) + digits(most)}[random.IntN(2)]
		return []string{"", "-"}[random.IntN(2)] + strings.TrimSuffix(whole+"."+digits(most), ".")
	}
	for program, sql := range map[string]string{
		`.a + .b`: `got = a + b`, `.a - .b`: `got = a - b`, `.a * .b`: `got = a * b`, `[.a, .b, .a] | add`: `got = 2 * a + b`,
		`.a / .b`: `abs(got * b - a) <= abs(a) * 1e-33`, `.a * .b / .b`: `got = a`, `.a % .b`: `got = trunc(a) % trunc(b)`,
		`fmod(.a; .b)`: `got = a % b`, `.a | floor`: `got = floor(a)`, `.a | ceil`: `got = ceil(a)`, `.a | round`: `got = round(a)`,
		`.a | trunc`: `got = trunc(a)`, `.a | fabs`: `got = abs(a)`, `-.a`: `got = -a`, `pow(.a; 3)`: `got = a * a * a`,
		`[.a, .b] | min`: `got = least(a, b)`, `.a | tostring | tonumber`: `got = a`, `.a * 100 | round / 100`: `got = round(a, 2)`,
		`if .a + 1e-30 > .a then .a | length else 7 end`: `got = abs(a)`,
	} {
		var as, bs, results []string
		for range 300 {
			a, b := number(), number()
			if got := run(t, program, `{"a":`+a+`,"b":`+b+`}`); !strings.Contains(got, "by zero") {
				as, bs, results = append(as, a), append(bs, b), append(results, got)
			}
		}
		require.Greater(t, len(results), 100, program)
		var wrong []string
		require.NoError(t, pool.QueryRow(t.Context(), `
			select array(select concat_ws(' ', a, b, got) from unnest($1::text[]::numeric[], $2::text[]::numeric[], $3::text[]::numeric[]) n(a, b, got)
			where not (`+sql+`) limit 3)`, as, bs, results).Scan(&wrong), program)
		assert.Empty(t, wrong, program)
	}
}

// realJQ returns a jq of version 1.7. Debian 12 has 1.6, so .ci/run installs another.
func realJQ(t *testing.T) string {
	t.Helper()
	version, _ := exec.CommandContext(t.Context(), "jq", "--version").Output()
	if !strings.HasPrefix(string(version), "jq-1.7") {
		require.Empty(t, os.Getenv("CI"), "jq 1.7 is not installed")
		t.Skip("jq 1.7 is not installed")
	}
	return "jq"
}

func TestTextAndPatternsGiveWhatJQGives(t *testing.T) {
	binary, random := realJQ(t), rand.New(rand.NewPCG(3, 4))
	words := []string{
		"Müller", "ÉCOLE", "straße", "naïve", "e\u0301", "東京", "Ωμέγα", "हिंदी", "٣٤", "42", "3.50", "a_b", "foo", "aa", "AB", "😀",
		" ", " ", "  ", "\t", "\n", "\u00a0", ",", ", ", "-", ".", "@", "'", "\"", "<", "&", "+", "$", "/", "(", "]",
	}
	inputs := []string{"", "foo\n"}
	for range 150 {
		var text string
		for range 1 + random.IntN(7) {
			text += words[random.IntN(len(words))]
		}
		inputs = append(inputs, text)
	}
	programs := []string{
		`length, utf8bytelength, explode, (explode | implode), ascii_downcase, ascii_upcase, .[1:3], .[-2:], . * 2, tojson, tostring`,
		`split(","), split(""), . / " ", ltrimstr("a"), rtrimstr("o"), startswith("M"), endswith("\n"), contains("ü"), inside("a_b foo")`,
		`@html, @uri, @sh, @base64, (@base64 | @base64d), @json, ([., 1, null, true] | @csv, @tsv, @sh, join("-"))`,
		`([null, 1, .] | map(ltrimstr("a"), rtrimstr(1))), ([., "a", "Z"] | sort, min, unique), (split(" ") | INDEX(.))`,
		`gsub("(?<a>\\w)(?<b>\\d)?"; "\(.b // "")\(.a)"), sub("\\s+"; "1", "2"), gsub("^\\s+|\\s+$"; ""), capture("(?<x>\\d+)|(?<y>@)")`,
		`test("FOO|müller|école"; "i"), test("f o o # a comment (\n"; "x"), test("o.$"; "p"), test("o.$"; "s"), [match("a*"; "gn").string]`,
	}
	for _, pattern := range []string{
		`\w+`, `\W`, `\b\w`, `\w\b`, `\B\w`, `\d+`, `\D\D`, `\s+`, `\S+`, `[^\w\s]`, `[\w.]+@`, `^.`, `.$`, `\A\w+\z`, `.\Z`, `(?m)^\w`, `(?s).+`,
		`\w+(?=,)`, `\w(?!\w)`, `(?<=\s)\w`, `(?<![a-z])[a-z]`, `(\w)\1`, `(?<c>\w)\k<c>`, `(?<n>\d)|(\s)|(?<l>\p{Lu})`, `(?i)ab`, `(?>\w+)-`,
		`[[:alpha:]]+`, `[[:digit:][:space:]]`, `[^[:alnum:]]`, `[[:upper:]][[:lower:]]`, `[[:punct:]]`, `[[:print:]]+`, `\p{L}+`, `\P{L}`,
		`\p{Greek}`, `\p{Alpha}`, `\x{fc}`, `[](]`, `[^]a]`, `[a\-z[]`, `\Q$\E|\.`, `\R`, `a{2}|\d{1,}?`, `,\s*`, `\_|\<|\'`,
	} {
		quoted, err := json.Marshal(pattern)
		require.NoError(t, err)
		programs = append(programs, strings.ReplaceAll(`test(P), [match(P; "g")], [scan(P)], split(P; null), sub(P; "<>"), gsub(P; "")`,
			"P;", string(quoted)+";"))
		programs[len(programs)-1] = strings.ReplaceAll(programs[len(programs)-1], "(P)", "("+string(quoted)+")")
	}
	all, err := json.Marshal(inputs)
	require.NoError(t, err)
	for _, program := range programs {
		cmd := exec.CommandContext(t.Context(), binary, "-c", "map(["+program+"])")
		cmd.Stdin = strings.NewReader(string(all))
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s: %s", program, out)
		var want, got []json.RawMessage
		require.NoError(t, json.Unmarshal(out, &want))
		ours := run(t, "map(["+program+"])", string(all))
		require.NoError(t, json.Unmarshal([]byte(ours), &got), "%s: %.300s", program, ours)
		for i := range inputs {
			var a, b any
			require.NoError(t, json.Unmarshal(want[i], &a))
			require.NoError(t, json.Unmarshal(got[i], &b))
			if !assert.ObjectsAreEqual(a, b) {
				t.Errorf("%q | %s\njq:   %s\nours: %s", inputs[i], program, want[i], got[i])
				break
			}
		}
	}
}

func TestAPatternThatWouldBeMisreadIsRefusedAsItLoads(t *testing.T) {
	for _, program := range []string{`test("a\\Kb")`, `gsub("(";"")`, `[scan("\\X")]`, `test("a"; "l")`, `split("a++"; null)`, `_total(1)`} {
		_, err := jq.Compile("1,\n"+program, jq.Options{})
		var fault *jq.Error
		require.ErrorAs(t, err, &fault, program)
		require.Equal(t, 2, fault.Line, program)
	}
}

func TestINDEXTakesStepsInProportionToItsInput(t *testing.T) {
	require.Equal(t, "100000", run(t, `INDEX(.) | length`, "["+strings.ReplaceAll(strings.Trim(fmt.Sprint(rand.Perm(100_000)), "[]"), " ", ",")+"]"))
}

func TestAKeyThatTheInputLacksIsToldFromANull(t *testing.T) {
	const input = `{"name": "Ada", "phone": null, "shop": {"city": "Kiel"}, "home": null}`
	for program, want := range map[string]string{
		`{name, phone, email}`: `{"name":"Ada","phone":null}`,
		`{mail: (.email | lower), at: {city: .shop.city, zip: .shop.zip}, was: {city: .old.city}}`: `{"at":{"city":"Kiel"}}`,
		`{city: .home.city, old: (.old | {city}), cleared: (.email // null), lines: [{sku}]}`:      `{"city":null,"cleared":null,"lines":[{"sku":null}]}`,
		`.shop as $s | def f: {"zip": $s["zip"], n: .name?}; f + {fax} | .n |= lower | del(.x)`:    `{"n":"ada"}`,
		`{name, email} | {n: .name, mail: .email, keys: keys}`:                                     `{"keys":["email","name"],"n":"Ada"}`,
		`{fax: null} + {fax}, pick(.shop.zip, .shop.city)`:                                         `{"fax":null}{"shop":{"city":"Kiel"}}`,
	} {
		p, err := jq.Compile(program, jq.Options{})
		require.NoError(t, err)
		v, err := jq.Decode([]byte(input), 64)
		require.NoError(t, err)
		results, absent, err := p.RunNoting(t.Context(), jq.Input{Value: v})
		require.NoError(t, err)
		got := ""
		for _, result := range results {
			kept, _, _ := absent.Without(result)
			raw, err := jq.Encode(kept, 1000)
			require.NoError(t, err)
			got += string(raw)
		}
		assert.Equal(t, want, got, program)
	}
}
