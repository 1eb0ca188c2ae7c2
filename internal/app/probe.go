package app

import (
	"context"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/loop"
)

// idleEvery is how often a loop runs that nothing has notified. It is a safety net, and little depends on it.
const idleEvery = 10 * time.Second

// probe asks one question for all the loops, and notifies those that have work. An idle worker does little else.
func (g *generation) probe(ctx context.Context) (more bool, err error) {
	n := g.service.notifiers
	// Each look takes the first entry of an index, which is quick however many dead rows its table has.
	looks := []struct {
		notifier loop.Notifier
		query    string
	}{
		{n.start, `from crosswalk.items where status = 'received' and handler_id is null order by queue, type`},
		{n.wake, `from crosswalk.wakeups order by id`},
		{n.wake, `from crosswalk.signals order by id`},
		{n.sequence, `from crosswalk.new_events order by id`},
		{n.backfill, `from crosswalk.backfill`},
		{n.rings, `from crosswalk.needs order by item_id`},
		{n.rings, `from crosswalk.holds order by item_id`},
		{n.operate, `from crosswalk.pending_actions order by audit_id`},
		{n.replay, `from crosswalk.pending_replays order by audit_id`},
		{n.check, `from crosswalk.items where check_at <= now() order by check_at`},
		{n.index, `from crosswalk.index_sync order by id`},
		{n.edits, `from crosswalk.edits where not queued order by id`},
	}
	questions := make([]string, len(looks))
	for i, look := range looks {
		questions[i] = `coalesce((select true ` + look.query + ` limit 1), false)`
	}
	// The statement is planned each time, since a plan for empty tables would scan them once they are full.
	var found []bool
	err = g.pool.QueryRow(ctx, `select array[`+strings.Join(questions, ", ")+`]`, pgx.QueryExecModeExec).Scan(&found)
	for i, has := range found {
		if has {
			looks[i].notifier.Notify()
		}
	}
	return false, err
}
