package identity

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Merged is what is kept of a merge, so that it can be undone.
type Merged struct {
	Type, ObjectID, KeptID string
	// After is a number below those of all later messages.
	After int64
	// Deleted is the dropped object's.
	Deleted bool
	// Before is what the handlers had. It is nil for a merge from before such records.
	Before []byte
}

// RememberMerge records a merge that is about to be made.
func RememberMerge(ctx context.Context, tx pgx.Tx, m Merged) error {
	var b pgx.Batch
	b.Queue(`
		insert into crosswalk.merges (type, object_id, kept_id, after, deleted, before)
		values ($1, $2, $3, (select last_value from crosswalk.numbers), $4, $5::text::json)`,
		m.Type, m.ObjectID, m.KeptID, m.Deleted, string(m.Before))
	b.Queue(`
		insert into crosswalk.merged_identifiers select type, object_id, system_id, entity_id, exists (
			select from crosswalk.identifiers k
			where (k.type, k.system_id, k.entity_id, k.object_id) = (i.type, i.system_id, i.entity_id, $3))
		from crosswalk.identifiers i where (type, object_id) = ($1, $2)`, m.Type, m.ObjectID, m.KeptID)
	return pg.Send(ctx, tx, &b)
}

// FindMerge returns the merge that has dropped an object, or nil.
func FindMerge(ctx context.Context, db pg.DB, typ, objectID string) (*Merged, error) {
	return pg.First[Merged](ctx, db, `
		select type, object_id, kept_id, after, deleted, before from crosswalk.merges where (type, object_id) = ($1, $2)`,
		typ, objectID)
}

// Held is an identifier of the object that a merge has kept.
type Held struct {
	message.Identifier
	// TaughtBy is the number of the message that stored it, or 0.
	TaughtBy int64
	// Dropped means that it came with the dropped object, and Shared that the kept one had it too.
	Dropped, Shared bool
}

// Held returns the identifiers of the object that now stands for both, oldest first.
func (m *Merged) Held(ctx context.Context, db pg.DB, holder string) ([]Held, error) {
	return pg.All[Held](ctx, db, `
		select system_id, system_name, entity_id, coalesce(taught_by, 0), shared is not null, coalesce(shared, false)
		from crosswalk.identifiers i left join (
			select system_id, entity_id, shared from crosswalk.merged_identifiers where (type, object_id) = ($1, $2)
		) d using (system_id, entity_id)
		where (i.type, i.object_id) = ($1, $3) order by created_at, taught_by, system_id, entity_id`, m.Type, m.ObjectID, holder)
}

// Brought returns the dropped object's id, and those of the objects that had been merged into it.
func (m *Merged) Brought(ctx context.Context, db pg.DB) ([]string, error) {
	return pg.Column[string](ctx, db, `
		with recursive brought (id) as (
			select $2::text collate "C" union
			select object_id from brought join crosswalk.merges on (type, kept_id) = ($1, id))
		table brought`, m.Type, m.ObjectID)
}

// MergesWith returns those whose copy of the handlers' values has a text. Merges are rare, so it reads them all.
func MergesWith(ctx context.Context, db pg.DB, text string) ([]Merged, error) {
	return pg.All[Merged](ctx, db, `
		select type, object_id, kept_id, after, deleted, before from crosswalk.merges where strpos(before::text, $1) > 0`, text)
}

// SaveBefore replaces that copy.
func (m *Merged) SaveBefore(b *pgx.Batch) {
	b.Queue(`update crosswalk.merges set before = $3::text::json where (type, object_id) = ($1, $2)`, m.Type, m.ObjectID, string(m.Before))
}

// Part is an object that has been merged into another, with the identifiers that it has brought.
type Part struct {
	ObjectID, KeptID  string
	Systems, Entities []string
}

// Parts returns those of an object, in the order of their merges.
func Parts(ctx context.Context, db pg.DB, typ, objectID string) ([]Part, error) {
	return pg.All[Part](ctx, db, `
		select m.object_id, m.kept_id, i.* from crosswalk.objects o cross join lateral (
			select * from crosswalk.merges m where (m.type, m.object_id) = (o.type, o.object_id) offset 0) m
		cross join lateral (
			select array_agg(system_id), array_agg(entity_id) from crosswalk.merged_identifiers i
			where (i.type, i.object_id) = (o.type, o.object_id) and not shared) i
		where (o.type, o.merged_into) = ($1, $2) order by m.after`, typ, objectID)
}
