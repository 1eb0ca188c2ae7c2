package runner

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/loop"
	"github.com/crosswalk/crosswalk/internal/owner"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/text"
)

func init() {
	owner.Register(owner.Tables{
		Names: []string{"readers"}, Holds: "settings",
		Erase: owner.Impersonal, Merge: owner.Impersonal, Respell: owner.Impersonal, Retain: owner.Current,
	})
}

const (
	renewEvery   = 2 * time.Second
	leaseLasts   = 5 * time.Second
	leaseTimeout = 10 * time.Second
	// lingers is how long a broker may take to notice that a worker has gone.
	lingers = 30 * time.Second
)

var errLeaseLost = errors.New("another worker has taken over")

// lease is one worker's right to read a part.
type lease struct{ way, part, reader string }

// Alone calls read with the stored position of a part, which may be nil, unless another worker is reading that.
// If another takes over, read's context ends and nothing more is committed.
func (r *Run) Alone(ctx context.Context, part string, read func(ctx context.Context, position json.RawMessage) error) error {
	l := &lease{way: r.Way, part: part, reader: uuid.NewString()}
	taking, cancel := context.WithTimeout(ctx, leaseTimeout)
	defer cancel()
	stored, err := pg.Column[[]byte](taking, r.Pool, `
		insert into crosswalk.readers as r (way, part, reader, seen_at) values ($1, $2, $3, now())
		on conflict (way, part) do update set reader = $3, seen_at = now()
		where r.reader is null or r.seen_at < now() - $4::interval returning position`, l.way, l.part, l.reader, leaseLasts)
	if err != nil || len(stored) == 0 {
		return err
	}
	held, stop := context.WithCancelCause(ctx)
	var keeping sync.WaitGroup
	keeping.Go(func() { stop(l.keep(held, r.Pool)) })
	r.lease = l
	err = read(held, stored[0])
	r.lease = nil
	stop(nil)
	keeping.Wait()
	if errors.Is(err, errLeaseLost) {
		return nil
	}
	return errors.Join(err, l.release(ctx, r.Pool, err))
}

// update changes the part's row, and renews the lease, unless that is lost. Its own arguments start at $4.
func (l *lease) update(ctx context.Context, db pg.DB, set string, args ...any) error {
	tag, err := db.Exec(ctx, `
		update crosswalk.readers set seen_at = clock_timestamp() `+set+` where (way, part, reader) = ($1, $2, $3)`,
		append([]any{l.way, l.part, l.reader}, args...)...)
	if err == nil && tag.RowsAffected() == 0 {
		return errLeaseLost
	}
	return err
}

// keep renews the lease until it is lost or ctx ends. It outlasts an outage of the database.
func (l *lease) keep(ctx context.Context, db pg.DB) error {
	return loop.Poll(ctx, renewEvery, func() (bool, error) {
		ctx, cancel := context.WithTimeout(ctx, leaseTimeout)
		defer cancel()
		if err := l.update(ctx, db, ""); errors.Is(err, errLeaseLost) {
			return false, err
		}
		return false, nil
	})
}

// release gives the lease up, and keeps the cause unless the worker is stopping.
func (l *lease) release(ctx context.Context, db pg.DB, cause error) error {
	problem := ""
	if ctx.Err() == nil && cause != nil {
		problem = text.Clip(cause.Error(), 2000)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), renewEvery)
	defer cancel()
	return l.update(ctx, db, `, reader = null, problem = $4`, problem)
}

// Standing is what the workers have lately said about a part.
type Standing struct {
	// Read means that one of them reads it.
	Read    bool
	Problem string
}

// Standing returns that of a part.
func (r *Run) Standing(ctx context.Context, part string) (Standing, error) {
	ctx, cancel := context.WithTimeout(ctx, leaseTimeout)
	defer cancel()
	s, err := pg.First[Standing](ctx, r.Pool, `
		select reader is not null, problem from crosswalk.readers where (way, part) = ($1, $2) and seen_at > now() - $3::interval`,
		r.Way, part, lingers)
	if s == nil {
		return Standing{}, err
	}
	return *s, nil
}

// Move has change alter the stored position of a part, which may be nil. It reports false while a worker reads that.
func Move(ctx context.Context, tx pgx.Tx, way, part string, change func(json.RawMessage) (json.RawMessage, error)) (bool, error) {
	stored, err := pg.Column[[]byte](ctx, tx, `
		insert into crosswalk.readers as r (way, part, seen_at) values ($1, $2, now())
		on conflict (way, part) do update set reader = null
		where r.reader is null or r.seen_at < now() - $3::interval returning position`, way, part, leaseLasts)
	if err != nil || len(stored) == 0 {
		return false, err
	}
	position, err := change(stored[0])
	if err == nil {
		_, err = tx.Exec(ctx, `update crosswalk.readers set position = $3::json where (way, part) = ($1, $2)`, way, part, position)
	}
	return true, err
}
