// Package lifecycle moves items of any queue between statuses, and keeps their waits in step with each move.
package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/queue/waits"
	"github.com/crosswalk/crosswalk/internal/step"
)

// move changes an item behind its fence, ends its waits, and has those behind it looked at again.
func move(ctx context.Context, tx pgx.Tx, f queue.Fence, change func(*pgx.Batch)) error {
	var b pgx.Batch
	change(&b)
	waits.Clear(&b, f.ID)
	return pg.Send(ctx, tx, &b)
}

// Fail makes the item failed, and ends its waits.
func Fail(b *pgx.Batch, f queue.Fence, why queue.Failure) step.Outcome {
	queue.Fail(b, f, why)
	waits.Clear(b, f.ID)
	return step.Outcome{Next: step.End, Status: status.Failed, Reason: why.Reason, Note: why.Note}
}

// End takes items out of the queue for an operator, whatever their runs are doing.
func End(b *pgx.Batch, endings ...journal.Ending) {
	ids := make([]int64, len(endings))
	for i, e := range endings {
		ids[i] = e.Item.ID
	}
	waits.WakeNow(b, ids...)
	queue.Drop(b, ids)
	journal.Finish(b, endings...)
	waits.Clear(b, ids...)
}

// Terminate marks the item of the run endedBy, which was terminated or cancelled.
func Terminate(ctx context.Context, tx pgx.Tx, f queue.Fence, endedBy, note string) error {
	return move(ctx, tx, f, func(b *pgx.Batch) { queue.Terminate(b, f, endedBy, note) })
}

// Restart has an item with no run behind it handed out again.
func Restart(ctx context.Context, tx pgx.Tx, f queue.Fence) error {
	return move(ctx, tx, f, func(b *pgx.Batch) { queue.GiveBack(b, f) })
}

// CountFailure counts a failed attempt. The item fails if the error is permanent or the attempts are used up.
func CountFailure(
	ctx context.Context,
	pool *pgxpool.Pool,
	item *queue.Item,
	policy config.Policy,
	cause error,
) (step.Outcome, error) {
	// A database that does not answer now is what the handler has timed out on, and that must not count.
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	out, err := pg.FromTx(ctx, pool, func(tx pgx.Tx) (step.Outcome, error) {
		var b pgx.Batch
		out := countAttempt(&b, item, policy, cause)
		return out, pg.Send(ctx, tx, &b)
	})
	if fault, ok := errors.AsType[*handler.Fault](cause); ok {
		out.Stack = fault.Stack
	}
	return out, err
}

func countAttempt(b *pgx.Batch, item *queue.Item, policy config.Policy, cause error) step.Outcome {
	attempts := item.Retries + 1
	why := queue.Failure{Reason: status.Handler, Note: cause.Error(), Attempted: true}
	if permanent, ok := errors.AsType[*handler.FailError](cause); ok {
		if permanent.Ambiguous {
			why.Reason = status.Ambiguous
		}
		if rows, named := errors.AsType[*handler.MatchError](permanent.Err); named {
			for _, id := range rows.ObjectIDs {
				why.Suspects = append(why.Suspects, queue.Suspect(item.Type, id))
			}
		}
		return Fail(b, item.Fence, why)
	}
	if attempts >= int(policy.MaxAttempts) {
		why.Note = fmt.Sprintf("gave up after %d attempts: %s", attempts, why.Note)
		return Fail(b, item.Fence, why)
	}
	queue.CountAttempt(b, item.Fence, why.Note)
	waits.Clear(b, item.ID)
	out := step.Outcome{Next: step.Retry, Status: status.Retrying, Note: why.Note, Delay: policy.Backoff(attempts)}
	if retry, ok := errors.AsType[*handler.RetryError](cause); ok && retry.After > 0 {
		out.Delay = retry.After
	}
	return out
}
