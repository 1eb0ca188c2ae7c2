package main

import (
	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/cli"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/intake"
)

// mapped is the flags for files that are not in the envelope.
type mapped struct{ intake.Format }

func (m *mapped) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&m.Mapping, "mapping", "", "read the files by this mapping of the configuration")
	cmd.Flags().StringVar(&m.Export, "export", "", "a name for this export and no other, for rows that have no message id")
	cmd.Flags().StringVar(&m.Charset, "charset", "", "read EDIFACT in this character set, such as utf-8, whatever it declares")
}

func (m *mapped) reader(cfg *config.Config, files []string) (intake.Reader, error) {
	if m.Export != "" && len(files) > 1 {
		return nil, cli.Usagef("--export names one file, whose rows it numbers")
	}
	reader, err := intake.NewReader(cfg, m.Format)
	if err != nil {
		return nil, cli.Usagef("%w", err)
	}
	return reader, nil
}
