// Package erased keeps a keyed hash of each erased identifier, so that it can be refused without being stored.
package erased

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/text"
)

// Err refuses an identifier that has been erased. It does not say which, since it may be logged.
var Err = errors.New("the object has been erased, and is kept out until 'starter erasures lift'")

// gate is shared by all who store identifiers, and an erasure takes it alone.
var gate = pg.LockKey("erasure")

// Key makes the hashes. It is nil in a database that has had no erasure.
type Key []byte

// Enter is for whoever is about to store identifiers. No erasure runs until the transaction ends.
// Under repeatable read it fails, as a write would, if an erasure has come since the snapshot and so cannot be seen.
func Enter(ctx context.Context, tx pgx.Tx) (Key, error) {
	var b pgx.Batch
	b.Queue(`select pg_advisory_xact_lock_shared($1)`, gate)
	type row struct {
		Key         []byte
		OldSnapshot bool
	}
	var r row
	pg.QueueEach(&b, func(found row) error { r = found; return nil }, `
		select key, current_setting('transaction_isolation') <> 'read committed' and not current_setting('transaction_read_only')::boolean
		from crosswalk.erasure_key`)
	err := pg.Send(ctx, tx, &b)
	if err == nil && r.OldSnapshot {
		_, err = tx.Exec(ctx, `select crosswalk.see_erasures()`)
	}
	return r.Key, err
}

// Exclude waits for all who have entered, and keeps others out until the transaction ends.
func Exclude(ctx context.Context, tx pgx.Tx) (Key, error) {
	if err := pg.LockAll(ctx, tx, nil, []int64{gate}); err != nil {
		return nil, err
	}
	// The row is written each time, for Enter to notice.
	_, err := tx.Exec(ctx, `
		insert into crosswalk.erasure_key as k (key) values ($1) on conflict (only_row) do update set key = coalesce(k.key, $1)`, newKey())
	if err != nil {
		return nil, err
	}
	return Enter(ctx, tx)
}

// Rehearse is Exclude for a transaction that will be rolled back. It takes no lock, so nobody queues behind it.
func Rehearse(ctx context.Context, tx pgx.Tx) (k Key, err error) {
	err = tx.QueryRow(ctx, `select coalesce((select key from crosswalk.erasure_key), $1)`, newKey()).Scan((*[]byte)(&k))
	return k, err
}

func newKey() []byte {
	key := make([]byte, sha256.Size)
	_, _ = rand.Read(key) // It cannot fail.
	return key
}

func (k Key) sum(parts ...string) []byte {
	h := hmac.New(sha256.New, k)
	h.Write([]byte(strings.Join(parts, "\x00")))
	return h.Sum(nil)[:16]
}

// ID is an identifier of a type.
type ID struct{ Type, System, Entity string }

// Of returns an identifier's.
func Of(typ string, id message.Identifier) ID { return ID{typ, id.SystemID, id.EntityID} }

func (k Key) hash(form message.Form, id ID) []byte {
	return k.sum("identifier", string(form), id.Type, id.System, id.Entity)
}

// Add stores the hashes of an object's identifiers. Each gets one for every form that it fits, since
// a form that is set later could not respell it.
func (k Key) Add(ctx context.Context, tx pgx.Tx, erasure int64, object message.Reference) error {
	var hashes [][]byte
	for _, id := range object.ID {
		for _, form := range message.AllForms() {
			if spelt, fits := form.Spell(id.EntityID); fits {
				hashes = append(hashes, k.hash(form, ID{object.Type, id.SystemID, spelt}))
			}
		}
	}
	_, err := tx.Exec(ctx, `insert into crosswalk.erased select unnest($1::bytea[]), $2 on conflict do nothing`, hashes, erasure)
	return err
}

// Among returns those of the identifiers that are erased. They are spelt in their forms.
func (k Key) Among(ctx context.Context, db pg.DB, forms message.Forms, ids []ID) (map[ID]bool, error) {
	found := map[ID]bool{}
	if k == nil || len(ids) == 0 {
		return found, nil
	}
	hashes := make([][]byte, len(ids))
	for i, id := range ids {
		hashes[i] = k.hash(forms[id.System], id)
	}
	return found, pg.Each(ctx, db, func(r struct{ N int }) error { found[ids[r.N-1]] = true; return nil }, `
		select n from unnest($1::bytea[]) with ordinality k(hash, n)
		where exists (select from crosswalk.erased e where e.hash = k.hash offset 0)`, hashes)
}

// Check is Enter and Among.
func Check(ctx context.Context, tx pgx.Tx, forms message.Forms, ids ...ID) (map[ID]bool, error) {
	k, err := Enter(ctx, tx)
	if err != nil {
		return nil, err
	}
	return k.Among(ctx, tx, forms, ids)
}

// Lift removes the hashes of each erasure that had the identifier, and returns those erasures.
func Lift(ctx context.Context, tx pgx.Tx, forms message.Forms, id ID) ([]int64, error) {
	k, err := Enter(ctx, tx)
	if err != nil {
		return nil, err
	}
	return pg.Column[int64](ctx, tx, `
		with gone as (
			delete from crosswalk.erased where erasure = any(array(select erasure from crosswalk.erased where hash = $1))
			returning erasure)
		select distinct erasure from gone order by 1`, k.hash(forms[id.System], id))
}

// What follows changes a message that stays. An erasure does it to those that are stored, and the way in to those
// that come later, so that a repeat is still a duplicate.

// Digest replaces that of content which had an erased identifier, and so would confirm a guess at it.
// One that has been replaced is known by its length, and stays.
func (k Key) Digest(digest []byte) []byte {
	const replaced = 16
	if len(digest) == replaced {
		return digest
	}
	return k.sum("digest", string(digest))
}

// Name replaces a message id that may be personal.
func (k Key) Name(source, messageID string) string {
	const prefix = "erased-"
	if strings.HasPrefix(messageID, prefix) && len(messageID) == len(prefix)+32 {
		return messageID
	}
	return prefix + hex.EncodeToString(k.sum("name", source, messageID))
}

// Spells reports whether a text, such as a message id, has one of the identifiers in it.
func Spells(s string, ids []message.Identifier) bool {
	s = strings.ToLower(s)
	for _, id := range ids {
		if text.HasWord(s, strings.ToLower(id.EntityID)) {
			return true
		}
	}
	return false
}
