// Package e2e tests Crosswalk whole: its three commands as built, on real PostgreSQL and a real Temporal server.
package e2e
