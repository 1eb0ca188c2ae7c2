package export

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/pg"
)

func (e *Export) see(member int64) {
	if e.seen.add(member); e.Resumable && member != 0 {
		e.unkept = append(e.unkept, member)
	}
}

func (e *Export) keepSeen(ctx context.Context, tx pgx.Tx) (err error) {
	if len(e.unkept) > 0 {
		_, err = tx.Exec(ctx, `insert into crosswalk.export_seen (mapping, began, members) values ($1, $2, $3)`, e.Mapping, e.began, e.unkept)
	}
	e.unkept = nil
	return err
}

// recall reads what earlier attempts at this export have had, and forgets what other exports have.
func (e *Export) recall(ctx context.Context, tx pgx.Tx) error {
	var b pgx.Batch
	b.Queue(`delete from crosswalk.export_seen where mapping = $1 and (began <> $2 or not $3)`, e.Mapping, e.began, e.Resumable)
	pg.QueueEach(&b, func(r struct{ Members []int64 }) error {
		for _, id := range r.Members {
			e.seen.add(id)
		}
		return nil
	}, `select members from crosswalk.export_seen where mapping = $1`, e.Mapping)
	return pg.Send(ctx, tx, &b)
}
