package api

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/caller"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// The rate has two guards. The database spaces the calls of all workers evenly. A call may still go out late, as on a
// new connection, so each worker also counts those that it has written in the last period.

const (
	// horizon is how far ahead a moment is given out. A Retry-After reaches the other workers within it.
	horizon = 200 * time.Millisecond
	// mostLate is how far a call may miss its moment. A process that was frozen asks again.
	mostLate = time.Second
)

// The reasons for which a job ends before its call.
var (
	errPaused   = errors.New("the target has asked for a pause")
	errOutdated = errors.New("the object has changed hands, or has got an id")
)

// call waits for its turn and makes a request. A token that is turned down is renewed once.
func (j *job) call(ctx context.Context, out call, before *beginning) (a answer, err error) {
	for renewed := false; ; renewed = true {
		if out.token, err = j.client.Login(ctx, out.token); err != nil {
			a = answer{err: err}
			if refusal, ok := errors.AsType[*caller.LoginError](err); ok {
				a.Header = refusal.Header
			}
			return a, nil //nolint:nilerr // It is the target's failure, and not ours.
		}
		if a, err = j.callOnce(ctx, out, before); err != nil {
			return a, err
		}
		if a.Code != http.StatusUnauthorized || out.token == "" || renewed {
			return a, nil
		}
	}
}

func (j *job) callOnce(ctx context.Context, out call, before *beginning) (a answer, err error) {
	written, err := j.pace.Enter(j.running)
	if err != nil {
		return a, err
	}
	defer written()
	deadline, err := j.turn(ctx, before)
	if err != nil {
		return a, err
	}
	j.calling.Add(1)
	defer j.calling.Add(-1)
	j.progress.Notify()
	began := time.Now()
	a = j.do(ctx, out, deadline, written).judged(ctx, j.api)
	a.took = time.Since(began)
	if pause := a.pause(); pause > 0 {
		j.pausedUntil.Store(new(time.Now().Add(min(pause, longPause))))
	}
	return a, nil
}

// turn returns at the moment that the rate gives the call, with the time by which it must have ended.
func (j *job) turn(ctx context.Context, before *beginning) (deadline time.Time, err error) {
	for {
		asked := time.Now()
		var wait time.Duration
		err := j.inTx(ctx, func(tx pgx.Tx) (err error) {
			asked = time.Now()
			wait, err = j.reserve(ctx, tx, before)
			return err
		})
		if err != nil {
			return deadline, err
		}
		moment := asked.Add(wait)
		if wait > horizon {
			moment = moment.Add(-horizon / 2)
		}
		select {
		case <-time.After(time.Until(moment)):
		case <-j.running.Done():
		}
		switch {
		case j.running.Err() != nil:
			return deadline, j.running.Err()
		case j.paused():
			return deadline, errPaused
		case wait <= horizon && time.Since(moment) < min(mostLate, j.client.Timeout/2):
			return moment.Add(j.client.Timeout), nil
		}
	}
}

// reserve renews the lease, and returns how far off the next free moment is. If that is within the horizon, it is taken.
func (j *job) reserve(ctx context.Context, tx pgx.Tx, before *beginning) (wait time.Duration, err error) {
	if err := before.lock(ctx, tx, j.Key); err != nil {
		return 0, err
	}
	tag, err := tx.Exec(ctx, `update crosswalk.unsent set due_at = clock_timestamp() + $5::interval where`+isLeased,
		j.leased(j.leaseTime())...)
	if err != nil || tag.RowsAffected() == 0 {
		return 0, cmp.Or(err, errOutdated)
	}
	var paused bool
	err = tx.QueryRow(ctx, `
		select coalesce(not_before > clock_timestamp(), false), greatest(next_call - clock_timestamp(), interval '0')
		from crosswalk.targets where name = $1 for update`, j.Target).Scan(&paused, &wait)
	if err != nil || paused {
		return 0, cmp.Or(err, errPaused)
	}
	if wait > horizon {
		return wait, nil
	}
	if j.pace.Interval > 0 {
		_, err = tx.Exec(ctx, `
			update crosswalk.targets set next_call = greatest(next_call, clock_timestamp()) + $2::interval where name = $1`,
			j.Target, j.pace.Interval)
	}
	if err != nil || before == nil {
		return wait, err
	}
	return wait, before.commit(tx)
}

// paused stops this worker's calls at once, while the pause is on its way to the database.
func (s *Sender) paused() bool {
	until := s.pausedUntil.Load()
	return until != nil && time.Now().Before(*until)
}

// pause returns how long the whole target is left alone after an answer.
func (a answer) pause() time.Duration {
	if !a.unavailable() {
		return 0
	}
	return max(a.RetryAfter(), time.Second)
}

// Share has the reading of a list take its turns with all other calls to a system, on all workers.
func Share(p *caller.Pages, db pg.DB, cfg *config.Config, system string) {
	pace := caller.NewPace(cfg.RateOf(system))
	if cfg.Feed.TargetFor(system).API == nil {
		system = NoTarget + system
	}
	p.Turn = func(ctx context.Context) error {
		for {
			var wait time.Duration
			var paused bool
			err := db.QueryRow(ctx, `
				insert into crosswalk.targets as t (name, last_error, next_call) values ($1, '', clock_timestamp() + $2::interval)
				on conflict (name) do update set next_call = case when t.not_before > clock_timestamp() then t.next_call
					else greatest(t.next_call, clock_timestamp()) + $2::interval end
				returning coalesce(not_before > clock_timestamp(), false),
					greatest(not_before - clock_timestamp(), next_call - $2::interval - clock_timestamp(), interval '0')`,
				system, pace.Interval).Scan(&paused, &wait)
			if err != nil {
				return err
			}
			select {
			case <-time.After(wait):
			case <-ctx.Done():
			}
			if !paused || ctx.Err() != nil {
				return ctx.Err()
			}
		}
	}
	p.Pause = func(ctx context.Context, pause time.Duration) error {
		_, err := db.Exec(ctx, `update crosswalk.targets set not_before = greatest(not_before, clock_timestamp() + $2::interval) where name = $1`,
			system, pause)
		return err
	}
}

// NoTarget comes before the name of a system that has a row among the targets only for its rate.
const NoTarget = "source:"
