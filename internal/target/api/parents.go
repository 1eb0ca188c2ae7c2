package api

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/pg"
)

const (
	wake = `update crosswalk.unsent set status = 'due', note = '', due_at = clock_timestamp() `
	// waitersOf is a query for the objects that wait for one, by Key.args.
	waitersOf = `select from crosswalk.unsent where (parent_type, parent_id, target) = ($1, $2, $3) and status = 'waiting'`
)

// await has the object wait for one of the missing. If each of them waits for it in turn, they are a ring, and it
// reports that this one is to be created first.
func (j *job) await(ctx context.Context, missing []Key, creating bool) (e ending, first bool, err error) {
	err = j.inTx(ctx, func(tx pgx.Tx) error {
		e, first = ending{recorded: true}, false
		// Two objects that began to wait for each other at once would not see their ring.
		if err := pg.Lock(ctx, tx, "parents", j.Target); err != nil {
			return err
		}
		var untried *Key
		for _, parent := range missing {
			ring, err := j.ringThrough(ctx, tx, parent)
			if err != nil {
				return err
			}
			if !creating || ring == nil {
				return j.waitFor(ctx, tx, parent)
			}
			if i := slices.IndexFunc(ring, func(m member) bool { return !m.Tried }); i >= 0 && untried == nil {
				untried, missing[0] = &ring[i].Key, parent
			}
		}
		switch {
		case j.RingRefusal == "" && j.api.Update != nil:
			first = true
			return nil
		case untried == nil:
			e = j.setAside("no object of its ring can be created without the others: " +
				cmp.Or(j.RingRefusal, "there is no update to complete it"))
			return nil
		}
		var b pgx.Batch
		b.Queue(wake+`where`+isKey, untried.args()...)
		b.Queue(`update crosswalk.unsent set ring_refusal = 'there is no update to complete it' where`+isKey+`and ring_refusal = ''`,
			j.args()...)
		if err := pg.Send(ctx, tx, &b); err != nil {
			return err
		}
		return j.waitFor(ctx, tx, missing[0])
	})
	return e, first, err
}

// member is an object in a ring.
type member struct {
	Key
	// Tried means that it cannot be created first.
	Tried bool
}

// ringThrough returns the objects by way of which a parent waits for this one, or nil if it does not.
func (j *job) ringThrough(ctx context.Context, tx pgx.Tx, parent Key) ([]member, error) {
	if parent == j.Key {
		return []member{{Key: parent, Tried: true}}, nil
	}
	chain, err := pg.All[member](ctx, tx, `
		with recursive chain as (
			select $4::text collate "C" as type, $5::text collate "C" as object_id where exists (`+waitersOf+`)
			union
			select u.* from chain c cross join lateral (
				select parent_type, parent_id from crosswalk.unsent
				where (type, object_id, target) = (c.type, c.object_id, $3) and status = 'waiting' offset 0) u
		)
		select type, object_id, $3::text, coalesce((
			select ring_refusal <> '' from crosswalk.unsent u where (u.type, u.object_id, u.target) = (c.type, c.object_id, $3)), false)
		from chain c`, j.args(parent.Type, parent.ObjectID)...)
	others := slices.DeleteFunc(slices.Clone(chain), func(m member) bool { return m.Key == j.Key })
	if err != nil || len(others) == len(chain) {
		return nil, err
	}
	return others, nil
}

// waitFor also puts the parent in line, unless it is there. One that has just got its id is seen by wakeOverdue.
func (j *job) waitFor(ctx context.Context, tx pgx.Tx, parent Key) error {
	var b pgx.Batch
	note := fmt.Sprintf("waits for %s's id of %s", j.Target, parent.Name())
	if a := j.apis[parent.Type]; a != nil && a.Create != nil {
		b.Queue(`
			insert into crosswalk.unsent as u (type, object_id, target, first_sync)
			select $1::text, $2::text, $3::text, $4::boolean where not exists (`+recordsOf+`)
			on conflict (type, object_id, target) do update set first_sync = false where u.first_sync and not $4`,
			parent.args(j.FirstSync)...)
	} else {
		note += ", which no call creates"
	}
	b.Queue(`
		update crosswalk.unsent set lease = null, due_at = clock_timestamp(), parent_type = $5, parent_id = $6,
			status = case when changed or exists (`+records("$5", "$6", "$3")+`) then 'due' else 'waiting' end,
			note = $7, noted_at = now(), failures = 0
		where`+isLeased, j.leased(parent.Type, parent.ObjectID, note)...)
	return pg.Send(ctx, tx, &b)
}

// wakeOverdue wakes the objects whose reason to wait has gone without a job's doing: a message or a repair has brought
// the id, or the parent was deleted, merged or discarded. created lists the types that the target can create.
func wakeOverdue(b *pgx.Batch, target string, created []string) {
	b.Queue(wake+`where ctid = any(array(
		select w.ctid from (
			select distinct parent_type, parent_id from crosswalk.unsent where target = $1 and status = 'waiting' offset 0) p
		cross join lateral (
			select ctid from crosswalk.unsent
			where (target, parent_type, parent_id) = ($1, p.parent_type, p.parent_id) and status = 'waiting'
			for update skip locked) w
		where exists (`+records("p.parent_type", "p.parent_id", "$1")+` offset 0)
		or exists (
			select from crosswalk.objects where (type, object_id) = (p.parent_type, p.parent_id)
			and (deleted or merged_into is not null) offset 0)
		or p.parent_type = any($2::text[]) and not exists (
			select from crosswalk.unsent where (type, object_id, target) = (p.parent_type, p.parent_id, $1) offset 0)))`,
		target, created)
	b.Queue(wake+`where ctid = any(array(
		select ctid from crosswalk.unsent u where target = $1 and create_number is not null and status = 'unknown'
		and exists (`+records("u.type", "u.object_id", "$1")+` offset 0) for update skip locked))`, target)
}
