package inbox

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/waits"
)

// Batched counts what became of a batch.
type Batched struct {
	// Applied reached their end. LetGo get a workflow of their own, which meets their obstacle again and records it.
	Applied, LetGo int
	// Kept have to wait, and stay in the backfill.
	Kept int
}

// member is a message of a batch.
type member struct {
	*journal.Body
	hints
	// parked is what it waits for. If it is nil, the member is due for the next wave.
	parked *decision
	gone   bool
}

// batch is applied in waves. Each is one transaction, which decides by the same rules as a step.
type batch struct {
	*Inbox
	Batched
	// ended and learned hold what the waves of the present round have brought about.
	ended   map[int64]bool
	learned map[[3]string]bool
}

// Batch takes items of the backfill as far as they can go. An error means an outage.
func (in *Inbox) Batch(ctx context.Context, numbers []int64) (Batched, error) {
	bodies, err := pg.FromTx(ctx, in.Pool, func(tx pgx.Tx) ([]*journal.Body, error) { return journal.Bodies(ctx, tx, true, numbers...) })
	if err != nil {
		return Batched{}, err
	}
	b := &batch{Inbox: in}
	var members, external []*member
	for _, body := range bodies {
		if in.Handlers.For(body.Type).External {
			external = append(external, &member{Body: body})
		} else {
			members = append(members, &member{Body: body})
		}
	}
	err = b.letGo(ctx, external...)
	for due := slices.Clone(members); err == nil && len(due) > 0; {
		b.ended, b.learned = map[int64]bool{}, map[[3]string]bool{}
		err = b.run(ctx, due)
		members = slices.DeleteFunc(members, func(m *member) bool { return m.gone })
		due = slices.DeleteFunc(slices.Clone(members), b.stillWaits)
	}
	b.Kept = len(members)
	return b.Batched, err
}

func (b *batch) stillWaits(m *member) bool {
	if m.parked == nil || m.parked.hold != nil && b.ended[m.parked.hold.Behind] {
		return false
	}
	return !slices.ContainsFunc(m.parked.needs, func(n waits.Need) bool {
		return slices.ContainsFunc(n.ID, func(id message.Identifier) bool { return b.learned[[3]string{n.Type, id.SystemID, id.EntityID}] })
	})
}

// run makes a wave. If a member breaks it, the others go on in halves, so that few handlers run twice.
func (b *batch) run(ctx context.Context, due []*member) error {
	if len(due) == 0 {
		return nil
	}
	var w *wave
	err := pg.InTx(ctx, b.Pool, func(tx pgx.Tx) error {
		w = &wave{Inbox: b.Inbox}
		return w.run(ctx, tx, due)
	})
	known, adopts := errors.AsType[*identity.KnownError](err)
	switch {
	case err == nil:
		b.note(due, w)
		return nil
	case errors.Is(err, queue.ErrFenced):
		// An operator has taken a member away, which the next look sees.
		return b.run(ctx, due)
	case adopts && len(due) == 1 && due[0].adopted == "":
		due[0].adopted, due[0].parked = known.ObjectID, nil
		return nil
	case !adopts && !handler.AtFault(err, true):
		return err
	case len(due) == 1 || w.working != nil:
		culprit := slices.IndexFunc(due, func(m *member) bool { return len(due) == 1 || m.Body == w.working.Body })
		if err := b.letGo(ctx, due[culprit]); err != nil {
			return err
		}
		due = slices.Concat(due[:culprit], due[culprit+1:])
	}
	if err := b.run(ctx, due[:len(due)/2]); err != nil {
		return err
	}
	return b.run(ctx, due[len(due)/2:])
}

func (b *batch) letGo(ctx context.Context, members ...*member) error {
	if len(members) == 0 {
		return nil
	}
	numbers := make([]int64, len(members))
	for i, m := range members {
		numbers[i], m.gone = m.Number, true
	}
	b.LetGo += len(members)
	return pg.InTx(ctx, b.Pool, func(tx pgx.Tx) error { return queue.LetGo(ctx, tx, numbers) })
}

// note takes in a wave that has committed.
func (b *batch) note(due []*member, w *wave) {
	for _, m := range due {
		m.parked, m.gone = w.parked[m.Number], !w.present[m.Number]
	}
	learn := func(f *facts) {
		for _, id := range f.subject.Foreign {
			b.learned[[3]string{f.Type, id.SystemID, id.EntityID}] = true
		}
	}
	for _, f := range w.enriched {
		learn(f)
	}
	for _, r := range w.ended {
		learn(r.facts)
		b.ended[r.Number] = true
	}
	b.Applied, b.LetGo = b.Applied+len(w.ended), b.LetGo+len(w.failing)
}
