package messageops

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/queue"
)

// MessagePage is a page of messages, newest first.
type MessagePage struct {
	Messages []journal.Traced `json:"messages"`
	// Next is the value of before for the next page, if there is one.
	Next int64 `json:"next,omitempty"`
	// Count is how many pass the filter on all pages, up to MostCounted. More says that there are more than that.
	Count int64 `json:"count"`
	More  bool  `json:"more"`
}

// Messages returns the newest that pass a filter and have a number below before. A before of 0 is no bound.
func (o *Ops) Messages(ctx context.Context, f ops.Filter, before int64, limit int) (*MessagePage, error) {
	if err := cmp.Or(ops.CheckFilter(f), ops.CheckLimit(limit)); err != nil {
		return nil, err
	}
	return ops.Read(ctx, o.Ops, func(tx pgx.Tx) (*MessagePage, error) { return o.MessagesIn(ctx, tx, f, before, limit) })
}

// MessagesIn reads a page of messages in the caller's transaction.
func (o *Ops) MessagesIn(ctx context.Context, tx pgx.Tx, f ops.Filter, before int64, limit int) (*MessagePage, error) {
	entries, err := journal.Page(ctx, tx, f, before, limit+1)
	if err != nil {
		return nil, err
	}
	p := &MessagePage{Messages: []journal.Traced{}, Count: int64(len(entries))}
	if len(entries) > limit {
		entries, p.Next = entries[:limit], entries[limit-1].Number
	}
	for _, e := range entries {
		p.Messages = append(p.Messages, e.Trace(o.Config.TaskQueue))
	}
	if before == 0 && p.Next == 0 {
		return p, nil
	}
	n, err := journal.CountUpTo(ctx, tx, f, ops.MostCounted+1)
	p.Count, p.More = min(n, ops.MostCounted), n > ops.MostCounted
	return p, err
}

// Known is what a filter or a search can name, each sorted.
type Known struct {
	Types   []string `json:"types"`
	Sources []string `json:"sources"`
	// Systems lists those with an identifier in the map.
	Systems []string `json:"systems"`
}

// Known returns the types, sources and systems that have been met.
func (o *Ops) Known(ctx context.Context) (Known, error) {
	return ops.Read(ctx, o.Ops, func(tx pgx.Tx) (k Known, err error) {
		if k.Types, k.Sources, err = journal.Senders(ctx, tx); err != nil {
			return k, err
		}
		kinds, err := identity.Kinds(ctx, tx)
		k.Systems = []string{}
		for _, kind := range kinds {
			k.Types, k.Systems = append(k.Types, kind.Type), append(k.Systems, kind.System)
		}
		slices.Sort(k.Types)
		slices.Sort(k.Systems)
		k.Types, k.Systems = slices.Compact(k.Types), slices.Compact(k.Systems)
		return k, err
	})
}

// Find returns the messages that a text names: by name, number or id, or as an identifier that an unfinished one has or waits for.
func (o *Ops) Find(ctx context.Context, written string) ([]journal.Entry, error) {
	const most = 20
	named, err := o.Message(ctx, written)
	if err == nil {
		return []journal.Entry{named.Entry}, nil
	}
	if !errors.Is(err, ops.ErrNotFound) && !errors.Is(err, ops.ErrAmbiguous) {
		return nil, err
	}
	return ops.Read(ctx, o.Ops, func(tx pgx.Tx) ([]journal.Entry, error) {
		numbers, err := journal.ByMessageID(ctx, tx, written)
		carrying, failure := queue.Carrying(ctx, tx, message.Normalize(written), most)
		if err := cmp.Or(err, failure); err != nil {
			return nil, err
		}
		return journal.ByNumber(ctx, tx, append(numbers, carrying...)...)
	})
}

// Followed returns the unfinished ones among the first messages that an action has stored or retried.
func (o *Ops) Followed(ctx context.Context, auditID int64) ([]journal.Entry, error) {
	return ops.Read(ctx, o.Ops, func(tx pgx.Tx) ([]journal.Entry, error) {
		numbers, err := audit.Followed(ctx, tx, auditID)
		entries, failure := journal.ByNumber(ctx, tx, numbers...)
		return slices.DeleteFunc(entries, func(e journal.Entry) bool { return !e.Status.Running() && !e.Status.Stopped() }), cmp.Or(err, failure)
	})
}
