package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/identity/erased"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/queue/waits"
	"github.com/crosswalk/crosswalk/internal/text"
)

// inOrder puts first the record that updates and references go to: the preferred one or, after a merge, the kept object's own.
const inOrder = ` order by preferred desc, audit_id nulls first, created_at, entity_id`

// recordsOf is a query for the ids of an object's records at a target, by Key.args.
var recordsOf = records("$1", "$2", "$3")

// records is recordsOf for SQL expressions.
func records(typ, objectID, target string) string {
	return `
		select entity_id from crosswalk.identifiers i
		where (i.type, i.object_id) = (` + typ + `, ` + objectID + `) and i.system_id || '' = ` + target + ` and not exists (
			select from crosswalk.deleted_records d where (d.type, d.system_id, d.entity_id) = (i.type, i.system_id, i.entity_id) offset 0)
		` + inOrder
}

func markDeleted(b *pgx.Batch, typ string, id message.Identifier) {
	b.Queue(`insert into crosswalk.deleted_records values ($1, $2, $3) on conflict do nothing`, typ, id.SystemID, id.EntityID)
}

func markLive(b *pgx.Batch, typ string, id message.Identifier) {
	b.Queue(`delete from crosswalk.deleted_records where (type, system_id, entity_id) = ($1, $2, $3)`, typ, id.SystemID, id.EntityID)
}

// Identifier checks a target's id as a message's would be, and brings it to the system's form.
func Identifier(cfg *config.Config, target, written string) (message.Identifier, error) {
	rules := cfg.Rules()
	id, err := rules.Identifier(target, written)
	if err != nil {
		return id, err
	}
	return id, rules.CheckWord(id)
}

// TakenError says that a target's id leads to another object.
type TakenError struct {
	ID        message.Identifier
	Type      string
	ObjectIDs []string
}

func (e *TakenError) Error() string {
	return fmt.Sprintf("its record %s is that of %s %s; merge the two, or unlink the id, and resend",
		e.ID, e.Type, text.List(e.ObjectIDs, 5))
}

// learn stores the id that a job has got, and returns the ending that follows.
func (j *job) learn(ctx context.Context, tx pgx.Tx, e ending) (ending, error) {
	err := link(ctx, tx, j.config, j.Key, *e.id)
	taken, isTaken := errors.AsType[*TakenError](err)
	if isTaken && cmp.Or(j.CreateKey, j.created) == "" {
		// After an unmerge, the other object's record has the value that find asks by until that object has been sent.
		due, failure := pg.Column[bool](ctx, tx, `
			select true from crosswalk.unsent where (type, target, status) = ($1, $2, 'due') and object_id = any($3::text[])`,
			j.Type, j.Target, taken.ObjectIDs)
		if failure != nil || len(due) > 0 || j.Failures == 0 {
			return j.retry(err.Error()), failure
		}
	}
	if isTaken || errors.Is(err, erased.Err) {
		// The record is known here, so no message about it needs to wait.
		return ending{status: Refused, note: err.Error(), answer: e.answer, settled: true}, nil
	}
	if err != nil {
		return e, err
	}
	// A worker that has lost its lease leaves the rest to whoever has the object now.
	_, err = tx.Exec(ctx, `update crosswalk.unsent set changed = true where`+isKey+`and lease is distinct from $4`, j.leased()...)
	return e, err
}

// link gives an object a target's id under the engine's locks, and wakes the messages and objects that wait for it.
func link(ctx context.Context, tx pgx.Tx, cfg *config.Config, k Key, id message.Identifier) error {
	if err := identity.CheckForms(ctx, tx, cfg.Forms()); err != nil {
		return err
	}
	ids, record := identity.Known(cfg.SystemID), message.Message{Type: k.Type, ID: []message.Identifier{id}}
	locks, err := ids.Lock(ctx, tx, &record)
	if err != nil {
		return err
	}
	kept, err := erased.Check(ctx, tx, cfg.Forms(), erased.Of(k.Type, id))
	if err != nil || len(kept) > 0 {
		return cmp.Or(err, erased.Err)
	}
	object, known, err := identity.Follow(ctx, tx, k.Type, k.ObjectID)
	if err != nil {
		return err
	}
	var subject identity.Resolution
	for covered := false; !covered; {
		found, err := ids.Find(ctx, tx, record.Subject())
		if err != nil {
			return err
		}
		subject = found[0]
		own := identity.Resolution{Type: k.Type, Verdict: identity.Found, Object: object}
		if covered, err = locks.Cover(ctx, tx, []*identity.Resolution{&subject, &own}); err != nil {
			return err
		}
	}
	if others := subject.ObjectIDs(); len(others) > 0 && !slices.Contains(others, object.ID) {
		return &TakenError{ID: id, Type: k.Type, ObjectIDs: others}
	}
	// An object that was erased during the call is in neither table, and must not come back.
	unsent, err := pg.Column[bool](ctx, tx, `select true from crosswalk.unsent where`+isKey, k.args()...)
	if err != nil || !known && len(unsent) == 0 {
		return err
	}
	var b pgx.Batch
	identity.Know(&b, k.Type, object.ID)
	identity.Learn(&b, []identity.Learning{{Subject: &subject, Object: object}})
	markLive(&b, k.Type, id)
	// Others may refer to an earlier record of the object.
	b.Queue(`
		update crosswalk.unsent set repoint = true, changed = true where`+isKey+`and (repoint or exists (
			select from crosswalk.identifiers where (type, object_id) = ($1, $2) and system_id || '' = $3 and entity_id <> $4))`,
		k.args(id.EntityID)...)
	waits.Announce(&b, waits.Change{Type: k.Type, ObjectID: object.ID})
	waits.WakeUnheld(&b, subject.Reference())
	b.Queue(wake+`where (parent_type, parent_id, target) = ($1, $2, $3) and status = 'waiting'`, k.args()...)
	return pg.Send(ctx, tx, &b)
}

// RecordsOf returns the target's ids of an object's records.
func RecordsOf(ctx context.Context, db pg.DB, k Key) ([]string, error) {
	return pg.Column[string](ctx, db, recordsOf, k.args()...)
}
