package api

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/pg"
)

// Leave is for an erasure, which then deletes the objects' own rows. It keeps them from being sent, frees those that
// wait for them, and takes out the replies that quote one of the words. It returns their creates that are not settled.
func Leave(ctx context.Context, tx pgx.Tx, typ string, objectIDs, words []string) (creating []Key, _ error) {
	var b pgx.Batch
	b.Queue(`select from crosswalk.unsent where type = $1 and object_id = any($2::text[]) for update`, typ, objectIDs)
	pg.QueueEach(&b, func(k Key) error { creating = append(creating, k); return nil }, `
		select type, object_id, target from crosswalk.unsent
		where type = $1 and object_id = any($2::text[]) and create_number is not null`, typ, objectIDs)
	b.Queue(`
		update crosswalk.unsent set parent_type = null, parent_id = null,
			status = case status when 'waiting' then 'due' else status end, note = case status when 'waiting' then '' else note end
		where parent_type = $1 and parent_id = any($2::text[])`, typ, objectIDs)
	b.Queue(`
		update crosswalk.unsent set note = '(erased)', ring_refusal = ''
		where note <> '' and exists (select from unnest($1::text[]) word where strpos(note || ring_refusal, word) > 0)`, words)
	err := pg.Send(ctx, tx, &b)
	return creating, err
}

// InLine says whether an object is still to be sent, whether that is for an erasure, and whether it has met trouble.
type InLine struct{ Any, Erasing, Failing bool }

// Keeps reports whether a target has a record of an object, and whether anything is still to be sent there.
func Keeps(ctx context.Context, db pg.DB, k Key) (hasRecord bool, l InLine, err error) {
	err = db.QueryRow(ctx, `
		select exists (`+recordsOf+`), count(*) > 0, count(*) filter (where wish = $4) > 0, count(*) filter (where note <> '') > 0
		from crosswalk.unsent where`+isKey, k.args(erase)...).Scan(&hasRecord, &l.Any, &l.Erasing, &l.Failing)
	return hasRecord, l, err
}

// DeleteThere has the workers delete an object's records at a target, whether or not the object is deleted.
func DeleteThere(b *pgx.Batch, k Key) { enqueue(b, k, erase) }
