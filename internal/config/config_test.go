package config_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/message"
)

func TestAFileFromWindowsReadsTheSame(t *testing.T) {
	const clean = "# A comment\nsystems:\n  ERP: {placeholders: [0, 000, 1e3, n/a]}\ndefaults: {wait_limit: 2d}\ntypes:\n  t: {order: latest, max_attempts: 3}\n"
	for _, yaml := range []string{clean, "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n")} {
		f, err := config.ReadFile("f", strings.NewReader(yaml))
		require.NoError(t, err)
		require.Equal(t, []config.Text{"0", "000", "1e3", "n/a"}, f.Systems["ERP"].Placeholders)
		p := f.Policy("t")
		require.Equal(t, config.Latest, p.Order)
		require.EqualValues(t, 3, p.MaxAttempts)
		require.EqualValues(t, 48*time.Hour, p.WaitLimit)
		require.EqualValues(t, 100, f.Policy("other").MaxAttempts)
	}
}

func TestAFaultInTheFileNamesItsLine(t *testing.T) {
	for yaml, want := range map[string]string{
		"# c\r\n# c\r\ntypes:\r\n  t:\r\n    oder: latest\r\n": `f: line 5: unknown field "oder"`,
		"typs: {}":                     `f: line 1: unknown field "typs"`,
		"types:\n  t: {order: newest}": `f: line 2: "newest" is not one of`,
		"\ndefaults: {wait_limit: 7}":  `f: line 2: "7" is not a duration`,
		"defaults: {max_attempts: 0}":  `f: line 1: "0" is not a whole number`,
		"types:\n  t: {}\n  t: {}":     "f: line 3:",
		"types: {}\n---\ntypes: {}":    "several YAML documents",
		"boxes: {a: \xe9}":             "not UTF-8",
	} {
		_, err := config.ReadFile("f", strings.NewReader(yaml))
		require.ErrorContains(t, err, want)
	}
	_, err := config.ReadFile("f", strings.NewReader("# Nothing yet.\n"))
	require.NoError(t, err)
}

func TestBackoffDoublesUpToItsLimit(t *testing.T) {
	p := (&config.File{}).Policy("t")
	require.Equal(t, []time.Duration{time.Second, 2 * time.Second, 10 * time.Minute}, []time.Duration{p.Backoff(1), p.Backoff(2), p.Backoff(99)})
}

func TestSettingsGoByTheirDocumentedNames(t *testing.T) {
	for name, value := range map[string]string{
		"DATABASE_URL": "u", "SYSTEM_ID": "s", "TEMPORAL_API_KEY": "k", "TEMPORAL_CA_FILE": "ca", "TEMPORAL_TLS": "true",
		"HTTP_ADDRESS": "off", "MAX_ID_BYTES": "9",
	} {
		t.Setenv("CROSSWALK_"+name, value)
	}
	c, err := config.Load()
	require.NoError(t, err)
	require.Equal(t, []string{"u", "s", "k", "ca", "off"}, []string{c.DatabaseURL, c.SystemID, c.TemporalAPIKey, c.TemporalCAFile, c.HTTPAddress})
	require.True(t, c.TemporalTLS)
	limits := message.DefaultLimits()
	limits.MaxIDBytes = 9
	require.Equal(t, limits, c.Limits)

	t.Setenv("CROSSWALK_CONCURRENCY", "0")
	_, err = config.Load()
	require.EqualError(t, err, "CROSSWALK_CONCURRENCY must be 1 or more")
}
