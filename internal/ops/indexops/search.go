package indexops

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/index/search"
	"github.com/crosswalk/crosswalk/internal/ops"
)

// Page says where a listing begins and what it shows.
type Page struct {
	// After is the cursor that an earlier listing returned, or empty.
	After string
	// Columns names the fields to show. None means the usual ones.
	Columns []string
}

// SearchRequest finds the documents that fit every term, newest first.
type SearchRequest struct {
	Terms []string
	// Rows asks for a message's rows even where its header alone fits.
	Rows bool
	// Zone, if it is set, is that of the days in the terms.
	Zone *time.Location
	Page
}

// Listing is a search that has been checked and not yet run, so that its columns can be shown before its hits.
type Listing struct {
	Columns search.Columns

	pool     *pgxpool.Pool
	query    search.Query
	worklist *config.Worklist
}

// Search returns the listing of a search in the index.
func (o *Ops) Search(req SearchRequest) (*Listing, error) {
	terms, err := search.Parse(o.Definitions().In(cmp.Or(req.Zone, o.Definitions().Zone())), req.Terms...)
	if err != nil {
		return nil, ops.Invalid(err)
	}
	return o.turnTo(&Listing{query: search.Query{Terms: terms, Rows: req.Rows}}, req.Page)
}

// SearchFields names the fields that a term or a column may have, sorted.
func (o *Ops) SearchFields() []string { return slices.Sorted(maps.Keys(o.Definitions().Kinds())) }

// Worklists names the work lists of the configuration, sorted.
func (o *Ops) Worklists() []string { return slices.Sorted(maps.Keys(o.Config.Index.Worklists)) }

// Worklist returns the listing of a work list, in the order in which its messages came.
func (o *Ops) Worklist(name string, page Page) (*Listing, error) {
	list, known := o.Config.Index.Worklists[name]
	query, err := search.Worklist(&o.Config.Index, o.Definitions(), name)
	if !known {
		return nil, ops.NotFoundf("%w", err)
	}
	if err != nil {
		return nil, err
	}
	columns := search.Columns{Fields: list.Columns, State: true}
	return o.turnTo(&Listing{Columns: columns, query: query, worklist: &list}, page)
}

func (o *Ops) turnTo(l *Listing, page Page) (*Listing, error) {
	after, err := search.ParseCursor(page.After)
	if err != nil {
		return nil, ops.Invalid(err)
	}
	if err := l.Columns.Choose(o.Definitions(), page.Columns, l.query.Terms); err != nil {
		return nil, ops.Invalid(err)
	}
	l.pool, l.query.After = o.Pool, after
	return l, nil
}

// Each streams up to limit hits, or all if that is 0. If there are more, it returns the cursor of the next page.
func (l *Listing) Each(ctx context.Context, limit int, emit func(search.Hit) error) (next string, err error) {
	query := l.query
	query.Limit = limit
	page := func(q search.Query) ([]search.Hit, error) { return search.Page(ctx, l.pool, q) }
	more, err := search.Each(query, page, func(h search.Hit) error {
		if l.worklist != nil {
			h.State = search.StateOf(*l.worklist, time.Since(h.Time))
		}
		next = h.Next
		return emit(h)
	})
	if !more {
		return "", err
	}
	return next, err
}

var errEnough = errors.New("enough")

// Count counts the hits from the first page on, by their State, up to one more than ops.MostCounted in all.
func (l *Listing) Count(ctx context.Context) (map[search.State]int, error) {
	all, counts := *l, map[search.State]int{}
	all.query.After = search.Cursor{}
	_, err := all.Each(ctx, ops.MostCounted+1, func(h search.Hit) error { counts[h.State]++; return nil })
	return counts, err
}

// Keeping is Each for those hits that pass a test.
func (l *Listing) Keeping(ctx context.Context, keeps func(search.Hit) bool, limit int, emit func(search.Hit) error) (next string, err error) {
	n := 0
	_, err = l.Each(ctx, 0, func(h search.Hit) error {
		if !keeps(h) {
			return nil
		}
		if n++; n > limit && limit > 0 {
			return errEnough
		}
		next = h.Next
		return emit(h)
	})
	if errors.Is(err, errEnough) {
		return next, nil
	}
	return "", err
}
