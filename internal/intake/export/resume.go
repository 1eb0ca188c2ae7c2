package export

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/intake"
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

// followsRow reports whether the last word on one of a record's objects is that of a row before it in this export,
// whichever attempt has stored that row.
func (e *Export) followsRow(ctx context.Context, tx pgx.Tx, r *intake.Record, v *verdict) (follows bool, err error) {
	var since []int64
	for _, s := range v.standings {
		if s.Number > e.began {
			since = append(since, s.Number)
		}
	}
	if v.follows || len(since) == 0 {
		return v.follows, nil
	}
	err = tx.QueryRow(ctx, `
		select exists (
			select from crosswalk.messages m join crosswalk.records r on r.id = m.record
			cross join regexp_replace(r.export, '~\d+$', '') file
			where m.id = any($1::bigint[]) and r.mapping = $2 and starts_with(r.export, $3) and (file <> $4 or r.number < $5))`,
		since, e.Mapping, e.ID, r.Original.Export, r.Original.Number).Scan(&follows)
	return follows, err
}
