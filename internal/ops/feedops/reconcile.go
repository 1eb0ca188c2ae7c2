package feedops

import (
	"context"
	"maps"
	"slices"

	"github.com/google/uuid"
	"go.temporal.io/sdk/client"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/step"
	"github.com/crosswalk/crosswalk/internal/target/api"
	"github.com/crosswalk/crosswalk/internal/temporal/cluster"
)

// Reconciled is the last comparison of a target with our objects.
type Reconciled = api.Reconciled

// Reconcile has a worker compare a target's lists with our objects. With wait, it returns what that has found.
func (o *Ops) Reconcile(ctx context.Context, by ops.Author, r step.Reconcile, wait bool) (found *Reconciled, _ error) {
	apis := slices.Collect(maps.Values(o.Config.Feed.Targets[r.Target].API))
	if !slices.ContainsFunc(apis, func(a *config.API) bool { return a.List != nil }) {
		return nil, ops.NotFoundf("no target named %q has a type with list", r.Target)
	}
	details := audit.Details{Selection: r.Target}
	if r.Repair {
		details.Selection += ", with repair"
	}
	err := o.Audited(ctx, by, "feed reconcile", details, func() (int64, error) {
		return 0, o.WithTemporal(ctx, func(c *cluster.Cluster) error {
			if err := ops.RequireWorker(ctx, c, "a comparison"); err != nil {
				return err
			}
			id := step.SystemWorkflowID(c.TaskQueue, step.ReconcileSchedule(r.Target)+" "+uuid.NewString())
			run, err := c.ExecuteWorkflow(ctx, client.StartWorkflowOptions{ID: id, TaskQueue: c.TaskQueue}, step.ReconcileWorkflow, r)
			if err != nil || !wait {
				return err
			}
			return run.Get(ctx, nil)
		})
	})
	if err != nil || !wait {
		return &Reconciled{Target: r.Target}, err
	}
	return o.LastReconciled(ctx, r.Target)
}

// LastReconciled returns nil for a target that has never been compared.
func (o *Ops) LastReconciled(ctx context.Context, target string) (*Reconciled, error) {
	return api.LastReconciled(ctx, o.Pool, message.Normalize(target))
}
