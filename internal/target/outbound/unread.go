package outbound

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/text"
)

// An object that cannot be read, as in a locked table, must hold up no other. So its message takes its place in the
// outbox without a body, set aside like a refused one, and is made when the object can be read again.

const (
	unread = "null"
	// firstLimit bounds what the consumer gives to one type in a page.
	firstLimit = 10 * time.Second
)

// AnyUnread finds a message that is due for another try.
const AnyUnread = `from crosswalk.outbox where body = 'null' and refused_at < now() - interval '2s' order by refused_at`

// draft is a message that is being made. Its body stays empty if there is nothing to send.
type draft struct {
	news
	event int64
	via   []string

	body, problem string
}

func (d *draft) messageID() string {
	if d.identify {
		return message.OutboundID(d.event, nil)
	}
	return message.OutboundID(d.event, d.via)
}

// fill gives each draft its body, or else its problem.
func (b builder) fill(ctx context.Context, tx pgx.Tx, drafts []*draft, limit time.Duration) error {
	var types []string
	byType := map[string][]*draft{}
	for _, d := range drafts {
		// An identify reads no object.
		typ := d.typ
		if d.identify {
			typ = ""
		}
		if byType[typ] = append(byType[typ], d); len(byType[typ]) == 1 {
			types = append(types, typ)
		}
	}
	for _, typ := range types {
		if err := b.fillTogether(ctx, tx, byType[typ], limit); err != nil {
			return err
		}
	}
	return nil
}

// fillTogether tries drafts of one type, and then each by itself if only some may be to blame.
func (b builder) fillTogether(ctx context.Context, tx pgx.Tx, drafts []*draft, limit time.Duration) error {
	// The server ends a slow statement before the limit does, which would cost the connection.
	_, err := tx.Exec(ctx, fmt.Sprintf(`savepoint draft; set local lock_timeout = '1s'; set local statement_timeout = %d`, limit.Milliseconds()/2))
	if err != nil {
		return err
	}
	err = handler.Guard(ctx, tx, limit, func(ctx context.Context, tx pgx.Tx) error {
		for _, d := range drafts {
			if err := b.encode(ctx, tx, d); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		_, err = tx.Exec(ctx, `release draft; set local lock_timeout = default; set local statement_timeout = default`)
		return err
	}
	fault, isFault := errors.AsType[*handler.Fault](err)
	if !isFault || drafts[0].identify {
		return err
	}
	if _, err := tx.Exec(ctx, `rollback to draft; release draft`); err != nil {
		return errors.Join(fault, err)
	}
	stuck := fault.TimedOut || pg.Code(fault) == pg.LockNotAvailable || pg.Code(fault) == pg.QueryCanceled
	for _, d := range drafts {
		if stuck || len(drafts) == 1 {
			d.body, d.problem = unread, text.Clip("its object cannot be read, and is tried again: "+fault.Error(), longestNote)
		} else if err := b.fillTogether(ctx, tx, []*draft{d}, limit); err != nil {
			return err
		}
	}
	return nil
}

func (b builder) encode(ctx context.Context, tx pgx.Tx, d *draft) error {
	m, err := b.build(ctx, tx, d)
	if d.body = ""; err != nil || m == nil {
		return err
	}
	body, err := message.Encode(m)
	d.body = string(body)
	return err
}

// Reread makes some of the messages whose objects could not be read, and reports whether it has made any.
func Reread(ctx context.Context, tx pgx.Tx, cfg *config.Config, handlers *handler.Registry) (made bool, _ error) {
	// An erasure must find the messages that refer to its object.
	if err := pg.Lock(ctx, tx, "reread"); err != nil {
		return false, err
	}
	type row struct {
		ID                                int64
		Target, MessageID, Type, ObjectID string
	}
	rows, err := pg.All[row](ctx, tx, `select id, target, message_id, object_type, object_id `+AnyUnread+` limit 100`)
	if err != nil {
		return false, err
	}
	drafts := make([]*draft, len(rows))
	for i, r := range rows {
		drafts[i] = &draft{news: news{target: r.Target, typ: r.Type, objectID: r.ObjectID}}
		drafts[i].event, drafts[i].via = message.ParseOutboundID(r.MessageID)
	}
	if err := (builder{config: cfg, handlers: handlers}).fill(ctx, tx, drafts, cfg.LongestTimeout()); err != nil {
		return false, err
	}
	var b pgx.Batch
	for i, d := range drafts {
		if d.problem != "" {
			b.Queue(`update crosswalk.outbox set refusal = $2, refused_at = clock_timestamp() where id = $1`, rows[i].ID, d.problem)
			continue
		}
		// The sender may be about to hold a later message behind this one.
		if err := pg.Lock(ctx, tx, "target", d.target); err != nil {
			return false, err
		}
		made = true
		b.Queue(`update crosswalk.outbox set body = $2, refusal = null, refused_at = null where id = $1`, rows[i].ID, d.body)
		b.Queue(`delete from crosswalk.outbox where id = $1 and body = ''`, rows[i].ID)
		b.Queue(`update crosswalk.outbox set held = false where (target, object_type, object_id) = ($1, $2, $3) and held`,
			d.target, d.typ, d.objectID)
	}
	return made, pg.Send(ctx, tx, &b)
}
