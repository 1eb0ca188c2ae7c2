package queue

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// An operator's changes need no fence: they break it.

// Lock is Get, and keeps steps from changing the items until the transaction ends.
func Lock(ctx context.Context, tx pgx.Tx, ids ...int64) ([]Item, error) {
	return pg.All[Item](ctx, tx,
		`select `+itemColumns+` from crosswalk.items where id = any($1::bigint[]) order by id for update`, ids)
}

const unhanded = `handler_id = null, run_id = null, check_at = null, renewed = true, bulk = false`

// Retry has the items handed out afresh. force lets one that was overtaken apply.
func Retry(b *pgx.Batch, ids []int64, force bool) {
	b.Queue(`update crosswalk.items set `+afresh+`, `+unhanded+`, forced = $2 where id = any($1::bigint[])`, ids, force)
}

// Suspend holds an item until it is retried or discarded.
func Suspend(b *pgx.Batch, id int64, note string) {
	b.Queue(`
		update crosswalk.items set status = 'suspended', reason = '', note = $2, late = late or not active, updated_at = now(), `+unhanded+`
		where id = $1`, id, note)
}

// Renote replaces the note of an item that has failed.
func Renote(b *pgx.Batch, id int64, note string) {
	b.Queue(`update crosswalk.items set note = $2, updated_at = now() where id = $1 and status = 'failed'`, id, note)
}

// Drop takes the items out of the queue.
func Drop(b *pgx.Batch, ids []int64) {
	b.Queue(`delete from crosswalk.items where id = any($1::bigint[])`, ids)
}

// Yield gives up the items' turn in their group.
func Yield(b *pgx.Batch, ids []int64) {
	b.Queue(`update crosswalk.items set yielded = true where id = any($1::bigint[])`, ids)
}

// MendedBy returns the failed items whose ambiguity or conflict lies wholly among the suspects.
func MendedBy(ctx context.Context, db pg.DB, suspects []string) ([]int64, error) {
	return pg.Column[int64](ctx, db,
		`select id from crosswalk.items where status = 'failed' and suspects <@ $1::text[] order by id`, suspects)
}

// Suspecting returns the first failed items whose ambiguity or conflict names any of the suspects.
func Suspecting(ctx context.Context, db pg.DB, suspects []string, most int) ([]int64, error) {
	return pg.Column[int64](ctx, db, `
		select id from (select id from crosswalk.items where status = 'failed' and suspects && $1::text[] offset 0) i
		order by id limit $2`, suspects, most)
}

// Claimants returns the items whose message carries one of the identifiers.
func Claimants(ctx context.Context, db pg.DB, keys message.Keys) ([]int64, error) {
	return pg.Column[int64](ctx, db, claimants, keys.Types, keys.Systems, keys.Entities)
}

const claimants = `
	select distinct item_id from unnest($1::text[], $2::text[], $3::text[]) k(type, system_id, entity_id)
	join crosswalk.claims using (type, system_id, entity_id)`

// Suppliers returns the claimants, other than item, that are most likely to store one of the identifiers.
func Suppliers(ctx context.Context, db pg.DB, keys message.Keys, item int64, creatorsOnly bool, limit int) ([]int64, error) {
	return pg.Column[int64](ctx, db, `
		select id from crosswalk.items where id in (`+claimants+`) and id <> $4 and (creates or not $5)
		order by creates desc, id limit $6`, keys.Types, keys.Systems, keys.Entities, item, creatorsOnly, limit)
}

// Carrying returns the first items that carry or wait for an entity id, whatever its type and system.
// A text such as ERP:17 may also name the system.
func Carrying(ctx context.Context, db pg.DB, written string, most int) ([]int64, error) {
	in := func(table string) string {
		return `select c.item_id from ` + pg.Distinct("type, system_id", "crosswalk."+table, "true") + ` k cross join lateral (
			select item_id from crosswalk.` + table + ` c where (c.type, c.system_id) = (k.type, k.system_id) and entity_id = any(array[
				$1, case when starts_with(lower($1), lower(k.system_id) || ':') then substr($1, length(k.system_id) + 2) end]) limit $2) c`
	}
	return pg.Column[int64](ctx, db, in("claims")+` union `+in("needs")+` order by 1 limit $2`, written, most)
}

// SuspectsOf returns the ids of the objects of a type that a failed item could be about.
func SuspectsOf(ctx context.Context, db pg.DB, item int64, typ string) ([]string, error) {
	return pg.Column[string](ctx, db, `
		select substr(suspect, length($2) + 1) from crosswalk.items, unnest(suspects) suspect
		where id = $1 and status = 'failed' and reason = 'ambiguous' and starts_with(suspect, $2)`, item, Suspect(typ, ""))
}
