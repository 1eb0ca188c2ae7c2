// Package signin keeps who is signed in, and the links that sign someone in.
package signin

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"strings"
	"time"

	"github.com/crosswalk/crosswalk/internal/pg"
)

// Key is what a caller shows. Only its hash is stored.
type Key string

const keyPrefix = "cws_"

// NewKey returns a random one.
func NewKey() Key { return Key(keyPrefix + rand.Text()) }

// Plausible reports whether the key could be one of NewKey's, which spares the database a question about any other.
func (k Key) Plausible() bool { return strings.HasPrefix(string(k), keyPrefix) }

func (k Key) hash() []byte {
	sum := sha256.Sum256([]byte(k))
	return sum[:]
}

// Proof ties a session to a token. Without the key, it cannot be used to guess the token.
func (k Key) Proof(token string) []byte {
	mac := hmac.New(sha256.New, []byte(k))
	mac.Write([]byte(token))
	return mac.Sum(nil)
}

// Kind says what a key is good for.
type Kind string

// The kinds.
const (
	Session      Kind = "session"
	Link         Kind = "link"          // Gives one session.
	StandingLink Kind = "standing link" // Gives any number.
)

// Lifetime is how long a key of the kind is good.
func (k Kind) Lifetime() time.Duration {
	return map[Kind]time.Duration{Session: 12 * time.Hour, Link: time.Hour, StandingLink: 30 * 24 * time.Hour}[k]
}

// Holder is whom a key stands for.
type Holder struct {
	Name string
	// TokenProof is nil for someone who came by a link, and so has every right.
	TokenProof []byte
}

// Add stores a key, and drops those that have run out.
func Add(ctx context.Context, db pg.DB, key Key, kind Kind, h Holder) error {
	_, err := db.Exec(ctx, `
		with old as (
			delete from crosswalk.sign_ins where key_hash in (
				select key_hash from crosswalk.sign_ins where expires_at <= now() for update skip locked))
		insert into crosswalk.sign_ins values ($1, $2, $3, $4, now() + $5::interval)`,
		key.hash(), kind, h.Name, h.TokenProof, kind.Lifetime())
	return err
}

// Find returns the holder of a session, or nil.
func Find(ctx context.Context, db pg.DB, key Key) (*Holder, error) {
	return pg.First[Holder](ctx, db, `
		select name, token_proof from crosswalk.sign_ins where key_hash = $1 and kind = 'session' and expires_at > now()`, key.hash())
}

// Follow returns the holder of a link, or nil, and uses the link up.
func Follow(ctx context.Context, db pg.DB, key Key) (*Holder, error) {
	return pg.First[Holder](ctx, db, `
		with used as (
			delete from crosswalk.sign_ins where key_hash = $1 and kind = 'link' and expires_at > now() returning name, token_proof)
		select * from used
		union all
		select name, token_proof from crosswalk.sign_ins where key_hash = $1 and kind = 'standing link' and expires_at > now()`, key.hash())
}

// End makes a key void, and reports whether it was known.
func End(ctx context.Context, db pg.DB, key Key) (bool, error) {
	tag, err := db.Exec(ctx, `delete from crosswalk.sign_ins where key_hash = $1`, key.hash())
	return tag.RowsAffected() > 0, err
}

// EndAll makes every session and link void, and returns how many were still good.
func EndAll(ctx context.Context, db pg.DB) (int64, error) {
	tag, err := db.Exec(ctx, `delete from crosswalk.sign_ins where expires_at > now()`)
	return tag.RowsAffected(), err
}
