package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/crosswalk/crosswalk/crosswalktype"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/text"
)

// Filter selects events.
type Filter = crosswalktype.EventFilter

// Consumer reads the feed in order, a page at a time. crosswalk.Consumer converts to it, and describes the fields.
type Consumer struct {
	Name, Instance string
	Filter         Filter
	PageSize       int
	Interval       time.Duration
	FromOldest     bool
	Handle         func(ctx context.Context, tx pgx.Tx, page []Event) error
}

// Key returns the name of its watermark: NAME, or NAME/INSTANCE.
func (c Consumer) Key() string {
	if c.Instance == "" {
		return c.Name
	}
	return c.Name + "/" + c.Instance
}

// Check says what is wrong with a consumer.
func Check(c *Consumer) error {
	switch {
	case !config.PlainName(c.Name) || c.Instance != "" && !config.PlainName(c.Instance):
		return fmt.Errorf("the consumer %q: its name and instance must be %s", c.Key(), config.PlainNames)
	case c.PageSize < 0 || c.Interval < 0:
		return fmt.Errorf("the consumer %q: its page size and interval must not be negative", c.Key())
	}
	return nil
}

// Open gives a new consumer its watermark. driven says that workers run it.
func Open(ctx context.Context, pool *pgxpool.Pool, c *Consumer, driven bool) error {
	if err := sequenceAll(ctx, pool); err != nil {
		return err
	}
	return pg.InTx(ctx, pool, func(tx pgx.Tx) error {
		if err := pg.Lock(ctx, tx, "prune"); err != nil {
			return err
		}
		// An upsert would wait for a consumer that is busy with a page.
		var b pgx.Batch
		b.Queue(`
			insert into crosswalk.consumers (name, watermark, driven)
			select $1::text, case when $2 then pruned_to else newest end, $3::boolean from crosswalk.feed
			where not exists (select from crosswalk.consumers where name = $1)`, c.Key(), c.FromOldest, driven)
		b.Queue(`update crosswalk.consumers set driven = true where name = $1 and $2 and not driven`, c.Key(), driven)
		return pg.Send(ctx, tx, &b)
	})
}

// ErrUnknown means that no consumer has the name.
var ErrUnknown = errors.New("no such consumer")

// position is a consumer's place in the feed.
type position struct {
	Watermark, CarefulUntil, Newest int64
	Skipped                         []int64
}

func lock(ctx context.Context, tx pgx.Tx, key string) (*position, error) {
	p, err := pg.First[position](ctx, tx, `
		select watermark, careful_until, (select newest from crosswalk.feed), skipped from crosswalk.consumers where name = $1 for update`, key)
	if err == nil && p == nil {
		err = fmt.Errorf("%w: %q", ErrUnknown, key)
	}
	return p, err
}

// page returns the next events that pass the filter, and the watermark that is due after them.
func (c *Consumer) page(ctx context.Context, db pg.DB, p *position) ([]Event, int64, error) {
	// A filter that drops nearly everything must not hold one transaction for the whole feed.
	const longestScan = 50_000
	size := cmp.Or(c.PageSize, 500)
	if p.Watermark < p.CarefulUntil {
		size = 1
	}
	kinds := []string{string(Created), string(Modified)}
	if len(c.Filter.Kinds) > 0 {
		kinds = nil
		for _, k := range c.Filter.Kinds {
			kinds = append(kinds, string(k))
		}
	}
	end := max(min(p.Newest, p.Watermark+longestScan), p.Watermark)
	rows, _ := db.Query(ctx, `
		select number, kind, object_type, object_id, group_name, flags, via, at from crosswalk.events
		where number > $1 and number <= $2 and number <> all($3::bigint[]) and kind = any($4::text[])
		and (cardinality($5::text[]) > 0 is not true or object_type = any($5::text[]))
		and (cardinality($6::text[]) > 0 is not true or group_name = any($6::text[]))
		and (cardinality($7::text[]) > 0 is not true or flags && $7::text[])
		order by number limit $8`, p.Watermark, end, p.Skipped, kinds, c.Filter.Types, c.Filter.Groups, c.Filter.Flags, size)
	events, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (e Event, err error) {
		err = row.Scan(&e.Number, (*string)(&e.Kind), &e.ObjectType, &e.ObjectID, &e.Group, &e.Flags, &e.Via, &e.Time)
		return e, err
	})
	if len(events) == size {
		end = events[size-1].Number
	}
	if err != nil || int64(len(events)) == end-p.Watermark {
		return events, end, err
	}
	end, err = beforeGap(ctx, db, c.Key(), p, end)
	return slices.DeleteFunc(events, func(e Event) bool { return e.Number > end }), end, err
}

// Advance deals with one page, and reports whether more may be left. limit bounds Handle.
func Advance(ctx context.Context, pool *pgxpool.Pool, c *Consumer, limit time.Duration) (more bool, err error) {
	// Locking the watermark is a write, which an idle consumer should not make several times a second.
	idle, err := pg.Column[bool](ctx, pool,
		`select watermark >= newest from crosswalk.consumers, crosswalk.feed where name = $1`, c.Key())
	if err != nil || len(idle) > 0 && idle[0] {
		return false, err
	}
	var first, last int64
	err = pg.InTx(ctx, pool, func(tx pgx.Tx) error {
		more, last = false, 0
		p, err := lock(ctx, tx, c.Key())
		if err != nil || p.Watermark >= p.Newest {
			return err
		}
		events, end, err := c.page(ctx, tx, p)
		if err == nil && len(events) > 0 {
			first, last = events[0].Number, events[len(events)-1].Number
			err = handler.Guard(ctx, tx, limit, func(ctx context.Context, tx pgx.Tx) error { return c.Handle(ctx, tx, events) })
		}
		if err != nil {
			return err
		}
		more = end < p.Newest
		_, err = tx.Exec(ctx, `
			update crosswalk.consumers set watermark = $2, last_error = '', updated_at = now(),
				skipped = array(select n from unnest(skipped) n where n > $2)
			where name = $1`, c.Key(), end)
		return err
	})
	switch gap, isGap := errors.AsType[*GapError](err); {
	case isGap:
		last = gap.First
	case !handler.AtFault(err, last > 0):
		return more, err
	case first == last:
		err = fmt.Errorf("event %d: %w", last, err)
	default:
		err = fmt.Errorf("events %d to %d: %w", first, last, err)
	}
	_, noteErr := pool.Exec(ctx, `
		update crosswalk.consumers set last_error = $2, careful_until = greatest(careful_until, $3) where name = $1 and watermark < $3`,
		c.Key(), text.Clip(err.Error(), 2000), last)
	return false, errors.Join(err, noteErr)
}

// Drain deals with pages until the consumer has caught up.
func Drain(ctx context.Context, pool *pgxpool.Pool, c *Consumer, limit time.Duration) error {
	err := sequenceAll(ctx, pool)
	for more := true; more && err == nil; {
		more, err = Advance(ctx, pool, c, limit)
	}
	return err
}

// Peek hands fn the events after the watermark, and leaves that where it is. It makes no consumer, which would hold
// back retention.
func Peek(ctx context.Context, pool *pgxpool.Pool, c *Consumer, fn func([]Event) error) error {
	if err := sequenceAll(ctx, pool); err != nil {
		return err
	}
	p, err := pg.First[position](ctx, pool, `
		select coalesce(watermark, case when $2 then pruned_to else newest end), 0, newest, coalesce(skipped, '{}')
		from crosswalk.feed left join crosswalk.consumers on name = $1`, c.Key(), c.FromOldest)
	for err == nil && p.Watermark < p.Newest {
		var events []Event
		if events, p.Watermark, err = c.page(ctx, pool, p); err == nil {
			err = fn(events)
		}
	}
	return err
}
