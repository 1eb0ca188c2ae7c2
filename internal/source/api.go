package source

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"net/http"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/caller"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format"
	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/target/api"
)

// lister reads an API.
type lister struct {
	*Source
	client *caller.Client
}

func newAPI(s *Source) (*lister, error) {
	h := s.HTTP
	client, err := caller.New(caller.Settings{URL: h.URL, Token: h.Token, Headers: h.Headers, OAuth2: h.OAuth2, Timeout: h.Timeout, Connections: 1})
	return &lister{s, client}, err
}

func (l *lister) pages() *caller.Pages {
	return &caller.Pages{
		Client: l.client, Paging: l.HTTP.Paging, Path: string(l.HTTP.Path), JSON: l.config.Mappings[l.Mapping].Format == config.JSON,
		Turn: func(context.Context) error { return nil },
	}
}

func (l *lister) read(ctx context.Context, r *run) error {
	defer l.client.Close()
	if err := r.open(ctx, r.ID, true); err != nil || r.Read {
		return err
	}
	pages := l.pages()
	pages.Since, pages.Doubt = r.since, r.export.Confirms()
	api.Share(pages, r.by.Pool, r.by.Config, l.config.SystemOf(l.Name))
	stored := r.Pages
	err := l.readPages(ctx, r, pages)
	// A cursor may have expired while the run was stopped.
	if failure := atFault(err); failure != nil && failure.Refused && stored > 0 && r.Pages == stored {
		if _, again := pages.Get(ctx, caller.Cursor{}); again == nil {
			r.Cursor = caller.Cursor{}
			return l.readPages(ctx, r, pages)
		}
	}
	return err
}

func (l *lister) readPages(ctx context.Context, r *run, pages *caller.Pages) error {
	var before []format.Record
	for page, err := range pages.From(ctx, r.Cursor) {
		if err != nil {
			return err
		}
		cut, again, err := api.CutPage(r.mapper, page)
		if err != nil {
			return err
		}
		// The source's clock stamps its records, and may be behind ours.
		if theirs, err := http.ParseTime(page.Header.Get("Date")); err == nil && r.Pages == 0 && theirs.Before(r.Began.Add(-2*time.Second)) {
			r.Began = theirs
		}
		g := r.gauge()
		records := slices.Collect(r.take(ctx, slices.Values(slices.Concat(cut, unseen(again, before, cut))), g.note))
		// A few records without a watermark may end up on a page of their own.
		if g.found = g.found || !r.Stamps.Highest.isZero(); g.fault() != nil {
			return g.fault()
		}
		err = r.commitOrUndo(ctx, func(tx pgx.Tx) error {
			r.Stamps, r.Read = g.stamps, page.Next == nil || page.Counts && len(cut) == 0
			r.Shifted = r.Shifted || page.Shifts && (page.Before == nil || shifted(before, again))
			if r.Cursor = *cmp.Or(page.Next, &caller.Cursor{}); len(cut) > 0 {
				r.Pages++
			}
			return r.store(ctx, tx, records)
		})
		if before = cut; err != nil || r.Read {
			return err
		}
	}
	return nil
}

func (l *lister) first(ctx context.Context, emit func(iter.Seq[format.Record]) error) error {
	pages := l.pages()
	pages.Once = true
	page, err := pages.Get(ctx, caller.Cursor{})
	if err != nil {
		return err
	}
	mapper, err := intake.NewMapper(l.config, intake.Format{Mapping: l.Mapping, Export: "try"})
	if err != nil {
		return err
	}
	cut, err := mapper.CutPage(page.Body)
	if err != nil {
		return fmt.Errorf("a page cannot be read: %s", page.Redact(err.Error()))
	}
	return emit(slices.Values(cut))
}

func (l *lister) check(ctx context.Context) error {
	return l.first(ctx, func(iter.Seq[format.Record]) error { return nil })
}
