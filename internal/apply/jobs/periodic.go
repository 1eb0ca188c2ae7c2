package jobs

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/crosswalktype"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Span is the time that a periodic job has to cover.
type Span = crosswalktype.Span

// Periodic is a job that runs at an interval.
type Periodic struct {
	Every time.Duration
	Run   func(ctx context.Context, tx pgx.Tx, span Span) error
}

// RegisterPeriodic adds a periodic job.
func (r *Runner) RegisterPeriodic(name string, job Periodic) error {
	if !config.PlainName(name) || job.Run == nil || job.Every < time.Second || r.periodic[name].Run != nil {
		return fmt.Errorf("the periodic job %q needs one function, an interval of 1s or more, and a name that is %s",
			name, config.PlainNames)
	}
	r.periodic[name] = job
	return nil
}

// Periodic returns the jobs by name.
func (r *Runner) Periodic() map[string]Periodic { return r.periodic }

// Tick runs a periodic job once. Its span moves on only if the job commits.
func (r *Runner) Tick(ctx context.Context, name string) error {
	job, ok := r.periodic[name]
	if !ok {
		return &handler.Fault{
			Err: fmt.Errorf("this worker has no periodic job %q; if it is gone for good, delete its schedule", name),
		}
	}
	return pg.InTx(ctx, r.Pool, func(tx pgx.Tx) error {
		span, err := nextSpan(ctx, tx, name)
		if err != nil {
			return err
		}
		return handler.Guard(ctx, tx, time.Duration(r.Config.QueuePolicy(name).Timeout), func(ctx context.Context, tx pgx.Tx) error {
			return job.Run(ctx, tx, span)
		})
	})
}

// nextSpan moves a job's span on. A row is stamped when its transaction begins and seen when that commits. So the span
// ends where the oldest open transaction began, or that one's rows would fall between two spans.
//
// PostgreSQL hides when another role's transaction began, but not its lock. It began after the last look that did not find that.
func nextSpan(ctx context.Context, tx pgx.Tx, name string) (span Span, err error) {
	var from, to *time.Time
	err = tx.QueryRow(ctx, `
		insert into crosswalk.periodic_jobs as j (name) values ($1) on conflict (name) do update set name = j.name
		returning covered_to`, name).Scan(&from)
	if err != nil {
		return span, err
	}
	err = tx.QueryRow(ctx, `
		with open as (
			select l.pid || ' ' || l.virtualxid as id, a.xact_start is null as unseen,
				coalesce(a.xact_start, (j.unseen ->> (l.pid || ' ' || l.virtualxid))::timestamptz, j.looked_at, '-infinity') as began
			from crosswalk.periodic_jobs j, pg_locks l join pg_stat_activity a using (pid)
			where j.name = $1 and l.virtualxid = l.virtualtransaction and a.datname = current_database()
			and a.usesysid is not null and coalesce(a.backend_type, 'client backend') = 'client backend')
		update crosswalk.periodic_jobs set looked_at = now(), unseen = (select json_object_agg(id, began) from open where unseen),
			covered_to = nullif(greatest(covered_to, least(now(), (select min(began) from open))), '-infinity')
		where name = $1 returning covered_to`, name).Scan(&to)
	return Span{From: *cmp.Or(from, &time.Time{}), To: *cmp.Or(to, &time.Time{})}, err
}
