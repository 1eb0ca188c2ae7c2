// Package operate retries, suspends and discards items for an operator.
//
// A request is first written down whole, as the items that it selects at that moment. It is then
// carried out in batches by whoever asked, or by a worker if that process is interrupted.
package operate

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/crosswalk/crosswalk/internal/apply/lifecycle"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/journal/bulk"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/queue/waits"
	"github.com/crosswalk/crosswalk/internal/text"
)

// Action is what an operator asks for.
type Action string

// The actions.
const (
	Retry   Action = "retry"
	Suspend Action = "suspend"
	Discard Action = "discard"
)

// Request is an action on the items that pass a filter.
type Request struct {
	Action Action
	Filter journal.Filter
	// Force lets a retried message apply although a newer one has.
	Force bool
	By    audit.Author
	// Selection describes the filter for the audit trail.
	Selection string
}

// Targets narrows the filter to the statuses that the action applies to.
// Unless it names messages or statuses, a retry leaves alone what is still moving.
func (r Request) Targets() journal.Filter {
	f, asked := r.Filter, r.Filter.Statuses
	f.Statuses = []string{"none"} // An empty list would select all.
	for _, s := range status.All() {
		applies := s.Running() || s.Stopped() || s == status.Suspended && r.Action != Suspend
		if len(asked) > 0 {
			applies = applies && slices.Contains(asked, string(s))
		} else if r.Action == Retry && len(f.Numbers) == 0 {
			applies = applies && !s.Running()
		}
		if applies {
			f.Statuses = append(f.Statuses, string(s))
		}
	}
	return f
}

// Submit writes the request down. It returns its audit entry's id and how many items it selects.
func Submit(ctx context.Context, tx pgx.Tx, r Request) (id, selected int64, err error) {
	id, err = audit.Record(ctx, tx, r.By, string(r.Action), audit.Details{Selection: text.Clip(r.Selection, 4096), Force: r.Force},
		"")
	if err != nil {
		return 0, 0, err
	}
	sql, args := r.Targets().Select("id, status")
	selected, err = bulk.Submit(ctx, tx, id, "", sql, args)
	return id, selected, err
}

const batchSize = 500

// Continue carries out one batch of a request. It returns how many items the request has changed so far.
func Continue(ctx context.Context, pool *pgxpool.Pool, id int64) (changed int64, more bool, err error) {
	err = pg.InTx(ctx, pool, func(tx pgx.Tx) (err error) {
		changed, more, err = carry(ctx, tx, id)
		return err
	})
	return changed, more, err
}

func carry(ctx context.Context, tx pgx.Tx, id int64) (changed int64, more bool, err error) {
	request, err := audit.Lock(ctx, tx, id)
	if err != nil {
		return 0, false, err
	}
	items, n, err := nextBatch(ctx, tx, id)
	if err == nil && len(items) > 0 {
		if err = apply(ctx, tx, request, items); err == nil {
			err = audit.Count(ctx, tx, id, int64(len(items)))
		}
	}
	return request.Changed + int64(len(items)), n == batchSize, err
}

// Do submits a request and carries all of it out, in the caller's transaction.
func Do(ctx context.Context, tx pgx.Tx, r Request) error {
	id, _, err := Submit(ctx, tx, r)
	for more := true; more && err == nil; {
		_, more, err = carry(ctx, tx, id)
	}
	return err
}

// ContinueOldest is Continue for the oldest unfinished request. It reports whether there was one.
func ContinueOldest(ctx context.Context, pool *pgxpool.Pool) (more bool, err error) {
	id, err := bulk.Oldest(ctx, pool, string(Retry), string(Suspend), string(Discard))
	if err != nil || id == 0 {
		return false, err
	}
	_, _, err = Continue(ctx, pool, id)
	return true, err
}

// nextBatch takes n items off the request, and returns those that still stand where the operator saw them.
func nextBatch(ctx context.Context, tx pgx.Tx, id int64) (items []queue.Item, n int, err error) {
	entries, err := bulk.Next(ctx, tx, id, batchSize)
	if err != nil {
		return nil, 0, err
	}
	ids, seen := bulk.Numbers(entries), map[int64]status.Status{}
	for _, e := range entries {
		seen[e.Number] = e.Status
	}
	if err := bulk.Reach(ctx, tx, id, ids, nil); err != nil {
		return nil, 0, err
	}
	items, err = queue.Lock(ctx, tx, ids...)
	return slices.DeleteFunc(items, func(i queue.Item) bool {
		return i.Status != seen[i.ID] && (!i.Status.Running() || !seen[i.ID].Running())
	}), len(ids), err
}

func apply(ctx context.Context, tx pgx.Tx, request *audit.Entry, items []queue.Item) error {
	note := "by " + request.Actor
	if request.Why != "" {
		note += ": " + request.Why
	}
	ids, endings := make([]int64, len(items)), make([]journal.Ending, len(items))
	for i := range items {
		ids[i], endings[i] = items[i].ID, journal.Ending{Item: &items[i], Status: status.Discarded, Note: "discarded " + note + causeOf(&items[i])}
	}
	var b pgx.Batch
	switch Action(request.Action) {
	case Retry:
		// The dispatcher replaces a run that is still open.
		queue.Retry(&b, ids, request.Details.Force)
		if err := audit.Follow(ctx, tx, request.ID, ids); err != nil {
			return err
		}
	case Suspend:
		waits.WakeNow(&b, ids...)
		for i, id := range ids {
			queue.Suspend(&b, id, "suspended "+note+causeOf(&items[i]))
		}
	case Discard:
		lifecycle.End(&b, endings...)
	}
	waits.Clear(&b, ids...)
	return pg.Send(ctx, tx, &b)
}

// causeOf returns the end of a note that keeps why an item had failed.
func causeOf(item *queue.Item) string {
	const had = "; it had failed: "
	if item.Status == status.Failed || item.Status == status.Retrying {
		return had + item.Note
	}
	if _, cause, kept := strings.Cut(item.Note, had); kept && item.Status == status.Suspended {
		return had + cause
	}
	return ""
}
