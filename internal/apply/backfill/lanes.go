package backfill

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/crosswalk/crosswalk/internal/apply"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/step"
)

// Lanes apply batches side by side. Each takes the next that no other has, and keeps what stands behind another's messages.
type Lanes struct {
	Count int
	// Size is a batch's. It is small, so that few messages are behind one that is still under way.
	Size int
}

// LanesOf returns so many of the usual size.
func LanesOf(count int) Lanes { return Lanes{Count: count, Size: 500} }

// Spread gives a pass its lanes, if it has work for more than one.
func (l Lanes) Spread(ctx context.Context, pool *pgxpool.Pool, s *step.BackfillPass) error {
	if l.Count < 2 || s.Alone {
		return nil
	}
	spread, err := pg.FromTx(ctx, pool, func(tx pgx.Tx) (bool, error) {
		ahead, err := queue.NextInBackfill(ctx, tx, s.After, l.Size+1, 1, "select 0")
		if err != nil || len(ahead) <= l.Size {
			return false, err
		}
		_, err = tx.Exec(ctx, `insert into crosswalk.lanes (reached) values ($1) on conflict (only_row) do update set reached = $1`, s.After)
		return true, err
	})
	if spread && err == nil {
		s.Lanes, s.Spread = l.Count, true
	}
	return err
}

// NextBatch takes one lane a batch further, and reports whether there was one. A batch that is taken and lost is left for the next pass.
func (l Lanes) NextBatch(ctx context.Context, engine *apply.Engine, lane *step.BackfillPass) (more bool, _ error) {
	numbers, err := pg.FromTx(ctx, engine.Pool, func(tx pgx.Tx) ([]int64, error) {
		var reached int64
		if err := tx.QueryRow(ctx, `select reached from crosswalk.lanes for update`).Scan(&reached); err != nil {
			return nil, err
		}
		numbers, err := queue.NextInBackfill(ctx, tx, reached, l.Size, batchBytes, journal.SizeOf("i.id"))
		if len(numbers) > 0 {
			_, err = tx.Exec(ctx, `update crosswalk.lanes set reached = $1`, numbers[len(numbers)-1])
		}
		return numbers, err
	})
	if err != nil || len(numbers) == 0 {
		return false, err
	}
	batch, err := engine.BatchInLane(ctx, numbers, l.Count)
	return true, count(lane, numbers, batch, err)
}
