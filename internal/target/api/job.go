package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// claim is an unsent object as it was when it was leased.
type claim struct {
	Key
	Lease          string
	FirstSync      bool
	Hops, Failures int
	RingRefusal    string
	// CreateKey is set if a create is not settled. CreateObject is what that was made of.
	CreateKey, CreateObject string
	CreateAge               time.Duration
	// Unquiet is for how long an earlier call may still take effect.
	Unquiet time.Duration
	Note    string
}

const claimColumns = `type, object_id, target, lease, first_sync, hops, failures, ring_refusal,
	coalesce(create_key, ''), coalesce(create_object, ''), coalesce(now() - create_began, interval '0'),
	greatest(quiet_at - now(), interval '0'), note`

// isLeased is the condition that goes with claim.leased.
const isLeased = isKey + `and lease = $4 `

func (c claim) leased(more ...any) []any { return c.args(append([]any{c.Lease}, more...)...) }

// job takes one leased object a step further.
type job struct {
	claim
	*Sender
	api  *config.API
	pool *pgxpool.Pool
	// created is the Idempotency-Key of a create that this job has begun.
	created string
}

// inTx runs a short transaction. The limit is for a connection that has gone silent.
func (j *job) inTx(ctx context.Context, fn func(pgx.Tx) error) error {
	select {
	case j.connections <- struct{}{}:
		defer func() { <-j.connections }()
	case <-ctx.Done():
		return ctx.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, j.config.LongestTimeout()+time.Minute)
	defer cancel()
	return pg.InTx(ctx, j.pool, fn)
}

// run returns only errors of the database. If it cannot record its ending, the lease runs out.
func (j *job) run(ctx context.Context) error {
	e, err := j.work(ctx)
	if err != nil {
		// Every such error comes before a request goes out.
		e = ending{status: Due, note: j.Note, settled: j.CreateKey == ""}
		if errors.Is(err, errPaused) || errors.Is(err, errOutdated) || errors.Is(err, pg.ErrOutOfForce) || j.running.Err() != nil {
			err = nil
		}
	}
	return cmp.Or(j.record(ctx, e), err)
}

// work decides between create, update and delete by how things are now.
func (j *job) work(ctx context.Context) (ending, error) {
	if j.api == nil {
		return j.setAside("the target no longer has this type"), nil
	}
	var s *state
	err := j.inTx(ctx, func(tx pgx.Tx) (err error) {
		s, err = j.read(ctx, tx, j.Key)
		return err
	})
	if handler.AtFault(err, true) {
		return j.retry("it cannot be read: " + err.Error()), nil
	}
	switch {
	case err != nil:
		return ending{}, err
	case j.CreateKey != "":
		return j.settle(ctx, s)
	case s.merged:
		// Its records are now the kept object's.
		return done, nil
	case s.now == nil:
		return j.delete(ctx, s)
	case len(s.ids) > 0:
		return j.update(ctx, s)
	}
	return j.create(ctx, s)
}

const (
	// Two targets that reformat a value differently pass it back and forth. After restHops, a target is not sent what
	// it was last sent. After mostHops, the values never repeat, and a person has to look.
	restHops = 4
	mostHops = 20
)

func (j *job) update(ctx context.Context, s *state) (ending, error) {
	c := j.api.Update
	if c == nil {
		return done, nil
	}
	missing, err := s.missing(ctx, c)
	if err != nil {
		return j.unfit(err), nil
	}
	if len(missing) > 0 {
		e, _, err := j.await(ctx, missing, false)
		return e, err
	}
	r, err := render(ctx, c, s.object())
	if err != nil {
		return j.unfit(err), nil
	}
	sum := digest(s.ids[0], r.body)
	switch same := sum == s.last.Digest; {
	case same && s.last.Confirmed && (!s.last.Stale || j.Hops >= restHops):
		return done, nil
	case !same && j.Unquiet > 0:
		return j.awaitQuiet(), nil
	case j.Hops >= mostHops:
		return j.setAside(fmt.Sprintf("its change has come back from targets %d times, each with other values", j.Hops)), nil
	}
	a, err := j.call(ctx, call{request: r}, j.recordWrite(ctx, sum, carried(ctx, c, s)))
	switch {
	case err != nil:
		return ending{}, err
	case a.ok():
		return ending{done: true, answer: &a, confirmed: sum}, nil
	case a.notFound() && len(s.ids) > 1:
		return ending{status: Due, answer: &a, deleted: s.ids[0]}, nil
	case a.notFound():
		// To create it again could undo a person's delete or, if the path is wrong, double every record.
		e := j.setAside(fmt.Sprintf("%s (if %s has deleted its record %s, resend with --create)", a.note(), j.Target, s.ids[0]))
		e.answer = &a
		return e, nil
	}
	return j.failed(a), nil
}

// delete removes one record at a time, since a merged object may have several.
func (j *job) delete(ctx context.Context, s *state) (ending, error) {
	if j.api.Delete == nil || len(s.ids) == 0 {
		return done, nil
	}
	r, err := render(ctx, j.api.Delete, s.object())
	if err != nil {
		return j.unfit(err), nil
	}
	sum := digest(s.ids[0])
	if j.Unquiet > 0 && sum != s.last.Digest {
		return j.awaitQuiet(), nil
	}
	a, err := j.call(ctx, call{request: r}, j.recordWrite(ctx, sum, nil))
	if err != nil {
		return ending{}, err
	}
	if a.ok() || a.notFound() {
		return ending{status: Due, answer: &a, deleted: s.ids[0]}, nil
	}
	// The deletes of the records that refer to it may be under way beside this one.
	const tries = 4
	e := j.failed(a)
	if a.refused() && j.Failures < tries-1 {
		e = j.retry(a.note())
		e.answer = &a
	}
	return e, nil
}

// awaitQuiet keeps an earlier call that got no answer from overtaking a different one.
func (j *job) awaitQuiet() ending { return ending{status: Due, after: j.Unquiet, note: j.Note} }

// recordWrite notes a call before it goes out, since its echo may come before its reply. A delete has no fields.
func (j *job) recordWrite(ctx context.Context, sum string, fields map[string]trace) func(pgx.Tx) error {
	id := int64(0)
	return func(tx pgx.Tx) error {
		var b pgx.Batch
		b.Queue(`
			insert into crosswalk.sent (type, object_id, target, digest) values ($1, $2, $3, $4)
			on conflict (type, object_id, target) do update set digest = $4, confirmed = false, stale = false`, j.args(sum)...)
		expectEcho(&b, j.Key, &id, j.Hops, fields)
		return pg.Send(ctx, tx, &b)
	}
}
