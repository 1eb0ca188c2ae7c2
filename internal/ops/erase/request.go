package erase

import (
	"context"

	"github.com/crosswalk/crosswalk/internal/apply"
	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// A request names a person, and so does a dry run's report. Both pass through PostgreSQL, and the workflow gets only an id.

// Submit stores a request for a worker.
func Submit(ctx context.Context, db pg.DB, id string, req Request) error {
	_, err := db.Exec(ctx, `insert into crosswalk.erasure_requests (id, request) values ($1, $2)`, id, req)
	return err
}

// Run carries out a stored request, and stores its report. It returns the erasure's audit entry, or 0 if
// none has taken place. Repeating it is harmless. An error means an outage.
func Run(ctx context.Context, engine *apply.Engine, id string) (auditID int64, err error) {
	type stored struct {
		Request *Request
		Stale   bool
	}
	s, err := pg.First[stored](ctx, engine.Pool, `
		select request, at < now() - interval '1 hour' from crosswalk.erasure_requests where id = $1 and report is null`, id)
	if err != nil {
		return 0, err
	}
	if s == nil {
		done, err := audit.ByRequest(ctx, engine.Pool, id)
		if done == nil {
			return 0, err
		}
		return done.ID, nil
	}
	// A request must not be carried out days later, when it is forgotten.
	report := Report{Type: s.Request.Type, Blockers: []string{"no worker has taken the request within an hour"}}
	if !s.Stale {
		if report, err = run(ctx, engine, id, *s.Request); err != nil || report.AuditID != 0 {
			return report.AuditID, err
		}
	}
	return 0, answer(ctx, engine.Pool, id, report)
}

// answer keeps the request beside a report that is personal, so that an erasure can find that.
func answer(ctx context.Context, db pg.DB, id string, report Report) error {
	_, err := db.Exec(ctx, `
		update crosswalk.erasure_requests set report = $2, request = case when not $3 then request end
		where id = $1 and report is null`, id, report, report.AuditID != 0)
	return err
}

// Collect removes a request that has been answered, and returns its report. It returns nil for any other.
func Collect(ctx context.Context, db pg.DB, id string) (*Report, error) {
	reports, err := pg.Column[*Report](ctx, db, `
		delete from crosswalk.erasure_requests where id = $1 and report is not null returning report`, id)
	if len(reports) == 0 {
		return nil, err
	}
	return reports[0], nil
}

// Withdraw removes a request that no workflow will read.
func Withdraw(ctx context.Context, db pg.DB, id string) error {
	_, err := db.Exec(ctx, `delete from crosswalk.erasure_requests where id = $1`, id)
	return err
}
