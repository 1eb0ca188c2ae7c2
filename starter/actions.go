package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/action"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/text"
)

// addActions gives each action its command.
func (a *app) addActions(root *cobra.Command) {
	for _, described := range action.All() {
		words := strings.Fields(described.Command)
		parent, _, err := root.Find(words[:len(words)-1])
		cobra.CheckErr(err)
		parent.AddCommand(a.command(described.New(), words[len(words)-1]))
	}
}

func (a *app) command(req action.Request, name string) *cobra.Command {
	cmd := &cobra.Command{
		Use: strings.TrimSpace(name + " " + req.Args), Short: req.Summary, Long: req.Help,
		Example: "  " + strings.ReplaceAll(req.Example, "\n", "\n  "), Args: cobra.MatchAll(countArgs(req.Args), noneEmpty),
	}
	call, dryRun := action.Call{Warn: warnLine}, false
	if req.Right != action.Read {
		addAuthor(cmd, &call.By)
	}
	if req.Foreseen != nil && !req.OnWorker {
		cmd.Flags().BoolVar(&dryRun, "dry-run", false, "say what would happen, and change nothing")
	}
	var positional []action.Field
	for _, f := range req.Fields {
		switch {
		case f.IsFilter():
			filter, _ := reflect.TypeAssert[*ops.Filter](req.Value(f).Addr())
			addFilter(cmd, filter)
		case f.Arg != "":
			positional = append(positional, f)
		default:
			addFlag(cmd, req, f)
		}
	}
	cmd.RunE = a.online(func(ctx context.Context, args []string) error {
		if last := len(positional) - 1; last > 0 && positional[last].Arg == "-" && slices.Equal(args[1:], []string{"-"}) {
			lines, err := readLines(os.Stdin)
			if err := cmp.Or(err, req.Set(positional[last], lines...)); err != nil {
				return err
			}
			args = args[:1]
		}
		for i, f := range positional[:min(len(positional), len(args))] {
			if err := req.Set(f, args[i:]...); err != nil {
				return err
			}
		}
		bar := progress(name, 1, false)
		call.Ops, call.Progress = a.ops, follow(bar)
		run := req.Do
		if dryRun {
			run = req.Preview
		}
		out, err := run(ctx, call)
		_ = bar.Clear()
		if err != nil {
			return err
		}
		return a.printOutcome(out)
	})
	return cmd
}

func countArgs(usage string) cobra.PositionalArgs {
	words := strings.Fields(usage)
	least := len(words) - strings.Count(usage, "[")
	if strings.Contains(usage, "...") {
		return cobra.MinimumNArgs(least)
	}
	return cobra.RangeArgs(least, len(words))
}

func addFlag(cmd *cobra.Command, req action.Request, f action.Field) {
	name, flags := strings.ReplaceAll(f.Key, "_", "-"), cmd.Flags()
	usage := strings.ToLower(f.Doc[:1]) + strings.TrimSuffix(f.Doc[1:], ".")
	switch v := req.Value(f).Addr().Interface().(type) {
	case *bool:
		flags.BoolVar(v, name, false, usage)
	case *[]string:
		flags.StringArrayVar(v, name, nil, usage)
	default:
		flags.Func(name, usage, func(value string) error {
			// An unset shell variable must not widen what an action takes.
			if value == "" {
				return errors.New("it is empty")
			}
			return req.Set(f, value)
		})
	}
}

func (a *app) printOutcome(out action.Outcome) (err error) {
	switch list := reflect.ValueOf(out.Value); {
	case a.json && list.Kind() == reflect.Slice:
		for i := 0; i < list.Len() && err == nil; i++ {
			err = a.printJSON(list.Index(i).Interface())
		}
	case a.json:
		err = a.printJSON(out.Value)
	default:
		a.printReport(out.Report)
	}
	if err == nil && out.Report.Failed {
		return errReported
	}
	return err
}

func (a *app) printReport(r action.Report) {
	for _, line := range r.Lines {
		a.say("%s", line)
	}
	t := a.table()
	for _, row := range r.Rows {
		t.row(row...)
	}
	t.end()
	for _, line := range r.Notes {
		a.say("%s", line)
	}
}

func readLines(in io.Reader) ([]string, error) {
	const most = 16 << 20
	all, err := io.ReadAll(io.LimitReader(text.Decode(in), most+1))
	if len(all) > most {
		return nil, errors.New("standard input is longer than 16 MiB")
	}
	return strings.Split(strings.ReplaceAll(string(all), "\r", ""), "\n"), err
}
