package audit

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/owner"
	"github.com/crosswalk/crosswalk/internal/pg"
)

func init() {
	const asDone = owner.Untouched("an entry tells of things as they were")
	owner.Register(owner.Tables{
		Names: []string{"audit"}, Holds: "audit", Erase: owner.Erase{Finish: redact}, Merge: asDone, Respell: asDone,
		Retain: owner.Retain{Setting: "audit", Keep: func(r config.Retention) time.Duration { return time.Duration(r.Audit) }, Prune: pruneAudit},
	})
}

// Redaction is an entry as an erasure leaves it: with who did what and when, but not about whom.
type Redaction struct {
	ID                   int64
	Action, Why, Request string
	Details              Details
}

// Redactions returns the entries that an erasure changes.
func Redactions(ctx context.Context, db pg.DB, e *owner.Erasure) (changed []Redaction, _ error) {
	var ids []string
	for _, id := range e.Named.ID {
		ids = append(ids, id.String())
	}
	overlap := func(a, b []string) bool {
		return slices.ContainsFunc(a, func(s string) bool { return slices.Contains(b, s) })
	}
	err := pg.Each(ctx, db, func(r Redaction) error {
		d, why := r.Details, e.Redact(r.Why)
		d.Selection, d.File = e.Redact(d.Selection), e.Redact(d.File)
		d.Left = slices.DeleteFunc(slices.Clone(d.Left), func(left string) bool { return e.Redact(left) != left })
		switch {
		case d.Type == e.Named.Type && (overlap(d.Identifiers, ids) || overlap(append(slices.Clone(d.From), d.ObjectID), e.ObjectIDs)):
			d, why = Details{Type: d.Type, Selection: "(erased)"}, ""
		case d.Selection != r.Details.Selection:
			why = "" // It was written about one of the messages.
		case why == r.Why && d.File == r.Details.File && len(d.Left) == len(r.Details.Left):
			return nil
		}
		r.Details, r.Why = d, why
		changed = append(changed, r)
		return nil
	}, `
		select id, action, why, coalesce(request_id, ''), details from crosswalk.audit
		where details ->> 'type' = $1 and (
			details ->> 'object_id' = any($2::text[]) or details -> 'from' ?| $2::text[] or details -> 'identifiers' ?| $3::text[])
		or exists (
			select from unnest($4::text[]) word
			where strpos(concat_ws(' ', why, details ->> 'selection', details ->> 'file', details ->> 'left'), word) > 0)`,
		e.Named.Type, e.ObjectIDs, ids, e.Words)
	return changed, err
}

func redact(ctx context.Context, tx pgx.Tx, e *owner.Erasure) error {
	redactions, err := Redactions(ctx, tx, e)
	if err != nil {
		return err
	}
	var b pgx.Batch
	for _, r := range redactions {
		e.Counted(&b, "audit entries changed", `update crosswalk.audit set details = $2, why = $3 where id = $1`, r.ID, r.Details, r.Why)
	}
	return pg.Send(ctx, tx, &b)
}

// pruneAudit keeps the entry of a repair for a day, by which a repeated activity finds it done.
func pruneAudit(ctx context.Context, p owner.Pruning) (int64, error) {
	return p.Walk(ctx, "audit", `
		select id, at < now() - $2::interval, at < now() - $2::interval
			and (request_id is null or at < now() - interval '1 day')
		from crosswalk.audit a where id > $1 order by id limit $3`,
		func(tx pgx.Tx, ids []int64) (int64, error) {
			tag, err := tx.Exec(ctx, `delete from crosswalk.audit where id = any($1::bigint[])`, ids)
			return tag.RowsAffected(), err
		})
}
