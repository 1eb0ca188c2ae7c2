package api

import (
	"context"
	"fmt"
	"math"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/queue/waits"
)

// Create is one whose outcome is not known yet.
type Create struct {
	Key
	// Number is its place among the messages. Only one with a higher number can be the target's word of it.
	Number int64
}

func (c *Create) String() string {
	return fmt.Sprintf("the outcome of creating %s at %s, which may be this record", c.Name(), c.Target)
}

// OldestCreate returns the first of a type's creates at a target that is not settled, or nil.
func OldestCreate(ctx context.Context, db pg.DB, target, typ string) (*Create, error) {
	return pg.First[Create](ctx, db, `
		select type, object_id, target, create_number from crosswalk.unsent
		where (target, type) = ($1, $2) and create_number is not null order by target, type, create_number limit 1`, target, typ)
}

// Hold has a message that parks woken once every create before it is settled.
func (c *Create) Hold(b *pgx.Batch, item int64) {
	b.Queue(`insert into crosswalk.create_waits values ($1, $2, $3) on conflict (item_id, target) do update set type = $3`,
		item, c.Target, c.Type)
}

// HeldBy returns the creates that a parked message waits for.
func HeldBy(ctx context.Context, db pg.DB, item int64) ([]Entry, error) {
	return pg.All[Entry](ctx, db, selectEntries+`
		where (target, type) in (select target, type from crosswalk.create_waits where item_id = $1) and create_number < $1
		order by create_number limit 5`, item)
}

// releaseMessages compares the held messages with the facts, and so misses none, whatever has settled a create.
func releaseMessages(ctx context.Context, tx pgx.Tx, target string, types []string) error {
	items, err := pg.Column[int64](ctx, tx, `
		delete from crosswalk.create_waits where ctid = any(array(
			select w.ctid from unnest($2::text[]) t(type) cross join lateral (
				select ctid from crosswalk.create_waits
				where (target, type) = ($1, t.type) and item_id < coalesce((
					select min(create_number) from crosswalk.unsent where (target, type) = ($1, t.type)), $3)
				for update skip locked) w))
		returning item_id`, target, types, int64(math.MaxInt64))
	if err != nil {
		return err
	}
	var b pgx.Batch
	waits.WakeNow(&b, items...)
	return pg.Send(ctx, tx, &b)
}
