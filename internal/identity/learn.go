package identity

import (
	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/message"
)

// Learning gives an object the identifiers that a resolution lacked.
type Learning struct {
	Subject *Resolution
	Object  Object
	// Message is the number of the message that taught them, or 0 for a target's reply.
	Message int64
}

// KnownError says that a handler returned, for a new object, the id of one that Crosswalk knows.
type KnownError struct {
	Type, ObjectID string
	// Before holds all such objects, as type and id, but for those that another message of the set has just created.
	Before map[[2]string]bool
}

func (e *KnownError) Error() string { return e.Type + " " + e.ObjectID + " is known already" }

// Create records new objects. The batch fails with a *KnownError if one is not new.
func Create(b *pgx.Batch, learnings []Learning) {
	if len(learnings) == 0 {
		return
	}
	types, ids, _ := columns(learnings)
	b.Queue(`
		insert into crosswalk.objects (type, object_id) select * from unnest($1::text[], $2::text[])
		on conflict do nothing returning type, object_id`, types, ids,
	).Query(func(rows pgx.Rows) error {
		var o [2]string
		uses := map[[2]string]int{}
		if _, err := pgx.ForEachRow(rows, []any{&o[0], &o[1]}, func() error { uses[o] = 0; return nil }); err != nil {
			return err
		}
		known := &KnownError{Before: map[[2]string]bool{}}
		for i := range ids {
			o := [2]string{types[i], ids[i]}
			n, fresh := uses[o]
			if fresh {
				uses[o]++
			} else {
				known.Before[o] = true
			}
			if !fresh || n > 0 {
				known.Type, known.ObjectID = types[i], ids[i]
			}
		}
		if known.ObjectID != "" {
			return known
		}
		return nil
	})
}

// Record notes whether objects are deleted, and registers those that are older than Crosswalk.
func Record(b *pgx.Batch, learnings []Learning) {
	if len(learnings) == 0 {
		return
	}
	types, ids, deleted := columns(learnings)
	b.Queue(`
		insert into crosswalk.objects as o (type, object_id, deleted)
		select * from unnest($1::text[], $2::text[], $3::boolean[])
		on conflict (type, object_id) do update set deleted = excluded.deleted where o.deleted <> excluded.deleted`,
		types, ids, deleted)
}

func columns(learnings []Learning) (types, ids []string, deleted []bool) {
	for _, l := range learnings {
		types, ids, deleted = append(types, l.Subject.Type), append(ids, l.Object.ID), append(deleted, l.Object.Deleted)
	}
	return types, ids, deleted
}

// Learn stores the identifiers that the map lacked, and hands each object the marks of its tombstones.
func Learn(b *pgx.Batch, learnings []Learning) {
	var keys message.Keys
	var names, objectIDs []string
	var messages []int64
	for _, l := range learnings {
		for _, id := range l.Subject.Unknown() {
			keys.Add(l.Subject.Type, id)
			names, objectIDs, messages = append(names, id.SystemName), append(objectIDs, l.Object.ID), append(messages, l.Message)
		}
		if len(l.Subject.Tombstones) > 0 {
			takeOverTombstones(b, l)
		}
	}
	if len(messages) > 0 {
		b.Queue(`
			insert into crosswalk.identifiers (type, system_id, entity_id, system_name, object_id, taught_by)
			select type, system_id, entity_id, name, object_id, nullif(message, 0)
			from unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::text[], $6::bigint[])
				i(type, system_id, entity_id, name, object_id, message)`,
			keys.Types, keys.Systems, keys.Entities, names, objectIDs, messages)
	}
}

// Know registers objects that are older than Crosswalk, unless it has met them.
func Know(b *pgx.Batch, typ string, objectIDs ...string) {
	b.Queue(`insert into crosswalk.objects (type, object_id) select $1::text, unnest($2::text[]) on conflict do nothing`, typ, objectIDs)
}
