package config_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/config"
)

func TestARuleThatCouldNeverHoldNamesItsLine(t *testing.T) {
	const above = "systems: {ERP: {}, CRM: {}}\ntypes:\n  t:\n    table: {name: t, columns: {name: name, city: address.city}}\n    choose:\n      "
	load := func(rules string) error {
		s, err := config.FromEnv()
		require.NoError(t, err)
		s.Config = filepath.Join(t.TempDir(), "f.yaml")
		require.NoError(t, os.WriteFile(s.Config, []byte(above+rules), 0o600))
		_, err = config.New(s)
		return err
	}
	require.NoError(t, load(`fields: {name: [ERP, local, "*"], address: newest}`))
	for rules, want := range map[string]string{
		"fields: {name: [EPR]}":                           "the source EPR is unknown",
		"deleted_by: [erp]":                               "the source erp is unknown",
		"fields: {nmae: [ERP]}":                           "no column of t comes from this path",
		"refs: {boss: [ERP]}":                             "no column of t comes from this reference",
		"fields: {address: newest, address.city: newest}": "lies inside another path",
		"default: oldest":                                 "must be last, newest, or a list",
		"default: [ERP, ERP]":                             "each source once",
		"feilds: {}":                                      `unknown field "feilds"`,
	} {
		err := load(rules)
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, "line 6:")
	}
}
