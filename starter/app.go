package main

import (
	"bufio"
	"context"
	"errors"
	"log/slog"
	"os"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/cli"
	"github.com/crosswalk/crosswalk/internal/cluster"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/service"
)

// app is what every command works with.
type app struct {
	json   bool
	out    *bufio.Writer
	config *config.Config
	pool   *pgxpool.Pool
}

func newApp() *app { return &app{out: bufio.NewWriter(os.Stdout)} }

type action func(ctx context.Context, args []string) error

// errReported ends a command with status 1 after it has printed what went wrong.
var errReported = &cli.ExitError{Status: cli.Failed}

// offline runs an action that needs only the configuration.
func (a *app) offline(run action) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) (err error) {
		if a.config, err = config.Load(); err != nil {
			return err
		}
		if err = run(cmd.Context(), args); err != nil {
			return errors.Join(err, a.out.Flush())
		}
		return a.out.Flush()
	}
}

// online runs an action that needs the database.
func (a *app) online(run action) func(*cobra.Command, []string) error {
	return a.offline(func(ctx context.Context, args []string) (err error) {
		const connections = 4
		if a.pool, err = service.Open(ctx, a.config, connections); err != nil {
			return err
		}
		defer a.pool.Close()
		return run(ctx, args)
	})
}

// withTemporal lends fn a client. Its calls report their own errors, so the SDK logs nothing.
func (a *app) withTemporal(fn func(*cluster.Cluster) error) error {
	c, err := cluster.New(&a.config.Settings, slog.New(slog.DiscardHandler), nil)
	if err != nil {
		return err
	}
	defer c.Close()
	return fn(c)
}
