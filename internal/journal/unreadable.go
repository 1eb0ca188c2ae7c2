package journal

import (
	"context"
	"encoding/hex"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/text"
)

// Unreadable is a delivery that has a refused record, and no sender to refuse it to.
type Unreadable struct {
	Source string
	// Digest is a SHA-256 that names it, so that a redelivery adds nothing.
	Digest []byte
	Raw    []byte
	Fault  string
}

func (u *Unreadable) id() string { return hex.EncodeToString(u.Digest[:12]) }

// Name returns that of its failed message.
func (u *Unreadable) Name() string { return message.Name(u.Source, u.id()) }

// IsKept reports whether its failed message has been stored.
func (u *Unreadable) IsKept(ctx context.Context, db pg.DB) (kept bool, err error) {
	err = db.QueryRow(ctx, `select exists (select from crosswalk.messages where (source, message_id) = ($1, $2))`, u.Source, u.id()).Scan(&kept)
	return kept, err
}

// KeepUnreadable stores the delivery as a failed message. It returns the message's number, also if it was stored before.
func KeepUnreadable(ctx context.Context, tx pgx.Tx, cfg *config.Config, u *Unreadable) (int64, error) {
	fault, err := storable(ctx, tx, text.Clip(u.Fault, 2000))
	if err != nil {
		return 0, err
	}
	numbers, err := pg.Column[int64](ctx, tx, `
		with stored as (
			insert into crosswalk.messages (id, source, message_id, digest, type, operation, box, root_box, channel, indexed)
			values (nextval('crosswalk.numbers'), $1, $2, $3, '', '', '', '', '', $6) on conflict do nothing returning id
		)
		insert into crosswalk.bodies (id, envelope, raw, fault) select id, '{}', coalesce($4::bytea, ''), $5::text from stored returning id`,
		u.Source, u.id(), u.Digest, u.Raw, fault, cfg.Index.Allows(""))
	if err != nil {
		return 0, err
	}
	if len(numbers) == 0 {
		e, err := ByID(ctx, tx, u.Source, u.id())
		return e.Number, err
	}
	if _, err := tx.Exec(ctx, publishNew, numbers, status.Failed, status.Invalid); err != nil {
		return 0, err
	}
	return numbers[0], queue.AddInvalid(ctx, tx, numbers[0], u.Name(), fault)
}

// storable escapes a fault's quotations if the database's encoding lacks one of their characters.
func storable(ctx context.Context, tx pgx.Tx, fault string) (string, error) {
	if pg.Narrow(tx.Conn().PgConn()) == "" {
		return fault, nil
	}
	if held, err := pg.Holds(ctx, tx, fault); err != nil || held {
		return fault, err
	}
	return strconv.QuoteToASCII(fault), nil
}

// Raw returns the bytes of an interchange or an unreadable delivery, or nil for any other message.
func Raw(ctx context.Context, db pg.DB, number int64) ([]byte, error) {
	raw, err := pg.Column[[]byte](ctx, db, `select raw from crosswalk.bodies where id = $1`, number)
	if len(raw) == 0 {
		return nil, err
	}
	return raw[0], nil
}

// Refault gives an unreadable delivery the cause that it has now.
func Refault(ctx context.Context, tx pgx.Tx, number int64, cause string) error {
	cause, err := storable(ctx, tx, text.Clip(cause, 2000))
	if err != nil {
		return err
	}
	var b pgx.Batch
	b.Queue(`update crosswalk.bodies set fault = $2 where id = $1`, number, cause)
	queue.Renote(&b, number, cause)
	return pg.Send(ctx, tx, &b)
}
