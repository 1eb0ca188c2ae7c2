package erase

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/step"
)

// cleanAudit leaves who did what and when, and takes out about whom.
func (e *erasure) cleanAudit(ctx context.Context, tx pgx.Tx) error {
	type row struct {
		ID                   int64
		Action, Why, Request string
		Details              audit.Details
	}
	ids := e.report.Identifiers
	rows, err := pg.All[row](ctx, tx, `
		select id, action, why, coalesce(request_id, ''), details from crosswalk.audit
		where details ->> 'type' = $1 and (
			details ->> 'object_id' = any($2::text[]) or details -> 'from' ?| $2::text[] or details -> 'identifiers' ?| $3::text[])
		or exists (
			select from unnest($4::text[]) word
			where strpos(concat_ws(' ', why, details ->> 'selection', details ->> 'file'), word) > 0)`,
		e.Type, e.objectIDs, ids, e.words())
	if err != nil {
		return err
	}
	var b pgx.Batch
	var workflows []string
	for _, r := range rows {
		d, why := r.Details, e.redact(r.Why)
		d.Selection, d.File = e.redact(d.Selection), e.redact(d.File)
		about := d.Type == e.Type && (slices.ContainsFunc(d.Identifiers, func(id string) bool { return slices.Contains(ids, id) }) ||
			slices.ContainsFunc(append(slices.Clone(d.From), d.ObjectID), func(id string) bool { return !e.isOther(id) }))
		switch {
		case about:
			d, why = audit.Details{Type: d.Type, Selection: "(erased)"}, ""
		case d.Selection != r.Details.Selection:
			why = "" // It was written about one of the messages.
		case why == r.Why && d.File == r.Details.File:
			continue
		}
		if r.Request != "" && r.Action != Action {
			for _, taskQueue := range e.taskQueues {
				workflows = append(workflows, step.SystemWorkflowID(taskQueue, r.Action+" "+r.Request))
			}
		}
		e.counted(&b, "audit entries changed", `update crosswalk.audit set details = $2, why = $3 where id = $1`, r.ID, d, why)
	}
	// A command that was stopped may have left the request, or the listing, of a dry run.
	keys := message.KeysOf(e.named)
	b.Queue(`
		delete from crosswalk.erasure_requests where id <> $1 and request ->> 'type' = $2
		and (request #>> '{identifier,SystemID}', request #>> '{identifier,EntityID}') in (select * from unnest($3::text[], $4::text[]))`,
		e.id, e.Type, keys.Systems, keys.Entities)
	if err := pg.Send(ctx, tx, &b); err != nil {
		return err
	}
	return e.addWorkflows(ctx, tx, workflows, make([]int64, len(workflows)))
}
