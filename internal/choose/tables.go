package choose

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/config"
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
	}, owner.Tables{
		Names: []string{"history", "sayings"}, Holds: "history",
		Erase: owner.Erase{Redact: forgetInHistory, Remove: eraseUnlearned, Finish: owner.Batched(func(b *pgx.Batch, e *owner.Erasure) {
			e.DeleteByObject(b, "history", "history")
			e.DeleteByIdentifier(b, "history", "sayings")
		})},
		Merge:   owner.Untouched("sayings hang on identifiers, and each object keeps its own history"),
		Respell: owner.Respell{Rows: map[string]string{"sayings": "type, source, message"}},
		Retain:  owner.Retain{Setting: "history", Keep: config.Retention.KeepHistory, Prune: prune},
	})
}

func erase(ctx context.Context, tx pgx.Tx, e *owner.Erasure) (err error) {
	states, err := LoadObjects(ctx, tx, e.Config.SystemID, e.Named.Type, e.ObjectIDs...)
	if err != nil {
		return err
	}
	for _, s := range states {
		for _, links := range s.given.Refs {
			for _, l := range links.Items {
				e.Referred = append(e.Referred, Object{Type: l.Type, ID: l.ObjectID})
			}
		}
	}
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

// eraseUnlearned is for what was said about the object under identifiers that an undo has taken off it.
func eraseUnlearned(ctx context.Context, tx pgx.Tx, e *owner.Erasure) error {
	var b pgx.Batch
	e.Counted(&b, "history", `
		delete from crosswalk.sayings s using crosswalk.unlearned u
		where (s.type, s.system_id, s.entity_id) = (u.type, u.system_id, u.entity_id) and u.type = $1 and u.object_id = any($2::text[])
			and s.undone`, e.Named.Type, e.ObjectIDs)
	return pg.Send(ctx, tx, &b)
}
