// Package api tells targets about local changes in their own APIs. docs/write-back/targets.md describes it.
//
// The outbound consumer marks changed objects as unsent. A Sender leases them, reads each as it is then, and makes
// its calls with no transaction open. The engine asks this package what is a target's own word in its messages.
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
		var w wish
		if e.Kind == feed.Published {
			w = publish
		}
		for _, target := range slices.Sorted(maps.Keys(cfg.Feed.APIs(e.ObjectType))) {
			if !slices.Contains(e.Via, target) {
				enqueue(&b, Key{e.ObjectType, e.ObjectID, target}, w)
			}
		}
	}
	return pg.Send(ctx, tx, &b)
}

// wish is what a person has asked for an object, beyond its changes.
type wish string

const (
	publish wish = "publish" // Read its record first, if that can be done.
	erase   wish = "erase"   // Delete its records there.
)

// dueAgain leaves an object u that is in line where it is. One that waits or was refused gets another try.
const dueAgain = `
	changed = true, ring_refusal = '', first_sync = u.first_sync and excluded.first_sync,
	status = case u.status when 'unknown' then 'unknown' else 'due' end,
	note = case when u.status in ('waiting', 'refused') then '' else u.note end`

func enqueue(b *pgx.Batch, k Key, w wish) {
	b.Queue(`
		insert into crosswalk.unsent as u (type, object_id, target, wish, first_sync) values ($1, $2, $3, $4, $4 = $5)
		on conflict (type, object_id, target) do update set`+dueAgain+`, wish = case when $4 = '' or u.wish = $6 then u.wish else $4 end`,
		k.args(w, publish, erase)...)
}
