package api

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/alike"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/identity/due"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// An object that may be a duplicate waits as for a parent with no name.
const mayBeDuplicate = "waits until it is known not to be a duplicate: it has not been looked at yet, or has a look-alike to be reviewed"

// awaitLook keeps such an object from being created.
func (j *job) awaitLook(ctx context.Context) (held bool, _ error) {
	if j.config.Types[j.Type].Alike == nil {
		return false, nil
	}
	err := j.inTx(ctx, func(tx pgx.Tx) error {
		if err := tx.QueryRow(ctx, `select `+alike.Holds("$1", "$2"), j.Type, j.ObjectID).Scan(&held); err != nil || !held {
			return err
		}
		var b pgx.Batch
		// A row that no message has touched is not in the line.
		due.Alike.Add(&b, j.Type, j.ObjectID)
		b.Queue(`
			update crosswalk.unsent set lease = null, due_at = clock_timestamp(), parent_type = '', parent_id = '', note = $5, noted_at = now(),
				status = case when changed then 'due' else 'waiting' end, failures = 0
			where`+isLeased, j.leased(mayBeDuplicate)...)
		return pg.Send(ctx, tx, &b)
	})
	return held && err == nil, err
}

// wakeLookedAt wakes those that are no longer in doubt, or are gone.
func wakeLookedAt(b *pgx.Batch, cfg *config.Config, target string) {
	b.Queue(wake+`where ctid = any(array(
		select ctid from crosswalk.unsent u where (target, parent_type, parent_id) = ($1, '', '') and status = 'waiting'
		  and `+alike.Releases("u.type", "u.object_id", "$2")+`
		for update skip locked))`, target, cfg.AlikeTypes())
}
