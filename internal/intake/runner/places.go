package runner

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/pg"
)

// A back end whose broker keeps its place needs no lease. It still notes the place here, since a database that is
// restored from a backup has less than the broker has seen stored.

// Places has a number for each part, such as a partition's next offset.
type Places map[string]int64

// Reach has a part's place stored with the batch.
func (r *Run) Reach(part string, place int64) {
	if r.reached == nil {
		r.reached = Places{}
	}
	r.reached[part] = place
}

// Place returns a part's, or nil if none is stored.
func (r *Runner) Place(ctx context.Context, part string) (*int64, error) {
	stored, err := pg.Column[int64](ctx, r.Pool, `select position::text::bigint from crosswalk.readers where (way, part) = ($1, $2)`, r.Way, part)
	if len(stored) == 0 {
		return nil, err
	}
	return &stored[0], err
}

// SetPlace stores one at once.
func (r *Runner) SetPlace(ctx context.Context, part string, place int64) error {
	return r.storePlaces(ctx, r.Pool, Places{part: place})
}

func (r *Runner) storePlaces(ctx context.Context, db pg.DB, places Places) error {
	var b pgx.Batch
	for part, place := range places {
		b.Queue(`
			insert into crosswalk.readers (way, part, seen_at, position) values ($1, $2, now(), to_json($3::bigint))
			on conflict (way, part) do update set seen_at = now(), position = excluded.position`, r.Way, part, place)
	}
	return pg.Send(ctx, db, &b)
}
