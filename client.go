package crosswalk

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/revision"
	"github.com/crosswalk/crosswalk/internal/ops/sendops"
	"github.com/crosswalk/crosswalk/internal/ops/setup"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Client hands work to Crosswalk, and reads what became of it. It needs only the database: a worker starts
// what it stores. It is safe for concurrent use.
type Client struct {
	// own has the program's own configuration, and inForce the one that was in force when it last looked.
	own     *ops.Ops
	inForce atomic.Pointer[ops.Ops]
	close   func()
}

// NewClient connects to the database and migrates it.
func NewClient(ctx context.Context, settings Settings) (*Client, error) {
	return NewClientWith(ctx, settings, Resources{})
}

// NewClientWith is [NewClient] on the program's own pool, which may have any size. It takes the same
// [Resources] as a worker, though a client has no call to make to Temporal and nothing to log.
func NewClientWith(ctx context.Context, settings Settings, lent Resources) (*Client, error) {
	cfg, err := config.New(settings)
	if err != nil {
		return nil, err
	}
	pool, done, err := setup.Database(ctx, cfg, lent.Pool, cfg.Concurrency)
	if err != nil {
		return nil, err
	}
	c := &Client{own: ops.New(pool, cfg), close: done}
	if _, err := c.follow(ctx); err != nil {
		done()
		return nil, err
	}
	return c, nil
}

// follow returns the operations by the configuration that is in force now.
func (c *Client) follow(ctx context.Context) (*ops.Ops, error) {
	known := c.inForce.Load()
	number, err := revision.Number(ctx, c.own.Pool)
	if err != nil || known != nil && known.Config.Revision == number {
		return known, err
	}
	o, err := c.own.Following(ctx)
	if err != nil {
		return nil, err
	}
	// A program cannot be restarted with each revision, so its file may be an earlier one.
	if len(o.Config.Unlike) > 0 {
		earlier, err := revision.WasInForce(ctx, o.Pool, c.own.Config)
		if err != nil {
			return nil, err
		}
		if earlier {
			o.Config.Unlike = nil
		}
	}
	c.inForce.Store(o)
	return o, nil
}

// store has the database say when the configuration has changed, so that a send needs no look of its own.
func (c *Client) store(ctx context.Context, tx pgx.Tx, messages []Message) ([]intake.Receipt, error) {
	for o := c.inForce.Load(); ; {
		fence, records := revision.Fence(o.Config), check(o.Config.Rules(), messages)
		var stored []intake.Receipt
		var err error
		if fence.Lent = tx != nil; fence.Lent {
			stored, err = sendops.On(o).StoreTx(pg.Fenced(ctx, fence), tx, records)
		} else {
			stored, err = sendops.On(o).Store(pg.Fenced(ctx, fence), records)
		}
		if !errors.Is(err, pg.ErrOutOfForce) {
			return stored, err
		}
		if o, err = c.follow(ctx); err != nil {
			return nil, err
		}
	}
}

// Close releases the connections that the client has opened. It leaves a lent pool open.
func (c *Client) Close() { c.close() }

// Receipt says what became of a message that was sent.
type Receipt struct {
	// Name is SOURCE/MESSAGE_ID, as Status, Wait and the starter command take it.
	Name string
	// Duplicate means that the same message was accepted before, so nothing happened.
	Duplicate bool
	// GeneratedID means that the message had no MessageID, so a repeat will not be recognised.
	GeneratedID bool
	// Err says why the message was refused, or is nil.
	Err error
}

// ErrRefused is in the error of a send that refused any of its messages. It has stored the others.
var ErrRefused = errors.New("refused")

// Send stores the messages, in order, and returns a receipt for each. A message that is accepted
// will be handled, even if Temporal and every worker are down now.
func (c *Client) Send(ctx context.Context, messages ...Message) ([]Receipt, error) {
	return receipts(c.store(ctx, nil, messages))
}

// SendTx is Send inside the caller's transaction on Crosswalk's database. The messages are accepted when that commits.
func (c *Client) SendTx(ctx context.Context, tx pgx.Tx, messages ...Message) ([]Receipt, error) {
	return receipts(c.store(ctx, tx, messages))
}

func check(rules message.Rules, messages []Message) []intake.Record {
	records := make([]intake.Record, len(messages))
	for i := range messages {
		records[i] = intake.Single(rules.Check(&messages[i]))
	}
	return records
}

func receipts(stored []intake.Receipt, err error) ([]Receipt, error) {
	if err != nil {
		return nil, err
	}
	all := make([]Receipt, len(stored))
	for i, r := range stored {
		all[i] = Receipt{Duplicate: r.Result == journal.Duplicate, Err: r.Err}
		if len(r.Messages) > 0 {
			all[i].Name, all[i].GeneratedID = r.Messages[0].Name(), r.Messages[0].Generated
		}
		if r.Err != nil && err == nil {
			err = fmt.Errorf("message %d of %d was %w: %w", i+1, len(stored), ErrRefused, r.Err)
		}
	}
	return all, err
}
