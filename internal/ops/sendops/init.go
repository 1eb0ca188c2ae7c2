package sendops

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"path"
	"strings"
	"time"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/handler/table"
	"github.com/crosswalk/crosswalk/internal/intake/mapping"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/draft"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// InitRequest is a sample, and what need not be guessed about it.
type InitRequest struct {
	Sample ops.File
	draft.Given
}

// Drafted is a first configuration, and what it makes of the sample.
type Drafted struct {
	YAML    string   `json:"yaml"`
	Mapping string   `json:"mapping"`
	Guesses []string `json:"guesses"`
	// Records counts those of the sample that were tried, and Mapped those that gave a message.
	Records int `json:"records"`
	Mapped  int `json:"mapped"`
	// Problems has the first refusals, and what is amiss with the table.
	Problems []string `json:"problems"`
}

// Init drafts a configuration, and tries it on the sample. It changes nothing, and asks the database only about a table.
func Init(ctx context.Context, settings config.Settings, req InitRequest) (*Drafted, error) {
	req.File = req.Sample.Name
	req.Reading.MaxBytes, req.Reading.MaxDepth = settings.MaxMessageBytes, settings.MaxDepth
	result := &Drafted{Problems: []string{}}
	if req.Table == "" {
		_, err := result.draft(ctx, settings, req, nil)
		return result, err
	}
	const patience = 5 * time.Second
	soon, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var columns []table.Column
	pool, err := pg.Open(soon, settings.DatabaseURL, 1)
	if err == nil {
		defer pool.Close()
		columns, err = table.Columns(soon, pool, req.Table)
	}
	if err != nil {
		result.Problems = append(result.Problems, "the table was not read: "+strings.Join(strings.Fields(err.Error()), " "))
	}
	cfg, err := result.draft(ctx, settings, req, columns)
	if err != nil || columns == nil {
		return result, err
	}
	for name, t := range cfg.Types {
		if _, err := table.Handler(ctx, pool, name, t.Table); err != nil {
			result.Problems = append(result.Problems, strings.Split(err.Error(), "\n")...)
		}
	}
	return result, nil
}

// draft fills in the result, and returns the configuration as a worker would read it.
func (r *Drafted) draft(ctx context.Context, s config.Settings, req InitRequest, columns []table.Column) (*config.Config, error) {
	in, err := req.Sample.Open()
	if err != nil {
		return nil, err
	}
	defer func() { _ = in.Close() }()
	d, err := draft.New(in, req.Given, columns)
	if err != nil {
		return nil, ops.Refusedf("%s: %w", req.File, err)
	}
	r.YAML, r.Mapping, r.Guesses, r.Records = d.YAML(), d.Mapping, d.Guesses, len(d.Sample)
	cfg := &config.Config{Settings: s}
	if cfg.File, err = config.ReadFile("the draft", strings.NewReader(r.YAML)); err != nil {
		return nil, ops.Refusedf("%w", err)
	}
	m, err := mapping.New(cfg, d.Mapping, "sample")
	if err != nil {
		return nil, err
	}
	const mostProblems = 5
	for _, record := range d.Sample {
		_, _, err := m.Messages(ctx, record, nil)
		if err == nil {
			r.Mapped++
		} else if len(r.Problems) < mostProblems {
			r.Problems = append(r.Problems, draft.Placed(record, err).Error())
		}
	}
	return cfg, nil
}

// FromURL makes the sample the first page of an API, for which a source is drafted too.
func (r *InitRequest) FromURL(ctx context.Context, address string) (err error) {
	if r.Page, err = draft.Fetch(ctx, address); err != nil {
		return err
	}
	name := strings.Trim(path.Base(r.Page.URL.Path), "/.")
	r.Sample = ops.File{Name: cmp.Or(name, "records"), Open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(r.Page.Body)), nil }}
	return nil
}
