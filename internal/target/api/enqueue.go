// Package api tells targets about local changes in their own APIs. docs/write-back/targets.md describes it.
//
// The outbound consumer marks changed objects as unsent. A Sender leases them, reads each as it is then, and makes
// its calls with no transaction open. The engine asks this package whether a target's message comes of such a call.
package api

import (
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/feed"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Status is where an unsent object stands.
type Status string

// The statuses.
const (
	Due      Status = "due"
	Retrying Status = "retrying" // Due, after a failure. It is shown, and never stored.
	Waiting  Status = "waiting"  // For the target's id of an object that it refers to.
	Refused  Status = "refused"
	Unknown  Status = "unknown" // Set aside with a create that may have been carried out.
)

// Key names an object on its way to a target, which goes by its system id.
type Key struct{ Type, ObjectID, Target string }

// Name is what commands call the object.
func (k Key) Name() string { return k.Type + "/" + k.ObjectID }

// isKey is the condition that goes with Key.args.
const isKey = ` (type, object_id, target) = ($1, $2, $3) `

func (k Key) args(more ...any) []any { return append([]any{k.Type, k.ObjectID, k.Target}, more...) }

// Enqueue marks the objects of a page of events as unsent, for each API target that the change has not come through.
func Enqueue(ctx context.Context, tx pgx.Tx, cfg *config.Config, page []feed.Event) error {
	var b pgx.Batch
	for _, e := range page {
		if e.Kind != feed.Created && e.Kind != feed.Modified && e.Kind != feed.Published {
			continue
		}
		c := cause{firstSync: e.Kind == feed.Published}
		if len(e.Via) > 0 {
			c.source = e.Via[len(e.Via)-1]
		}
		for _, target := range slices.Sorted(maps.Keys(cfg.Feed.APIs(e.ObjectType))) {
			if !slices.Contains(e.Via, target) {
				enqueueIf(&b, Key{e.ObjectType, e.ObjectID, target}, c, "true")
			}
		}
	}
	return pg.Send(ctx, tx, &b)
}

// cause is why an object is to be sent.
type cause struct {
	// source is the system whose message has changed it, if any. The change goes on with the hops of that message.
	source    string
	firstSync bool
}

// enqueueIf leaves an object that is in line where it is. One that waits or was refused gets another try.
// The arguments of the SQL condition count from $6.
func enqueueIf(b *pgx.Batch, k Key, c cause, condition string, args ...any) {
	b.Queue(`
		insert into crosswalk.unsent as u (type, object_id, target, first_sync, hops)
		select $1::text, $2::text, $3::text, $4::boolean,
			coalesce((select hops from crosswalk.sent where (type, object_id, target) = ($1, $2, $5)), 0)
		where `+condition+`
		on conflict (type, object_id, target) do update set
			changed = true, ring_refusal = '', first_sync = u.first_sync and excluded.first_sync,
			hops = case when u.changed then least(u.hops, excluded.hops) else excluded.hops end,
			status = case u.status when 'unknown' then 'unknown' else 'due' end,
			note = case when u.status in ('waiting', 'refused') then '' else u.note end`,
		append(k.args(c.firstSync, c.source), args...)...)
}
