package export

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/owner"
)

func init() {
	owner.Register(owner.Tables{
		Names: []string{"exports", "export_members", "export_seen"}, Holds: "exports",
		Erase: owner.Erase{Redact: forgetExported, Remove: owner.Batched(func(b *pgx.Batch, e *owner.Erasure) {
			e.DeleteByIdentifier(b, "export entries", "export_members")
		})},
		Merge:   owner.FollowsIdentifier,
		Respell: owner.Respell{Rows: map[string]string{"export_members": "type, mapping, source"}},
		Retain:  owner.Current,
	})
}

// forgetExported removes the hashes by which a complete export knows the other objects' records, which named this one.
func forgetExported(ctx context.Context, tx pgx.Tx, e *owner.Erasure) error {
	_, err := tx.Exec(ctx, `
		update crosswalk.export_members set record_hash = null, digest = null where ctid = any(array(
			select x.ctid from (select id, type, object_id from crosswalk.messages where id = any($1::bigint[]) offset 0) m
			cross join lateral (
				select system_id, entity_id from crosswalk.identifiers i where (i.type, i.object_id) = (m.type, m.object_id)
				union all select $2::text, m.object_id
				union all select sent ->> 'SystemID', sent ->> 'EntityID'
				from crosswalk.bodies b, json_array_elements(envelope -> 'Id') sent where b.id = m.id
			) k cross join lateral (
				select ctid from crosswalk.export_members x
				where (x.type, x.system_id, x.entity_id) = (m.type, k.system_id, k.entity_id) offset 0) x))`,
		e.ChangedNumbers(), e.Config.SystemID)
	return err
}
