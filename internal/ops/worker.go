package ops

import (
	"context"
	"fmt"
	"time"

	"go.temporal.io/api/enums/v1"

	"github.com/crosswalk/crosswalk/internal/loop"
	"github.com/crosswalk/crosswalk/internal/temporal/cluster"
)

// RequireWorker keeps a request from waiting for ever, or from being carried out when it is forgotten.
func RequireWorker(ctx context.Context, c *cluster.Cluster, what string) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	// A worker that has just started takes a moment to show.
	until, polled := time.Now().Add(2*time.Second), false
	err := loop.Poll(ctx, 100*time.Millisecond, func() (bool, error) {
		described, err := c.DescribeTaskQueue(ctx, c.TaskQueue, enums.TASK_QUEUE_TYPE_WORKFLOW)
		polled = len(described.GetPollers()) > 0
		return polled || time.Now().After(until), err
	})
	if err != nil {
		return WithKind(ErrNoWorker, fmt.Errorf("%s runs on a worker, and Temporal is out of reach: %w", what, err))
	}
	if !polled {
		return WithKind(ErrNoWorker, fmt.Errorf("%s runs on a worker, and none is running", what))
	}
	return nil
}
