package erase

import (
	"cmp"
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/identity/erased"
	"github.com/crosswalk/crosswalk/internal/index"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/queue/waits"
	"github.com/crosswalk/crosswalk/internal/step"
)

// redactMessages takes the object out of the messages that stay.
func (e *erasure) redactMessages(ctx context.Context, tx pgx.Tx) error {
	if err := e.listWorkflows(ctx, tx); err != nil {
		return err
	}
	var inData []int64
	const batch = 100
	for some := range slices.Chunk(e.others, batch) {
		numbers := (&found{others: some}).otherNumbers()
		items, err := queue.Lock(ctx, tx, numbers...)
		if err != nil {
			return err
		}
		bodies, err := journal.Bodies(ctx, tx, true, numbers...)
		if err != nil {
			return err
		}
		byNumber := func(n int64) *other { return some[slices.Index(numbers, n)] }
		var b pgx.Batch
		for _, m := range some {
			e.redactEntry(&b, m)
		}
		for _, body := range bodies {
			if erased.Spells(string(body.Data), e.distinctive()) {
				inData = append(inData, body.Number)
			}
			if err := e.redactBody(&b, byNumber(body.Number), body); err != nil {
				return err
			}
		}
		for i := range items {
			e.restart(&b, byNumber(items[i].ID), &items[i])
		}
		if err := pg.Send(ctx, tx, &b); err != nil {
			return err
		}
	}
	if len(inData) > 0 {
		e.leave("an identifier in the Data of messages about other objects, and so in those objects: %s", numbered(inData))
	}
	e.count("messages changed", int64(len(e.others)))
	if err := e.forgetExported(ctx, tx); err != nil {
		return err
	}
	if err := e.redactAliases(ctx, tx); err != nil {
		return err
	}
	return index.Redact(ctx, tx, append(e.otherNumbers(), e.unmentioned...), e.named.ID)
}

func (e *erasure) redactEntry(b *pgx.Batch, m *other) {
	digest, gone := m.Digest, journal.Mentions(e.named, journal.Refers)
	if m.refers {
		digest = e.key.Digest(digest)
	}
	if m.newRoot != m.Root {
		gone = append(gone, journal.RootMention(m.Source, m.Root))
	}
	b.Queue(`
		update crosswalk.messages set message_id = $2, root_message_id = nullif($3, ''), digest = $4,
			note = case when note = $5 then $6 else note end
		where id = $1`, m.Number, m.newID, m.newRoot, digest, m.Note, e.redact(m.Note))
	b.Queue(`update crosswalk.mentions set keys = array(select unnest(keys) except select unnest($2::bigint[])) where message = $1`,
		m.Number, gone)
}

func (e *erasure) redactBody(b *pgx.Batch, m *other, body *journal.Body) error {
	if body.Fault != "" {
		return nil
	}
	body.Data, body.MessageID, body.RootMessageID = nil, m.newID, m.newRoot
	// A finished message keeps the spelling that it came in.
	message.EmptyRefs(&body.Message, func(ref message.Reference) bool {
		ref.ID, _ = e.Config.Forms().SpellEach(ref.ID)
		return ref.Overlaps(e.named)
	})
	envelope, err := message.Encode(&body.Message)
	b.Queue(`update crosswalk.bodies set envelope = $2::text::json where id = $1`, m.Number, string(envelope))
	e.Config.Forms().SpellAll(&body.Message)
	journal.SetMentions(b, m.Number, &body.Message)
	return err
}

// restart takes an unfinished message from its run, which has read it as it was. One that was moving gets a new run.
func (e *erasure) restart(b *pgx.Batch, m *other, item *queue.Item) {
	numbers, now, reason, note := []int64{m.Number}, item.Status, item.Reason, e.redact(item.Note)
	switch {
	case m.asked:
		now, reason, note = status.Failed, status.DependencyTimeout, "its handler waits for an object that has been erased"
	case item.Status.Running():
		now, note = status.Received, ""
		queue.Retry(b, numbers, item.Forced)
	case item.Status == status.Failed && m.refers:
		note = "its reference to an erased object has been emptied; retry it to see whether it still fails"
	}
	// A webhook's call keeps its id, and gets a new key for its new body.
	b.Queue(`
		update crosswalk.items set external_id = $2, group_id = $3, status = $4, reason = $5, note = $6, suspects = null,
			handler_id = null, run_id = null, check_at = null, renewed = true,
			call_digest = case when call_digest is not null then '\x00'::bytea end
		where id = $1`, m.Number, message.Name(m.Source, m.newID), cmp.Or(m.newRoot, m.newID), now, reason, note)
	b.Queue(`delete from crosswalk.later_waits where item_id = $1`, m.Number)
	waits.Clear(b, m.Number)
}

// forgetExported removes the hashes by which a complete export knows the other objects' records, which named this one.
func (e *erasure) forgetExported(ctx context.Context, tx pgx.Tx) error {
	_, err := tx.Exec(ctx, `
		update crosswalk.export_members set record_hash = null, digest = null where ctid = any(array(
			select x.ctid from (select id, type, object_id from crosswalk.messages where id = any($1::bigint[]) offset 0) m
			cross join lateral (
				select system_id, entity_id from crosswalk.identifiers i where (i.type, i.object_id) = (m.type, m.object_id)
				union all select $2::text, m.object_id
				union all select sent ->> 'SystemID', sent ->> 'EntityID'
				from crosswalk.bodies b, json_array_elements(envelope -> 'Id') sent where b.id = m.id
			) k cross join lateral (
				select ctid from crosswalk.export_members x
				where (x.type, x.system_id, x.entity_id) = (m.type, k.system_id, k.entity_id) offset 0) x))`,
		e.otherNumbers(), e.Config.SystemID)
	return err
}

// redactAliases does for the names that a replay has remembered what redactEntry does for a message's own.
func (e *erasure) redactAliases(ctx context.Context, tx pgx.Tx) error {
	type alias struct {
		Source, MessageID string
		Digest            []byte
		Number            int64
	}
	numbers := e.otherNumbers()
	aliases, err := pg.All[alias](ctx, tx, `
		delete from crosswalk.replayed where message = any($1::bigint[]) returning source, message_id, digest, message`, numbers)
	if err != nil {
		return err
	}
	var b pgx.Batch
	for _, a := range aliases {
		m := e.others[slices.Index(numbers, a.Number)]
		if m.refers {
			a.Digest = e.key.Digest(a.Digest)
		}
		if m.newID != m.MessageID {
			a.MessageID = e.key.Name(a.Source, a.MessageID)
		}
		journal.Remember(&b, &message.Parsed{Message: message.Message{Source: a.Source, MessageID: a.MessageID}, Digest: a.Digest}, a.Number)
	}
	return pg.Send(ctx, tx, &b)
}

// removeMessages removes those about the object, and every record that named it.
func (e *erasure) removeMessages(ctx context.Context, tx pgx.Tx) error {
	numbers := e.ownNumbers()
	indexed, err := index.Remove(ctx, tx, numbers)
	if err != nil {
		return err
	}
	e.count("index entries", indexed)
	var b pgx.Batch
	e.counted(&b, "unfinished messages", `delete from crosswalk.items where id = any($1::bigint[])`, numbers)
	waits.Clear(&b, numbers...)
	b.Queue(`delete from crosswalk.signals where item_id = any($1::bigint[])`, append(e.otherNumbers(), numbers...))
	e.counted(&b, "records", `delete from crosswalk.records where id = any($1::bigint[])`, e.records)
	e.counted(&b, "records", `delete from crosswalk.records where failure = any($1::bigint[]) and failure is not null`, numbers)
	e.counted(&b, "bodies", `delete from crosswalk.bodies where id = any($1::bigint[])`, numbers)
	if err := pg.Send(ctx, tx, &b); err != nil {
		return err
	}
	e.count("messages", int64(len(numbers)))
	return journal.Forget(ctx, tx, numbers)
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
