package schema

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/loop"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// lastUnfenced is the last version whose workers would work on after a migration. Later ones stop by themselves.
const lastUnfenced = 25

var errInUse = errors.New("the database is in use")

// requireStopped looks for such workers. Each reads the table signals several times a second, so it shows as soon as
// that is locked, under whatever role and behind any pooler.
func requireStopped(ctx context.Context, tx pgx.Tx, version int32) error {
	if version == 0 || version > lastUnfenced {
		return nil
	}
	const look = time.Second
	err := pg.WithLockTimeout(ctx, tx, 2*look, func() error {
		_, err := tx.Exec(ctx, `lock crosswalk.signals`)
		return err
	})
	if pg.Code(err) == pg.LockNotAvailable {
		return errInUse
	}
	if err != nil {
		return err
	}
	until := time.Now().Add(look)
	return loop.Poll(ctx, 20*time.Millisecond, func() (bool, error) {
		var waits bool
		err := tx.QueryRow(ctx, `
			select exists (
				select from pg_locks where relation = 'crosswalk.signals'::regclass and not granted
				and database = (select oid from pg_database where datname = current_database()))`).Scan(&waits)
		if waits {
			err = errInUse
		}
		return time.Now().After(until), err
	})
}
