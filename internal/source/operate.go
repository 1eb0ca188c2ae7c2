package source

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format"
	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/intake/runner"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Status is where a source is.
type Status struct {
	Name string `json:"name"`
	// Kind is http, sql or files, and Schedule says when it runs.
	Kind      string `json:"kind"`
	Schedule  string `json:"schedule"`
	Paused    bool   `json:"paused"`
	Running   bool   `json:"running"`
	Watermark string `json:"watermark,omitempty"`
	// LastGood is the start of the last run that has ended. LagSeconds counts from there.
	LastGood   *time.Time `json:"last_good_run"`
	LagSeconds float64    `json:"lag_seconds"`
	// Problem is that of the last run.
	Problem string `json:"problem,omitempty"`
	Last    *Run   `json:"last_run"`
}

// State says in a word how it is.
func (s Status) State() string {
	switch {
	case s.Running:
		return "running"
	case s.Paused:
		return "paused"
	case s.Problem != "":
		return "failing"
	case s.LastGood == nil:
		return "not run yet"
	}
	return "ok"
}

// Statuses returns that of each source of a configuration.
func Statuses(ctx context.Context, db pg.DB, cfg *config.Config) ([]Status, error) {
	all := []Status{}
	for _, name := range slices.Sorted(maps.Keys(cfg.Sources)) {
		c, s := cfg.Sources[name], Status{Name: name, Kind: "files"}
		if s.Schedule = "every " + c.Every.String(); c.Cron != "" {
			s.Schedule = string(c.Cron)
		}
		if c.HTTP != nil {
			s.Kind = "http"
		} else if c.SQL != nil {
			s.Kind = "sql"
		}
		err := db.QueryRow(ctx, `
			select coalesce(paused, false), coalesce(watermark, ''), caught_up, coalesce(round(extract(epoch from now() - caught_up)), 0),
				exists (select from crosswalk.readers where (way, part) = ($2, '') and reader is not null and seen_at > now() - interval '10s')
			from (select) one left join crosswalk.sources on name = $1`, name, Way(name),
		).Scan(&s.Paused, &s.Watermark, &s.LastGood, &s.LagSeconds, &s.Running)
		runs, unread := Runs(ctx, db, name, 1)
		if err := cmp.Or(err, unread); err != nil {
			return nil, err
		}
		if len(runs) > 0 {
			s.Last, s.Problem = &runs[0], runs[0].Problem
		}
		all = append(all, s)
	}
	return all, nil
}

// Runs returns a source's last ones, newest first.
func Runs(ctx context.Context, db pg.DB, name string, limit int) (runs []Run, _ error) {
	type row struct {
		ID       string
		Began    time.Time
		Ended    *time.Time
		Complete bool
		Counted  Counts
		Problem  string
	}
	err := pg.Each(ctx, db, func(r row) error {
		runs = append(runs, Run{ID: r.ID, Began: r.Began, Ended: r.Ended, Complete: r.Complete, Counts: r.Counted, Problem: r.Problem})
		return nil
	}, `
		select id, began, ended, complete, counts, problem from crosswalk.source_runs where source = $1
		order by id desc limit $2`, name, limit)
	return runs, err
}

// SetPaused has the scheduled runs of a source do nothing, or ends that.
func SetPaused(ctx context.Context, db pg.DB, name string, paused bool) error {
	_, err := db.Exec(ctx, `
		insert into crosswalk.sources (name, paused) values ($1, $2) on conflict (name) do update set paused = $2`, name, paused)
	return err
}

// Paused names the sources that are.
func Paused(ctx context.Context, db pg.DB) ([]string, error) {
	return pg.Column[string](ctx, db, `select name from crosswalk.sources where paused`)
}

// ErrRunning refuses a change to a source while it is being read.
var ErrRunning = errors.New("it is running; pause it, and wait for the run or terminate its workflow")

// Seek sets a source's watermark to a time or a number, and gives up its open run.
func Seek(ctx context.Context, tx pgx.Tx, cfg *config.Config, name, to string) error {
	mapping := cfg.Mappings[cfg.Sources[name].Mapping]
	w, err := readWatermark(to, mapping.Notation())
	if err != nil || w.isZero() || w.after(time.Now(), 0) {
		return &SeekError{fmt.Sprintf("%q is neither a number nor a time that has passed, such as 2026-05-01T00:00:00Z", to)}
	}
	idle, err := runner.Move(ctx, tx, Way(name), "", func(stored json.RawMessage) (json.RawMessage, error) {
		var p position
		if stored != nil {
			if err := json.Unmarshal(stored, &p); err != nil {
				return nil, err
			}
		}
		if !p.Watermark.isZero() && (p.Watermark.Number == nil) != (w.Number == nil) {
			return nil, &SeekError{fmt.Sprintf("the watermark is %s, and %q is of another kind", p.Watermark, to)}
		}
		w.Wall = p.Watermark.Wall
		p.Watermark, p.Settling, p.Open, p.Held = w, settling{Settled: w}, nil, 0
		return json.Marshal(p)
	})
	if err != nil || !idle {
		return cmp.Or(err, ErrRunning)
	}
	_, err = tx.Exec(ctx, `
		insert into crosswalk.sources (name, watermark) values ($1, $2) on conflict (name) do update set watermark = $2`, name, w.String())
	return err
}

// SeekError refuses a watermark.
type SeekError struct{ cause string }

func (e *SeekError) Error() string { return e.cause }

// Try gives emit what the mapping makes of the first page, or of the first records. It stores nothing.
func (s *Source) Try(ctx context.Context, emit func(intake.Record) error) error {
	const most = 100
	return s.reader.first(ctx, func(records iter.Seq[format.Record]) error {
		mapper, err := intake.NewMapper(s.config, intake.Format{Mapping: s.Mapping, Export: "try"})
		n := 0
		records(func(in format.Record) bool {
			if err == nil {
				err = emit(mapper.Map(ctx, in))
			}
			n++
			return err == nil && (n < most || s.HTTP != nil)
		})
		return err
	})
}

func (s Status) String() string {
	said := s.State()
	if s.LastGood != nil {
		said += fmt.Sprintf(", last good run %s ago", time.Duration(s.LagSeconds)*time.Second)
	}
	return strings.TrimSuffix(said+": "+s.Problem, ": ")
}
