package repair

import (
	"context"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/owner"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Rewritten is what bringing the stored ids to their forms did, or would do.
type Rewritten struct {
	// Systems lists those whose form has changed.
	Systems []string `json:"systems"`
	// Changed counts the ids that got another spelling.
	Changed int64 `json:"changed"`
	// Collisions lists the ids that now lead to several objects.
	Collisions []identity.Collision `json:"collisions"`
	// Misfits counts the ids that have no such form. They stay, and messages that carry them are refused.
	Misfits        int64    `json:"misfits"`
	MisfitExamples []string `json:"misfit_examples,omitempty"`
	AuditID        int64    `json:"audit_id,omitempty"`
}

var errDryRun = errors.New("only a dry run")

// Rewrite brings the stored ids to the configured forms, in one transaction during which no message is stored or applied.
func Rewrite(ctx context.Context, pool *pgxpool.Pool, forms message.Forms, by audit.Author, dryRun bool) (Rewritten, error) {
	r, err := pg.FromTx(ctx, pool, func(tx pgx.Tx) (Rewritten, error) {
		r := Rewritten{Systems: []string{}, Collisions: []identity.Collision{}}
		if err := identity.LockForms(ctx, tx); err != nil {
			return r, err
		}
		changes, err := identity.FormChanges(ctx, tx, forms)
		if err != nil || len(changes) == 0 {
			return r, err
		}
		for _, c := range changes {
			r.Systems = append(r.Systems, c.System)
			// Whole tables are read, for which the planner knows best.
			err := pg.Unpinned(ctx, tx, 0, pg.LockKey("rewrite"), func() error { return r.system(ctx, tx, c.System, c.Configured) })
			if err != nil {
				return r, err
			}
		}
		if err := owner.FinishRespelling(ctx, tx, forms); err != nil {
			return r, err
		}
		if dryRun {
			return r, errDryRun
		}
		details := audit.Details{Selection: "the ids of " + strings.Join(r.Systems, ", ")}
		if r.AuditID, err = audit.Record(ctx, tx, by, "rewrite", details, ""); err != nil {
			return r, err
		}
		return r, audit.Count(ctx, tx, r.AuditID, r.Changed)
	})
	if errors.Is(err, errDryRun) {
		err = nil
	}
	return r, err
}

// newForms sorts the systems whose form has changed by whether they have an id stored.
func newForms(ctx context.Context, db pg.DB, forms message.Forms) (empty, filled []identity.FormError, err error) {
	changes, err := identity.FormChanges(ctx, db, forms)
	for _, c := range changes {
		var has bool
		if err := db.QueryRow(ctx, `select exists (`+owner.StoredIDs()+`)`, c.System).Scan(&has); err != nil {
			return nil, nil, err
		}
		if has {
			filled = append(filled, c)
		} else {
			empty = append(empty, c)
		}
	}
	return empty, filled, err
}

// CheckForms says whether a worker would refuse to start until a rewrite.
func CheckForms(ctx context.Context, db pg.DB, forms message.Forms) error {
	_, filled, err := newForms(ctx, db, forms)
	if err != nil || len(filled) == 0 {
		return err
	}
	return &filled[0]
}

// AdoptForms records the form of each system that has no id stored yet, so that a new database needs no rewrite.
func AdoptForms(ctx context.Context, pool *pgxpool.Pool, forms message.Forms) error {
	return pg.InTx(ctx, pool, func(tx pgx.Tx) error { return AdoptFormsIn(ctx, tx, forms) })
}

// AdoptFormsIn is AdoptForms in the caller's transaction.
func AdoptFormsIn(ctx context.Context, tx pgx.Tx, forms message.Forms) error {
	// This first look spares nearly every start the lock.
	if empty, _, err := newForms(ctx, tx, forms); err != nil || len(empty) == 0 {
		return err
	}
	if err := identity.LockForms(ctx, tx); err != nil {
		return err
	}
	empty, _, err := newForms(ctx, tx, forms)
	for _, c := range empty {
		if err := identity.SetForm(ctx, tx, c.System, c.Configured); err != nil {
			return err
		}
	}
	return err
}

func (r *Rewritten) system(ctx context.Context, tx pgx.Tx, system string, form message.Form) error {
	if err := r.listSpellings(ctx, tx, system, form); err != nil {
		return err
	}
	if err := owner.RespellSystem(ctx, tx, system); err != nil {
		return err
	}
	collisions, err := identity.Collisions(ctx, tx, system)
	if err != nil {
		return err
	}
	r.Collisions = append(r.Collisions, collisions...)
	if _, err := tx.Exec(ctx, `drop table pg_temp.spellings`); err != nil {
		return err
	}
	return identity.SetForm(ctx, tx, system, form)
}

// listSpellings fills a temporary table with each id that changes.
func (r *Rewritten) listSpellings(ctx context.Context, tx pgx.Tx, system string, form message.Form) error {
	var b pgx.Batch
	b.Queue(`create temporary table spellings (old text collate "C" primary key, new text collate "C" not null)`)
	b.Queue(`declare stored no scroll cursor for select distinct entity_id from (`+owner.StoredIDs()+`) ids`, system)
	if err := pg.Send(ctx, tx, &b); err != nil {
		return err
	}
	for {
		ids, err := pg.Column[string](ctx, tx, `fetch 10000 from stored`)
		if err != nil {
			return err
		}
		if len(ids) == 0 {
			_, err := tx.Exec(ctx, `close stored; analyze pg_temp.spellings`)
			return err
		}
		var old, spelt []string
		for _, id := range ids {
			switch formed, fits := form.Spell(id); {
			case !fits:
				r.misfit(system + ":" + id)
			case formed != id:
				old, spelt = append(old, id), append(spelt, formed)
			}
		}
		r.Changed += int64(len(old))
		if _, err := tx.Exec(ctx, `insert into pg_temp.spellings select * from unnest($1::text[], $2::text[])`, old, spelt); err != nil {
			return err
		}
	}
}

func (r *Rewritten) misfit(id string) {
	const examples = 20
	r.Misfits++
	if r.Misfits <= examples {
		r.MisfitExamples = append(r.MisfitExamples, id)
	}
}
