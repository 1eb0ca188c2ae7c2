package process

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
)

// Installed returns the path of the first of some programs that is. Without any it skips the test, except in CI.
func Installed(t testing.TB, names ...string) string {
	t.Helper()
	for _, name := range names {
		for _, folder := range []string{"", "/usr/sbin/"} {
			if path, err := exec.LookPath(folder + name); err == nil {
				return path
			}
		}
	}
	require.Empty(t, os.Getenv("CI"), "%s is not installed", names[0])
	t.Skipf("%s is not installed", names[0])
	return ""
}
