package identity

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/owner"
	"github.com/crosswalk/crosswalk/internal/pg"
)

func init() {
	owner.Register(owner.Tables{
		Names: []string{"objects", "identifiers", "marks"}, Holds: "id map",
		Erase: owner.Erase{Finish: owner.Batched(func(b *pgx.Batch, e *owner.Erasure) {
			e.DeleteByObject(b, "identifiers", "identifiers")
			e.DeleteByObject(b, "versions", "marks")
			e.DeleteByObject(b, "objects", "objects")
		})},
		Merge:   owner.Merge{Do: owner.Batched(merge), Undo: owner.Batched(unmerge)},
		Respell: owner.Respell{Rows: map[string]string{"identifiers": "type, object_id"}},
		Retain:  owner.Current,
	}, owner.Tables{
		Names: []string{"tombstones", "tombstone_marks"}, Holds: "tombstones",
		Erase: owner.Erase{Remove: owner.Batched(func(b *pgx.Batch, e *owner.Erasure) {
			keys := message.KeysOf(e.Named)
			b.Queue(`delete from crosswalk.tombstone_marks where tombstone = any(`+owner.ByIdentifier("tombstones", "tombstone")+`)`,
				keys.Types, keys.Systems, keys.Entities)
			e.DeleteByIdentifier(b, "tombstones", "tombstones")
		})},
		Merge:   owner.FollowsIdentifier,
		Respell: owner.Respell{Rows: map[string]string{"tombstones": "type"}, Before: joinTombstones},
		Retain: owner.Retain{
			Setting: "tombstones", Keep: func(r config.Retention) time.Duration { return time.Duration(r.Tombstones) }, Prune: pruneTombstones,
		},
	}, owner.Tables{
		Names: []string{"merges", "merged_identifiers"}, Holds: "merges",
		Erase: owner.Erase{
			Remove: owner.Batched(func(b *pgx.Batch, e *owner.Erasure) {
				e.DeleteByIdentifier(b, "merged identifiers", "merged_identifiers")
			}),
			Finish: owner.Batched(func(b *pgx.Batch, e *owner.Erasure) { e.DeleteByObject(b, "merges", "merges") }),
		},
		// RememberMerge writes the rows, before the handlers change anything.
		Merge: owner.Merge{Undo: owner.Batched(func(b *pgx.Batch, m *owner.Merging) {
			b.Queue(`delete from crosswalk.merges where (type, object_id) = ($1, $2)`, m.Type, m.Drop)
		})},
		Respell: owner.Respell{Rows: map[string]string{"merged_identifiers": "type, object_id"}},
		Retain: owner.Retain{
			Setting: "merges", Keep: func(r config.Retention) time.Duration { return time.Duration(r.Merges) }, Prune: pruneMerges,
		},
	}, owner.Tables{
		Names: []string{"forms"}, Holds: "id map",
		Erase: owner.Impersonal, Merge: owner.Impersonal, Respell: owner.Impersonal, Retain: owner.Current,
	})
}

// merge moves the identifiers and marks of the dropped object, and leaves a redirect.
func merge(b *pgx.Batch, m *owner.Merging) {
	typ, keep, drop, auditID := m.Type, m.Keep, m.Drop, m.AuditID
	b.Queue(`insert into crosswalk.objects (type, object_id) values ($1, $2), ($1, $3) on conflict do nothing`, typ, keep, drop)
	b.Queue(`update crosswalk.objects set merged_into = $2 where type = $1 and object_id = $3`, typ, keep, drop)
	b.Queue(`update crosswalk.objects set merged_into = $2 where type = $1 and merged_into = $3`, typ, keep, drop)
	b.Queue(`
		with moved as (delete from crosswalk.identifiers where type = $1 and object_id = $3 returning *)
		insert into crosswalk.identifiers (type, system_id, entity_id, object_id, system_name, taught_by, audit_id, created_at)
		select type, system_id, entity_id, $2::text, system_name, taught_by, $4::bigint, created_at from moved
		on conflict do nothing`, typ, keep, drop, auditID)
	b.Queue(`
		with moved as (delete from crosswalk.marks where type = $1 and object_id = $3 returning *)
		insert into crosswalk.marks as m select type, $2::text, source, version, message, time from moved
		on conflict (type, object_id, source) `+keepHigher, typ, keep, drop)
}

// unmerge makes the dropped object one of its own again, with its identifiers and the redirects that it brought.
func unmerge(b *pgx.Batch, m *owner.Merging) {
	b.Queue(`update crosswalk.objects set merged_into = $2 where type = $1 and object_id = any($3::text[]) and object_id <> $2`,
		m.Type, m.Drop, m.Brought)
	b.Queue(`update crosswalk.objects set merged_into = null, deleted = $3 where (type, object_id) = ($1, $2)`, m.Type, m.Drop, m.Deleted)
	for _, id := range m.Identifiers {
		const row = `(type, system_id, entity_id, object_id) = ($1, $2, $3, $4)`
		b.Queue(`
			insert into crosswalk.identifiers (type, system_id, entity_id, object_id, system_name, taught_by, audit_id, created_at)
			select type, system_id, entity_id, $5::text, system_name, taught_by, $6::bigint, created_at
			from crosswalk.identifiers where `+row, m.Type, id.SystemID, id.EntityID, m.Keep, m.Drop, m.AuditID)
		if !id.Shared {
			b.Queue(`delete from crosswalk.identifiers where `+row, m.Type, id.SystemID, id.EntityID, m.Keep)
		}
	}
}

// joinTombstones makes one of those that have the same id in several spellings.
func joinTombstones(ctx context.Context, tx pgx.Tx, system string) error {
	for {
		numbers, err := pg.Column[[]int64](ctx, tx, `
			select array_agg(distinct tombstone) from crosswalk.tombstones left join pg_temp.spellings on old = entity_id
			where system_id = $1 group by type, coalesce(new, entity_id) having count(distinct tombstone) > 1`, system)
		if err != nil || len(numbers) == 0 {
			return err
		}
		var b pgx.Batch
		// A tombstone that has been joined to another is left for the next round, under its new number.
		joined := map[int64]bool{}
		for _, same := range numbers {
			if slices.ContainsFunc(same, func(n int64) bool { return joined[n] }) {
				continue
			}
			b.Queue(`update crosswalk.tombstones set tombstone = $2 where tombstone = any($1::bigint[])`, same, same[0])
			joinMarks(&b, same[1:], same[0])
			for _, n := range same {
				joined[n] = true
			}
		}
		if err := pg.Send(ctx, tx, &b); err != nil {
			return err
		}
	}
}

// pruneTombstones keeps one that an unfinished message names, which it may have to supersede.
// A tombstone has the number of its latest message, and its rows go together.
func pruneTombstones(ctx context.Context, p owner.Pruning) (int64, error) {
	return p.Walk(ctx, "tombstones", `
		select tombstone, min(created_at) < now() - $2::interval, max(created_at) < now() - $2::interval and not bool_or(exists (
			select from crosswalk.claims c where (c.type, c.system_id, c.entity_id) = (t.type, t.system_id, t.entity_id) offset 0))
		from crosswalk.tombstones t where tombstone > $1 group by tombstone order by tombstone limit $3`,
		func(tx pgx.Tx, numbers []int64) (int64, error) {
			tag, err := tx.Exec(ctx, `
				with marks as (delete from crosswalk.tombstone_marks where tombstone = any($1::bigint[]))
				delete from crosswalk.tombstones where tombstone = any($1::bigint[])`, numbers)
			return tag.RowsAffected(), err
		})
}

// pruneMerges removes the copies of values. The rest of a merge's record is small, and later merges depend on it.
func pruneMerges(ctx context.Context, p owner.Pruning) (removed int64, err error) {
	for {
		tag, err := p.Pool.Exec(ctx, `
			update crosswalk.merges set before = null where ctid = any(array(
				select ctid from crosswalk.merges where before is not null and merged_at < now() - $1::interval limit $2))`,
			p.Keep, owner.Batch)
		removed += tag.RowsAffected()
		if err != nil || tag.RowsAffected() < owner.Batch {
			return removed, err
		}
	}
}
