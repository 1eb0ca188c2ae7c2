// Package source fetches records from systems that do not send them. docs/connect/sources.md describes it.
//
// A run holds the runner's lease, and commits each batch together with its position. What differs between an API, a
// database and a folder is in a reader, which only hands over records.
package source

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"iter"
	"maps"
	"time"

	"github.com/crosswalk/crosswalk/internal/caller"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format"
	"github.com/crosswalk/crosswalk/internal/intake/runner"
)

// Kind is the sources among the runner's back ends.
var Kind = runner.Kind{
	Key: "sources", Title: "source",
	Entries: func(cfg *config.Config) iter.Seq[string] { return maps.Keys(cfg.Sources) },
	New:     func(cfg *config.Config, name string) (runner.Backend, error) { return New(cfg, name) },
}

// Way names a source among the ways in.
func Way(name string) string { return Kind.Key + ":" + name }

// reader is one kind of source.
type reader interface {
	// read gives the run all that is left of it.
	read(ctx context.Context, r *run) error
	// first returns the first few records, with nothing stored.
	first(ctx context.Context, emit func(iter.Seq[format.Record]) error) error
	// check connects, and reads as little as it can.
	check(ctx context.Context) error
}

// Source is one of the configuration. It makes one run at a time.
type Source struct {
	config.Fetching
	Name   string
	config *config.Config
	reader reader

	// Wish is for the next run, and Last is the one that has been made.
	Wish Wish
	Last *Run
}

// Wish is what a person asks of a run.
type Wish struct{ Complete, Backfill bool }

// New reads a source's secrets, and connects to nothing.
func New(cfg *config.Config, name string) (s *Source, err error) {
	s = &Source{Fetching: cfg.Sources[name], Name: name, config: cfg}
	switch {
	case s.HTTP != nil:
		s.reader, err = newAPI(s)
	case s.SQL != nil:
		s.reader, err = newQuery(s)
	default:
		s.reader, err = newFolder(s)
	}
	return s, err
}

// Check implements runner.Backend.
func (s *Source) Check(ctx context.Context, _ *runner.Run) error {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	return s.reader.check(ctx)
}

// Read implements runner.Backend. It makes a run or goes on with one, and leaves Last nil if another worker is at it.
// A fault of the source is no error. It is the run's Problem.
func (s *Source) Read(ctx context.Context, by *runner.Run) (more bool, err error) {
	s.Last = nil
	err = by.Alone(ctx, "", func(ctx context.Context, stored json.RawMessage) error {
		r, err := s.begin(ctx, by, stored)
		if err != nil {
			return err
		}
		err = r.finish(ctx, s.reader.read(ctx, r))
		if err == nil {
			s.Last, more = &r.Run, r.resumed && r.Problem == ""
		}
		return err
	})
	return more, err
}

// atFault returns the source's own failure, or nil for an outage of ours.
func atFault(err error) *caller.Failure {
	failure, _ := errors.AsType[*caller.Failure](err)
	return failure
}

// blamed makes an error the source's, unless the run has been cut off.
func blamed(ctx context.Context, cause string, err error) error {
	if err == nil || ctx.Err() != nil || atFault(err) != nil {
		return cmp.Or(ctx.Err(), err)
	}
	return &caller.Failure{Cause: cause, Detail: err.Error()}
}
