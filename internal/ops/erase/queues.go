package erase

import (
	"context"
	"slices"

	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/step"
	"github.com/crosswalk/crosswalk/internal/temporal/cluster"
)

// NoteTaskQueue lets later erasures find the workflows of a task queue, also once another is in use.
func NoteTaskQueue(ctx context.Context, db pg.DB, name string) error {
	_, err := db.Exec(ctx, `insert into crosswalk.task_queues values ($1) on conflict do nothing`, name)
	return err
}

// FindTaskQueues notes, once, those that were in use before any was noted. Other Crosswalks may share the namespace,
// so a task queue counts only if it has a run with the handler id of one of our messages.
func FindTaskQueues(ctx context.Context, db pg.DB, c *cluster.Cluster) error {
	noted, err := pg.Column[string](ctx, db, `select name from crosswalk.task_queues`)
	if err != nil || !slices.Contains(noted, "") {
		return err
	}
	candidates, err := c.TaskQueues(ctx)
	if err != nil {
		return err
	}
	// Temporal forgets old runs, so the sample is densest among the newest messages.
	sample, err := pg.All[sampled](ctx, db, `
		select distinct m.* from generate_series(0, 150) n, lateral (
			select id, source, message_id, handler_id from crosswalk.messages
			where id <= (select max(id) from crosswalk.messages) + 1 - power(1.15, n)::bigint and handler_id is not null
			order by id desc limit 1) m
		union (select id, m.source, message_id, i.handler_id from crosswalk.items i join crosswalk.messages m using (id)
			where i.handler_id is not null and not bulk order by id limit 50)`)
	if err != nil {
		return err
	}
	for _, name := range candidates {
		if slices.Contains(noted, name) || len(sample) == 0 {
			continue
		}
		ours, err := hasRunOf(ctx, c, name, sample)
		if ours {
			err = NoteTaskQueue(ctx, db, name)
		}
		if err != nil {
			return err
		}
	}
	_, err = db.Exec(ctx, `delete from crosswalk.task_queues where name = ''`)
	return err
}

type sampled struct {
	Number                       int64
	Source, MessageID, HandlerID string
}

func hasRunOf(ctx context.Context, c *cluster.Cluster, taskQueue string, sample []sampled) (bool, error) {
	var ids []string
	handlers := map[string]bool{}
	for _, m := range sample {
		ids = append(ids, step.WorkflowID(taskQueue, queue.Messages, m.Number, message.Name(m.Source, m.MessageID)))
		handlers[m.HandlerID] = true
	}
	runs, err := c.ListedRuns(ctx, ids)
	return slices.ContainsFunc(runs, func(r cluster.Run) bool { return handlers[r.HandlerID] }), err
}

func (e *erasure) readTaskQueues(ctx context.Context, db pg.DB) (err error) {
	e.taskQueues, err = pg.Column[string](ctx, db, `
		select name from crosswalk.task_queues where name <> '' union select $1`, e.Config.TaskQueue)
	return err
}
