package identity

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/owner"
	"github.com/crosswalk/crosswalk/internal/pg"
)

func init() {
	owner.Register(owner.Tables{
		Names: []string{"unlearned"}, Holds: "id map",
		Erase: owner.Erase{Finish: owner.Batched(func(b *pgx.Batch, e *owner.Erasure) {
			e.DeleteByObject(b, "identifiers", "unlearned")
			e.DeleteByIdentifier(b, "identifiers", "unlearned")
		})},
		Merge:   owner.Merge{Do: owner.Batched(moveUnlearned), Undo: owner.Batched(returnUnlearned)},
		Respell: owner.Respell{Rows: map[string]string{"unlearned": "type, object_id"}},
		Retain:  owner.Current,
	})
}

func moveUnlearned(b *pgx.Batch, m *owner.Merging) { b.Queue(movingUnlearned, m.Type, m.Drop, m.Keep) }

func returnUnlearned(b *pgx.Batch, m *owner.Merging) {
	b.Queue(movingUnlearned+` and exists (select from crosswalk.messages where id = taught_by and object_id = any($4::text[]))`,
		m.Type, m.Keep, m.Drop, m.Brought)
}

const movingUnlearned = `
	update crosswalk.unlearned u set object_id = $3 where (type, object_id) = ($1, $2) and not exists (
		select from crosswalk.unlearned o where (o.type, o.object_id, o.system_id, o.entity_id) = ($1, $3, u.system_id, u.entity_id))`

// Taught is an identifier with its object, and the message that has stored it.
type Taught struct {
	message.Identifier
	ObjectID string
	Message  int64
}

// TaughtByUndone returns the identifiers that undone messages have given some objects.
func TaughtByUndone(ctx context.Context, db pg.DB, typ string, objectIDs []string) ([]Taught, error) {
	return pg.All[Taught](ctx, db, `
		select system_id, system_name, entity_id, object_id, taught_by from unnest($2::text[]) k(id) cross join lateral (
			select * from crosswalk.identifiers where (type, object_id) = ($1, k.id) offset 0) i
		where (select undone_by from crosswalk.messages where id = taught_by) is not null`, typ, objectIDs)
}

// Unlearn takes an identifier off its object, and keeps it for Relearn.
func Unlearn(b *pgx.Batch, typ string, t Taught) {
	b.Queue(`
		with gone as (
			delete from crosswalk.identifiers where (type, object_id, system_id, entity_id) = ($1, $2, $3, $4) returning *)
		insert into crosswalk.unlearned select type, object_id, system_id, entity_id, system_name, taught_by from gone
		on conflict (type, object_id, system_id, entity_id) do update set taught_by = excluded.taught_by`,
		typ, t.ObjectID, t.SystemID, t.EntityID)
}

// Relearn gives back the identifiers that some messages name, unless one leads elsewhere by now.
func Relearn(b *pgx.Batch, typ string, objectIDs []string, named message.Keys, numbers []int64) {
	b.Queue(`
		with back as (
			delete from crosswalk.unlearned where ctid = any(array(
				select u.ctid from unnest($3::text[], $4::text[]) k(system_id, entity_id) cross join lateral (
					select ctid from crosswalk.unlearned u where (type, u.system_id, u.entity_id) = ($1, k.system_id, k.entity_id) offset 0) u
				union
				select u.ctid from unnest($2::text[]) k(id) cross join lateral (
					select coalesce(merged_into, object_id) as id from crosswalk.objects where (type, object_id) = ($1, k.id) offset 0) o
				cross join lateral (
					select ctid from crosswalk.unlearned where (type, object_id) = ($1, o.id) and taught_by = any($5::bigint[]) offset 0) u))
			returning *)
		insert into crosswalk.identifiers (type, system_id, entity_id, system_name, object_id, taught_by)
		select distinct on (system_id, entity_id) type, system_id, entity_id, system_name, coalesce(merged_into, object_id), taught_by
		from back join crosswalk.objects using (type, object_id) where not exists (
			select from crosswalk.identifiers i where (i.type, i.system_id, i.entity_id) = (back.type, back.system_id, back.entity_id))
		order by system_id, entity_id, taught_by = any($5::bigint[]) desc on conflict do nothing`, typ, objectIDs, named.Systems, named.Entities, numbers)
}

// ForgetMarks is for sources that have said nothing about some identifiers' objects after all.
func ForgetMarks(b *pgx.Batch, keys message.Keys, objectIDs, sources []string) {
	if len(sources) == 0 {
		return
	}
	b.Queue(`
		delete from crosswalk.marks where ctid = any(array(
			select m.ctid from unnest($1::text[], $2::text[], $3::text[]) k(type, object_id, source) cross join lateral (
				select ctid from crosswalk.marks m where (m.type, m.object_id, m.source) = (k.type, k.object_id, k.source) offset 0) m))`,
		keys.Types, objectIDs, sources)
	b.Queue(`
		delete from crosswalk.tombstone_marks where (tombstone, source) in (
			select tombstone, source from unnest($1::text[], $2::text[], $3::text[], $4::text[]) k(type, system_id, entity_id, source)
			join crosswalk.tombstones using (type, system_id, entity_id))`, keys.Types, keys.Systems, keys.Entities, sources)
}
