package console

import (
	"cmp"
	"fmt"

	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/messageops"
	"github.com/crosswalk/crosswalk/internal/ops/undo"
)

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
	f.Types, f.Own = r.caller.Sees(), r.caller.Name
	list, err := c.Ops.AuditPage(r.Context(), f, before, pageSize)
	actions, failure := audit.Actions(r.Context(), c.Ops.Pool)
	if err := cmp.Or(err, failure); err != nil {
		return err
	}
	return c.show(r, "audit", "Audit", auditPage{
		AuditPage: list, Filter: f, Actions: choices(f.Action, actions, actionName),
		Terms: filterTerms(r, []string{"type", "object"}), Pager: r.pagerAt(list.Next),
	})
}

type auditEntryPage struct {
	Report *report
	Back   string
	// NotUndone has what an undo could not take back.
	NotUndone []undo.Left
}

// auditEntry is also where a person follows an action on many messages.
func (c *Console) auditEntry(r *request) error {
	done, err := c.reportOf(r, r.PathValue("id"))
	if err != nil {
		return err
	}
	p := auditEntryPage{Report: done, Back: localAddress(r.Form.Get("back"))}
	if r.refresh = done.UnderWay; done.Bulk != nil && (done.Action == undo.Undo || done.Action == undo.Redo) {
		undone, err := messageops.On(c.Ops).UndoProgress(r.Context(), done.ID)
		if p.NotUndone = undone.Left[:min(len(undone.Left), pageSize)]; err != nil {
			return err
		}
	}
	return c.show(r, "audit-entry", fmt.Sprint("Audit entry ", done.ID), p)
}
