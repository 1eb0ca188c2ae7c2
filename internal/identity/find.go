package identity

import (
	"cmp"
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Map reads the id map on behalf of one system.
type Map struct {
	// Own is our system's id.
	Own string
	// Exists says whether a local id names an object. known says whether Crosswalk has met it.
	Exists func(ctx context.Context, tx pgx.Tx, typ, objectID string, known bool) (bool, error)
}

// Known returns a map for use without handlers, in which an object exists if Crosswalk has met it.
func Known(own string) Map {
	return Map{Own: own, Exists: func(_ context.Context, _ pgx.Tx, _, _ string, known bool) (bool, error) { return known, nil }}
}

// Met is a handler's Exists for objects that only Crosswalk's own records can vouch for.
func Met(ctx context.Context, tx pgx.Tx, typ, objectID string) (bool, error) {
	_, known, err := Follow(ctx, tx, typ, objectID)
	return known, err
}

// Find resolves each reference.
func (m Map) Find(ctx context.Context, tx pgx.Tx, refs ...message.Reference) ([]Resolution, error) {
	results := make([]Resolution, len(refs))
	var keys message.Keys
	var owners []int
	for i, ref := range refs {
		r := &results[i]
		r.Type = ref.Type
		for _, id := range ref.ID {
			if id.SystemID == m.Own {
				r.Own = append(r.Own, Match{Identifier: id})
				continue
			}
			r.Foreign = append(r.Foreign, Match{Identifier: id})
			keys.Add(ref.Type, id)
			owners = append(owners, i)
		}
	}
	if len(owners) > 0 {
		if err := lookUp(ctx, tx, keys, func(key int) *Resolution { return &results[owners[key]] }); err != nil {
			return nil, err
		}
	}
	met, err := followOwn(ctx, tx, results)
	if err != nil {
		return nil, err
	}
	for i := range results {
		r := &results[i]
		if len(objects(r.Foreign)) == 0 {
			if err := m.findOwn(ctx, tx, r, met); err != nil {
				return nil, err
			}
		}
		r.Verdict, r.Object = Resolve(r.Foreign, r.Own)
	}
	return results, nil
}

func lookUp(ctx context.Context, db pg.DB, keys message.Keys, owner func(key int) *Resolution) error {
	type row struct {
		Key            int
		System, Entity string
		Tombstone      *int64
		ObjectID       *string
		Deleted        bool
	}
	return pg.Each(ctx, db, func(row row) error {
		r, id := owner(row.Key-1), message.Identifier{SystemID: row.System, EntityID: row.Entity}
		if row.Tombstone != nil && !slices.Contains(r.Tombstones, *row.Tombstone) {
			r.Tombstones = append(r.Tombstones, *row.Tombstone)
		}
		i := slices.IndexFunc(r.Foreign, func(m Match) bool { return m.Same(id) })
		if i < 0 {
			i, r.Foreign = len(r.Foreign), append(r.Foreign, Match{Identifier: id})
		}
		if row.ObjectID == nil {
			return nil
		}
		if o := (Object{ID: *row.ObjectID, Deleted: row.Deleted}); !slices.Contains(r.Foreign[i].Objects, o) {
			r.Foreign[i].Objects = append(r.Foreign[i].Objects, o)
		}
		return nil
	}, `
		select k.n, id.system_id, id.entity_id, id.tombstone, i.object_id, coalesce(i.deleted, false)
		from unnest($1::text[], $2::text[], $3::text[]) with ordinality k(type, system_id, entity_id, n)
		cross join lateral (
			select k.system_id, k.entity_id, null::bigint as tombstone
			union all
			select system_id, entity_id, tombstone from crosswalk.tombstones
			where tombstone = (
				select tombstone from crosswalk.tombstones t
				where (t.type, t.system_id, t.entity_id) = (k.type, k.system_id, k.entity_id))
		) id
		left join lateral (
			select i.object_id,
				(select deleted from crosswalk.objects o where (o.type, o.object_id) = (i.type, i.object_id))
			from crosswalk.identifiers i
			where (i.type, i.system_id, i.entity_id) = (k.type, id.system_id, id.entity_id)
			offset 0
		) i on true
		where i.object_id is not null or id.tombstone is not null`,
		keys.Types, keys.Systems, keys.Entities)
}

// ownID is a local id of a type.
type ownID struct{ Type, ID string }

// followOwn is Follow for the own ids of all the resolutions that their foreign ones do not settle.
func followOwn(ctx context.Context, db pg.DB, all []Resolution) (map[ownID]Object, error) {
	var types, ids []string
	for i := range all {
		if len(objects(all[i].Foreign)) > 0 {
			continue
		}
		for _, own := range all[i].Own {
			for _, id := range message.Spellings(own.EntityID) {
				types, ids = append(types, all[i].Type), append(ids, id)
			}
		}
	}
	return follow(ctx, db, types, ids)
}

// follow returns the object that each local id stands for, if Crosswalk has met it.
func follow(ctx context.Context, db pg.DB, types, ids []string) (map[ownID]Object, error) {
	met := map[ownID]Object{}
	if len(ids) == 0 {
		return met, nil
	}
	type row struct {
		Type, Asked string
		Object
	}
	return met, pg.Each(ctx, db, func(r row) error { met[ownID{r.Type, r.Asked}] = r.Object; return nil }, `
		select k.*, o.* from unnest($1::text[], $2::text[]) k(type, id) cross join lateral (`+followed+`) o`, types, ids)
}

// followed is a query for the object that k.id stands for.
const followed = `
	select object_id, deleted from crosswalk.objects where type = k.type and object_id = (
		select coalesce(merged_into, object_id) from crosswalk.objects where type = k.type and object_id = k.id)
	offset 0`

func (m Map) findOwn(ctx context.Context, tx pgx.Tx, r *Resolution, met map[ownID]Object) (err error) {
	for i := range r.Own {
		// Handlers keep their ids as they like, and a UUID matches in either case.
		for _, id := range message.Spellings(r.Own[i].EntityID) {
			o, known := met[ownID{r.Type, id}]
			if !known {
				o.ID = id
			}
			// A deleted object's row may be gone, and references to it still resolve.
			exists := o.Deleted
			if !exists {
				if exists, err = m.Exists(ctx, tx, r.Type, o.ID, known); err != nil {
					return err
				}
			}
			r.Vanished = r.Vanished || known && !exists
			if exists {
				r.Own[i].Objects = []Object{o}
				break
			}
		}
	}
	return nil
}

// Follow returns the object that a local id stands for after any merge, and whether Crosswalk has met it.
func Follow(ctx context.Context, db pg.DB, typ, objectID string) (Object, bool, error) {
	met, err := follow(ctx, db, []string{typ}, []string{objectID})
	for _, o := range met {
		return o, true, err
	}
	return Object{ID: objectID}, false, err
}

// Aliases returns, for each resolution, every identifier under which a message could reach its objects.
func (m Map) Aliases(ctx context.Context, db pg.DB, subjects []*Resolution) ([]message.Reference, error) {
	aliases := make([]message.Reference, len(subjects))
	var types, objectIDs []string
	var owners []int
	for i, r := range subjects {
		aliases[i] = r.Reference()
		for _, id := range r.ObjectIDs() {
			aliases[i].ID = append(aliases[i].ID, message.Identifier{SystemID: m.Own, EntityID: message.Normalize(id)})
			types, objectIDs, owners = append(types, r.Type), append(objectIDs, id), append(owners, i)
		}
	}
	if len(owners) == 0 {
		return aliases, nil
	}
	rows, _ := db.Query(ctx, `
		select k.n, a.* from unnest($1::text[], $2::text[]) with ordinality k(type, object_id, n)
		cross join lateral (
			select system_id, entity_id from crosswalk.identifiers i where (i.type, i.object_id) = (k.type, k.object_id)
			union all
			select $3::text, object_id from crosswalk.objects o where (o.type, o.merged_into) = (k.type, k.object_id)
		) a`, types, objectIDs, m.Own) // The rows carry the error.
	// An object may have thousands, and this reads a row in half the time of pg.Each.
	var n int
	var id message.Identifier
	_, err := pgx.ForEachRow(rows, []any{&n, &id.SystemID, &id.EntityID}, func() error {
		if i := owners[n-1]; !slices.ContainsFunc(subjects[i].Foreign, func(m Match) bool { return m.Same(id) }) {
			aliases[i].ID = append(aliases[i].ID, id)
		}
		return nil
	})
	return aliases, err
}

// Holders returns, for each of some local ids, that of the object which it stands for after any merge.
func Holders(ctx context.Context, db pg.DB, typ string, ids []string) (map[string]string, error) {
	met, err := follow(ctx, db, slices.Repeat([]string{typ}, len(ids)), ids)
	holders := map[string]string{}
	for _, id := range ids {
		holders[id] = cmp.Or(met[ownID{typ, id}].ID, id)
	}
	return holders, err
}
