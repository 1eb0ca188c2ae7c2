// Package alikeops has what people ask and decide about look-alikes.
package alikeops

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"github.com/crosswalk/crosswalk/internal/alike"
	"github.com/crosswalk/crosswalk/internal/alike/weigh"
	"github.com/crosswalk/crosswalk/internal/apply"
	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/lookalike"
	"github.com/crosswalk/crosswalk/internal/step"
	"github.com/crosswalk/crosswalk/internal/temporal/cluster"
	"github.com/crosswalk/crosswalk/internal/text"
)

// Ops has the subject's operations.
type Ops struct{ *ops.Ops }

// On returns them for one Crosswalk.
func On(o *ops.Ops) *Ops { return &Ops{o} }

// finder returns one that calls no handler.
func (o *Ops) finder(typ string) (*lookalike.Finder, error) {
	f := lookalike.For(&apply.Engine{Pool: o.Pool, Config: o.Config}, typ)
	if f == nil {
		return nil, ops.NotFoundf("no look-alikes are looked for among the type %q, which has no alike in the configuration", text.Clip(typ, 100))
	}
	return f, nil
}

// Scan has a worker learn and look at every object, and returns when that and the joins are done.
func (o *Ops) Scan(ctx context.Context, by ops.Author, scan step.Scan) (done step.Scanned, _ error) {
	if _, err := o.finder(scan.Type); err != nil {
		return done, err
	}
	run := func(c *cluster.Cluster) error {
		options := client.StartWorkflowOptions{ID: scan.WorkflowID(c.TaskQueue), TaskQueue: c.TaskQueue, WorkflowExecutionErrorWhenAlreadyStarted: true}
		if scan.DryRun {
			options.ID += " " + uuid.NewString()
		}
		for err := ops.RequireWorker(ctx, c, "a scan"); ; {
			if err != nil {
				return err
			}
			started, failure := c.ExecuteWorkflow(ctx, options, step.ScanWorkflow, scan)
			if _, running := errors.AsType[*serviceerror.WorkflowExecutionAlreadyStarted](failure); !running {
				if failure != nil {
					return failure
				}
				return started.Get(ctx, &done)
			}
			// That one may have begun before what the caller has sent.
			_ = c.GetWorkflow(ctx, options.ID, "").Get(ctx, nil)
			err = ctx.Err()
		}
	}
	if scan.DryRun {
		err := o.WithTemporal(ctx, run)
		return done, err
	}
	err := o.Audited(ctx, by, "alike scan", audit.Details{Type: scan.Type}, func() (int64, error) {
		err := o.WithTemporal(ctx, run)
		return int64(done.Joined), err
	})
	return done, err
}

// Proposal is two objects that may be one thing.
type Proposal = weigh.Pair

// List returns the open proposals, likeliest first. A limit of 0 means all.
func (o *Ops) List(ctx context.Context, typ string, limit int64) ([]Proposal, error) {
	if _, err := o.finder(typ); err != nil {
		return nil, err
	}
	if limit < 0 {
		return nil, ops.Invalidf("%s cannot be negative", ops.Field("limit"))
	}
	pairs, err := alike.Proposals(ctx, o.Pool, typ, limit)
	all := make([]Proposal, len(pairs))
	for i, p := range pairs {
		all[i] = p.Pair
	}
	return all, err
}

// Likeness is an object that is like some values.
type Likeness struct {
	ObjectID    string           `json:"object_id"`
	Probability float64          `json:"probability"`
	Fields      []weigh.Evidence `json:"fields"`
}

// Find returns the objects that are most like some values, which are keyed by the fields under alike.
func (o *Ops) Find(ctx context.Context, typ string, values map[string]string) ([]Likeness, error) {
	const most = 20
	f, err := o.finder(typ)
	if err != nil {
		return nil, err
	}
	fields := slices.Sorted(maps.Keys(o.Config.Types[typ].Alike.Fields))
	for _, field := range slices.Sorted(maps.Keys(values)) {
		if !slices.Contains(fields, field) {
			return nil, ops.Invalidf("%q is not compared; the fields are %s", text.Clip(field, 100), text.List(fields, 20))
		}
	}
	if len(values) == 0 {
		return nil, ops.Invalidf("give a value for at least one of %s", text.List(fields, 20))
	}
	pairs, err := ops.Read(ctx, o.Ops, func(tx pgx.Tx) ([]weigh.Pair, error) { return f.Like(ctx, tx, values) })
	found := []Likeness{}
	for _, p := range pairs[:min(len(pairs), most)] {
		found = append(found, Likeness{p.B, p.Probability, p.Fields})
	}
	return found, unready(typ, err)
}

func unready(typ string, err error) error {
	if errors.Is(err, lookalike.ErrUnscanned) {
		return ops.Refusedf("%s: %v; a worker does that by itself", typ, err)
	}
	return err
}

// Model returns what has been learnt of a type.
func (o *Ops) Model(ctx context.Context, typ string) (*weigh.Model, error) {
	f, err := o.finder(typ)
	if err != nil {
		return nil, err
	}
	s, err := f.Model(ctx, o.Pool)
	return s.Model, unready(typ, err)
}
