package ops

import (
	"context"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/index/document"
	"github.com/crosswalk/crosswalk/internal/pg"
)

const (
	// LongestPage is the most entries that one page may have.
	LongestPage = 1000
	// MostCounted is where a page stops counting, so that it takes no longer as the journal grows.
	MostCounted = 1000
)

// CheckLimit refuses a page size that is out of range.
func CheckLimit(limit int) error {
	if limit < 1 || limit > LongestPage {
		return Invalidf("%s must be from 1 to %d", Field("limit"), LongestPage)
	}
	return nil
}

// Read runs a person's question on one snapshot.
func Read[T any](ctx context.Context, o *Ops, fn func(pgx.Tx) (T, error)) (T, error) {
	result, err := pg.Read(ctx, o.Pool, fn)
	if pg.Code(err) == pg.QueryCanceled && ctx.Err() == nil {
		return result, Refusedf("the question ran past its limit of %s; narrow it, or ask again later", pg.ReadLimit)
	}
	return result, err
}

// Storable reports whether PostgreSQL takes s as text.
func Storable(s string) bool { return utf8.ValidString(s) && !strings.ContainsRune(s, 0) }

// Moment reads a day or a moment. It returns nil for empty text.
func Moment(name Field, written string) (*time.Time, error) {
	if written == "" {
		return nil, nil //nolint:nilnil // No bound.
	}
	date, _ := document.Date(written, time.UTC)
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if t, err := time.Parse(layout, date); err == nil {
			return &t, nil
		}
	}
	return nil, Invalidf("%s is %q; write it as 2026-05-01 or 2026-05-01T08:00:00Z", name, written)
}
