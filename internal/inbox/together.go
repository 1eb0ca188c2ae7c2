package inbox

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/step"
)

// Together is Step for several runs in one transaction. It deals with the usual cases, and with no
// handler of the user's. A run that has no outcome, as after any error, takes a step of its own.
func (in *Inbox) Together(ctx context.Context, stage Stage, fences []queue.Fence) (map[queue.Fence]step.Outcome, error) {
	outcomes, err := pg.FromTx(ctx, in.Pool, func(tx pgx.Tx) (map[queue.Fence]step.Outcome, error) {
		all, err := in.admit(ctx, tx, stage, fences)
		if err != nil || len(all) == 0 {
			return nil, err
		}
		return in.actTogether(ctx, tx, stage, all)
	})
	if err != nil {
		return nil, err
	}
	return outcomes, nil
}

// mostShared bounds a message's identifiers in a shared transaction, since each takes one of PostgreSQL's few thousand locks.
const mostShared = 16

// admit gathers the facts of the runs that hold their items.
func (in *Inbox) admit(ctx context.Context, tx pgx.Tx, stage Stage, fences []queue.Fence) (all []*facts, err error) {
	var numbers []int64
	for _, f := range fences {
		numbers = append(numbers, f.ID)
	}
	bodies, err := journal.Bodies(ctx, tx, stage == Invoke, numbers...)
	bodies = slices.DeleteFunc(bodies, func(b *journal.Body) bool {
		return b.Fault != "" || len(b.ID) > mostShared || stage == Invoke && handler.SetOf(in.Handlers.For(b.Type)) == nil
	})
	if err != nil || len(bodies) == 0 {
		return nil, err
	}
	var locks *identity.Locks
	if stage > Resolve {
		messages := make([]*message.Message, len(bodies))
		for i, b := range bodies {
			messages[i] = &b.Message
		}
		if locks, err = in.Map().Lock(ctx, tx, messages...); err != nil {
			return nil, err
		}
	}
	items, err := queue.Get(ctx, tx, numbers...)
	for i := range items {
		body := slices.IndexFunc(bodies, func(b *journal.Body) bool { return b.Number == items[i].ID })
		run := slices.IndexFunc(fences, func(f queue.Fence) bool { return f.ID == items[i].ID && items[i].Admits(f) })
		if body >= 0 && run >= 0 {
			items[i].Fence = fences[run]
			all = append(all, in.newFacts(bodies[body], &items[i]))
		}
	}
	if err != nil || len(all) == 0 {
		return nil, err
	}
	return all, in.gather(ctx, tx, locks, all...)
}

func (in *Inbox) actTogether(ctx context.Context, tx pgx.Tx, stage Stage, all []*facts) (map[queue.Fence]step.Outcome, error) {
	outcomes := make(map[queue.Fence]step.Outcome, len(all))
	w := &wave{Inbox: in}
	var parks pgx.Batch
	var taken identity.Locks
	for _, f := range all {
		switch d := f.decide(); {
		case d.action == park:
			outcomes[f.item.Fence] = in.park(&parks, f, d)
		case d.action == enrich && stage < Enrich:
			outcomes[f.item.Fence] = in.proceed(f, step.Enrich)
		case d.action == invoke && stage < Invoke:
			outcomes[f.item.Fence] = in.proceed(f, step.Invoke)
		case !taken.Reserve(&f.subject, &f.Message):
		case d.action == enrich && stage == Enrich:
			outcomes[f.item.Fence], w.enriched = in.proceed(f, step.Invoke), append(w.enriched, f)
		case d.action == invoke:
			w.ended = append(w.ended, &result{facts: f, decision: d})
		}
	}
	if err := pg.Send(ctx, tx, &parks); err != nil {
		return nil, err
	}
	err := w.apply(ctx, tx)
	for _, r := range w.ended {
		outcomes[r.item.Fence] = r.outcome()
	}
	return outcomes, err
}
