package httpapi

import (
	"slices"
	"strconv"

	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/messageops"
	"github.com/crosswalk/crosswalk/internal/ops/revision"
	"github.com/crosswalk/crosswalk/internal/ops/systemops"
	"github.com/crosswalk/crosswalk/internal/web/access"
)

type whoami struct {
	Name   string         `doc:"As the audit trail has it." json:"name"`
	Way    access.Way     `json:"way"`
	Rights []access.Right `json:"rights"`
}

type checks struct {
	Checks []systemops.Checked `json:"checks"`
}

func overviewRoutes() []operation {
	return []operation{
		get("me", "Who is asking, and with which rights", func(c *call) (whoami, error) {
			rights := []access.Right{access.Send, access.Read, access.Operate, access.Erase}
			rights = slices.DeleteFunc(rights, func(r access.Right) bool { return !c.caller.May(r) })
			return whoami{Name: c.caller.Name, Way: c.caller.Way, Rights: rights}, nil
		}),
		get("overview", "What needs a person, and messages over time", func(c *call) (*systemops.Dashboard, error) {
			days, err := c.flag("days")
			if err != nil {
				return nil, err
			}
			return systemops.On(c.Ops).Dashboard(c.ctx, days)
		}).with("days"),
		get("status", "Exact counts of everything, which take longer as the database grows",
			func(c *call) (systemops.Overview, error) { return systemops.On(c.Ops).Status(c.ctx) }),
		get("revisions", "Who put which configuration in force, newest first", func(c *call) (first[revision.Entry], error) {
			_, limit, err := c.paging()
			if err != nil {
				return first[revision.Entry]{}, err
			}
			return take(limit, func(emit func(revision.Entry) error) error { return systemops.On(c.Ops).Revisions(c.ctx, emit) })
		}).with("limit"),
		get("known", "The types, sources and systems that have been met", func(c *call) (messageops.Known, error) { return messageops.On(c.Ops).Known(c.ctx) }),
		get("audit", "Who changed what, newest first", auditPage).with("type", "object", "actor", "action", "before", "limit"),
		get("actions/{audit_id}", "How far a retry, suspend, discard or replay has got", func(c *call) (*messageops.Bulk, error) {
			id, err := strconv.ParseInt(c.path("audit_id"), 10, 64)
			if err != nil {
				return nil, badf("an audit entry's id is a whole number")
			}
			return messageops.On(c.Ops).Bulk(c.ctx, id)
		}),
		ask("check", "Try the worker's configuration and each of its connections",
			func(c *call, _ struct{}) (checks, error) { return checks{systemops.On(c.Ops).Check(c.ctx)}, nil }).needing(access.Operate),
	}
}

func auditPage(c *call) (*ops.AuditPage, error) {
	before, limit, err := c.paging()
	if err != nil {
		return nil, err
	}
	q := c.query
	f := audit.Filter{Type: q.Get("type"), ObjectID: q.Get("object"), Actor: q.Get("actor"), Action: q.Get("action")}
	return c.AuditPage(c.ctx, f, before, limit)
}
