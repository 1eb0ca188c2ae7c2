package testkit

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"
)

// MigrateAround runs the migrations on an empty database, and calls before ahead of the one whose name ends in suffix.
// That can store what an earlier release would have.
func (s *Store) MigrateAround(suffix string, before func()) {
	s.T.Helper()
	listed, err := exec.CommandContext(s.T.Context(), "go", "list", "-m", "-f", "{{.Dir}}").Output()
	require.NoError(s.T, err)
	root := strings.TrimSpace(string(listed))
	files, err := filepath.Glob(filepath.Join(root, "schema/*.sql"))
	require.NoError(s.T, err)
	routines, err := filepath.Glob(filepath.Join(root, "schema/routines/*.sql"))
	require.NoError(s.T, err)
	s.Exec(`create schema crosswalk`)
	for _, file := range append(files, routines...) {
		sql, err := os.ReadFile(file)
		require.NoError(s.T, err)
		if strings.HasSuffix(file, suffix) {
			before()
		}
		s.Exec(string(sql))
	}
}
