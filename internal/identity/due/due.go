// Package due keeps the changed objects for those that follow behind the engine.
package due

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/owner"
	"github.com/crosswalk/crosswalk/internal/pg"
)

func init() {
	owner.Register(owner.Tables{
		Names: []string{"due"}, Holds: "id map",
		Erase: owner.Erase{Finish: owner.Batched(func(b *pgx.Batch, e *owner.Erasure) { e.RemoveFromLists(b, "due") })},
		Merge: owner.Untouched("each follower adds what a merge changes for it"), Respell: owner.NoIdentifiers, Retain: owner.Current,
	})
}

// Line is one follower's.
type Line string

// The lines.
const (
	Alike Line = "alike"
	Names Line = "names"
)

// Any is the end of a query that finds a row of it.
func (l Line) Any() string {
	return `from crosswalk.due where follower = '` + string(l) + `' order by follower, type, id`
}

// Add puts objects in it.
func (l Line) Add(b *pgx.Batch, typ string, objectIDs ...string) {
	if len(objectIDs) > 0 {
		b.Queue(`insert into crosswalk.due (follower, type, object_ids) values ($1, $2, $3)`, l, typ, objectIDs)
	}
}

// AddAll is Add for the ids that a query gives. That may take the type as $2.
func (l Line) AddAll(b *pgx.Batch, typ, query string, each int) {
	b.Queue(`
		insert into crosswalk.due (follower, type, object_ids)
		select $1::text, $2::text, array_agg(id) from (select id, row_number() over () - 1 as n from (`+query+`) q(id)) ids group by n / $3::integer`,
		l, typ, each)
}

// Taken is some objects that are in a line.
type Taken struct {
	ObjectIDs []string
	line      Line
	typ       string
	rows      []int64
}

// Oldest returns the first of a type, until it has enough.
func (l Line) Oldest(ctx context.Context, db pg.DB, typ string, enough int) (Taken, error) {
	type row struct {
		ID        int64
		ObjectIDs []string
	}
	t := Taken{line: l, typ: typ}
	err := pg.Each(ctx, db, func(r row) error {
		t.rows, t.ObjectIDs = append(t.rows, r.ID), append(t.ObjectIDs, r.ObjectIDs...)
		return nil
	}, `
		with recursive taken as (
			(select id, object_ids, cardinality(object_ids) as n from crosswalk.due where (follower, type) = ($1, $2) order by id limit 1)
			union all
			select d.id, d.object_ids, n + cardinality(d.object_ids) from taken cross join lateral (
				select * from crosswalk.due where (follower, type) = ($1, $2) and id > taken.id order by id limit 1) d
			where n < $3::integer)
		select id, object_ids from taken`, l, typ, enough)
	t.ObjectIDs = slices.Compact(slices.Sorted(slices.Values(t.ObjectIDs)))
	return t, err
}

// All returns all of a type, without their ids.
func (l Line) All(ctx context.Context, db pg.DB, typ string) (t Taken, err error) {
	t = Taken{line: l, typ: typ}
	t.rows, err = pg.Column[int64](ctx, db, `select id from crosswalk.due where (follower, type) = ($1, $2)`, l, typ)
	return t, err
}

// Done takes them out.
func (t Taken) Done(ctx context.Context, db pg.DB) error {
	_, err := db.Exec(ctx, `delete from crosswalk.due where (follower, type) = ($1, $2) and id = any($3::bigint[])`, t.line, t.typ, t.rows)
	return err
}

// Compact leaves each object of a type in the line once, and returns how many there are.
func (l Line) Compact(ctx context.Context, tx pgx.Tx, typ string, each int) (n int, err error) {
	err = tx.QueryRow(ctx, `
		with gone as (delete from crosswalk.due where (follower, type) = ($1, $2) returning object_ids),
		ids as (select id, row_number() over () - 1 as n from (select distinct unnest(object_ids) as id from gone) d),
		put as (insert into crosswalk.due (follower, type, object_ids) select $1, $2, array_agg(id) from ids group by n / $3::integer)
		select count(*) from ids`, l, typ, each).Scan(&n)
	return n, err
}

// Length counts the objects of a type, in the first rows.
func (l Line) Length(ctx context.Context, db pg.DB, typ string) (n int, err error) {
	err = db.QueryRow(ctx, `
		select coalesce(sum(cardinality(object_ids)), 0)
		from (select object_ids from crosswalk.due where (follower, type) = ($1, $2) order by id limit 5000) d`, l, typ).Scan(&n)
	return n, err
}

// Types returns those that have an object in it.
func (l Line) Types(ctx context.Context, db pg.DB) ([]string, error) {
	return pg.Column[string](ctx, db, `select type from `+pg.Distinct("follower, type", "crosswalk.due", "true")+` t where follower = $1`, l)
}
