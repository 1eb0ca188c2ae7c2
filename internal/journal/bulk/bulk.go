// Package bulk keeps what an action on many messages or records has yet to reach, so that a worker can finish it.
package bulk

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/owner"
	"github.com/crosswalk/crosswalk/internal/pg"
)

func init() {
	const numbers = owner.Untouched("they hold only numbers")
	owner.Register(owner.Tables{
		Names: []string{"bulk_actions", "pending_actions", "left_by_undo"}, Holds: "audit",
		// A refusal may quote the row that it is about.
		Erase: owner.Erase{Remove: owner.Batched(func(b *pgx.Batch, e *owner.Erasure) {
			b.Queue(`
				update crosswalk.left_by_undo set why = '(erased)'
				where message = any($1::bigint[]) or exists (select from unnest($2::text[]) word where strpos(why, word) > 0)`, e.Removed, e.Words)
		})},
		Merge: numbers, Respell: numbers,
		Retain: owner.Retain{Before: owner.Needs{"audit": owner.Those(`
			select id from unnest($1::bigint[]) id where exists (select from crosswalk.pending_actions where audit_id = id offset 0)`)}},
	})
}

// Due is the probe's look for an unfinished action.
const Due = `from crosswalk.pending_actions order by audit_id`

// Pending is a query for the number and status of all that the action $1 has yet to reach.
const Pending = `select item_id, status from crosswalk.pending_actions where audit_id = $1`

// Submit writes down what a query selects, as numbers and statuses, and counts it. through is a replay's mapping.
func Submit(ctx context.Context, tx pgx.Tx, auditID int64, through, query string, args pgx.NamedArgs) (selected int64, err error) {
	args["audit"], args["through"] = auditID, through
	err = tx.QueryRow(ctx, `
		with pending as (insert into crosswalk.pending_actions select @audit::bigint, * from (`+query+`) s returning 1)
		insert into crosswalk.bulk_actions (audit_id, selected, through) select @audit, count(*), @through from pending returning selected`,
		args).Scan(&selected)
	return selected, err
}

// Oldest returns the audit entry of the oldest unfinished action of one of some kinds, or 0.
func Oldest(ctx context.Context, db pg.DB, actions ...string) (auditID int64, err error) {
	err = db.QueryRow(ctx, `
		select coalesce(min(id), 0) from (`+pg.Distinct("audit_id", "crosswalk.pending_actions", "true")+`) p
		join crosswalk.audit on id = audit_id where action = any($1::text[])`, actions).Scan(&auditID)
	return auditID, err
}

// Entry is a message or a record, with the status in which it was selected.
type Entry struct {
	Number int64
	Status status.Status
}

// Next returns the first that an action has yet to reach.
func Next(ctx context.Context, db pg.DB, auditID int64, most int) ([]Entry, error) {
	return pg.All[Entry](ctx, db, Pending+` order by item_id limit $2`, auditID, most)
}

// Numbers returns those of the entries.
func Numbers(entries []Entry) []int64 {
	numbers := make([]int64, len(entries))
	for i, e := range entries {
		numbers[i] = e.Number
	}
	return numbers
}

// MostExamples is how many of those that were refused are remembered.
const MostExamples = 10

// Reach notes that an action has dealt with some numbers, of which it had to refuse a few.
func Reach(ctx context.Context, tx pgx.Tx, auditID int64, numbers, refused []int64) error {
	_, err := tx.Exec(ctx, `
		with reached as (
			delete from crosswalk.pending_actions where audit_id = $1 and item_id = any($2::bigint[]) returning item_id
		), bad as (select item_id from reached where item_id = any($3::bigint[]) order by 1)
		update crosswalk.bulk_actions
		set refused = refused + (select count(*) from bad), examples = (examples || array(table bad))[:$4]
		where audit_id = $1 and exists (table bad)`, auditID, numbers, refused, MostExamples)
	return err
}

// Progress is how far an action has got. A replay counts records, and the others messages.
type Progress struct {
	AuditID int64     `json:"audit_id"`
	At      time.Time `json:"at"`
	audit.Author
	Action    string `json:"action"`
	Selection string `json:"selection"`
	Selected  int64  `json:"selected"`
	Reached   int64  `json:"reached"`
	// Changed is less than Reached if messages had moved on, or records map to the same as before.
	Changed int64 `json:"changed"`
	// Refused counts the records that their mapping cannot take.
	Refused int64 `json:"refused"`
}

// ProgressOf returns nil if none is kept.
func ProgressOf(ctx context.Context, db pg.DB, auditID int64) (*Progress, error) {
	return pg.First[Progress](ctx, db, `
		select id, at, actor, why, action, coalesce(details ->> 'selection', ''), selected,
			selected - (select count(*) from crosswalk.pending_actions where audit_id = $1), changed, refused
		from crosswalk.audit join crosswalk.bulk_actions on audit_id = id where id = $1`, auditID)
}

// Options returns what an action was submitted with, and the first numbers that it has refused.
func Options(ctx context.Context, db pg.DB, auditID int64) (through string, refused []int64, err error) {
	err = db.QueryRow(ctx, `select through, examples from crosswalk.bulk_actions where audit_id = $1`, auditID).Scan(&through, &refused)
	return through, refused, err
}
