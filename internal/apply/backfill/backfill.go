// Package backfill applies a first load in batches, without a workflow for each message.
//
// It makes passes over its items, in the order of acceptance. What has to wait is kept for the next pass, so a
// child may come any time before its parent. What still waits in the end gets a workflow of its own.
package backfill

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/crosswalk/crosswalk/internal/apply"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/step"
)

const (
	batchMessages = 1000
	batchBytes    = 8 << 20
	// grace is how long the backfill expects more from a sender that has gone silent.
	grace = 2 * time.Minute
	// workflowCost is roughly how many looks in a batch cost as much as one workflow.
	workflowCost = 400
)

// Store accepts messages into the backfill, which it starts if none is running.
func Store(ctx context.Context, pool *pgxpool.Pool, cfg *config.Config, records []intake.Record) ([]intake.Receipt, error) {
	return pg.FromTx(ctx, pool, func(tx pgx.Tx) ([]intake.Receipt, error) { return StoreTx(ctx, tx, cfg, records) })
}

// StoreTx is Store in the caller's transaction.
func StoreTx(ctx context.Context, tx pgx.Tx, cfg *config.Config, records []intake.Record) ([]intake.Receipt, error) {
	handlerID, err := Open(ctx, tx)
	if err != nil {
		return nil, err
	}
	return intake.StoreForBackfill(ctx, tx, cfg, records, handlerID)
}

// Open returns the handler id under which tx may add messages to the backfill, which it starts if none is running.
func Open(ctx context.Context, tx pgx.Tx) (handlerID string, err error) {
	err = tx.QueryRow(ctx, `
		insert into crosswalk.backfill (open_until) values (now() + $1::interval)
		on conflict (only_row) do update set open_until = excluded.open_until returning handler_id`, grace).Scan(&handlerID)
	return handlerID, err
}

// Seal says that nothing more is coming.
func Seal(ctx context.Context, db pg.DB) error {
	_, err := db.Exec(ctx, `update crosswalk.backfill set open_until = '-infinity'`)
	return err
}

// Current returns the handler id of the backfill, or "" if there is none.
func Current(ctx context.Context, db pg.DB) (handlerID string, err error) {
	err = db.QueryRow(ctx, `select coalesce((select handler_id from crosswalk.backfill), '')`).Scan(&handlerID)
	return handlerID, err
}

// Running reports whether there is a backfill.
func Running(ctx context.Context, db pg.DB) (bool, error) {
	handlerID, err := Current(ctx, db)
	return handlerID != "", err
}

// NextBatch takes the pass one batch further, and returns how long to pause before the next.
// The pass only saves work: from a zero or an old one, the result is the same.
func NextBatch(ctx context.Context, engine *apply.Engine, s *step.BackfillPass) (pause time.Duration, err error) {
	var open bool
	numbers, err := pg.FromTx(ctx, engine.Pool, func(tx pgx.Tx) ([]int64, error) {
		if err := tx.QueryRow(ctx, `select exists (select from crosswalk.backfill where open_until > now())`).
			Scan(&open); err != nil {
			return nil, err
		}
		return next(ctx, tx, s.After)
	})
	switch {
	case err != nil:
		return 0, err
	case len(numbers) > 0:
		batch, err := engine.Batch(ctx, numbers)
		return 0, count(s, numbers, batch, err)
	case open:
		return 50 * time.Millisecond, nil
	case s.Kept > 0 && s.LetGo > 0:
		// Those that are kept may wait for one whose workflow is only starting.
		*s = step.BackfillPass{Alone: s.Alone}
		return time.Second, nil
	case s.Kept > 0 && s.Spread:
		// They may only have stood behind another lane's. If that is so of most, they depend on one another, and go faster in one.
		*s = step.BackfillPass{Alone: 4*s.Applied < s.Kept}
		return 0, nil
	case s.Kept > 0 && s.Applied*workflowCost >= s.Kept:
		*s = step.BackfillPass{Alone: s.Alone}
		return 0, nil
	}
	after, err := pg.FromTx(ctx, engine.Pool, func(tx pgx.Tx) (step.BackfillPass, error) { return finish(ctx, tx, *s) })
	if err == nil {
		*s = after
	}
	return 0, err
}

// count adds a batch to a pass, and returns its error.
func count(s *step.BackfillPass, numbers []int64, batch apply.Batched, err error) error {
	s.Applied, s.LetGo = s.Applied+batch.Applied, s.LetGo+batch.LetGo
	if err == nil {
		s.After, s.Kept = numbers[len(numbers)-1], s.Kept+batch.Kept
	}
	return err
}

func next(ctx context.Context, tx pgx.Tx, after int64) ([]int64, error) {
	return queue.NextInBackfill(ctx, tx, after, batchMessages, batchBytes, journal.SizeOf("i.id"))
}

// finish lets go of some of the items that are left, and ends the backfill once there are none.
func finish(ctx context.Context, tx pgx.Tx, s step.BackfillPass) (step.BackfillPass, error) {
	open, err := pg.Column[bool](ctx, tx, `select open_until > now() from crosswalk.backfill for update`)
	if err != nil || len(open) == 0 || open[0] {
		s.Done = len(open) == 0
		return s, err
	}
	// More than it has kept means that some have joined behind the pass, or since it ended.
	if left, err := queue.CountInBackfill(ctx, tx); err != nil || left > int64(s.Kept) {
		return step.BackfillPass{}, err
	}
	numbers, err := next(ctx, tx, 0)
	if err != nil {
		return s, err
	}
	if len(numbers) > 0 {
		var b pgx.Batch
		queue.LetGo(&b, numbers...)
		s.Kept, s.Applied = s.Kept-len(numbers), 0
		return s, pg.Send(ctx, tx, &b)
	}
	s.Done = true
	_, err = tx.Exec(ctx, `delete from crosswalk.backfill`)
	return s, err
}
