package api

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/text"
)

// The kinds of finding.
const (
	Missing   = "missing"
	Extra     = "extra"
	Different = "different"
)

// Finding is one way in which a target is not as our objects are.
type Finding struct {
	Kind string `json:"kind"`
	Type string `json:"type"`
	// ID is the target's, if it has had a record. ObjectID is ours, if we know the record.
	ID       string   `json:"id,omitempty"`
	ObjectID string   `json:"object_id,omitempty"`
	Fields   []string `json:"fields,omitempty"`
}

func (f Finding) orNone(found bool) Finding {
	if !found {
		return Finding{}
	}
	return f
}

// Reconciled is the last comparison of a target with our objects.
type Reconciled struct {
	Target string    `json:"target"`
	Began  time.Time `json:"began"`
	// Records counts those that the target has listed.
	Records   int64  `json:"records"`
	Missing   int64  `json:"missing"`
	Extra     int64  `json:"extra"`
	Different int64  `json:"different"`
	Repaired  bool   `json:"repaired"`
	Problem   string `json:"problem,omitempty"`
	// Findings has the first thousand.
	Findings []Finding `json:"findings"`
}

// Found counts all findings.
func (r *Reconciled) Found() int64 { return r.Missing + r.Extra + r.Different }

func (r *Reconciled) save(ctx context.Context, tx pgx.Tx) error {
	var b pgx.Batch
	b.Queue(`
		insert into crosswalk.reconciliations (target, began, records, repaired, problem) values ($1, $2, $3, $4, $5)
		on conflict (target) do update set began = $2, ended = now(), records = $3, repaired = $4, problem = $5`,
		r.Target, r.Began, r.Records, r.Repaired, text.Clip(r.Problem, longestNote))
	b.Queue(`delete from crosswalk.findings where system_id = $1`, r.Target)
	for _, f := range r.Findings {
		b.Queue(`insert into crosswalk.findings values ($1, $2, $3, $4, $5, coalesce($6::text[], '{}')) on conflict do nothing`,
			f.Type, r.Target, f.ID, f.ObjectID, f.Kind, f.Fields)
	}
	return pg.Send(ctx, tx, &b)
}

// LastReconciled returns nil for a target that has never been compared.
func LastReconciled(ctx context.Context, db pg.DB, target string) (*Reconciled, error) {
	r := &Reconciled{Target: target}
	err := db.QueryRow(ctx, `
		select began, records, repaired, problem, f.* from crosswalk.reconciliations cross join lateral (
			select count(*) filter (where kind = $2), count(*) filter (where kind = $3), count(*) filter (where kind = $4)
			from crosswalk.findings where system_id = $1) f
		where target = $1`, target, Missing, Extra, Different).Scan(&r.Began, &r.Records, &r.Repaired, &r.Problem, &r.Missing, &r.Extra, &r.Different)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil //nolint:nilnil // There is none.
	}
	findings, unread := pg.All[Finding](ctx, db, `
		select kind, type, entity_id, object_id, fields from crosswalk.findings where system_id = $1 order by kind, type, entity_id limit 1000`, target)
	r.Findings = append([]Finding{}, findings...)
	return r, cmp.Or(err, unread)
}
