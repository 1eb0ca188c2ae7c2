package source

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/crosswalk/crosswalk/internal/caller"
	"github.com/crosswalk/crosswalk/internal/format"
	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/source/rows"
)

// query reads a database. A run that is cut off asks again, and finds what it has stored unchanged.
type query struct {
	*Source
	database rows.Database
}

func newQuery(s *Source) (*query, error) {
	url, err := s.SQL.URL.Reveal()
	if err != nil {
		return nil, err
	}
	database, err := rows.New(url)
	return &query{s, database}, err
}

func (q *query) read(ctx context.Context, r *run) error {
	if err := r.open(ctx, r.ID, false); err != nil {
		return err
	}
	var stored error
	err := q.database.Query(ctx, rows.WithSince(string(q.SQL.Query), r.since), func(result *rows.Result) error {
		stored = q.store(ctx, r, result)
		return stored
	})
	if stored != nil {
		return stored
	}
	return blamed(ctx, "the query has failed", err)
}

func (q *query) store(ctx context.Context, r *run, result *rows.Result) error {
	for _, column := range r.position.Columns {
		if r.mapper.Reads(column) && !slices.ContainsFunc(result.Columns, func(c string) bool { return strings.EqualFold(c, column) }) {
			return caller.Failf("the query no longer has the column %s, which the mapping reads", column)
		}
	}
	// The database's clock stamps its rows, and may be behind ours.
	if result.Now.Before(r.Began) {
		r.Began = result.Now
	}
	// The rows are read ahead, by a goroutine that must have ended before the connection is closed.
	g, ended := r.gauge(), make(chan struct{})
	records := r.take(ctx, format.WithNearby(result.Rows), g.note)
	err := r.storeAll(ctx, func(yield func(intake.Record) bool) {
		defer close(ended)
		records(func(record intake.Record) bool { return g.err == nil && yield(record) })
	})
	result.Abort()
	<-ended
	if err = cmp.Or(err, g.fault(), blamed(ctx, "the query has failed", result.Err)); err == nil {
		r.Stamps, r.position.Columns = g.stamps, result.Columns
	}
	return err
}

func (q *query) first(ctx context.Context, emit func(iter.Seq[format.Record]) error) error {
	return q.database.Query(ctx, rows.WithSince(string(q.SQL.Query), nil), func(result *rows.Result) error {
		return cmp.Or(emit(result.Rows), result.Err)
	})
}

func (q *query) check(ctx context.Context) error {
	return q.database.Check(ctx, rows.WithSince(string(q.SQL.Query), nil))
}
