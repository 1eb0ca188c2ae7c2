package main

import (
	"bufio"
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/app/cli"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/ops"
)

// app is what every command works with.
type app struct {
	json   bool
	out    *bufio.Writer
	config *config.Config
	ops    *ops.Ops
	load   func() (*config.Config, error)
}

func newApp() *app { return &app{out: bufio.NewWriter(os.Stdout), load: config.Load} }

type work func(ctx context.Context, args []string) error

// errReported ends a command with status 1 after it has printed what went wrong.
var errReported = &cli.ExitError{Status: cli.Failed}

// exit gives an operation's error its exit status. Only an invalid request is wrong use.
func exit(err error) error {
	if invalid, ok := errors.AsType[*ops.InvalidError](err); ok {
		return cli.Usagef("%s", invalid.WithPrefix("--"))
	}
	return err
}

// failIfAny ends a command with status 1 if it has reported problems along the way.
func failIfAny(problems int, err error) error {
	if err != nil || problems == 0 {
		return err
	}
	return errReported
}

// offline runs an action that needs only the configuration.
func (a *app) offline(run work) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) (err error) {
		a.config, err = a.load()
		if err != nil {
			return err
		}
		return errors.Join(exit(run(cmd.Context(), args)), a.out.Flush())
	}
}

// byOwnFile runs an action that needs the database, and goes by the program's file whatever is in force.
func (a *app) byOwnFile(run work) func(*cobra.Command, []string) error {
	return a.offline(func(ctx context.Context, args []string) error {
		const connections = 4
		o, done, err := ops.Open(ctx, a.config, connections)
		if err != nil {
			return err
		}
		defer done()
		a.ops = o
		return run(ctx, args)
	})
}

// online runs an action by the configuration in force. A dry run is for trying a file first, and so is run as by trying.
func (a *app) online(run work) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if dry, _ := cmd.Flags().GetBool("dry-run"); dry { // Most commands have no such flag.
			return a.trying(run)(cmd, args)
		}
		return a.byOwnFile(a.following(run))(cmd, args)
	}
}

// trying runs an action by the program's own file or, if it has none, by the configuration in force.
func (a *app) trying(run work) func(*cobra.Command, []string) error {
	return a.byOwnFile(func(ctx context.Context, args []string) error {
		if a.config.HasFile() {
			return run(ctx, args)
		}
		return a.following(run)(ctx, args)
	})
}

func (a *app) following(run work) work {
	return func(ctx context.Context, args []string) (err error) {
		if a.ops, err = a.ops.Following(ctx); err != nil {
			return err
		}
		a.config = a.ops.Config
		return run(a.ops.Fenced(ctx), args)
	}
}

// offlineWithFile is trying for an action that needs no server as long as there is a file.
func (a *app) offlineWithFile(run work) func(*cobra.Command, []string) error {
	return a.offline(func(ctx context.Context, args []string) error {
		a.config = ops.OwnOrInForce(ctx, a.config)
		return run(ctx, args)
	})
}
