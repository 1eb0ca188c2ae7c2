package sendops

import (
	"errors"
	"fmt"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/ops"
)

// Format says how to read input that is not in the envelope.
type Format = intake.Format

// Input is files of one format.
type Input struct {
	Files  []ops.File
	Format Format
	// Completeness is for Send and Backfill.
	Completeness
	// By, if it is set, has a file with a mapping listed among the loads.
	By string
	// each is told of every record of a dry run.
	each func(*intake.Record)
	// Warn is told of every record that is refused, and of every warning.
	Warn ops.Warn
}

// Reader returns what cuts input of a format into records.
func (o *Ops) Reader(format Format) (intake.Reader, error) {
	return (&Input{Format: format}).reader(o.Config)
}

func (in *Input) reader(cfg *config.Config) (intake.Reader, error) {
	if err := in.checkExportID(); err != nil {
		return nil, err
	}
	reader, err := intake.NewReader(cfg, in.Format)
	if _, unlike := errors.AsType[*config.UnlikeError](err); unlike {
		return nil, err
	}
	if err != nil {
		return nil, ops.Invalid(err)
	}
	return reader, nil
}

func (in *Input) checkExportID() error {
	if in.Format.Export != "" && len(in.Files) > 1 {
		return ops.Invalidf("%s names one file, whose rows it numbers", ops.Field("export"))
	}
	return nil
}

// dryReader is reader for input that will not be stored. Rows without a message id need an export's name all the same.
func (in *Input) dryReader(cfg *config.Config) (intake.Reader, error) {
	if in.Format.Mapping == "" || in.Format.Export != "" {
		return in.reader(cfg)
	}
	named := Input{Format: in.Format}
	named.Format.Export = "dry-run"
	return named.reader(cfg)
}

// Remark is about one record or, with no Line, a whole file.
type Remark struct {
	File  string `json:"file"`
	Line  int    `json:"line,omitempty"`
	Cause string `json:"cause"`
}

func (r Remark) String() string {
	if r.Line == 0 {
		return r.File + ": " + r.Cause
	}
	return fmt.Sprintf("%s:%d: %s", r.File, r.Line, r.Cause)
}

// refuse tells Warn of a record or file that cannot be used.
func (in *Input) refuse(file string, line int, cause error) Remark {
	r := Remark{File: file, Line: line, Cause: cause.Error()}
	in.Warn.Printf("%s", r)
	return r
}
