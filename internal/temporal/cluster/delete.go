package cluster

import (
	"context"
	"slices"
	"strings"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/workflowservice/v1"
)

// ListedRuns returns the runs of the workflows that Temporal lists by now.
func (c *Cluster) ListedRuns(ctx context.Context, workflowIDs []string) ([]Run, error) {
	escape := strings.NewReplacer(`\`, `\\`, `'`, `\'`)
	quoted := make([]string, len(workflowIDs))
	for i, id := range workflowIDs {
		quoted[i] = "'" + escape.Replace(id) + "'"
	}
	runs, err := c.list(ctx, "WorkflowId IN ("+strings.Join(quoted, ", ")+")")
	return slices.DeleteFunc(runs, func(r Run) bool { return !slices.Contains(workflowIDs, r.WorkflowID) }), err
}

// RunsOf returns every run of the workflows. One may be there twice.
func (c *Cluster) RunsOf(ctx context.Context, workflowIDs []string) ([]Run, error) {
	runs, err := c.ListedRuns(ctx, workflowIDs)
	if err != nil {
		return nil, err
	}
	// The list may lag.
	for _, id := range workflowIDs {
		current, err := c.CurrentRun(ctx, id)
		if err != nil {
			return nil, err
		}
		if current.RunID != "" {
			runs = append(runs, current)
		}
	}
	return runs, nil
}

// DeleteRun has Temporal end a run, and remove its history and its entry in the lists. That happens later.
func (c *Cluster) DeleteRun(ctx context.Context, r Run) error {
	_, err := c.WorkflowService().DeleteWorkflowExecution(ctx, &workflowservice.DeleteWorkflowExecutionRequest{
		Namespace: c.Namespace, WorkflowExecution: &common.WorkflowExecution{WorkflowId: r.WorkflowID, RunId: r.RunID},
	})
	if NotFound(err) {
		return nil
	}
	return err
}
