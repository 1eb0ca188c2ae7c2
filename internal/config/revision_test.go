package config_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/config"
)

var update = flag.Bool("update", false, "write the JSON Schema")

// program has the file, unless that is empty.
func program(t *testing.T, content string) *config.Config {
	t.Helper()
	s, err := config.FromEnv()
	require.NoError(t, err)
	if content != "" {
		s.Config = filepath.Join(t.TempDir(), "c.yaml")
		require.NoError(t, os.WriteFile(s.Config, []byte(content), 0o600))
	}
	cfg, err := config.New(s)
	require.NoError(t, err)
	return cfg
}

// stored returns the revision of a file as it comes back from the database, and as it lies there.
func stored(t *testing.T, content string, pinned ...string) (*config.Revision, string) {
	t.Helper()
	public, _ := program(t, content).Source().Public()
	raw, err := json.Marshal(public)
	require.NoError(t, err)
	r := &config.Revision{Number: 2, FileName: "c.yaml", SystemID: config.DefaultSystemID, Pinned: pinned}
	require.NoError(t, json.Unmarshal(raw, &r.Content))
	return r, string(raw)
}

func examples(t *testing.T) map[string]string {
	t.Helper()
	paths, err := filepath.Glob("../../examples/*/crosswalk.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	files := map[string]string{}
	for _, path := range append(paths, "../../e2e/testdata/faults.yaml") {
		raw, err := os.ReadFile(path)
		require.NoError(t, err)
		files[path] = string(raw)
	}
	return files
}

func TestARevisionGivesTheRulesOfItsFile(t *testing.T) {
	for path, content := range examples(t) {
		own := program(t, content)
		r, _ := stored(t, content)
		followed, err := program(t, "").Follow(r)
		require.NoError(t, err, path)
		require.Empty(t, followed.Changes(r), path)
		require.Empty(t, program(t, r.Content.YAML()).Changes(r), "%s as shown:\n%s", path, r.Content.YAML())
		require.Equal(t, own.Rules(), followed.Rules())
		for name, m := range own.Mappings {
			want, err := own.Fingerprint(name)
			require.NoError(t, err)
			got, err := followed.Fingerprint(name)
			require.NoError(t, err)
			require.Equal(t, want, got, name)
			if m.JQ != nil {
				require.Equal(t, m.JQ.Line(nil), followed.Mappings[name].JQ.Line(nil))
			}
		}
	}
}

func TestNoRevisionHoldsASecret(t *testing.T) {
	r, raw := stored(t, `
# SECRET in a comment
x-shared: &s SECRET-by-anchor
mappings: {m: {format: json, source: S, type: t, ids: {S: id}}}
http:
  tokens: {a: {token: *s, read: true}}
  proxy: {from: [127.0.0.1], secret: SECRET, user_header: U, read: [a]}
  hooks: {h: {mapping: m, verify: {scheme: github, secrets: ["${HOOK}", SECRET]}}}
types: {w: {webhook: {url: "https://hooks.example/services/T0SECRET", erase_url: "https://h.example/?k=SECRET", secret: SECRET}}}
rabbitmq: {r: {url: "amqp://u:SECRET@broker/", queue: q}}
kafka: {k: {brokers: "k1:9092", topics: [t], group: g, sasl: {mechanism: plain, user: SECRET, password: SECRET}}}
feed:
  targets:
    A: {types: [t], url: "https://a.example/v1/messages", token: SECRET}
    B:
      types: [t]
      url: https://b.example
      headers: {Authorization: "Bearer ${KEY}", X-Key: SECRET, X-Mixed: "SECRET-1 ${KEY}", Accept: text/json}
      api: {t: {update: {request: "PUT /t/{id}"}, body: .Data}}`)
	require.NotContains(t, raw, "SECRET")
	for _, kept := range []string{"${HOOK}", "k1:9092", "https://a.example/v1/messages", "Bearer ${KEY}", "text/json"} {
		require.Contains(t, raw, kept)
	}
	followed, err := program(t, "").Follow(r)
	require.NoError(t, err)
	_, err = followed.Feed.Targets["A"].Token.Reveal()
	require.ErrorContains(t, err, "feed.targets.A.token is written out")
}

func TestEachProgramKeepsItsAddressesUntilAPersonChangesThem(t *testing.T) {
	target := func(types, url, token string) string {
		return `feed: {targets: {A: {types: [` + types + `], url: "` + url + `", token: ` + token + `}}}`
	}
	own := program(t, target("t", "http://near", "own"))
	follow := func(r *config.Revision) []any {
		cfg, err := own.Follow(r)
		require.NoError(t, err)
		a := cfg.Feed.Targets["A"]
		return []any{a.Types, string(a.URL), string(a.Token)}
	}
	r, _ := stored(t, target("t, u", "http://far", "other"))
	require.Equal(t, []any{[]string{"t", "u"}, "http://near", "own"}, follow(r))

	r.Pinned = []string{"feed.targets.A.url"}
	require.NoError(t, os.WriteFile(own.Config, []byte(target("t", "http://near", "rotated")), 0o600))
	require.Equal(t, []any{[]string{"t", "u"}, "http://far", "rotated"}, follow(r))
}

func TestChangesAreSaidInWords(t *testing.T) {
	r, _ := stored(t, "types: {a: {wait_limit: 1d, choose: {fields: {name: [X, Y]}}}, gone: {}}")
	require.Empty(t, program(t, "# The same.\ntypes:\n  gone:\n  a: {choose: {fields: {name: [X, 'Y']}}, wait_limit: 1d}").Changes(r))
	var said []string
	for _, c := range program(t, "types: {a: {choose: {fields: {name: [Y, X]}}}}\nsystems: {X: {placeholders: [0]}, Y: }").Changes(r) {
		said = append(said, c.String()+"|"+c.Effect)
	}
	require.Equal(t, []string{
		"types.a.wait_limit is removed|",
		"types.a.choose.fields.name changes from [X, Y] to [Y, X]|stored objects keep their values until 'starter recompute'",
		"types.gone is removed|",
		"systems.X is added: {placeholders: [0]}|", "systems.Y is added: {}|",
	}, said)
}

func TestNothingThatYAMLReadsAsNullIsPassedOver(t *testing.T) {
	cfg := program(t, "systems: {S: {placeholders: [~, null, 0x10, 1.10, no, !!str 007]}}\ntypes: {a: , b: ~, c: {wait_limit: null, table: null}}\nmappings:\n")
	require.Equal(t, []string{"~", "null", "0x10", "1.10", "no", "007"}, cfg.Rules().Placeholders["S"])
	for content, fault := range map[string]string{
		"systems: {S: {placeholders: ~}}":              "line 1: systems.S.placeholders has no value; YAML reads ~ as none",
		"systems:\n  S:\n    placeholders:\n    -\n":   "systems.S.placeholders has an empty entry",
		"types:\n  t:\n    choose:\n":                  "types.t.choose has no value; write {}",
		"types:\n  t:\n    table:\n":                   "types.t.table has no value",
		"types: {t: {wait_limit: }}":                   "types.t.wait_limit has no value",
		"mappings: {m: {delete_if: {state: NULL}}}":    "mappings.m.delete_if.state has no value; YAML reads NULL as none",
		"http: {tokens: {a: {token: !env A_TOKEN}}}":   "the tag !env means nothing here",
		"types:\u00a0{t: {}}":                          "line 1: has a no-break space",
		"types:\n  t:\u00a0\n    order: latest":        "line 2: has a no-break space",
		"types:\n  t\u00a0: {order: latest}":           "line 2: has a no-break space",
		"systems: {S: {placeholders: [a,\u00a0none]}}": "line 1: has a no-break space",
	} {
		_, err := config.ReadFile("c.yaml", strings.NewReader(content))
		require.ErrorContains(t, err, fault, content)
	}
}

func TestThePublishedJSONSchemaIsCurrentAndFitsTheExamples(t *testing.T) {
	const path = "../../docs/reference/crosswalk.schema.json"
	raw, err := config.JSONSchema()
	require.NoError(t, err)
	if *update {
		require.NoError(t, os.WriteFile(path, raw, 0o600))
	}
	published, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, string(raw), string(published), "run this test with -update")
	schema, err := jsonschema.NewCompiler().Compile(path)
	require.NoError(t, err)
	validate := func(content string) error {
		asJSON, err := yaml.YAMLToJSON([]byte(content))
		require.NoError(t, err)
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(asJSON))
		require.NoError(t, err)
		return schema.Validate(value)
	}
	for path, content := range examples(t) {
		require.NoError(t, validate(content), path)
	}
	for _, wrong := range []string{"typse: {}", "types: {t: {order: newest}}", "types: {t: {table: {columns: {a: {pth: a}}}}}"} {
		require.Error(t, validate(wrong), wrong)
	}
}
