// Package cli is what Crosswalk's three commands share: signals, the version, and exit statuses.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"os/user"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/text"
	"github.com/crosswalk/crosswalk/internal/trace"
)

// version is set by the release build.
var version string

// The exit statuses besides 0.
const (
	Failed   = 1 // Something was refused, failed or was not found.
	WrongUse = 2
	TimedOut = 3
)

// ExitError ends a command with a status. Without Err, the command has said all there is to say.
type ExitError struct {
	Status int
	Err    error
}

func (e *ExitError) Error() string { return fmt.Sprint(e.Err) }
func (e *ExitError) Unwrap() error { return e.Err }

// Usagef reports wrong use.
func Usagef(format string, args ...any) error {
	return &ExitError{Status: WrongUse, Err: fmt.Errorf(format, args...)}
}

// UserName names whoever runs the command, for the audit trail.
func UserName() string {
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return cmp.Or(os.Getenv("USER"), "unknown")
}

// Main runs the command and returns its exit status. The first Ctrl-C asks it to stop, and the second ends it.
func Main(root *cobra.Command) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop)

	root.Version = version
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		root.Version = info.Main.Version
	}
	// A release's programs have longer names, which help and completion must use.
	if name := "crosswalk-" + root.Name(); filepath.Base(os.Args[0]) == name {
		rename(root, regexp.MustCompile(`(?m)(^ +|\| |\.yaml )`+root.Name()+`\b`), name)
		root.Use = name
	}
	root.SilenceErrors, root.SilenceUsage = true, true
	// Whatever fails before a command runs is wrong use.
	ran := false
	markRuns(root, &ran)
	cmd, err := root.ExecuteContextC(trace.From(ctx, os.Getenv("TRACEPARENT")))
	if err == nil {
		return 0
	}
	exit, ok := errors.AsType[*ExitError](err)
	switch {
	case ok:
	case !ran:
		exit = &ExitError{Status: WrongUse, Err: err}
	case ctx.Err() != nil:
		exit = &ExitError{Status: Failed, Err: errors.New("interrupted")}
	default:
		exit = &ExitError{Status: Failed, Err: err}
	}
	if exit.Err != nil {
		fmt.Fprint(os.Stderr, root.Name()+": ")
		for line := range strings.Lines(strings.TrimSpace(exit.Error())) {
			fmt.Fprintln(os.Stderr, text.Line(strings.TrimSpace(line)))
		}
	}
	if exit.Status == WrongUse {
		fmt.Fprintf(os.Stderr, "See '%s --help'.\n", cmd.CommandPath())
	}
	return exit.Status
}

func rename(cmd *cobra.Command, use *regexp.Regexp, name string) {
	cmd.Example = use.ReplaceAllString(cmd.Example, "${1}"+name)
	for _, sub := range cmd.Commands() {
		rename(sub, use, name)
	}
}

func markRuns(cmd *cobra.Command, ran *bool) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*ran = true
			return run(cmd, args)
		}
	} else if cmd.HasParent() {
		// Left to itself, cobra answers an unknown subcommand with help and status 0.
		cmd.Args = cobra.NoArgs
		cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
	for _, sub := range cmd.Commands() {
		markRuns(sub, ran)
	}
}
