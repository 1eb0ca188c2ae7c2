package identity

import (
	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/message"
)

// SetTombstone remembers that the identifiers of an object that was not found belong together.
// The tombstones that they already had become one, numbered after the message.
func SetTombstone(b *pgx.Batch, subject *Resolution, number int64) {
	var keys message.Keys
	keys.Add(subject.Type, subject.Unknown()...)
	b.Queue(`
		insert into crosswalk.tombstones (type, system_id, entity_id, tombstone)
		select *, $4::bigint from unnest($1::text[], $2::text[], $3::text[])
		on conflict (type, system_id, entity_id) do update set tombstone = excluded.tombstone, created_at = now()`,
		keys.Types, keys.Systems, keys.Entities, number)
	joinMarks(b, subject.Tombstones, number)
}

func joinMarks(b *pgx.Batch, from []int64, to int64) {
	b.Queue(`
		with old as (delete from crosswalk.tombstone_marks where tombstone = any($1::bigint[]) returning *)
		insert into crosswalk.tombstone_marks as m select $2::bigint, source, `+highest+` from old group by source
		on conflict (tombstone, source) `+keepHigher, from, to)
}

// MarkTombstone records a delete on the tombstone that SetTombstone made for it.
func MarkTombstone(b *pgx.Batch, source string, mark Mark) {
	b.Queue(`
		insert into crosswalk.tombstone_marks as m values ($1, $2, $3, $1, $4)
		on conflict (tombstone, source) `+keepHigher, mark.Message, source, mark.Version, mark.Time)
}

func takeOverTombstones(b *pgx.Batch, l Learning) {
	b.Queue(`
		with gone as (delete from crosswalk.tombstones where tombstone = any($1::bigint[])),
		old as (delete from crosswalk.tombstone_marks where tombstone = any($1::bigint[]) returning *)
		insert into crosswalk.marks as m (type, object_id, source, version, message, time)
		select $2::text, $3::text, source, `+highest+` from old group by source
		on conflict (type, object_id, source) `+keepHigher, l.Subject.Tombstones, l.Subject.Type, l.Object.ID)
}
