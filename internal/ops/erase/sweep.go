package erase

import (
	"cmp"
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/identity/erased"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/ops/repair"
	"github.com/crosswalk/crosswalk/internal/owner"
	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/step"
)

// sweep hands what has been found to the owners of the tables.
func (e *erasure) sweep(ctx context.Context, tx pgx.Tx) error {
	if err := cmp.Or(e.listWorkflows(ctx, tx), e.findInData(ctx, tx)); err != nil {
		return err
	}
	e.tables = &owner.Erasure{
		Config: e.Config, RequestID: e.id, DryRun: e.DryRun, Named: e.named, ObjectIDs: e.objectIDs, Removed: e.ownNumbers(),
		Records: e.records, Unmentioned: e.unmentioned, Words: e.words(), Redact: e.redact, Key: e.key, Counts: e.report.Counts,
	}
	for _, m := range e.others {
		e.tables.Changed = append(e.tables.Changed, owner.Changed{
			Number: m.Number, Source: m.Source, MessageID: m.MessageID, Root: m.Root, Note: m.Note, Digest: m.Digest,
			NewID: m.newID, NewRoot: m.newRoot, Refers: m.refers, Asked: m.asked,
		})
	}
	return e.tables.Begin(ctx, tx)
}

// finish comes after the handlers.
func (e *erasure) finish(ctx context.Context, tx pgx.Tx) error {
	for _, id := range e.objectIDs {
		if err := repair.ForgetInMerges(ctx, tx, handler.Ref{Type: e.Type, ID: id}); err != nil {
			return err
		}
	}
	if err := e.listRepairs(ctx, tx); err != nil {
		return err
	}
	return e.tables.Finish(ctx, tx)
}

// findInData names the messages that stay with an identifier in their Data.
func (e *erasure) findInData(ctx context.Context, tx pgx.Tx) error {
	var inData []int64
	const batch = 100
	for numbers := range slices.Chunk(e.otherNumbers(), batch) {
		bodies, err := journal.Bodies(ctx, tx, true, numbers...)
		if err != nil {
			return err
		}
		for _, body := range bodies {
			if erased.Spells(string(body.Data), e.distinctive()) {
				inData = append(inData, body.Number)
			}
		}
	}
	if len(inData) > 0 {
		e.leave("an identifier in the Data of messages about other objects, and so in those objects: %s", numbered(inData))
	}
	return nil
}

// listRepairs notes the workflows of the repairs that named the object.
func (e *erasure) listRepairs(ctx context.Context, tx pgx.Tx) error {
	redactions, err := audit.Redactions(ctx, tx, e.tables)
	if err != nil {
		return err
	}
	var workflows []string
	for _, r := range redactions {
		for _, taskQueue := range e.taskQueues {
			if r.Request != "" && r.Action != Action {
				workflows = append(workflows, step.SystemWorkflowID(taskQueue, r.Action+" "+r.Request))
			}
		}
	}
	return e.addWorkflows(ctx, tx, workflows, make([]int64, len(workflows)))
}

// listWorkflows notes those of all the messages, and of the rings that they may have led.
func (e *erasure) listWorkflows(ctx context.Context, tx pgx.Tx) error {
	all := slices.Clone(e.own)
	for _, m := range e.others {
		all = append(all, m.entry)
	}
	var ids []string
	var numbers []int64
	for i := range all {
		m := &all[i]
		for _, taskQueue := range e.taskQueues {
			ids = append(ids, step.WorkflowID(taskQueue, queue.Messages, m.Number, m.name()), step.RingWorkflowID(taskQueue, m.Number))
			numbers = append(numbers, m.Number, 0)
		}
	}
	return e.addWorkflows(ctx, tx, ids, numbers)
}

// addWorkflows lists workflows for Purge. items has the item of each, or 0. A dispatcher may be about to start one
// that it has just taken, so that is watched for a while.
func (e *erasure) addWorkflows(ctx context.Context, tx pgx.Tx, ids []string, items []int64) error {
	_, err := tx.Exec(ctx, `
		insert into crosswalk.erasure_workflows (workflow_id, erasure, quiet_at)
		select distinct on (id) id, $3::bigint, clock_timestamp() + case when exists (
			select from crosswalk.items i where i.id = k.item and status = 'received' and handler_id is not null and not bulk offset 0
		) then interval '30 seconds' else interval '0' end
		from unnest($1::text[], $2::bigint[]) k(id, item)
		on conflict (workflow_id) do update set erasure = excluded.erasure, quiet_at = excluded.quiet_at`,
		ids, items, e.report.AuditID)
	return err
}
