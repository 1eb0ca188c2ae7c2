package app_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/owner"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/testkit/pgtest"
)

var server *pgtest.Server

func TestMain(m *testing.M) { pgtest.Main(m, &server) }

func TestEachTableHasOneOwnerThatLeavesNothingOpen(t *testing.T) {
	pool := server.Migrated(t)
	tablesWith := func(column string) []string {
		names, err := pg.Column[string](t.Context(), pool, `
			select distinct table_name::text from information_schema.columns join information_schema.tables using (table_schema, table_name)
			where table_schema = 'crosswalk' and table_type = 'BASE TABLE' and table_name <> 'schema_version' and column_name like $1`, column)
		require.NoError(t, err)
		return names
	}
	var owned []string
	personal := slices.Concat(tablesWith("entity_id"), tablesWith("object_id"))
	for _, o := range owner.All() {
		owned = append(owned, o.Names...)
		require.True(t, o.Holds != "" && o.Erase != nil && o.Merge != nil && o.Respell != nil && o.Retain != nil, o.Names)
		if _, erases := o.Erase.(owner.Erase); !erases {
			require.False(t, slices.ContainsFunc(o.Names, func(name string) bool { return slices.Contains(personal, name) }), o.Names)
		}
	}
	require.ElementsMatch(t, tablesWith("%"), owned)
	for _, name := range tablesWith("entity_id") {
		require.Contains(t, owner.StoredIDs(), "crosswalk."+name+" ", "a respelling must know it")
	}
}

func TestOnlyItsOwnerWritesATable(t *testing.T) {
	folders := map[string]string{}
	for _, o := range owner.All() {
		for _, name := range o.Names {
			folders[name] = o.Folder
		}
	}
	internal, writes := path.Dir(folders["messages"]), regexp.MustCompile(`(?:insert into|update|delete from) crosswalk\.(\w+)`)
	require.NoError(t, fs.WalkDir(os.DirFS(".."), ".", func(file string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(file, ".go") || strings.HasSuffix(file, "_test.go") || strings.HasPrefix(file, "testkit") {
			return err
		}
		source, err := fs.ReadFile(os.DirFS(".."), file)
		for _, m := range writes.FindAllStringSubmatch(string(source), -1) {
			assert.Equal(t, folders[m[1]], path.Join(internal, path.Dir(file)), "%s has %s", file, m[0])
		}
		return err
	}))
}
