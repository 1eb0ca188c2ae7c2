package journal

import (
	"context"
	"crypto/sha256"
	"encoding/binary"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Role is why a message names an identifier.
type Role int64

// The roles.
const (
	About  Role = 0
	Refers Role = 1
)

// Mention is the key under which the messages are found that name an identifier. Keys are stored, so it must never change.
func Mention(typ string, id message.Identifier, role Role) int64 {
	sum := sha256.Sum256([]byte(typ + "\x00" + id.SystemID + "\x00" + id.EntityID))
	return int64(binary.BigEndian.Uint64(sum[:]))&^1 | int64(role) //nolint:gosec // Any 63 bits will do.
}

// Mentions returns Mention for each of a reference's identifiers.
func Mentions(ref message.Reference, role Role) (keys []int64) {
	for _, id := range ref.ID {
		keys = append(keys, Mention(ref.Type, id, role))
	}
	return keys
}

// RootMention is the key of the messages that name another as the root of their group.
func RootMention(source, messageID string) int64 {
	return Mention("", message.Identifier{SystemID: source, EntityID: messageID}, Refers)
}

// MentionsOf returns all the keys of a message.
func MentionsOf(m *message.Message) []int64 {
	keys := Mentions(m.Subject(), About)
	for _, ref := range message.AllRefs(m) {
		keys = append(keys, Mentions(*ref, Refers)...)
	}
	if m.RootMessageID != "" {
		keys = append(keys, RootMention(m.Source, m.RootMessageID))
	}
	return keys
}

// SetMentions replaces a stored message's keys.
func SetMentions(b *pgx.Batch, number int64, m *message.Message) {
	b.Queue(`update crosswalk.mentions set keys = $2 where message = $1`, number, MentionsOf(m))
}

// Mentioning returns, in order, the messages that have one of the keys.
func Mentioning(ctx context.Context, tx pgx.Tx, keys []int64) (numbers []int64, err error) {
	err = pg.WithBitmapScans(ctx, tx, func() (err error) {
		// Sorted apart, or the planner would walk the primary key for the order's sake.
		numbers, err = pg.Column[int64](ctx, tx, `
			select message from (select message from crosswalk.mentions where keys && $1::bigint[] offset 0) m order by 1`, keys)
		return err
	})
	return numbers, err
}

// respellMentions has the messages whose bodies are kept found by their identifiers' new forms.
func respellMentions(ctx context.Context, tx pgx.Tx, forms message.Forms) error {
	return eachBody(ctx, tx, "bodies", func(b *pgx.Batch, _ []int64, bodies []*Body) error {
		for _, body := range bodies {
			if forms.SpellAll(&body.Message) {
				SetMentions(b, body.Number, &body.Message)
			}
		}
		return nil
	})
}
