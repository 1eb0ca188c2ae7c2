package apply

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/choose"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/queue"
)

// Foresight counts what messages that are not sent would do to their objects.
// Each batch is held against what is stored, so an object in several counts as changed if any of them changes it.
type Foresight struct {
	choose.Tally
	// fates and noted hold hashes of objects, and of their changed fields.
	fates map[int64]choose.Fate
	noted map[int64]bool
}

// NewForesight returns one that has seen no message.
func NewForesight() *Foresight {
	return &Foresight{Tally: choose.Tally{Fields: map[string]*choose.FieldTally{}}, fates: map[int64]choose.Fate{}, noted: map[int64]bool{}}
}

func (f *Foresight) count(key int64, fate choose.Fate) {
	if old, counted := f.fates[key]; counted {
		f.Count(old, -1)
		fate = max(fate, old)
	}
	f.fates[key] = fate
	f.Count(fate, 1)
}

// Foresee adds a batch. It goes by the rules of a pass, takes it that nothing has to wait, and writes nothing.
func (e *Engine) Foresee(ctx context.Context, tx pgx.Tx, f *Foresight, messages []*message.Parsed) error {
	p := &pass{Engine: e, foretells: true}
	for i, parsed := range messages {
		if parsed.Operation != message.Identify {
			m := e.newMember(&journal.Body{Number: math.MaxInt64/2 + int64(i), Message: parsed.Message, Intent: parsed.Intent})
			m.item, p.members = &queue.Item{Creates: parsed.Creates, AcceptedAt: time.Now()}, append(p.members, m)
		}
	}
	if err := p.foreseeSubjects(ctx, tx); err != nil {
		return err
	}
	var found []*member
	for _, m := range p.members {
		switch {
		case m.subject.Verdict == identity.NotFound && m.item.Creates:
			f.count(pg.LockKey(m.Type, m.ID[0].String()), choose.New)
		case m.subject.Verdict != identity.Found:
		case m.state == nil:
			f.count(pg.LockKey(m.Type, m.subject.Object.ID), choose.Changed) // Only its handler could tell.
		default:
			found = append(found, m)
		}
	}
	last, err := p.foreseeValues(ctx, tx, found)
	for _, m := range last {
		fate, changes := m.choice.Fate(m.Operation, m.wasDeleted)
		f.count(pg.LockKey(m.Type, m.subject.Object.ID), fate)
		for _, c := range changes {
			if key := pg.LockKey(m.Type, m.subject.Object.ID, c.Field); !f.noted[key] {
				f.noted[key] = true
				f.Note(m.Type+" "+m.ID[0].String(), c)
			}
		}
	}
	return err
}

// foreseeSubjects finds the members' objects, also the rows that they would adopt, and loads their states.
func (p *pass) foreseeSubjects(ctx context.Context, tx pgx.Tx) error {
	if err := p.gather(ctx, tx, nil, p.loadStates); err != nil {
		return err
	}
	some := false
	for _, m := range p.members {
		if m.handler.Match == nil || m.subject.Verdict != identity.NotFound || !m.item.Creates {
			continue
		}
		err := p.Guard(ctx, tx, m.Type, func(ctx context.Context, tx pgx.Tx) (err error) {
			m.adopted, err = m.handler.Foretell(ctx, tx, m.unchosen(tx))
			return err
		})
		if _, refused := errors.AsType[*handler.FailError](err); err != nil && !refused {
			return err
		}
		some = some || m.adopted != ""
	}
	if !some {
		return nil
	}
	return p.gather(ctx, tx, nil, p.loadStates)
}

// foreseeValues adds each member to its object's state. It returns the last about each object, with its choice.
func (p *pass) foreseeValues(ctx context.Context, tx pgx.Tx, members []*member) (last []*member, err error) {
	places := map[object]int{}
	for _, m := range members {
		if _, met := places[object{m.Type, m.subject.Object.ID}]; !met {
			places[object{m.Type, m.subject.Object.ID}], last = len(last), append(last, m)
		}
	}
	if err := p.see(ctx, tx, last); err != nil {
		return nil, err
	}
	for _, m := range members {
		at := places[object{m.Type, m.subject.Object.ID}]
		if last[at] != m {
			m.state, last[at] = last[at].state, m
			if m.mark, m.reached = m.state.Marks(&m.Message, m.reached); m.isLate() {
				m.state.Late(&m.Message)
				if err := choose.ReadLogs(ctx, tx, m.state); err != nil {
					return nil, err
				}
				if err := m.weigh(ctx, tx); err != nil {
					return nil, err
				}
			}
		}
		if m.superseded() == "" {
			m.refusal = m.contribute()
		}
	}
	if err := p.pick(ctx, tx, last); err != nil {
		return nil, err
	}
	return last, nil
}
