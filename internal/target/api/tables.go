package api

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/owner"
)

func init() {
	owner.Register(owner.Tables{
		Names: []string{"unsent", "held", "deleted_records", "create_waits", "targets", "reconciliations", "findings"}, Holds: "targets",
		Erase: owner.Erase{Finish: owner.Batched(func(b *pgx.Batch, e *owner.Erasure) {
			e.DeleteByIdentifier(b, "target entries", "deleted_records")
			e.DeleteByIdentifier(b, "target entries", "held")
			e.DeleteByObject(b, "target entries", "unsent")
			e.DeleteByIdentifier(b, "target entries", "findings")
			e.DeleteByObject(b, "target entries", "findings")
			b.Queue(`
				update crosswalk.reconciliations set problem = '(erased)'
				where exists (select from unnest($1::text[]) word where strpos(problem, word) > 0)`, e.Words)
			e.RedactErrors(b, "targets")
		})},
		Merge: owner.Merge{
			Do: func(ctx context.Context, tx pgx.Tx, m *owner.Merging) error {
				return joined(ctx, tx, m.Config, m.Type, m.Keep, m.Drop)
			},
			Undo: func(ctx context.Context, tx pgx.Tx, m *owner.Merging) error {
				return Parted(ctx, tx, m.Config, m.Type, m.Keep, m.Drop)
			},
		},
		Respell: owner.Respell{Rows: map[string]string{"deleted_records": "type", "held": "type", "findings": "type, object_id"}},
		Retain:  owner.Current,
	})
}

// NoteOutcome keeps the last error of any kind of target, or "", and the pause that it has asked for.
func NoteOutcome(b *pgx.Batch, target, note string, pause time.Duration) {
	b.Queue(`
		insert into crosswalk.targets as t (name, last_error, not_before)
		values ($1, $2, clock_timestamp() + nullif($3::interval, '0'))
		on conflict (name) do update set last_error = $2, not_before = excluded.not_before,
			failures = case when $2 = '' then 0 else t.failures + 1 end
		where $2 <> '' or (t.last_error, t.not_before) is distinct from ($2, excluded.not_before)`, target, note, pause)
}
