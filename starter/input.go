package main

import (
	"io"
	"os"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/app/cli"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/sendops"
)

// inputFlags is the flags for files that are not in the envelope.
type inputFlags struct {
	sendops.Format
	sendops.Completeness
}

func (f *inputFlags) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.Mapping, "mapping", "", "read the files by this mapping of the configuration")
	cmd.Flags().StringVar(&f.Export, "export", "", "a name for this export and no other, for rows that have no message id")
	cmd.Flags().StringVar(&f.Charset, "charset", "", "read EDIFACT or CSV in this character set, such as utf-8, whatever is declared")
}

func (f *inputFlags) of(names []string) sendops.Input {
	in := sendops.Input{Format: f.Format, Completeness: f.Completeness, Warn: warnLine, By: cli.UserName()}
	for _, name := range names {
		in.Files = append(in.Files, inputFile(name))
	}
	return in
}

// inputFile is a file, or standard input for "-", with a bar that follows the reading.
func inputFile(name string) ops.File {
	return ops.File{Name: name, Open: func() (_ io.ReadCloser, err error) {
		f, size := os.Stdin, int64(-1)
		if name != "-" {
			f, err = os.Open(name)
			if err != nil {
				return nil, err
			}
		}
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
			size = info.Size()
		}
		return &fileWithBar{file: f, bar: progress(name, size, true)}, nil
	}}
}

type fileWithBar struct {
	file *os.File
	bar  *progressbar.ProgressBar
}

func (f *fileWithBar) Read(p []byte) (int, error) {
	n, err := f.file.Read(p)
	_ = f.bar.Add(n) // The bar complains of a file that grows, which must not end the reading.
	return n, err
}

func (f *fileWithBar) Close() error {
	_ = f.bar.Finish()
	return f.file.Close()
}
