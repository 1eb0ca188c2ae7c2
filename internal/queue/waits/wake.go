package waits

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/crosswalk/crosswalk/internal/pg"
)

// wakeBatch counts rows, each of which may stand for a whole batch of messages.
const wakeBatch = 200

// Wake turns one batch of wake-ups into signals for the items whose wait is over.
// own is our system's id. It reports whether more wake-ups may be left.
func Wake(ctx context.Context, pool *pgxpool.Pool, own string) (more bool, err error) {
	return pg.FromTx(ctx, pool, func(tx pgx.Tx) (bool, error) {
		// Two passes at once could each meet one need of an item, and each see the other's still open.
		if err := pg.Lock(ctx, tx, "wake"); err != nil {
			return false, err
		}
		var s scope
		var n int
		err := tx.QueryRow(ctx, `
			with taken as (
				delete from crosswalk.wakeups where id = any(array(select id from crosswalk.wakeups order by id limit $1)) returning *)
			select (select count(*) from taken), array(select unnest(item_ids) from taken),
				array(select unnest(item_ids) from taken where parked) || array(
					select n.item_id from (select distinct type from taken where object_ids is null) t
					cross join lateral (select item_id from crosswalk.needs where type = t.type offset 0) n),
				array_agg(type), array_agg(object_id)
			from (select * from taken t where exists (select from crosswalk.needs where type = t.type offset 0)) awaited,
				unnest(object_ids) object_id`, wakeBatch).Scan(&n, &s.changed, &s.parked, &s.types, &s.objectIDs)
		if err != nil || n == 0 {
			return false, err
		}
		return n == wakeBatch, s.settle(ctx, tx, own)
	})
}

// Recheck has the items' waits compared with the facts at the next Wake.
func Recheck(b *pgx.Batch, items ...int64) {
	b.Queue(`insert into crosswalk.wakeups (item_ids, parked) values ($1, true)`, items)
}

// scope is what one pass looks at.
type scope struct {
	changed, parked  []int64
	types, objectIDs []string
}

// settle deletes the waits that are over and signals their items. It skips rows that are locked:
// their item's step is replacing them, and commits a wake-up of its own.
func (s scope) settle(ctx context.Context, tx pgx.Tx, own string) error {
	var b pgx.Batch
	b.Queue(`
		with over as (
			select item_id from crosswalk.holds h
			where item_id = any($2::bigint[] || array(select item_id from crosswalk.holds where behind = any($1::bigint[])))
			and not coalesce((
				select h.kind = 'root' or active and revision = h.revision from crosswalk.items where id = h.behind), false)
			for update skip locked
		), released as (
			delete from crosswalk.holds where item_id = any(array(select item_id from over)) returning item_id
		)
		`+signal+`any(array(select item_id from released))`, s.changed, s.parked)

	var touched []int64
	b.Queue(`
		with met as (
			select n.* from unnest($1::text[], $2::text[]) o(type, object_id)
			cross join lateral (
				select system_id, entity_id from crosswalk.identifiers i where (i.type, i.object_id) = (o.type, o.object_id)
				union all select $4::text, o.object_id
			) id
			cross join lateral (
				select item_id, need from crosswalk.needs n
				where (n.type, n.system_id, n.entity_id) = (o.type, id.system_id, id.entity_id) offset 0
			) n
			union
			select item_id, need from crosswalk.needs n
			where item_id = any($3::bigint[]) and case when system_id = $4
				then not vanished and exists (select from crosswalk.objects o where (o.type, o.object_id) = (n.type, n.entity_id) offset 0)
				else `+InMap("n")+` end
		), gone as (
			delete from crosswalk.needs where ctid = any(array(
				select n.ctid from met cross join lateral (
					select ctid from crosswalk.needs where (item_id, need) = (met.item_id, met.need) for update skip locked) n))
			returning item_id
		)
		select array_agg(distinct item_id) from gone`, s.types, s.objectIDs, s.parked, own,
	).QueryRow(func(row pgx.Row) error { return row.Scan(&touched) })
	if err := pg.Send(ctx, tx, &b); err != nil || len(touched) == 0 {
		return err
	}
	_, err := tx.Exec(ctx, signal+`any($1::bigint[]) and not exists (select from crosswalk.needs where item_id = id offset 0)`,
		touched)
	return err
}
