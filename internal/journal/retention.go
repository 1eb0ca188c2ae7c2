package journal

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/owner"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// pruneBodies removes the bodies of messages that finished long ago, and their records. The journal's own rows stay, and
// with them the detection of duplicates.
func pruneBodies(ctx context.Context, p owner.Pruning) (int64, error) {
	removed, err := p.Walk(ctx, "bodies", `
		select b.id, m.accepted_at < now() - $2::interval, coalesce(m.finished_at < now() - $2::interval, false)
		from (select id from crosswalk.bodies where id > $1 order by id limit $3) b
		cross join lateral (select * from crosswalk.messages where id = b.id offset 0) m order by 1`,
		func(tx pgx.Tx, numbers []int64) (int64, error) {
			tag, err := tx.Exec(ctx, `delete from crosswalk.bodies where id = any($1::bigint[])`, numbers)
			return tag.RowsAffected(), err
		})
	if err != nil {
		return removed, err
	}
	return removed, pruneRecords(ctx, p.Pool, p.Keep)
}

// pruneRecords removes the records that are older than keep, and none of whose messages has a body.
func pruneRecords(ctx context.Context, pool *pgxpool.Pool, keep time.Duration) (err error) {
	for after, more := int64(0), true; more && err == nil; {
		err = pg.InTx(ctx, pool, func(tx pgx.Tx) error {
			return tx.QueryRow(ctx, `
				with page as (
					select id, kept_at < now() - $2::interval as old from crosswalk.records where id > $1 order by id limit $3
				), gone as (
					delete from crosswalk.records r where id = any(array(select id from page where old))
					and not exists (select from crosswalk.bodies b where b.id = any(r.messages || r.failure) offset 0)
				)
				select coalesce(max(id), 0), coalesce(bool_or(old), false) from page`,
				after, keep, owner.Batch).Scan(&after, &more)
		})
	}
	return err
}

// forget removes the journal's rows of messages that have no body and no item. A repeat of one is then taken as new.
func forget(ctx context.Context, db pg.DB, numbers []int64) error {
	var b pgx.Batch
	b.Queue(`delete from crosswalk.replayed where message = any($1::bigint[])`, numbers)
	b.Queue(`delete from crosswalk.mentions where message = any($1::bigint[])`, numbers)
	b.Queue(`delete from crosswalk.messages where id = any($1::bigint[])`, numbers)
	return pg.Send(ctx, db, &b)
}

// pruneMessages keeps each source's last word on an object, by which a replay knows that it is out of date, and a
// complete export that a record is unchanged.
func pruneMessages(ctx context.Context, p owner.Pruning) (int64, error) {
	return p.Walk(ctx, "messages", `
		select id, accepted_at < now() - $2::interval, coalesce(finished_at < now() - $2::interval, false)
			and not exists (select from crosswalk.bodies b where b.id = m.id offset 0)
			and not exists (select from crosswalk.records r where r.id = m.record offset 0)
			and (status <> 'done' or object_id is null or operation = 'identify' or source = '`+message.RepairSource+`' or exists (
				select from crosswalk.messages later
				where later.object_id = m.object_id and later.id > m.id and (later.type, later.source) = (m.type, m.source)
					and later.status = 'done' and later.operation <> 'identify' and later.place is null offset 0))
		from crosswalk.messages m where id > $1 order by id limit $3`,
		func(tx pgx.Tx, numbers []int64) (int64, error) {
			return int64(len(numbers)), forget(ctx, tx, numbers)
		})
}
