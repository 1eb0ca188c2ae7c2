//go:build !race

package e2e

// With these imports, go test compiles the Temporal server before the tests' time limit starts to run.
// TestMain then only has to link devstack.
import (
	_ "github.com/temporalio/ui-server/v2/server"
	_ "go.temporal.io/server/temporal"
	_ "go.temporal.io/server/tools/sql"
)
