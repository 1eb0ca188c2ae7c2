package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/sendops"
)

func (a *app) initConfig() *cobra.Command {
	var (
		req   sendops.InitRequest
		out   string
		force bool
	)
	cmd := &cobra.Command{
		Use:   "init FILE|URL",
		Short: "Write a first configuration from a sample of CSV, JSON, xlsx or XML, or from an API's first page",
		Long: `Writes a commented configuration with a mapping for the sample, tries it, and says what it guessed.
It needs no server. With --table it reads that table's columns, if the database can be reached.`,
		Example: "  starter init customers.csv\n  starter init orders.xlsx --source ERP --table shop.orders --out erp.yaml",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			// The configuration file is not read, since it may be the one to write.
			settings, err := config.FromEnv()
			if err != nil {
				return err
			}
			if req.Sample = inputFile(args[0]); strings.HasPrefix(args[0], "http://") || strings.HasPrefix(args[0], "https://") {
				if err := req.FromURL(cmd.Context(), args[0]); err != nil {
					return err
				}
				args[0] = ""
			}
			drafted, err := sendops.Init(cmd.Context(), settings, req)
			if errors.Is(err, ops.ErrRefused) {
				return errors.Join(err, errors.New("init takes the settings for reading as flags, such as --header and --charset"))
			}
			if err != nil {
				return exit(err)
			}
			if out != "-" {
				if err := writeConfig(out, drafted.YAML, force); err != nil {
					return err
				}
			}
			err = a.report(drafted, func() { a.printDrafted(drafted, args[0], out) })
			return errors.Join(failIfAny(drafted.Records-drafted.Mapped, err), a.out.Flush())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&out, "out", "crosswalk.yaml", "the file to write, or - for standard output")
	flags.BoolVar(&force, "force", false, "replace that file if it exists")
	flags.StringVar(&req.Table, "table", "", "the table to fill")
	flags.StringVar(&req.Mapping, "mapping", "", "the mapping's name; default: the file's")
	flags.StringVar(&req.Source, "source", "", "the system that sends such files")
	flags.StringVar(&req.Type, "type", "", "the type of its records")
	flags.StringVar(&req.ID, "id", "", "the field with the sender's id")
	flags.StringVar((*string)(&req.Reading.Format), "format", "", "csv, json, xlsx or xml")
	flags.StringVar(&req.Reading.Records, "records", "", "the path of a JSON page's list, or the name of the repeated XML element")
	flags.StringVar(&req.Reading.Sheet, "sheet", "", "the sheet of a workbook")
	flags.StringVar(&req.Reading.Charset, "charset", "", "the character set of CSV that is not UTF-8, such as windows-1252")
	flags.IntVar(&req.Reading.Header, "header", 0, "the header's line")
	flags.StringArrayVar(&req.Reading.Footer, "footer", nil, "the first text of a row that is no data, such as Total; may be repeated")
	return cmd
}

func writeConfig(name, yaml string, replace bool) error {
	mode := os.O_EXCL
	if replace {
		mode = os.O_TRUNC
	}
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|mode, 0o644) //nolint:gosec // It holds no secret, and workers read it.
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists; name another file with --out, or replace it with --force", name)
	}
	if err != nil {
		return err
	}
	_, err = f.WriteString(yaml)
	return errors.Join(err, f.Close())
}

func (a *app) printDrafted(d *sendops.Drafted, sample, out string) {
	for _, problem := range d.Problems {
		warn("%s", problem)
	}
	if out == "-" {
		_, _ = a.out.WriteString(d.YAML)
		return
	}
	a.say("Wrote %s, which maps %d of the %d records that were tried. It rests on these guesses:", out, d.Mapped, d.Records)
	for _, guess := range d.Guesses {
		a.say("- %s", guess)
	}
	a.say("Next:")
	a.say("  export CROSSWALK_CONFIG=%s", shellWord(out))
	if sample == "" {
		a.say("  starter sources try %s", shellWord(d.Mapping))
		a.say("  starter sources run %s --wait", shellWord(d.Mapping))
		return
	}
	a.say("  starter mapping try %s %s", shellWord(d.Mapping), shellWord(sample))
	a.say("  starter send --mapping %s --export first %s", shellWord(d.Mapping), shellWord(sample))
}

var plainWord = regexp.MustCompile(`^[\w./-]+$`)

func shellWord(s string) string {
	if plainWord.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}
