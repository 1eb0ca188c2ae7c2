// Package repair changes the id map for an operator. Each change locks its type, so it is safe
// beside running workers, and commits with its audit entry and its wake-ups.
package repair

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/crosswalk/crosswalk/internal/apply"
	"github.com/crosswalk/crosswalk/internal/choose"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/identity/erased"
	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/queue/waits"
	"github.com/crosswalk/crosswalk/internal/step"
	"github.com/crosswalk/crosswalk/internal/target/api"
	"github.com/crosswalk/crosswalk/internal/text"
)

// ErrRefused is in the error of a repair that makes no sense, and that no retry would change.
var ErrRefused = errors.New("refused")

func refusef(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrRefused, fmt.Sprintf(format, args...))
}

// change is the work of one repair, which is done with its type locked.
type change func(pgx.Tx, *step.Repaired) error

func locked(ctx context.Context, pool *pgxpool.Pool, cfg *config.Config, typ string, fn change) (step.Repaired, error) {
	return pg.FromTx(ctx, pool, func(tx pgx.Tx) (step.Repaired, error) {
		r := step.Repaired{Type: typ}
		if err := Lock(ctx, tx, cfg, typ); err != nil {
			return r, err
		}
		if err := fn(tx, &r); err != nil || r.AuditID == 0 {
			return r, err
		}
		return r, Account(ctx, tx, &r)
	})
}

// Account completes a repair's audit entry.
func Account(ctx context.Context, tx pgx.Tx, r *step.Repaired) error {
	return cmp.Or(audit.Count(ctx, tx, r.AuditID, r.Identifiers), audit.Follow(ctx, tx, r.AuditID, r.Numbers), audit.Leave(ctx, tx, r.AuditID, r.Left))
}

// Lock keeps messages and other repairs from a type, and from those that may refer to it.
func Lock(ctx context.Context, tx pgx.Tx, cfg *config.Config, typ string) error {
	if err := identity.CheckForms(ctx, tx, cfg.Forms()); err != nil {
		return err
	}
	if err := identity.LockTypes(ctx, tx, append(referringTypes(cfg, typ), typ)...); err != nil {
		return err
	}
	var b pgx.Batch
	choose.Writing(&b)
	return pg.Send(ctx, tx, &b)
}

// ifSeen makes a change only while the objects have the version that the operator saw, unless seen is empty.
func ifSeen(ctx context.Context, seen string, objectIDs []string, fn change) change {
	if seen == "" {
		return fn
	}
	return func(tx pgx.Tx, r *step.Repaired) error {
		now, err := identity.Version(ctx, tx, r.Type, objectIDs...)
		r.Stale = now != seen
		if err != nil || r.Stale {
			return err
		}
		return fn(tx, r)
	}
}

// wakeAffected wakes the messages that waited for the object, and those that carry the changed identifiers,
// whose place in line may now be another.
func wakeAffected(ctx context.Context, tx pgx.Tx, changed message.Reference, objectID string) error {
	claimants, err := queue.Claimants(ctx, tx, message.KeysOf(changed))
	if err != nil {
		return err
	}
	var b pgx.Batch
	waits.WakeNow(&b, claimants...)
	waits.Announce(&b, waits.Change{Type: changed.Type, ObjectID: objectID})
	return pg.Send(ctx, tx, &b)
}

// Edit is a link or an unlink. They call no handler, and so need no worker.
type Edit struct {
	// Row may lack the object of an unlink, unless the identifier is ambiguous.
	Row    identity.Row
	Unlink bool
	// Adopt lets a link name an object that Crosswalk has not met.
	Adopt bool
	// Seen, if set, is the version that the row's object must still have.
	Seen string
	By   audit.Author
}

// Run gives an object an identifier, or takes one off.
func (e Edit) Run(ctx context.Context, pool *pgxpool.Pool, cfg *config.Config) (step.Repaired, error) {
	return locked(ctx, pool, cfg, e.Row.Type, ifSeen(ctx, e.Seen, []string{e.Row.ID}, e.change(ctx, cfg)))
}

func (e Edit) change(ctx context.Context, cfg *config.Config) change {
	if e.Unlink {
		return removeIdentifier(ctx, cfg, e.By, e.Row)
	}
	return addIdentifier(ctx, cfg, e.By, e.Row, e.Adopt)
}

func addIdentifier(ctx context.Context, cfg *config.Config, by audit.Author, row identity.Row, adopt bool) change {
	return func(tx pgx.Tx, r *step.Repaired) error {
		barred, err := erasedRows(ctx, tx, cfg.Rules(), []identity.Row{row})
		if err != nil {
			return err
		}
		if barred[0] {
			return refusef("%v", erased.Err)
		}
		o, known, err := identity.Follow(ctx, tx, row.Type, row.ID)
		if err != nil {
			return err
		}
		targets, err := identity.Targets(ctx, tx, row.Type, row.Identifier)
		r.ObjectID = o.ID
		switch {
		case err != nil || slices.Contains(targets, o.ID):
			return err
		case len(targets) > 0:
			return refusef("%s leads to %s %s already; merge the objects, or unlink it first",
				row.Identifier, row.Type, text.List(targets, 5))
		case !known && !adopt:
			return refusef("Crosswalk has not met %s %s; if it is a row of your own table, add --adopt", row.Type, o.ID)
		}
		details := audit.Details{Type: row.Type, ObjectID: o.ID, Identifiers: []string{row.String()}}
		if r.AuditID, err = audit.Record(ctx, tx, by, "link", details, ""); err != nil {
			return err
		}
		if _, err := identity.Insert(ctx, tx, r.AuditID, []identity.Row{row}); err != nil {
			return err
		}
		r.Identifiers = 1
		return relinked(ctx, tx, cfg, by, row, r)
	}
}

func removeIdentifier(ctx context.Context, cfg *config.Config, by audit.Author, row identity.Row) change {
	return func(tx pgx.Tx, r *step.Repaired) error {
		targets, err := identity.Targets(ctx, tx, row.Type, row.Identifier)
		r.ObjectID = row.ID
		switch {
		case err != nil:
			return err
		case len(targets) == 0:
			return refusef("%s %s is not in the map", row.Type, row.Identifier)
		case row.ID == "" && len(targets) == 1:
			r.ObjectID = targets[0]
		case !slices.Contains(targets, row.ID):
			return refusef("%s leads to %s %s; name one of them", row.Identifier, row.Type, text.List(targets, 20))
		}
		details := audit.Details{Type: row.Type, From: []string{r.ObjectID}, Identifiers: []string{row.String()}}
		if r.AuditID, err = audit.Record(ctx, tx, by, "unlink", details, ""); err != nil {
			return err
		}
		if err := part(ctx, tx, cfg, row, r.ObjectID); err != nil {
			return err
		}
		if _, err := identity.Remove(ctx, tx, row.Type, row.Identifier, r.ObjectID); err != nil {
			return err
		}
		r.Identifiers = 1
		return relinked(ctx, tx, cfg, by, row, r)
	}
}

// relinked sees to what follows from a link or an unlink. They run without handlers, so a worker has to choose again.
func relinked(ctx context.Context, tx pgx.Tx, cfg *config.Config, by audit.Author, row identity.Row, r *step.Repaired) error {
	moved := message.Reference{Type: row.Type, ID: []message.Identifier{row.Identifier}}
	referrers, err := chooseReferrers(ctx, tx, cfg, moved)
	if err != nil {
		return err
	}
	states, err := choose.LoadObjects(ctx, tx, cfg.SystemID, row.Type, r.ObjectID)
	if err != nil {
		return err
	}
	if states[0].Remembered() || states[0].Stores(func(*choose.Contribution) bool { return true }) {
		referrers = slices.Insert(referrers, 0, apply.ChooseAgain(cfg, row.Type, r.ObjectID))
	}
	r.Numbers, err = apply.QueueRepairs(ctx, tx, cfg, apply.By(by.Actor, referrers), "")
	if err != nil {
		return err
	}
	r.Queued = len(r.Numbers)
	if err := api.Relinked(ctx, tx, cfg, api.Key{Type: row.Type, ObjectID: r.ObjectID, Target: row.SystemID}); err != nil {
		return err
	}
	return wakeAffected(ctx, tx, moved, r.ObjectID)
}

// part notes that an identifier leaves an object.
func part(ctx context.Context, tx pgx.Tx, cfg *config.Config, row identity.Row, objectID string) error {
	states, err := choose.LoadObjects(ctx, tx, cfg.SystemID, row.Type, objectID)
	if err != nil || !states[0].Remembered() && !cfg.Chooses(row.Type) {
		return err
	}
	var b pgx.Batch
	states[0].Part(&b, row.Identifier)
	if err := choose.Save(&b, states[0]); err != nil {
		return err
	}
	return pg.Send(ctx, tx, &b)
}
