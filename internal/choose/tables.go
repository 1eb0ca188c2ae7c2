package choose

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/owner"
	"github.com/crosswalk/crosswalk/internal/pg"
)

func init() {
	owner.Register(owner.Tables{
		Names: []string{"contributions", "chosen", "edits", "choosing"}, Holds: "contributions",
		Erase: owner.Erase{Remove: erase, Finish: owner.Batched(func(b *pgx.Batch, e *owner.Erasure) {
			e.DeleteByObject(b, "chosen values", "chosen")
			e.DeleteByObject(b, "local edits", "edits")
		})},
		Merge:   owner.FollowsIdentifier,
		Respell: owner.Respell{IDs: `select entity_id from crosswalk.contributions where system_id = $1`, After: respell},
		Retain:  owner.Current,
	})
}

func erase(ctx context.Context, tx pgx.Tx, e *owner.Erasure) (err error) {
	var b pgx.Batch
	e.DeleteByIdentifier(&b, "contributions", "contributions")
	emptyEditedRefs(&b, e)
	if err := pg.Send(ctx, tx, &b); err != nil {
		return err
	}
	e.Referrers, err = forget(ctx, tx, e.Config.SystemID, e.Named)
	return err
}

// emptyEditedRefs is for the local edits that have set a reference to the object, and are not yet contributions.
func emptyEditedRefs(b *pgx.Batch, e *owner.Erasure) {
	for typ, t := range e.Config.Types {
		if t.Table == nil {
			continue
		}
		for column, f := range t.Table.Columns {
			if f.Target() != e.Named.Type {
				continue
			}
			b.Queue(`
				update crosswalk.edits set changed = changed || (
					select jsonb_object_agg(key, null::text) from jsonb_each(changed) where lower(key) = lower($2))
				where type = $1 and exists (
					select from jsonb_each_text(changed) where lower(key) = lower($2) and value = any($3::text[]))`,
				typ, column, e.ObjectIDs)
		}
	}
}
