package apply

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/queue/waits"
)

// drain makes passes over a set for as long as its members free one another.
type drain struct {
	*Engine
	caller caller
	// goesAround has it leave a type that stalls, and go on with the others.
	goesAround bool
	// transact gives a pass a transaction of its own, or a savepoint.
	transact func(func(pgx.Tx) error) error
	// setAside deals with a member that its handler has failed on. If it returns nil, the others go on.
	setAside func(*member, error) error

	// Each member is in left until it has ended or failed. Those two are in the order of events.
	left, ended, failed []*member
	// stalled lists the types that the backfill leaves alone for the rest of its batch.
	stalled []string
	// changes counts the decisions that may have freed another member.
	changes int

	// gone and learned hold what has happened so far, to tell which parked members are worth another look.
	gone    map[int64]bool
	learned map[typedID]bool
}

type typedID struct{ typ, system, entity string }

// run looks at every member, and then again at those whose wait may be over.
func (d *drain) run(ctx context.Context) error {
	for due := slices.Clone(d.left); len(due) > 0; {
		d.gone, d.learned = map[int64]bool{}, map[typedID]bool{}
		err := d.pass(ctx, due)
		if d.left = slices.DeleteFunc(d.left, func(m *member) bool { return d.gone[m.Number] }); err != nil {
			return err
		}
		due = slices.DeleteFunc(slices.Clone(d.left), d.stillWaits)
	}
	return nil
}

func (d *drain) stillWaits(m *member) bool {
	if d.isStalled(m) || m.lockedOut || m.decision.action == invoke && !d.caller.carriesOut(m, invoke) {
		return true
	}
	if !m.acted || m.decision.action != park || m.decision.hold != nil && d.gone[m.decision.hold.Behind] {
		return false
	}
	return !slices.ContainsFunc(m.decision.needs, func(n waits.Need) bool {
		return slices.ContainsFunc(n.ID,
			func(id message.Identifier) bool { return d.learned[typedID{n.Type, id.SystemID, id.EntityID}] })
	})
}

// pass makes one. If a member breaks it, the others go on in halves, so that few handlers run twice.
func (d *drain) pass(ctx context.Context, due []*member) error {
	due = slices.DeleteFunc(slices.Clone(due), d.isStalled)
	if len(due) == 0 {
		return nil
	}
	err := d.transact(func(tx pgx.Tx) error { return (&pass{Engine: d.Engine, caller: d.caller, members: due}).run(ctx, tx) })
	known, adopts := errors.AsType[*identity.KnownError](err)
	switch {
	case err == nil:
		d.record(due)
		return nil
	case errors.Is(err, queue.ErrFenced):
		// An operator has taken a member away, which the next pass sees.
		return d.pass(ctx, due)
	case adopts && adoptAll(due, known):
		return d.pass(ctx, due)
	case errors.Is(err, errTypeInUse):
		return err
	case d.goesAround && isStall(err):
		return d.goAround(ctx, due, err)
	case !adopts && !handler.AtFault(err, true):
		return err
	}
	if m := culprit(due, err); m != nil {
		if err := d.setAside(m, err); err != nil {
			return err
		}
		d.gone[m.Number] = true
		due = slices.DeleteFunc(due, func(other *member) bool { return other == m })
	}
	if err := d.pass(ctx, due[:len(due)/2]); err != nil {
		return err
	}
	return d.pass(ctx, due[len(due)/2:])
}

// record adds the outcomes of a pass that has committed.
func (d *drain) record(due []*member) {
	for _, m := range due {
		action := m.decision.action
		switch {
		case m.item == nil:
			d.gone[m.Number] = true
			continue
		case !m.acted || action == park && (m.item.Yielded || !m.yields()):
			continue
		case action == fail:
			d.gone[m.Number], d.failed = true, append(d.failed, m)
		case action == finish || action == invoke:
			d.gone[m.Number], d.ended = true, append(d.ended, m)
		}
		d.changes++
		if action != park && action != fail {
			for _, id := range m.subject.Foreign {
				d.learned[typedID{m.Type, id.SystemID, id.EntityID}] = true
			}
		}
	}
}
