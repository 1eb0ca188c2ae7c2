package pg

import (
	"context"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// The queue's tables swing between empty and huge faster than their statistics follow, and a plan
// cached while they were empty scans them whole. These settings pin Crosswalk's statements to
// their indexes, and spare planning them again for each message.
const (
	pinPlans = `set local enable_seqscan = off; set local enable_bitmapscan = off; set local jit = off;
		set local plan_cache_mode = force_generic_plan; `
	unpinPlans = `set local enable_seqscan to default; set local enable_bitmapscan to default; set local jit to default;
		set local plan_cache_mode to default; `
)

// longestSilence is how long a process that has hung, or whose machine has gone, keeps its locks.
const longestSilence = 45 * time.Second

func endAfter(silence time.Duration) string {
	return "set local idle_in_transaction_session_timeout = " + strconv.FormatInt(min(silence.Milliseconds(), math.MaxInt32), 10)
}

// InTx runs fn in a transaction, again if PostgreSQL picks it as the victim of a deadlock.
// Crosswalk reads after it locks, so the level is read committed whatever the database's default.
func InTx(ctx context.Context, pool *pgxpool.Pool, fn func(pgx.Tx) error) error {
	fence := FenceOf(ctx)
	options := pgx.TxOptions{BeginQuery: "begin isolation level read committed; " + pinPlans + endAfter(longestSilence)}
	for tries := 1; ; tries++ {
		err := transact(ctx, pool, fence.around(options), fn)
		if fence != nil && Code(err) == outOfForce {
			if fence.Passed == nil {
				return ErrOutOfForce
			}
			if fence = fence.Passed(ctx); fence == nil {
				return ErrOutOfForce
			}
			continue
		}
		if !contended(err) || tries == 5 {
			return err
		}
	}
}

// FromTx is InTx for a function with a result.
func FromTx[T any](ctx context.Context, pool *pgxpool.Pool, fn func(pgx.Tx) (T, error)) (result T, err error) {
	err = InTx(ctx, pool, func(tx pgx.Tx) (err error) {
		result, err = fn(tx)
		return err
	})
	return result, err
}

// Unpinned runs fn, inside a transaction of InTx, with the planner's usual
// settings. fn may be silent for as long as its limit.
// The transaction also takes the shared lock with the given key, in the same round trip.
func Unpinned(ctx context.Context, tx pgx.Tx, limit time.Duration, key int64, fn func() error) error {
	lock := "; select pg_advisory_xact_lock_shared('" + strconv.FormatInt(key, 10) + "'::bigint)"
	if _, err := tx.Exec(ctx, unpinPlans+endAfter(limit+longestSilence)+lock); err != nil {
		return err
	}
	if err := fn(); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, pinPlans+endAfter(longestSilence))
	return err
}

// WithBitmapScans runs fn, inside a transaction of InTx, with the only kind of scan that a GIN index has.
func WithBitmapScans(ctx context.Context, tx pgx.Tx, fn func() error) error {
	if _, err := tx.Exec(ctx, "set local enable_bitmapscan = on"); err != nil {
		return err
	}
	if err := fn(); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, "set local enable_bitmapscan = off")
	return err
}

func contended(err error) bool {
	code := Code(err)
	return code == Deadlock || code == "40001"
}

// IsTransient reports whether the server refused for a reason that has nothing to do with the statement:
// a deadlock, a shutdown, a failover, a lack of resources, or a new configuration.
func IsTransient(err error) bool {
	code := Code(err)
	for _, class := range []string{"08", "53", "57P", "58", readOnlyTransaction, "25P03"} {
		if strings.HasPrefix(code, class) {
			return true
		}
	}
	return contended(err) || errors.Is(err, ErrOutOfForce)
}
