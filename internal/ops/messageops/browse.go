package messageops

import (
	"cmp"
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/ops"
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
