// Command devstack runs PostgreSQL, Temporal, its web UI and a worker, with data kept between runs.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/devstack/internal/stack"
	"github.com/crosswalk/crosswalk/internal/app/cli"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/journal/signin"
)

func main() {
	cli.Headroom(256 << 20)
	cli.CacheFewWorkflows()
	var o stack.Options
	var noWorker bool
	root := &cobra.Command{
		Use:   "devstack",
		Short: "Run PostgreSQL, Temporal, its web UI and a worker on this machine",
		Long: `Runs PostgreSQL, Temporal, its web UI and a worker on loopback until Ctrl-C. Data is kept between runs.
A line starting "ready" says that messages can be sent. The worker reads CROSSWALK_* as usual,
except for the addresses of the database and of Temporal.`,
		Example: `  devstack
  devstack --dir /tmp/trial --no-worker
  devstack demo`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return run(cmd.Context(), o, !noWorker, func(ctx context.Context, cfg *config.Config) error {
				ready := fmt.Sprintf("ready: UI %s, Temporal %s, database %s, data in %s",
					o.UIURL(), o.TemporalAddress(), o.DatabaseURL(), o.Dir)
				wait := func(lines string) {
					fmt.Println(lines)
					<-ctx.Done()
				}
				if noWorker {
					wait(ready)
					return nil
				}
				return withLink(ctx, cfg, signin.StandingLink, func(where string) { wait(ready + "\n" + where) })
			})
		},
	}
	flags := root.PersistentFlags()
	flags.StringVar(&o.Dir, "dir", defaultDir(), "where the data is kept")
	flags.IntVar(&o.PostgresPort, "postgres-port", 54329, "PostgreSQL's port")
	flags.IntVar(&o.TemporalPort, "temporal-port", 7233, "Temporal's port")
	flags.IntVar(&o.UIPort, "ui-port", 8233, "the web UI's port")
	root.Flags().BoolVar(&noWorker, "no-worker", false, "leave the worker out, to run your own")
	root.AddCommand(&cobra.Command{
		Use:   "demo",
		Short: "Send a few messages and tell what becomes of them",
		Long:  "Sends a few messages and tells what becomes of them. It uses the devstack that is running, or else starts and stops one.",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return runDemo(cmd.Context(), o) },
	})
	os.Exit(cli.Main(root))
}

func defaultDir() string {
	if dir := os.Getenv("XDG_DATA_HOME"); dir != "" {
		return filepath.Join(dir, "crosswalk", "devstack")
	}
	home, _ := os.UserHomeDir() // Without one, the working directory serves.
	return filepath.Join(home, ".local", "share", "crosswalk", "devstack")
}

// configure reads the environment, and points it at the stack.
func configure(o stack.Options) (*config.Config, error) {
	s, err := config.FromEnv()
	if err != nil {
		return nil, err
	}
	s.DatabaseURL, s.TemporalAddress, s.TemporalNamespace = o.DatabaseURL(), o.TemporalAddress(), stack.Namespace
	s.TemporalTLS, s.TemporalAPIKey, s.TemporalServerName = false, "", ""
	s.TemporalCAFile, s.TemporalCertFile, s.TemporalKeyFile = "", "", ""
	s.TemporalUI = o.UIURL()
	cfg, err := config.New(s)
	if err != nil {
		return nil, err
	}
	if s.Config == "" {
		cfg.File, err = demoFile()
	}
	return cfg, err
}

type job func(context.Context, *config.Config) error

// run keeps the stack up for as long as the job takes.
func run(ctx context.Context, o stack.Options, worker bool, do job) error {
	cfg, err := configure(o)
	if err != nil {
		return err
	}
	s, err := stack.Start(ctx, o)
	if err != nil {
		return err
	}
	defer s.Stop()
	watched, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() {
		select {
		case <-s.Failed:
			stop(fmt.Errorf("PostgreSQL has ended; its log is in %s", filepath.Join(o.Dir, "postgres")))
		case <-watched.Done():
		}
	}()
	if worker {
		err = withWorker(watched, cfg, do)
	} else if err = prepare(watched, cfg); err == nil {
		err = do(watched, cfg)
	}
	if ctx.Err() != nil {
		return nil
	}
	return errors.Join(err, context.Cause(watched))
}
