package jq_test

import (
	"context"
	"runtime"
	"strings"
	"testing"

	"github.com/itchyny/gojq"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/crosswalk/crosswalk/internal/format/jq"
)

// run returns a program's results as JSON, or its error.
func run(t *testing.T, program, input string) string {
	t.Helper()
	p, err := jq.Compile(program, jq.Options{})
	if err != nil {
		return err.Error()
	}
	v, err := jq.Decode([]byte(input), 64)
	require.NoError(t, err)
	results, err := p.Run(t.Context(), jq.Input{Value: v, Bytes: len(input)})
	if err != nil {
		return err.Error()
	}
	raw, err := jq.Encode(results, 1<<20)
	require.NoError(t, err)
	return string(raw[1 : len(raw)-1])
}

func TestTheAddedFunctions(t *testing.T) {
	for program, want := range map[string]string{
		`null | lower, upper, number, date, time, time("ms"), scale(2), phone("DE"), list`: `null,null,null,null,null,null,null,null,[]`,
		`" " | number, date, time, scale(2), phone("DE")`:                                  `null,null,null,null,null`,
		`"Ärger" | lower, upper`:                                              `"ärger","ÄRGER"`,
		`1, [1], {} | list`:                                                   `[1],[1],[{}]`,
		`397, -5, 100, "12.5", . | scale(-2)`:                                 `3.97,-0.05,1.00,0.125,1234567890123456789.0199`,
		`0.07, 1e-7, "1,5" | scale(2)`:                                        `7,0.00001,150`,
		`., (tostring | number)`:                                              `123456789012345678901.99,123456789012345678901.99`,
		`0, 1772668800, 1772668800.25, "1772668800" | time`:                   `"1970-01-01T00:00:00Z","2026-03-05T00:00:00Z","2026-03-05T00:00:00.25Z","2026-03-05T00:00:00Z"`,
		`1772668800123, -1500 | time("ms")`:                                   `"2026-03-05T00:00:00.123Z","1969-12-31T23:59:58.5Z"`,
		`"2026-03-01T23:30:00-05:00" | date, time`:                            `"2026-03-01","2026-03-02T04:30:00Z"`,
		`"030 / 1234567", "+49 (0)30 1234567", "0049301234567" | phone("de")`: `"+49301234567","+49301234567","+49301234567"`,
	} {
		require.Equal(t, want, run(t, program, "123456789012345678901.99"), program)
	}
	for program, want := range map[string]string{
		`1772668800000 | time`: `time("ms")`, `1 | time("weeks")`: "the unit", `1 | scale(0.5)`: "no whole number",
		`1 | scale(1e9)`: "1000 places", `true | number`: "no number", `"call me" | phone("DE")`: "no whole phone number",
		`"030 1234567" | phone("Germany")`: "no code", `301234567 | phone("DE")`: "leading 0", `"1,234" | number`: "decimal",
	} {
		require.Contains(t, run(t, program, "null"), want, program)
	}
}

func TestAProgramSeesOnlyItsInput(t *testing.T) {
	for _, program := range []string{
		`env.HOME`, `$ENV.HOME`, `"\($ENV)"`, `input`, `[inputs]`, `import "a" as a; .`, `include "a"; .`, `"a" | modulemeta`,
		`now`, `0 | localtime`, `0 | strflocaltime("%H")`, `def f: now; def now: 1; f`,
	} {
		require.Contains(t, run(t, program, "null"), "not available", program)
	}
	require.Equal(t, `1,2`, run(t, `def now: 1; def f(env): env; now, f(2)`, "null"))
	require.Contains(t, run(t, `{$ENV}`, "null"), "not available")
}

// The limits rewrite a program, which must change none of its results.
func TestAProgramMeansWhatItDoesInJQ(t *testing.T) {
	const input = `{"a":[3,1,2],"b":{"c":"x, y","d":null},"e":[{"k":"p","v":1.25},{"k":"q","v":2},{"k":"p","v":4}]}`
	for _, program := range []string{
		`(1, 2) + (10, 20), (1, 2) - (10, 20), (1, 2) * (10, 20), (10, 20) / (1, 2), 7 % 4, -(.a[0]), 1 - 2 - 3, 2 * 3 + 4`,
		`.a - [1], .b.c / ", ", "ab" * 2, . * {b: {z: 1}}, .a == .a, .a < .b, (.b.d // 5)`,
		`.a[0] = (1, 2), .a[] += 1, .a[1:] = [9], .a[] -= .a[0], .e[].v *= 3, .a[0] /= 2, .a[0] %= 2, .b.d //= 1`,
		`.b.c |= ascii_upcase, (.a[] |= select(. > 1)), ((.e[] | select(.k == "p") | .v) = 0), .z[3] = 1`,
		`del(.a[0], .b), pick(.b.c), setpath(["b", "z"]; 1, 2), delpaths([["a"]]), [paths], path(.a[0] | first(.)), to_entries`,
		`.e | group_by(.k), sort_by(-.v), unique_by(.k), min_by(.v), INDEX(.k), (map(.v) | add), add(.[].v), any(.v > 3)`,
		`.b | with_entries(.key |= "x" + .), map_values(. // 0), del(.[] | nulls), keys, tojson, (tojson | fromjson)`,
		`"\(.a) \(1, 2)", @base64 "x\(.b.c)", (.a | @csv, @tsv, @sh, @html, @uri, @json, @text, join("-"), format("csv"))`,
		`.b.c | split(", "), split(",\\s*"; null), [splits(" ")], gsub("(?<l>[xy])"; .l + .l), sub("x"; "a", "b"), [scan("\\w")]`,
		`.b.c | test("X"; "i"), [match("\\w"; "g").offset], capture("(?<f>.)"), (explode | implode), contains("y"), inside("x, y!")`,
		`reduce .a[] as $x ([]; . + [$x]), [foreach .a[] as $x (0; . + $x)], (. as {a: [$f]} | $f), [limit(2; repeat(1))]`,
		`def f($x; g): def h: $x + g; h; def tostring: "own"; f(1; 2), (1 | tostring), ([.a, [4]] | transpose, flatten)`,
		`try error("x") catch ., (.a.b)?, [.a[] | try (if . > 1 then error else . end)], (label $l | 1, break $l), walk(.)`,
		`{a: 1, "b": [1, {c: 2}], "x\(1)": 2, (.b.c): []}, {}, [], {a, "b"}, (1 as $x | {$x}), (.a[0] | IN(1, 3)), fromstream(tostream)`,
		`def fac: if . < 2 then 1 else . * (. - 1 | fac) end; (5 | fac), [1 | while(. < 9; . * 2)], [2 | recurse(. * .; . < 99)]`,
		`del(.. | select(. == 1)), del(.e | sort_by(.k) | empty), (.a | first, last) = 0, getpath(["a", 0]) |= 7, 1, halt, 2`,
	} {
		query, err := gojq.Parse("[" + strings.Replace(program, ", halt, 2", "", 1) + "]")
		require.NoError(t, err, program)
		v, err := jq.Decode([]byte(input), 64)
		require.NoError(t, err)
		plain, _ := query.Run(v).Next()
		require.IsType(t, []any{}, plain, "%s: %v", program, plain)
		want, err := gojq.Marshal(plain)
		require.NoError(t, err)
		require.Equal(t, string(want), "["+run(t, program, input)+"]", program)
	}
}

func TestAProgramThatLoopsOrExplodesIsRefused(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	const tree = `reduce range(80) as $i (1; [., .]) | `
	const long = `("x" * 1e7) as $s | `
	for limit, programs := range map[string][]string{
		"10000 results": {`repeat(1)`},
		"steps": {
			`[repeat(1)]`, `[range(1e9)]`, `def f: f; f`, `def f: [f]; f`, `def f: f, 1; f`, `until(false; .)`,
			`def f: try f catch f; f`, `[repeat({a: .})]`, tree + `[..]`,
		},
		"MiB of memory": {
			`"x" * 1e9`, `1e9 * "x"`, `try ("x" * 1e9) catch 1`, `{a: "x"} | .a *= 1e9`, `"x" | until(false; . + .)`,
			`"x" | until(false; "\(.)\(.)")`, `[1] | until(false; . += .)`, `"x" | until(false; [., .] | add)`,
			`"\"" | until(false; tojson)`, `"x" | until(false; @base64)`, `2 | until(false; . * .)`,
			`"x " * 1e6 | gsub(" "; "")`, `pow(7; 1e9)`, `1e999999 + 1`,
			`.[1e8] = 1`, `setpath([1e8]; 1)`, `.a[1e8] |= 1`, `pick(.[1e8])`, `.[range(1000)][1e6] = 1`,
			tree + `tojson`, tree + `flatten`, tree + `. == .`, tree + `unique`, tree + `del(.[0][0])`, tree + `"\(.)"`,
			tree + `.[0][0] |= empty`, tree + `map_values(empty)`,
			long + `[range(1000)] | join($s)`, long + `$s | explode`, long + `$s / ""`, long + `[repeat($s | ascii_upcase)]`,
			long + `[repeat($s | upper)]`, long + `"y" * 1000 | gsub("y"; $s)`, `[[range(1e4)], (range(1e4) | [])] | transpose`,
		},
		"comparisons": {`[range(1e4)] | . - .`, `[range(1e4)] | contains(.)`},
		"nesting":     {`reduce range(2e4) as $i (1; [.]) | tojson`},
	} {
		for _, program := range programs {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			got := run(t, program, "null")
			runtime.ReadMemStats(&after)
			require.Contains(t, got, "over the limit", program)
			require.Contains(t, got, limit, program)
			require.Less(t, (after.TotalAlloc-before.TotalAlloc)>>20, uint64(800), program)
		}
	}
	require.Contains(t, run(t, tree+`error`, "null"), "the program raised the error [[[")
}

func TestALargeRecordIsWithinTheLimits(t *testing.T) {
	line := `{"id":12345,"sku":"MUG-01","title":"A  mug of stoneware, glazed","price":"1,299.90","quantity":2,"tax":{"rate":0.19}}`
	record := `{"lines":[` + strings.Repeat(line+",", 4999) + line + `]}`
	require.Equal(t, "5000", run(t, `. as $order | .lines[].tax.rate *= 100 | [.lines[] |
		{id: "\(.id)/\(.sku | lower)", total: ((.price | number) * .quantity), of: ($order.lines | length)}] | length`, record))
}

func TestARunEndsWithItsContext(t *testing.T) {
	p, err := jq.Compile(`def f: f; f`, jq.Options{})
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = p.Run(ctx, jq.Input{})
	require.ErrorIs(t, err, context.Canceled)
}

// With a constant shared among them, the runs would write to one map at once.
func TestRunsShareNothing(t *testing.T) {
	p, err := jq.Compile(`{a: {b: [1], c: 2}, d: .} | del(.d)`, jq.Options{})
	require.NoError(t, err)
	var g errgroup.Group
	results := make([][]jq.Value, 2)
	for i := range results {
		g.Go(func() (err error) {
			results[i], err = p.Run(t.Context(), jq.Input{})
			return err
		})
	}
	require.NoError(t, g.Wait())
	clear(results[0][0].(map[string]jq.Value)["a"].(map[string]jq.Value))
	require.Len(t, results[1][0].(map[string]jq.Value)["a"], 2)
}
