package queue

import (
	"context"

	"github.com/crosswalk/crosswalk/internal/pg"
)

// BeginCall notes the first body that a webhook is called with under an item's current key.
func BeginCall(ctx context.Context, db pg.DB, item int64, round, attempt int, digest []byte) error {
	_, err := db.Exec(ctx, `
		update crosswalk.items set call_attempt = $3, call_digest = $4 where id = $1 and call_round = $2 and call_digest is null`,
		item, round, attempt, digest)
	return err
}

// EndCall has the item's next call made under a new key.
func EndCall(ctx context.Context, db pg.DB, item int64, round int) error {
	_, err := db.Exec(ctx, `
		update crosswalk.items set call_round = $2 + 1, call_attempt = null, call_digest = null where id = $1 and call_round = $2`, item, round)
	return err
}
