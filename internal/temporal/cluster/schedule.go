package cluster

import (
	"context"
	"errors"
	"strings"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/crosswalk/crosswalk/internal/step"
)

// Schedule has Temporal start a workflow at an interval. If the schedule exists it only sets the
// interval, so an operator's pause stays.
func (c *Cluster) Schedule(ctx context.Context, name string, every time.Duration, workflow string, args ...any) error {
	id := step.ScheduleID(c.TaskQueue, name)
	spec := client.ScheduleSpec{Intervals: []client.ScheduleIntervalSpec{{Every: every}}}
	_, err := c.ScheduleClient().Create(ctx, client.ScheduleOptions{
		ID:            id,
		Spec:          spec,
		CatchupWindow: max(every, time.Minute),
		Action: &client.ScheduleWorkflowAction{
			ID:        step.SystemWorkflowID(c.TaskQueue, name),
			Workflow:  workflow,
			Args:      args,
			TaskQueue: c.TaskQueue,
		},
	})
	if !errors.Is(err, temporal.ErrScheduleAlreadyRunning) {
		return err
	}
	return c.ScheduleClient().GetHandle(ctx, id).Update(ctx, client.ScheduleUpdateOptions{
		DoUpdate: func(in client.ScheduleUpdateInput) (*client.ScheduleUpdate, error) {
			schedule := in.Description.Schedule
			if len(schedule.Spec.Intervals) == 1 && schedule.Spec.Intervals[0].Every == every {
				return nil, temporal.ErrSkipScheduleUpdate
			}
			schedule.Spec = &spec
			return &client.ScheduleUpdate{Schedule: &schedule}, nil
		},
	})
}

// HasSchedule reports whether a schedule exists.
func (c *Cluster) HasSchedule(ctx context.Context, name string) (bool, error) {
	_, err := c.ScheduleClient().GetHandle(ctx, step.ScheduleID(c.TaskQueue, name)).Describe(ctx)
	if NotFound(err) {
		return false, nil
	}
	return err == nil, err
}

// RetentionSchedule is the name of the schedule that every worker makes.
const RetentionSchedule = "retention"

// TaskQueues lists those on which any Crosswalk in the namespace has had a worker.
func (c *Cluster) TaskQueues(ctx context.Context) (names []string, _ error) {
	schedules, err := c.ScheduleClient().List(ctx, client.ScheduleListOptions{})
	if err != nil {
		return nil, err
	}
	for schedules.HasNext() {
		s, err := schedules.Next()
		if err != nil {
			return nil, err
		}
		if name, ok := strings.CutSuffix(s.ID, step.ScheduleID("", RetentionSchedule)); ok {
			names = append(names, name)
		}
	}
	return names, nil
}
