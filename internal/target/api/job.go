package api

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/trace"
)

// claim is an unsent object as it was when it was leased.
type claim struct {
	Key
	Lease       string
	FirstSync   bool
	Failures    int
	Wish        wish
	RingRefusal string
	// CreateKey is set if a create is not settled. CreateObject is what that was made of.
	CreateKey, CreateObject string
	CreateAge               time.Duration
	// Unquiet is for how long an earlier call may still take effect.
	Unquiet time.Duration
	Note    string
	// Repoint means that the objects which refer to it are to be sent again, once it has a record.
	Repoint bool
}

const claimColumns = `type, object_id, target, lease, first_sync, failures, wish, ring_refusal,
	coalesce(create_key, ''), coalesce(create_object, ''), coalesce(now() - create_began, interval '0'),
	greatest(quiet_at - now(), interval '0'), note, repoint`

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
	// reconsidered and asked have the ids of the records that it has done that for.
	reconsidered, asked map[string]bool
	// compared means that get has shown what the target holds.
	compared bool
	// unfinished means that its write has left something to ask.
	unfinished bool
	// othersPass means that the target has taken a call since its last failure.
	othersPass bool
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
func (j *job) work(ctx context.Context) (e ending, err error) {
	if j.api == nil && j.Repoint && j.CreateKey == "" {
		return j.repointOnly(ctx)
	}
	if j.api == nil {
		return j.setAside("the target no longer has this type"), nil
	}
	if trace.On() {
		parent, err := journal.LastTrace(ctx, j.pool, j.Type, j.ObjectID)
		if err != nil {
			return e, err
		}
		ctx = trace.From(ctx, parent)
	}
	j.reconsidered, j.asked = map[string]bool{}, map[string]bool{}
	for e = again; e.again && err == nil; {
		e, err = j.step(ctx)
	}
	return e, err
}

func (j *job) step(ctx context.Context) (ending, error) {
	var s *state
	err := j.inTx(ctx, func(tx pgx.Tx) (err error) {
		if s, err = j.read(ctx, tx, j.Key); err != nil || !j.Repoint || s.now == nil || len(s.ids) == 0 {
			return err
		}
		return j.enqueueReferrers(ctx, tx)
	})
	switch {
	case handler.AtFault(err, true):
		return j.retry("it cannot be read: " + err.Error()), nil
	case err != nil:
		return ending{}, err
	case j.CreateKey != "":
		return j.settle(ctx, s)
	case s.merged:
		// Its records are now the kept object's.
		return done, nil
	case j.Wish == erase:
		return j.delete(ctx, s)
	}
	for i := range s.records {
		r := &s.records[i]
		if (r.Returned || !r.Deleted && (r.Unsure() || r.Owed && j.api.Get != nil)) && !j.asked[r.ID] {
			return j.settleDoubts(ctx, s, r)
		}
		if question := s.question(r); question != "" && s.now != nil && !r.Deleted {
			return j.setAside(question), nil
		}
	}
	switch {
	case s.now == nil && len(s.coming) > 0:
		// The edit that is on its way may bring the object back.
		return done, nil
	case s.now == nil:
		return j.delete(ctx, s)
	case len(s.ids) > 0:
		return j.update(ctx, s)
	case j.Wish != publish && slices.ContainsFunc(s.records, func(r record) bool { return r.Erasing }):
		return done, nil
	}
	return j.create(ctx, s)
}
