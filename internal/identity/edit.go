package identity

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// The functions of this file are for repairs, which hold LockTypes.

// Row is a row of the map, as it is imported and exported.
type Row struct {
	Type string
	message.Identifier
	Object
}

// Insert stores the rows that the map lacks, following merges, and registers their objects. It returns those rows.
func Insert(ctx context.Context, tx pgx.Tx, auditID int64, rows []Row) (added []Row, err error) {
	var keys message.Keys
	var names, objectIDs []string
	var deleted []bool
	for _, r := range rows {
		keys.Add(r.Type, r.Identifier)
		names, objectIDs, deleted = append(names, r.SystemName), append(objectIDs, r.ID), append(deleted, r.Deleted)
	}
	_, err = tx.Exec(ctx, `
		insert into crosswalk.objects (type, object_id, deleted) select * from unnest($1::text[], $2::text[], $3::boolean[])
		on conflict do nothing`, keys.Types, objectIDs, deleted)
	if err != nil {
		return nil, err
	}
	type stored struct{ Type, System, Entity, ObjectID string }
	err = pg.Each(ctx, tx, func(s stored) error {
		added = append(added, Row{s.Type, message.Identifier{SystemID: s.System, EntityID: s.Entity}, Object{ID: s.ObjectID}})
		return nil
	}, `
		insert into crosswalk.identifiers (type, system_id, entity_id, system_name, object_id, audit_id)
		select type, system_id, entity_id, system_name, coalesce(
			(select merged_into from crosswalk.objects o where (o.type, o.object_id) = (r.type, r.object_id)), object_id), $6::bigint
		from unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::text[]) r(type, system_id, entity_id, system_name, object_id)
		on conflict do nothing returning type, system_id, entity_id, object_id`, keys.Types, keys.Systems, keys.Entities, names, objectIDs, auditID)
	return added, err
}

// Ambiguity is a row, by its place from 1, whose identifier leads to several objects.
type Ambiguity struct {
	Place     int
	ObjectIDs []string
}

// Ambiguities checks rows against the map.
func Ambiguities(ctx context.Context, db pg.DB, rows []Row) ([]Ambiguity, error) {
	var keys message.Keys
	for _, r := range rows {
		keys.Add(r.Type, r.Identifier)
	}
	return pg.All[Ambiguity](ctx, db, `
		select n, ids from unnest($1::text[], $2::text[], $3::text[]) with ordinality k(type, system_id, entity_id, n)
		cross join lateral (
			select array_agg(object_id) as ids from (
				select object_id from crosswalk.identifiers i
				where (i.type, i.system_id, i.entity_id) = (k.type, k.system_id, k.entity_id) limit 20) i) i
		where cardinality(ids) > 1`, keys.Types, keys.Systems, keys.Entities)
}

// Export streams the map, or one type of it, in a stable order.
func Export(ctx context.Context, db pg.DB, typ string, fn func(Row) error) error {
	return pg.Each(ctx, db, fn, `
		select type, system_id, system_name, entity_id, object_id, deleted
		from crosswalk.identifiers join crosswalk.objects using (type, object_id)
		where $1 in ('', type) order by type, system_id, entity_id, object_id`, typ)
}

// Targets returns the objects that one identifier leads to.
func Targets(ctx context.Context, db pg.DB, typ string, id message.Identifier) ([]string, error) {
	return pg.Column[string](ctx, db, `
		select object_id from crosswalk.identifiers where (type, system_id, entity_id) = ($1, $2, $3) order by 1`,
		typ, id.SystemID, id.EntityID)
}

// Remove takes an identifier off an object, and returns it as it was stored, or nil.
func Remove(ctx context.Context, tx pgx.Tx, typ string, id message.Identifier, objectID string) (*message.Identifier, error) {
	return pg.First[message.Identifier](ctx, tx, `
		delete from crosswalk.identifiers where (type, system_id, entity_id, object_id) = ($1, $2, $3, $4)
		returning system_id, system_name, entity_id`, typ, id.SystemID, id.EntityID, objectID)
}

// ForgetVersions is for an object that was split: its highest Version or Time may have been the other half's,
// and would supersede messages that are new.
func ForgetVersions(ctx context.Context, tx pgx.Tx, typ, objectID string) error {
	_, err := tx.Exec(ctx, `delete from crosswalk.marks where type = $1 and object_id = $2`, typ, objectID)
	return err
}

// Objects returns those of some objects that Crosswalk has met, and that are not merged into others.
func Objects(ctx context.Context, db pg.DB, typ string, ids []string) ([]Object, error) {
	return pg.All[Object](ctx, db, `
		select object_id, deleted from crosswalk.objects where type = $1 and object_id = any($2::text[]) and merged_into is null`, typ, ids)
}

// Release takes all identifiers off an object.
func Release(b *pgx.Batch, typ, objectID string) {
	b.Queue(`delete from crosswalk.identifiers where (type, object_id) = ($1, $2)`, typ, objectID)
}

// Prefer makes an identifier the first among its object's in that system, and returns the objects for which that is new.
func Prefer(ctx context.Context, db pg.DB, typ string, id message.Identifier) ([]string, error) {
	return pg.Column[string](ctx, db, `
		with changed as (
			update crosswalk.identifiers set preferred = (entity_id = $3)
			where type = $1 and system_id || '' = $2 and preferred <> (entity_id = $3) and object_id = any(array(
				select object_id from crosswalk.identifiers where (type, system_id, entity_id) = ($1, $2, $3)))
			returning object_id)
		select distinct object_id from changed`, typ, id.SystemID, id.EntityID)
}
