package export

import (
	"context"
	"slices"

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

// lackedBefore returns those of the members that an earlier export has lacked, and notes the others for the next.
func (e *Export) lackedBefore(ctx context.Context, members []int64) (twice []int64, err error) {
	for some := range slices.Chunk(members, scanPage) {
		err := e.transact(ctx, func(tx pgx.Tx) error {
			again, err := pg.Column[int64](ctx, tx, `
				with noted as (
					update crosswalk.export_members set lacked = $3 where mapping = $1 and id = any($2::bigint[]) and lacked is null)
				select id from crosswalk.export_members where mapping = $1 and id = any($2::bigint[]) and lacked < $3 order by id`,
				e.Mapping, some, e.began)
			twice = append(twice, again...)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	e.Summary.Lacking = len(members) - len(twice)
	return twice, nil
}

// forgetLacks is for the members that the export has had.
func (e *Export) forgetLacks(ctx context.Context, tx pgx.Tx) error {
	lacked, err := pg.Column[int64](ctx, tx, `select id from crosswalk.export_members where mapping = $1 and lacked is not null`, e.Mapping)
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `update crosswalk.export_members set lacked = null where mapping = $1 and id = any($2::bigint[])`,
		e.Mapping, slices.DeleteFunc(lacked, func(id int64) bool { return !e.seen.has(id) }))
	return err
}
