package queue

import (
	"context"
	"time"

	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Depth is the items of one queue that have one status.
type Depth struct {
	Queue  string
	Status status.Status
	Items  int64
	Oldest time.Duration
}

// Depths counts the items. The messages' queue is there with every status, so that a metric can read 0.
func Depths(ctx context.Context, db pg.DB) ([]Depth, error) {
	return pg.All[Depth](ctx, db, `
		select queue, status, count(created_at), coalesce(now() - min(created_at), '0') from (
			select queue, status, created_at from crosswalk.items
			union all select $1, unnest('{received,waiting,retrying,suspended,failed,terminated}'::text[]), null
		) i group by 1, 2 order by 1, 2`, Messages)
}

// Failures counts the failed messages by reason.
func Failures(ctx context.Context, db pg.DB) (counts map[status.Reason]int64, err error) {
	err = db.QueryRow(ctx, `
		select coalesce(json_object_agg(reason, n), '{}')
		from (select reason, count(*) as n from crosswalk.items where queue = $1 and status = 'failed' group by reason) f`,
		Messages).Scan(&counts)
	return counts, err
}

// Oldest returns the number of the oldest unfinished message, or 0.
func Oldest(ctx context.Context, db pg.DB) (id int64, err error) {
	err = db.QueryRow(ctx, `select coalesce(min(id), 0) from crosswalk.items where queue = $1`, Messages).Scan(&id)
	return id, err
}

// Retried returns the age of the oldest message that is retrying, and whether any that a person has retried is yet to be tried.
func Retried(ctx context.Context, db pg.DB) (longest time.Duration, renewed bool, err error) {
	err = db.QueryRow(ctx, `
		select coalesce(now() - min(created_at) filter (where status = 'retrying'), '0'), coalesce(bool_or(renewed and status = 'received'), false)
		from crosswalk.items where queue = $1`, Messages).Scan(&longest, &renewed)
	return longest, renewed, err
}
