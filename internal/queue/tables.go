package queue

import (
	"cmp"
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/owner"
	"github.com/crosswalk/crosswalk/internal/pg"
)

func init() {
	owner.Register(owner.Tables{
		Names: []string{"items", "claims"}, Holds: "queue",
		Erase: owner.Erase{Redact: restartChanged, Remove: owner.Batched(func(b *pgx.Batch, e *owner.Erasure) {
			e.Counted(b, "unfinished messages", `delete from crosswalk.items where id = any($1::bigint[])`, e.Removed)
		})},
		Merge:   owner.FollowsIdentifier,
		Respell: owner.Respell{Rows: map[string]string{"claims": "type, item_id"}},
		Retain:  owner.Current,
	})
}

// The probe's looks for items that have no workflow yet, and for those whose workflow is due to be asked about.
const (
	Untaken = `from crosswalk.items where status = 'received' and handler_id is null order by queue, type`
	ToCheck = `from crosswalk.items where check_at <= now() order by check_at`
)

// restartChanged takes unfinished messages from their runs, which have read them as they were. One that was moving gets a new run.
func restartChanged(ctx context.Context, tx pgx.Tx, e *owner.Erasure) error {
	numbers := e.ChangedNumbers()
	items, err := Lock(ctx, tx, numbers...)
	if err != nil {
		return err
	}
	var b pgx.Batch
	for _, item := range items {
		m := &e.Changed[slices.Index(numbers, item.ID)]
		now, reason, note := item.Status, item.Reason, e.Redact(item.Note)
		switch {
		case m.Asked:
			now, reason, note = status.Failed, status.DependencyTimeout, "its handler waits for an object that has been erased"
		case item.Status.Running():
			now, note = status.Received, ""
			Retry(&b, []int64{m.Number}, item.Forced)
		case item.Status == status.Failed && m.Refers:
			note = "its reference to an erased object has been emptied; retry it to see whether it still fails"
		}
		// A webhook's call keeps its id, and gets a new key for its new body.
		b.Queue(`
			update crosswalk.items set external_id = $2, group_id = $3, status = $4, reason = $5, note = $6, suspects = null,
				handler_id = null, run_id = null, check_at = null, renewed = true,
				call_digest = case when call_digest is not null then '\x00'::bytea end
			where id = $1`, m.Number, message.Name(m.Source, m.NewID), cmp.Or(m.NewRoot, m.NewID), now, reason, note)
	}
	return pg.Send(ctx, tx, &b)
}
