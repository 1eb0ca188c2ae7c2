package crosswalk

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/crosswalktype"
	"github.com/crosswalk/crosswalk/internal/apply/jobs"
)

type (
	// Item is a unit of your own work. Queue and ExternalID are required.
	// [crosswalktype.Item] describes each field.
	Item = crosswalktype.Item
	// Span is the time that a periodic job has to cover: From and later, but before To.
	Span = crosswalktype.Span
)

// EnqueueTx adds an item inside the caller's transaction on Crosswalk's database, which may be that
// of a handler or a periodic job. It returns the item's number.
func EnqueueTx(ctx context.Context, tx pgx.Tx, item Item) (int64, error) {
	return jobs.Enqueue(ctx, tx, item)
}

// Enqueue is EnqueueTx in a transaction of its own.
func (c *Client) Enqueue(ctx context.Context, item Item) (int64, error) {
	return jobs.Enqueue(ctx, c.own.Pool, item)
}

// HandleQueue gives an application queue its worker function, whose writes commit together with the
// item's removal. Its errors work as a handler's do, WaitFor aside. Call it before Run.
func (w *Worker) HandleQueue(queue string, work func(ctx context.Context, tx pgx.Tx, item Item) error) {
	w.mistakes = append(w.mistakes, w.service.Jobs.Register(queue, work))
}

// Every runs a job on a Temporal schedule, once over all workers. The job gets the span since its last
// good run, so a run that fails or is missed is made up for by the next. Call it before Run.
func (w *Worker) Every(interval time.Duration, name string, job func(ctx context.Context, tx pgx.Tx, span Span) error) {
	w.mistakes = append(w.mistakes, w.service.Jobs.RegisterPeriodic(name, jobs.Periodic{Every: interval, Run: job}))
}
