package ops

import (
	"cmp"
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Author is who asks for a change, and why.
type Author = audit.Author

// Audit streams what operators did, newest first. Unless objectID is empty, it keeps what concerns that object.
// A limit of 0 means all.
func (o *Ops) Audit(ctx context.Context, objectID string, limit int, emit func(audit.Entry) error) error {
	return audit.List(ctx, o.Pool, audit.Filter{ObjectID: objectID}, limit, emit)
}

// AuditPage is a page of the audit trail.
type AuditPage struct {
	Entries []audit.Entry `json:"entries"`
	// Next is the value of before for the next page, if there is one.
	Next int64 `json:"next,omitempty"`
}

// AuditPage returns the newest entries that pass a filter and have an id below before. A before of 0 is no bound.
func (o *Ops) AuditPage(ctx context.Context, f audit.Filter, before int64, limit int) (*AuditPage, error) {
	if err := cmp.Or(CheckLimit(limit), CheckTexts(f.Type, f.ObjectID, f.Actor, f.Action)); err != nil {
		return nil, err
	}
	f.Before = before
	return Read(ctx, o, func(tx pgx.Tx) (*AuditPage, error) { return AuditPageIn(ctx, tx, f, limit) })
}

// AuditPageIn reads a page of the audit trail in the caller's transaction.
func AuditPageIn(ctx context.Context, db pg.DB, f audit.Filter, limit int) (*AuditPage, error) {
	p := &AuditPage{Entries: []audit.Entry{}}
	err := audit.List(ctx, db, f, limit+1, func(e audit.Entry) error { p.Entries = append(p.Entries, e); return nil })
	if len(p.Entries) > limit {
		p.Entries, p.Next = p.Entries[:limit], p.Entries[limit-1].ID
	}
	return p, err
}

// Audited records a change that has no transaction to share with its entry. change returns how much it has changed.
func (o *Ops) Audited(ctx context.Context, by Author, action string, d audit.Details, change func() (int64, error)) error {
	id, err := audit.Record(ctx, o.Pool, by, action, d, "")
	if err != nil {
		return err
	}
	changed, err := change()
	ctx = context.WithoutCancel(ctx)
	if err != nil && changed == 0 {
		return errors.Join(err, audit.Withdraw(ctx, o.Pool, id))
	}
	return errors.Join(err, audit.Count(ctx, o.Pool, id, changed))
}
