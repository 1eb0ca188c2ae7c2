package pg

import (
	"context"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

// LockKey names an advisory lock. Some stored hashes are made by it too, so it must never change.
func LockKey(parts ...string) int64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte("crosswalk\x00" + strings.Join(parts, "\x00"))) // A hash cannot fail.
	return int64(h.Sum64())                                               //nolint:gosec // Any 64 bits will do.
}

// Lock takes the named lock until the transaction ends.
func Lock(ctx context.Context, tx pgx.Tx, name ...string) error {
	return LockAll(ctx, tx, nil, []int64{LockKey(name...)})
}

// TryLock is Lock, but reports false instead of waiting.
func TryLock(ctx context.Context, tx pgx.Tx, name ...string) (got bool, err error) {
	err = tx.QueryRow(ctx, `select pg_try_advisory_xact_lock($1)`, LockKey(name...)).Scan(&got)
	return got, err
}

// LockAll takes the shared locks and then the exclusive ones, each sorted so that callers cannot deadlock.
func LockAll(ctx context.Context, tx pgx.Tx, shared, exclusive []int64) error {
	if len(shared)+len(exclusive) == 0 {
		return nil
	}
	_, err := tx.Exec(ctx, `
		select pg_advisory_xact_lock_shared(k) from unnest($1::bigint[]) k
		union all
		select pg_advisory_xact_lock(k) from unnest($2::bigint[]) k`,
		slices.Compact(slices.Sorted(slices.Values(shared))), slices.Compact(slices.Sorted(slices.Values(exclusive))))
	return err
}

// TryLockAll takes those of the exclusive locks that are free, and returns the others.
func TryLockAll(ctx context.Context, tx pgx.Tx, keys []int64) (busy []int64, _ error) {
	if len(keys) == 0 {
		return nil, nil
	}
	return Column[int64](ctx, tx, `select k from unnest($1::bigint[]) k where not pg_try_advisory_xact_lock(k)`, keys)
}

// WithLockTimeout runs fn, whose waits for locks fail with LockNotAvailable after a time.
func WithLockTimeout(ctx context.Context, tx pgx.Tx, timeout time.Duration, fn func() error) error {
	if _, err := tx.Exec(ctx, "set local lock_timeout = "+strconv.FormatInt(timeout.Milliseconds(), 10)); err != nil {
		return err
	}
	if err := fn(); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, "set local lock_timeout to default")
	return err
}
