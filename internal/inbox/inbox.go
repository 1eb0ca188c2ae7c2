// Package inbox takes a stored message through its steps: it gathers the facts, decides, and commits the result.
package inbox

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/lifecycle"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/step"
)

// Inbox runs steps. It keeps nothing in memory between them.
type Inbox struct {
	Pool     *pgxpool.Pool
	Config   *config.Config
	Handlers *handler.Registry
}

// Stage is how far a step may take a message.
type Stage int

// The stages.
const (
	Resolve Stage = iota // Look, without locks.
	Enrich               // Also store identifiers.
	Invoke               // Also run the handler.
)

// Map returns the id map, with the handlers saying what exists.
func (in *Inbox) Map() identity.Map { return identity.Map{Own: in.Config.SystemID, Exists: in.exists} }

func (in *Inbox) exists(ctx context.Context, tx pgx.Tx, typ, objectID string, known bool) (exists bool, err error) {
	h := in.Handlers.For(typ)
	switch {
	case h.Exists == nil && known:
		return true, nil
	case h.Exists == nil:
		// Guessing "no" could create a duplicate.
		return false, &handler.Fault{Err: handler.Failf(
			"cannot tell whether our own %s %s exists: the handler of that type has no Exists", typ, objectID)}
	}
	err = in.Guard(ctx, tx, typ, func(ctx context.Context, tx pgx.Tx) (err error) {
		exists, err = h.Exists(ctx, tx, typ, objectID)
		return err
	})
	return exists, err
}

// Guard runs a type's handler code.
func (in *Inbox) Guard(ctx context.Context, tx pgx.Tx, typ string, fn func(context.Context, pgx.Tx) error) error {
	return handler.Guard(ctx, tx, time.Duration(in.Config.Policy(typ).Timeout), fn)
}

// Step takes the message as far as the stage allows. Repeating it is harmless.
// An error means an outage, and has not been counted against the message.
func (in *Inbox) Step(ctx context.Context, run lifecycle.Run, stage Stage) (step.Outcome, error) {
	a := attempt{Inbox: in, run: run, stage: stage, locking: stage > Resolve}
	for {
		out, err := pg.FromTx(ctx, in.Pool, func(tx pgx.Tx) (step.Outcome, error) { return a.once(ctx, tx) })
		if err != nil {
			out, err = a.recover(ctx, err)
		}
		if err != nil || out.Next != again {
			return out, err
		}
	}
}

// again has Step go round once more.
const again step.Next = "again"

// attempt is one call of Step.
type attempt struct {
	*Inbox
	run     lifecycle.Run
	stage   Stage
	locking bool
	hints
	facts   *facts
	invoked bool
	// idleWaits counts the times that the handler asked for something that was there.
	idleWaits int
}

var errNotOurs = errors.New("the run is not admitted to the item")

func (a *attempt) once(ctx context.Context, tx pgx.Tx) (out step.Outcome, err error) {
	a.invoked = false
	bodies, err := journal.Bodies(ctx, tx, a.stage == Invoke, a.run.ID)
	if err != nil {
		return out, err
	}
	var locks *identity.Locks
	if a.locking && len(bodies) > 0 {
		if locks, err = a.Map().Lock(ctx, tx, &bodies[0].Message); err != nil {
			return out, err
		}
	}
	items, err := queue.Get(ctx, tx, a.run.ID)
	if err != nil {
		return out, err
	}
	if len(items) == 0 || len(bodies) == 0 || !items[0].Admits(a.run.Fence) {
		return out, errNotOurs
	}
	items[0].Fence = a.run.Fence
	if fault := bodies[0].Fault; fault != "" {
		return lifecycle.Fail(ctx, tx, a.run.Fence, queue.Failure{Reason: queue.Invalid, Note: fault})
	}
	f := a.newFacts(bodies[0], &items[0])
	f.hints, a.facts = a.hints, f
	if err := a.gather(ctx, tx, locks, f); err != nil {
		return out, err
	}
	return a.act(ctx, tx, f, f.decide())
}

func (a *attempt) act(ctx context.Context, tx pgx.Tx, f *facts, d decision) (step.Outcome, error) {
	switch {
	case d.action == park:
		var b pgx.Batch
		out := a.park(&b, f, d)
		return out, pg.Send(ctx, tx, &b)
	case d.action == enrich && a.stage < Enrich:
		return a.proceed(f, step.Enrich), nil
	case d.action == invoke && a.stage < Invoke:
		return a.proceed(f, step.Invoke), nil
	case !a.locking:
		// The first look is not enough to end a message.
		a.locking = true
		return step.Outcome{Next: again}, nil
	case d.action == fail:
		return lifecycle.Fail(ctx, tx, f.item.Fence, d.failure)
	case d.action == enrich:
		out := a.proceed(f, step.Invoke)
		if a.stage == Invoke {
			out.Next = again
		}
		return out, learn(ctx, tx, f)
	}

	r := result{facts: f, decision: d}
	if d.action == invoke {
		a.invoked = true
		if err := a.invoke(ctx, tx, &r); err != nil {
			return step.Outcome{}, err
		}
	}
	return r.outcome(), commit(ctx, tx, &r)
}

// proceed tells the workflow how to run the next step.
func (in *Inbox) proceed(f *facts, next step.Next) step.Outcome {
	out := step.Outcome{Next: next, Status: queue.Received, ObjectID: f.subject.Object.ID, Timeout: time.Duration(f.policy.Timeout)}
	if f.subject.Teaches() {
		out.Learns = step.Identifiers(f.subject.Unknown())
	}
	if f.item.Retries > 0 {
		out.Status, out.TaskQueue = queue.Retrying, in.Config.TaskQueue
	}
	if f.handler.External {
		out.TaskQueue = step.ExternalQueue(in.Config.TaskQueue, f.Type)
	}
	return out
}
