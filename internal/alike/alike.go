// Package alike stores what finding look-alikes needs: the objects that are due, their profiles and keys, and the pairs.
// The rules are in weigh, and ops/lookalike does the work.
package alike

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/alike/weigh"
	"github.com/crosswalk/crosswalk/internal/identity/due"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Looks finds the work that is waiting.
var Looks = []string{
	due.Alike.Any(),
	`from crosswalk.alike_pairs where status in ('sure', 'accepted') order by type, turn`,
}

// Lock is for whoever writes a type's profiles or pairs. The type's own lock must not be asked for after it.
func Lock(ctx context.Context, tx pgx.Tx, typ string) error { return pg.Lock(ctx, tx, "alike", typ) }

// TryLock is Lock without the wait.
func TryLock(ctx context.Context, tx pgx.Tx, typ string) (bool, error) {
	return pg.TryLock(ctx, tx, "alike", typ)
}

// State is how far a type has got.
type State struct {
	Settings string
	// Model is nil until the first scan.
	Model   *weigh.Model
	Objects int
	// Scan names the one that is under way.
	Scan   string
	voided []int64
}

// ReadState returns the zero State for a type that has none.
func ReadState(ctx context.Context, db pg.DB, typ string) (s State, err error) {
	var model []byte
	err = db.QueryRow(ctx, `select settings, model, objects, coalesce(scan, ''), voided from crosswalk.alike_types where type = $1`, typ).
		Scan(&s.Settings, &model, &s.Objects, &s.Scan, &s.voided)
	if errors.Is(err, pgx.ErrNoRows) {
		return s, nil
	}
	if err != nil || model == nil {
		return s, err
	}
	if err = json.Unmarshal(model, &s.Model); err == nil {
		s.Model.Ready()
	}
	slices.Sort(s.voided)
	return s, err
}

// Voided reports whether the scan may have read of an object what no longer holds.
func (s *State) Voided(objectID string) bool {
	_, found := slices.BinarySearch(s.voided, pg.LockKey(objectID))
	return found
}

// BeginScan makes a scan the one that may write. All that is due by now is its to look at, and so is what it returns.
func BeginScan(ctx context.Context, tx pgx.Tx, typ, scan string) (covered due.Taken, err error) {
	if err := Lock(ctx, tx, typ); err != nil {
		return covered, err
	}
	_, err = tx.Exec(ctx, `
		insert into crosswalk.alike_types (type, scan) values ($1, $2)
		on conflict (type) do update set scan = $2, voided = '{}'`, typ, scan)
	if err != nil {
		return covered, err
	}
	return due.Alike.All(ctx, tx, typ)
}

// EndScan stores what a scan has learnt.
func EndScan(b *pgx.Batch, typ, settings string, model *weigh.Model) error {
	raw, err := json.Marshal(model)
	b.Queue(`update crosswalk.alike_types set settings = $2, model = $3::text::json, scan = null, voided = '{}' where type = $1`,
		typ, settings, string(raw))
	return err
}

// Types returns those that have anything stored, but for pairs.
func Types(ctx context.Context, db pg.DB) ([]string, error) {
	scanned, err := pg.Column[string](ctx, db, `select type from crosswalk.alike_types`)
	waiting, failure := due.Alike.Types(ctx, db)
	return append(scanned, waiting...), cmp.Or(err, failure)
}

// Clear removes all of a type but the pairs that are settled.
func Clear(ctx context.Context, tx pgx.Tx, typ string) error {
	if err := Lock(ctx, tx, typ); err != nil {
		return err
	}
	var b pgx.Batch
	for _, table := range []string{"alike_types", "alike_profiles", "alike_keys"} {
		b.Queue(`delete from crosswalk.`+table+` where type = $1`, typ)
	}
	b.Queue(`delete from crosswalk.alike_pairs where type = $1 and status not in ('joined', 'apart')`, typ)
	waiting, err := due.Alike.All(ctx, tx, typ)
	return cmp.Or(err, pg.Send(ctx, tx, &b), waiting.Done(ctx, tx))
}

// Holds is the SQL for whether an object may yet turn out to be a duplicate. Its arguments are expressions.
func Holds(typ, objectID string) string {
	open := func(side string) string {
		return ` or exists (select from crosswalk.alike_pairs p where (p.type, p.` + side + `) = (` + typ + `, ` + objectID + `)
			and p.status not in ('joined', 'apart') offset 0)`
	}
	return `(not exists (select from crosswalk.alike_profiles p where (p.type, p.object_id) = (` + typ + `, ` + objectID + `)
		and looked offset 0)` + open("a") + open("b") + `)`
}

// Releases is the SQL for whether an object that was held back need be no longer. types has those with alike.
func Releases(typ, objectID, types string) string {
	return `(` + typ + ` <> all(` + types + `::text[]) or not ` + Holds(typ, objectID) + ` or exists (
		select from crosswalk.objects o where (o.type, o.object_id) = (` + typ + `, ` + objectID + `) and (deleted or merged_into is not null) offset 0))`
}
