package console

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/messageops"
)

var auditedActions = []string{
	"retry", "suspend", "discard", "replay", "link", "unlink", "merge", "unmerge", "split", "erase", "feed resend", "feed discard",
}

type auditPage struct {
	*ops.AuditPage
	Filter  audit.Filter
	Actions []choice
	Terms   []link
	Pager   pager
}

func (c *Console) audit(r *request) error {
	before, err := r.cursor()
	if err != nil {
		return err
	}
	f := audit.Filter{Type: r.Form.Get("type"), ObjectID: r.Form.Get("object"), Actor: r.Form.Get("who"), Action: r.Form.Get("action")}
	list, err := c.Ops.AuditPage(r.Context(), f, before, pageSize)
	if err != nil {
		return err
	}
	return c.show(r, "audit", "Audit", auditPage{
		AuditPage: list, Filter: f, Actions: choices(f.Action, auditedActions, actionName),
		Terms: filterTerms(r, []string{"type", "object"}), Pager: r.pagerAt(list.Next),
	})
}

func (c *Console) findAuditEntry(ctx context.Context, written string) (*audit.Entry, error) {
	missing := fmt.Errorf("audit entry %s was %w", written, ops.ErrNotFound)
	id, err := strconv.ParseInt(written, 10, 63)
	if err != nil {
		return nil, missing
	}
	list, err := c.Ops.AuditPage(ctx, audit.Filter{}, id+1, 1)
	if err != nil {
		return nil, err
	}
	if len(list.Entries) == 0 || list.Entries[0].ID != id {
		return nil, missing
	}
	return &list.Entries[0], nil
}

type auditEntryPage struct {
	*audit.Entry
	// Bulk is set for an action on messages.
	Bulk *messageops.Bulk
	Back string
}

// auditEntry is also where a person follows an action on many messages.
func (c *Console) auditEntry(r *request) error {
	entry, err := c.findAuditEntry(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	bulk, err := messageops.On(c.Ops).Bulk(r.Context(), entry.ID)
	if err != nil && !errors.Is(err, ops.ErrNotFound) {
		return err
	}
	if bulk != nil {
		// It was read later.
		entry.Changed, r.refresh = bulk.Changed, !bulk.Finished
	}
	p := auditEntryPage{Entry: entry, Bulk: bulk, Back: localAddress(r.Form.Get("back"))}
	return c.show(r, "audit-entry", fmt.Sprint("Audit entry ", entry.ID), p)
}
