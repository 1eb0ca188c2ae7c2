package identity

import (
	"context"
	"time"

	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Entry is an identifier in the map, with where it came from.
type Entry struct {
	message.Identifier
	// TaughtBy names the message or repair that stored it. It is empty for an id from a target's reply.
	TaughtBy string `json:"taught_by"`
}

// Entries returns the foreign identifiers of an object.
func Entries(ctx context.Context, db pg.DB, typ, objectID string) ([]Entry, error) {
	all, err := EntriesOf(ctx, db, typ, "", []string{objectID})
	return all[0], err
}

// EntriesOf is Entries for each of several objects. Unless system is empty, it keeps only that one's.
func EntriesOf(ctx context.Context, db pg.DB, typ, system string, objectIDs []string) ([][]Entry, error) {
	all := make([][]Entry, len(objectIDs))
	for i := range all {
		all[i] = []Entry{}
	}
	type row struct {
		N int
		Entry
	}
	return all, pg.Each(ctx, db, func(r row) error { all[r.N-1] = append(all[r.N-1], r.Entry); return nil }, `
		select n, system_id, system_name, entity_id, coalesce(
			(select source || '/' || message_id from crosswalk.messages where id = taught_by),
			'audit entry ' || audit_id, '')
		from unnest($2::text[]) with ordinality k(id, n) cross join lateral (
			select * from crosswalk.identifiers where (type, object_id) = ($1, k.id) and $3 in ('', system_id)
			offset 0) i
		order by n, system_id, preferred desc, audit_id nulls first, created_at, entity_id`, typ, objectIDs, system)
}

// Count counts the objects of each type that are neither deleted nor merged away, and all identifiers.
func Count(ctx context.Context, db pg.DB) (objects map[string]int64, identifiers int64, err error) {
	err = db.QueryRow(ctx, `
		select coalesce(json_object_agg(type, n), '{}'), (select count(*) from crosswalk.identifiers)
		from (select type, count(*) as n from crosswalk.objects where not deleted and merged_into is null group by type) o`,
	).Scan(&objects, &identifiers)
	return objects, identifiers, err
}

// LiveObjects is a query for the ids of the objects of the type $2 that are neither deleted nor merged away.
const LiveObjects = `select object_id from crosswalk.objects where type = $2 and not deleted and merged_into is null order by created_at`

// CountOfType counts a type's objects, deleted ones too.
func CountOfType(ctx context.Context, db pg.DB, typ string) (n int64, err error) {
	err = db.QueryRow(ctx, `select count(*) from crosswalk.objects where type = $1 and merged_into is null`, typ).Scan(&n)
	return n, err
}

// ObjectsAfter returns a page of those, in the order of their ids.
func ObjectsAfter(ctx context.Context, db pg.DB, typ, after string, most int) ([]Object, error) {
	return pg.All[Object](ctx, db, `
		select object_id, deleted from crosswalk.objects where type = $1 and object_id > $2 and merged_into is null
		order by type, object_id limit $3`, typ, after, most)
}

// Age says since when Crosswalk has known an object, and whether that is gone: deleted, or merged into another.
type Age struct {
	ID           string
	Since        time.Time
	Gone, Merged bool
}

// Ages returns those of some objects that Crosswalk has met.
func Ages(ctx context.Context, db pg.DB, typ string, ids []string) (map[string]Age, error) {
	all := map[string]Age{}
	return all, pg.Each(ctx, db, func(a Age) error { all[a.ID] = a; return nil }, `
		select object_id, created_at, deleted or merged_into is not null, merged_into is not null from crosswalk.objects
		where type = $1 and object_id = any($2::text[])`, typ, ids)
}
