package objectops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"go.temporal.io/sdk/client"

	"github.com/crosswalk/crosswalk/internal/identity/erased"
	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/loop"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/erase"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/step"
	"github.com/crosswalk/crosswalk/internal/target/api"
	"github.com/crosswalk/crosswalk/internal/temporal/cluster"
)

// EraseRequest names an object by any of its identifiers.
type EraseRequest struct {
	ops.Key
	// Also names further messages to erase, which no identifier leads to.
	Also []string
	// WithoutHandler leaves what the type's handler keeps to the operator.
	WithoutHandler bool
	// AtTargets first has its records deleted at the API targets.
	AtTargets bool
	DryRun    bool
	// NoWait returns once PostgreSQL is clean. A worker goes on to delete the workflows.
	NoWait bool
	// Seen, if set, is the Version of a dry run or of the described object.
	Seen string
	By   ops.Author
	Warn ops.Warn
}

// Erased is what an erasure did, or would do.
type Erased struct {
	erase.Report
	// Runs counts those that Temporal has deleted. It is nil unless that was waited for.
	Runs *int `json:"workflow_runs,omitempty"`
}

// Blocked returns the blockers as a refusal, or nil.
func (e *Erased) Blocked() error {
	if len(e.Blockers) == 0 {
		return nil
	}
	return ops.Refusedf("%s", strings.Join(e.Blockers, "; "))
}

// Erase removes an object and what was said about it. With Blockers in its result, it has changed nothing.
func (o *Ops) Erase(ctx context.Context, req EraseRequest) (result Erased, err error) {
	if req.AtTargets && !req.DryRun {
		look := req
		look.DryRun = true
		if result, err = o.erase(ctx, look); err != nil || len(result.Blockers) > 0 {
			return result, err
		}
		if err := o.deleteAtTargets(ctx, &result.Report); err != nil {
			return Erased{}, err
		}
	}
	return o.erase(ctx, req)
}

// deleteAtTargets returns once the records are gone, or a target is in trouble, which the erasure then reports.
func (o *Ops) deleteAtTargets(ctx context.Context, plan *erase.Report) error {
	var keys []api.Key
	var b pgx.Batch
	for _, name := range plan.AtTargets {
		if a := o.Config.Feed.Targets[name].API[plan.Type]; a != nil && a.Delete != nil {
			keys = append(keys, api.Key{Type: plan.Type, ObjectID: plan.ObjectIDs[0], Target: message.Normalize(name)})
			api.DeleteThere(&b, keys[len(keys)-1])
		}
	}
	if err := pg.Send(ctx, o.Pool, &b); err != nil {
		return err
	}
	until := time.Now().Add(time.Minute)
	return loop.Poll(ctx, 50*time.Millisecond, func() (bool, error) {
		for _, k := range keys {
			if _, line, err := api.Keeps(ctx, o.Pool, k); err != nil || line.Any {
				return line.Failing || time.Now().After(until), err
			}
		}
		return true, nil
	})
}

func (o *Ops) erase(ctx context.Context, req EraseRequest) (result Erased, err error) {
	request, err := o.eraseRequest(ctx, req)
	if err != nil {
		return result, err
	}
	id := uuid.NewString()
	err = o.WithTemporal(ctx, func(c *cluster.Cluster) error {
		if err := ops.RequireWorker(ctx, c, "an erasure"); err != nil {
			return err
		}
		if err := erase.Submit(ctx, o.Pool, id, request); err != nil {
			return err
		}
		run, err := c.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
			ID: step.SystemWorkflowID(c.TaskQueue, "erase "+id), TaskQueue: c.TaskQueue, StaticSummary: "erase an object",
		}, step.EraseWorkflow, id)
		if err != nil {
			return errors.Join(err, erase.Withdraw(context.WithoutCancel(ctx), o.Pool, id))
		}
		result, err = o.awaitErasure(ctx, req, id, run)
		return err
	})
	return result, err
}

func (o *Ops) erasable(key ops.Key) (message.Identifier, error) {
	// A placeholder that got into the map before it was listed still leads to its object.
	rules := o.Config.Rules()
	rules.Placeholders = nil
	id, err := rules.Identifier(key.System, key.Entity)
	if err := errors.Join(err, rules.CheckText(key.Type)); err != nil {
		return id, ops.Invalid(err)
	}
	if key.Type == "" {
		return id, ops.Invalidf("an identifier needs a type")
	}
	return id, nil
}

func (o *Ops) eraseRequest(ctx context.Context, req EraseRequest) (r erase.Request, err error) {
	r = erase.Request{Type: req.Type, WithoutHandler: req.WithoutHandler, AtTargets: req.AtTargets, DryRun: req.DryRun, Seen: req.Seen, By: req.By}
	if r.Identifier, err = o.erasable(req.Key); err != nil {
		return r, err
	}
	for _, name := range req.Also {
		e, err := o.Message(ctx, name)
		if err != nil {
			return r, err
		}
		r.Also = append(r.Also, e.Number)
	}
	return r, nil
}

func (o *Ops) awaitErasure(ctx context.Context, req EraseRequest, id string, run client.WorkflowRun) (Erased, error) {
	slow := time.AfterFunc(10*time.Second, func() {
		req.Warn.Printf("Still waiting for the workflow %q, which carries on if this command is stopped. "+
			"Temporal may take a minute or two to delete workflows.", run.GetID())
	})
	defer slow.Stop()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var outcome step.Erased
	ended := make(chan error, 1)
	go func() { ended <- run.Get(ctx, &outcome) }()

	var report *erase.Report
	err := loop.Poll(ctx, 20*time.Millisecond, func() (_ bool, err error) {
		over := len(ended) > 0
		report, err = erase.Collect(ctx, o.Pool, id)
		return report != nil || over, err
	})
	switch {
	case err != nil:
		return Erased{}, err
	case report == nil:
		cause := cmp.Or(<-ended, ops.Refusedf("another erasure of the object has come first"))
		return Erased{}, errors.Join(cause, erase.Withdraw(ctx, o.Pool, id))
	case report.Stale:
		return Erased{}, ops.ErrStaleObject
	case report.AuditID == 0 || req.NoWait:
		return Erased{Report: *report}, nil
	}
	if err := <-ended; err != nil {
		return Erased{Report: *report}, fmt.Errorf(
			"the object is erased from PostgreSQL, and 'starter erasures list' shows what Temporal still has: %w", err)
	}
	return Erased{Report: *report, Runs: &outcome.Runs}, nil
}

// Erasure is one that has taken place.
type Erasure struct {
	AuditID int64     `json:"audit_id"`
	At      time.Time `json:"at"`
	ops.Author
	Type string `json:"type"`
	// KeptOut means that its identifiers are refused.
	KeptOut bool `json:"kept_out"`
	// Pending counts the workflows that Temporal may still have.
	Pending int64 `json:"pending_workflows"`
}

// Erasures streams them, newest first.
func (o *Ops) Erasures(ctx context.Context, emit func(Erasure) error) error {
	return pg.Each(ctx, o.Pool, emit, `
		select id, at, actor, why, details ->> 'type', exists (select from crosswalk.erased where erasure = a.id),
			(select count(*) from crosswalk.erasure_workflows where erasure = a.id)
		from crosswalk.audit a where action = $1 order by id desc`, erase.Action)
}

// Lifted is the result of Lift.
type Lifted struct {
	// Erasures has the audit entries of those that are lifted.
	Erasures []int64 `json:"erasures"`
	AuditID  int64   `json:"audit_id"`
}

// Lift lets an erased object in again, under all the identifiers that it had.
func (o *Ops) Lift(ctx context.Context, key ops.Key, by ops.Author) (Lifted, error) {
	id, err := o.erasable(key)
	if err != nil {
		return Lifted{}, err
	}
	return pg.FromTx(ctx, o.Pool, func(tx pgx.Tx) (l Lifted, err error) {
		if l.Erasures, err = erased.Lift(ctx, tx, o.Config.Forms(), erased.Of(key.Type, id)); err != nil {
			return l, err
		}
		if len(l.Erasures) == 0 {
			return l, ops.NotFoundf("%s %s is not kept out by an erasure", key.Type, id)
		}
		details := audit.Details{Type: key.Type, Selection: fmt.Sprintf("the erasures with the audit entries %v", l.Erasures)}
		if l.AuditID, err = audit.Record(ctx, tx, by, "lift", details, ""); err != nil {
			return l, err
		}
		return l, audit.Count(ctx, tx, l.AuditID, int64(len(l.Erasures)))
	})
}
