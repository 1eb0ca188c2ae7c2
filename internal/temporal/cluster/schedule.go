package cluster

import (
	"cmp"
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
	return c.Keep(ctx, Timetable{Name: name, Every: every, Workflow: workflow, Args: args})
}

// Timetable is a schedule: at an interval, or by Cron in a Zone.
type Timetable struct {
	Name       string
	Every      time.Duration
	Cron, Zone string
	Workflow   string
	Args       []any
	// Paused is for a schedule that has to be made. Changed has one that exists brought up to date in any case.
	Paused, Changed bool
}

// Keep makes a schedule, or brings it up to date.
func (c *Cluster) Keep(ctx context.Context, t Timetable) error {
	id := step.ScheduleID(c.TaskQueue, t.Name)
	spec := client.ScheduleSpec{Intervals: []client.ScheduleIntervalSpec{{Every: t.Every}}}
	if t.Cron != "" {
		spec = client.ScheduleSpec{CronExpressions: []string{t.Cron}, TimeZoneName: t.Zone}
	}
	action := &client.ScheduleWorkflowAction{
		ID: step.SystemWorkflowID(c.TaskQueue, t.Name), Workflow: t.Workflow, Args: t.Args, TaskQueue: c.TaskQueue,
	}
	_, err := c.ScheduleClient().Create(ctx, client.ScheduleOptions{
		ID: id, Spec: spec, CatchupWindow: max(cmp.Or(t.Every, 12*time.Hour), time.Minute), Action: action, Paused: t.Paused,
	})
	if !errors.Is(err, temporal.ErrScheduleAlreadyRunning) {
		return err
	}
	return c.ScheduleClient().GetHandle(ctx, id).Update(ctx, client.ScheduleUpdateOptions{
		DoUpdate: func(in client.ScheduleUpdateInput) (*client.ScheduleUpdate, error) {
			schedule := in.Description.Schedule
			intervals := schedule.Spec.Intervals
			if !t.Changed && (t.Cron != "" || len(intervals) == 1 && intervals[0].Every == t.Every) {
				return nil, temporal.ErrSkipScheduleUpdate
			}
			schedule.Spec, schedule.Action = &spec, action
			return &client.ScheduleUpdate{Schedule: &schedule}, nil
		},
	})
}

// DropSchedules deletes ours whose names a test holds for.
func (c *Cluster) DropSchedules(ctx context.Context, drops func(name string) bool) error {
	schedules, err := c.ScheduleClient().List(ctx, client.ScheduleListOptions{})
	for err == nil && schedules.HasNext() {
		var s *client.ScheduleListEntry
		if s, err = schedules.Next(); err != nil {
			break
		}
		if name, ours := strings.CutPrefix(s.ID, step.ScheduleID(c.TaskQueue, "")); ours && drops(name) {
			if err = c.ScheduleClient().GetHandle(ctx, s.ID).Delete(ctx); NotFound(err) {
				err = nil
			}
		}
	}
	return err
}

// PauseSchedule pauses one, or ends that. One that no worker has made yet is left to them.
func (c *Cluster) PauseSchedule(ctx context.Context, name string, paused bool) (err error) {
	handle := c.ScheduleClient().GetHandle(ctx, step.ScheduleID(c.TaskQueue, name))
	if paused {
		err = handle.Pause(ctx, client.SchedulePauseOptions{Note: "paused by an operator"})
	} else {
		err = handle.Unpause(ctx, client.ScheduleUnpauseOptions{Note: "resumed by an operator"})
	}
	if NotFound(err) {
		return nil
	}
	return err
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
