package identity

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// The database records the form that each system's ids are stored in. A process that is configured with another would
// miss the objects that it has, and create them again.

// FormError says that a process spells a system's ids otherwise than the database does.
type FormError struct {
	System             string
	Stored, Configured message.Form
}

func (e *FormError) Error() string {
	return fmt.Sprintf("systems.%s.form is %s here, and %s for the stored ids; "+
		"run 'starter ids rewrite' with the new configuration, and then put that in force",
		e.System, cmp.Or(e.Configured, "not set"), cmp.Or(e.Stored, "not set"))
}

// FormChanges lists the systems whose stored form is not the configured one. Until the transaction ends, no rewrite begins.
func FormChanges(ctx context.Context, db pg.DB, configured message.Forms) (changes []FormError, err error) {
	stored := message.Forms{}
	type row struct {
		System string
		Form   message.Form
	}
	var b pgx.Batch
	pg.QueueFence(ctx, &b)
	pg.QueueEach(&b, func(r row) error { stored[r.System] = r.Form; return nil }, `select system_id, form from crosswalk.forms`)
	err = pg.Send(ctx, db, &b)
	systems := maps.Clone(stored)
	maps.Copy(systems, configured)
	for _, system := range slices.Sorted(maps.Keys(systems)) {
		if stored[system] != configured[system] {
			changes = append(changes, FormError{System: system, Stored: stored[system], Configured: configured[system]})
		}
	}
	return changes, err
}

// CheckForms is for whoever is about to store identifiers. It returns a *FormError if they would be spelt wrongly.
func CheckForms(ctx context.Context, db pg.DB, configured message.Forms) error {
	changes, err := FormChanges(ctx, db, configured)
	if err != nil || len(changes) == 0 {
		return err
	}
	return &changes[0]
}

// LockForms keeps out all who store or apply messages, until the transaction ends.
func LockForms(ctx context.Context, tx pgx.Tx) error {
	if _, err := tx.Exec(ctx, `lock table crosswalk.forms`); err != nil {
		return err
	}
	keys := make([]int64, typeLockCount)
	for i := range keys {
		keys[i] = typeLock(int64(i))
	}
	return pg.LockAll(ctx, tx, nil, keys)
}

// SetForm records a system's form.
func SetForm(ctx context.Context, tx pgx.Tx, system string, form message.Form) error {
	var b pgx.Batch
	b.Queue(`delete from crosswalk.forms where system_id = $1`, system)
	b.Queue(`insert into crosswalk.forms select $1::text, $2::text where $2 <> ''`, system, form)
	return pg.Send(ctx, tx, &b)
}

// Collision is an id that several objects had, each in another spelling.
type Collision struct {
	Type      string   `json:"type"`
	System    string   `json:"system"`
	Entity    string   `json:"entity"`
	ObjectIDs []string `json:"object_ids"`
}

// Collisions returns those among the new ids in pg_temp.spellings.
func Collisions(ctx context.Context, tx pgx.Tx, system string) ([]Collision, error) {
	return pg.All[Collision](ctx, tx, `
		select type, system_id, entity_id, array_agg(object_id order by object_id) from crosswalk.identifiers
		where system_id = $1 and entity_id in (select new from pg_temp.spellings)
		group by 1, 2, 3 having count(*) > 1 order by 1, 3`, system)
}
