//go:build !race

package e2e

// With this import, go test compiles the Temporal server before the tests' time limit starts to run.
// TestMain then only has to link devstack.
import _ "go.temporal.io/server/temporal"
