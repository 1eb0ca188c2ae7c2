package journal

import (
	"context"
	"fmt"

	"github.com/crosswalk/crosswalk/internal/pg"
)

// Rival is another message about the object of one that a replay has made.
type Rival struct {
	Number int64
	Name   string
	// Newer means that its record came later. Otherwise it is an earlier result of the same record.
	Newer bool
}

// rivals selects those of the messages m that are no older than the replayed message $1.
const rivals = `
	select m.id, m.source || '/' || m.message_id, (coalesce(m.place, m.id), m.record) is distinct from (r.place, r.record)
	from (select place, record from crosswalk.messages where id = $1) r cross join lateral (%s) m
	where m.id <> $1 and (coalesce(m.place, m.id), coalesce(m.record, 0)) >= (r.place, r.record)`

// RivalsAt returns, latest first, up to limit rivals below a number that have been applied to an object,
// or to one that was merged into it. The range of one object id leaves the planner only the right index.
func RivalsAt(ctx context.Context, db pg.DB, replayed int64, typ, objectID string, below int64, limit int) ([]Rival, error) {
	return pg.All[Rival](ctx, db, fmt.Sprintf(rivals, `
		select m.* from (
			select $3::text as object_id
			union all
			select object_id from crosswalk.objects where type = $2 and merged_into = $3
		) o cross join lateral (
			select * from crosswalk.messages m
			where m.object_id between o.object_id and o.object_id and m.id >= r.place and m.id < $4
				and m.type = $2 and m.status = 'done'
				and m.id <> $1 and (coalesce(m.place, m.id), coalesce(m.record, 0)) >= (r.place, r.record)
			order by m.object_id desc, m.id desc limit $5) m`)+` order by m.id desc limit $5`,
		replayed, typ, objectID, below, limit)
}

// RivalsAmong returns those of the messages that are rivals, latest first.
func RivalsAmong(ctx context.Context, db pg.DB, replayed int64, numbers []int64) ([]Rival, error) {
	if len(numbers) == 0 {
		return nil, nil
	}
	return pg.All[Rival](ctx, db,
		fmt.Sprintf(rivals, `select * from crosswalk.messages where id = any($2::bigint[])`)+` order by m.id desc`,
		replayed, numbers)
}

// AppliedTo returns the numbers of the latest messages that have been applied to an object.
func AppliedTo(ctx context.Context, db pg.DB, typ, objectID string, limit int) ([]int64, error) {
	return pg.Column[int64](ctx, db, `
		select id from crosswalk.messages where object_id between $2 and $2 and type = $1 and status = 'done'
		order by object_id desc, id desc limit $3`, typ, objectID, limit)
}
