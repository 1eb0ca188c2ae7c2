package main

import (
	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/cli"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/intake"
)

// mapped is the flags for files that are not in the envelope.
type mapped struct{ mapping, export string }

func (m *mapped) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&m.mapping, "mapping", "", "read the files by this mapping of the configuration")
	cmd.Flags().StringVar(&m.export, "export", "", "a name for this export and no other, for rows that have no message id")
}

func (m *mapped) reader(cfg *config.Config, files []string) (intake.Reader, error) {
	if m.export != "" && len(files) > 1 {
		return nil, cli.Usagef("--export names one file, whose rows it numbers")
	}
	reader, err := intake.NewReader(cfg, m.mapping, m.export)
	if err != nil {
		return nil, cli.Usagef("%w", err)
	}
	return reader, nil
}
