package bulk

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/text"
)

// Left is a message that an undo could not take back.
type Left struct {
	Number int64  `json:"number"`
	Why    string `json:"why"`
}

// again is the status of a message that has failed once, and gets another try when all others have had theirs.
const again = "again"

// Last returns the newest messages that an undo has yet to reach, and whether they have been tried before.
func Last(ctx context.Context, db pg.DB, auditID int64, most int) (numbers []int64, retried bool, err error) {
	for _, retried = range []bool{false, true} {
		numbers, err = pg.Column[int64](ctx, db, `
			select item_id from crosswalk.pending_actions where audit_id = $1 and (status = $2) = $3 order by item_id desc limit $4`,
			auditID, again, retried, most)
		if err != nil || len(numbers) > 0 {
			break
		}
	}
	return numbers, retried, err
}

// Postpone has messages tried again at the end.
func Postpone(b *pgx.Batch, auditID int64, numbers []int64) {
	b.Queue(`update crosswalk.pending_actions set status = $3 where audit_id = $1 and item_id = any($2::bigint[])`, auditID, numbers, again)
}

// Leave records what an undo could not take back.
func Leave(b *pgx.Batch, auditID int64, left []Left) {
	for _, l := range left {
		b.Queue(`insert into crosswalk.left_by_undo values ($1, $2, $3) on conflict do nothing`, auditID, l.Number, text.Clip(l.Why, 1000))
	}
}

// LeftBy returns the first of those.
func LeftBy(ctx context.Context, db pg.DB, auditID int64, most int) ([]Left, error) {
	return pg.All[Left](ctx, db, `select message, why from crosswalk.left_by_undo where audit_id = $1 order by 1 limit $2`, auditID, most)
}
