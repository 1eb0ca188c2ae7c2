package apply

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/apply/order"
	"github.com/crosswalk/crosswalk/internal/choose"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/queue"
)

// A message that a replay has made stands at the end of the line, but says what its sender said earlier.
// Where its contribution cannot put it in that place, it is superseded if it would undo a newer message.

// replayFacts is what is known about such a message.
type replayFacts struct {
	// undoes names a newer message that it would undo.
	undoes string
	// followsApplied says that an earlier result of its record has been applied.
	followsApplied bool
	// harmless has the highest Version and Time among that result and the newer messages that it leaves as they are.
	harmless identity.Mark
}

// place returns where the message stands in the order of acceptance.
func (f *facts) place() int64 { return cmp.Or(f.item.Place, f.Number) }

// mends reports whether a replayed message applies whatever its Version and Time: the message that it follows was not
// out of date, and nothing but harmless ones has moved the mark since.
func (f *facts) mends() bool {
	limit := f.harmless.With(identity.MarkOf(&f.Message, 0))
	return f.followsApplied && !f.mark.Outranks(limit)
}

// findRivals compares a replayed message with all that has been applied to its object since its record came.
func findRivals(ctx context.Context, tx pgx.Tx, m *member) error {
	m.replayFacts = replayFacts{}
	if m.item.Place == 0 || m.hold != nil || m.late != nil {
		return nil
	}
	// The marks also know of a delete that found no object, and of messages to an object that was split since.
	marked, err := identity.MarkedBy(ctx, tx, &m.subject)
	if err != nil {
		return err
	}
	if err := m.compareAmong(ctx, tx, marked); err != nil || m.subject.Verdict != identity.Found {
		return err
	}
	const page = 20
	for below := int64(math.MaxInt64); m.undoes == ""; {
		rivals, err := journal.RivalsAt(ctx, tx, m.Number, m.Type, m.subject.Object.ID, below, page)
		if err != nil {
			return err
		}
		if err := m.compare(ctx, tx, rivals); err != nil || len(rivals) < page {
			return err
		}
		below = rivals[page-1].Number
	}
	return nil
}

// compareAmong is compare for those of the messages that are newer.
func (m *member) compareAmong(ctx context.Context, tx pgx.Tx, numbers []int64) error {
	rivals, err := journal.RivalsAmong(ctx, tx, m.Number, numbers)
	if err != nil {
		return err
	}
	return m.compare(ctx, tx, slices.DeleteFunc(rivals, func(r journal.Rival) bool { return !r.Newer }))
}

// compare stops at the first rival that the member would undo.
func (m *member) compare(ctx context.Context, tx pgx.Tx, rivals []journal.Rival) error {
	for _, r := range rivals {
		// The member's own body may have been read without its Data.
		bodies, err := journal.Bodies(ctx, tx, true, m.Number, r.Number)
		if err != nil {
			return err
		}
		var own, rival *message.Message
		for _, b := range bodies {
			if b.Number == m.Number {
				own = &b.Message
			} else {
				rival = &b.Message
			}
		}
		m.followsApplied = m.followsApplied || !r.Newer
		undoes := false
		if r.Newer {
			if undoes, err = m.wouldUndo(own, rival); err != nil {
				return err
			}
		}
		if undoes {
			m.undoes = r.Name
			return nil
		}
		if rival != nil && rival.Source == m.Source {
			m.harmless = m.harmless.With(identity.MarkOf(rival, 0))
		}
	}
	return nil
}

// wouldUndo takes nil for a message whose body retention has removed.
func (m *member) wouldUndo(own, later *message.Message) (bool, error) {
	if own == nil || later == nil {
		return true, nil
	}
	switch sameSource := later.Source == own.Source; {
	case !sameSource && m.chooses && (m.rules == nil || !m.rules.GoesByArrival()):
		return false, nil // It changes only its own source's contribution, at its first time, and the rules choose.
	case sameSource && identity.MarkOf(own, 0).Outranks(identity.MarkOf(later, 0)):
		return false, nil // It only came later, and would have been superseded.
	case sameSource && m.policy.Order == config.Latest:
		return later.Operation != message.Identify, nil // A snapshot speaks of every field, even by leaving it out.
	}
	return message.Undoes(own, later)
}

// Overtaken foretells which of the messages that a replay has just stored in tx will be superseded, and why.
// It takes it that the newer messages that are queued before them will be applied.
func (e *Engine) Overtaken(ctx context.Context, tx pgx.Tx, replayed []int64) (map[int64]string, error) {
	bodies, err := journal.Bodies(ctx, tx, true, replayed...)
	if err != nil {
		return nil, err
	}
	items, err := queue.Get(ctx, tx, replayed...)
	if err != nil {
		return nil, err
	}
	members := make([]*member, len(bodies))
	for i, body := range bodies {
		members[i] = e.newMember(body)
		members[i].item = &items[i]
	}
	p := &pass{Engine: e, members: members, foretells: true}
	if err := p.gather(ctx, tx, nil, p.loadStates); err != nil {
		return nil, err
	}
	why := map[int64]string{}
	for _, m := range members {
		if err := p.lookPastHold(ctx, tx, m); err != nil {
			return nil, err
		}
		if note := cmp.Or(m.superseded(), m.spent()); note != "" && m.Operation != message.Identify {
			why[m.Number] = note
		}
	}
	return why, nil
}

func (p *pass) lookPastHold(ctx context.Context, tx pgx.Tx, m *member) error {
	if m.hold == nil {
		return nil
	}
	m.hold = nil
	if err := findRivals(ctx, tx, m); err != nil || m.undoes != "" {
		return err
	}
	queued, err := order.Ahead(ctx, tx, order.Place{Body: m.Body, Aliases: m.aliases}, m.item.Place)
	if err != nil || m.late == nil {
		return cmp.Or(err, m.compareAmong(ctx, tx, queued))
	}
	bodies, err := journal.Bodies(ctx, tx, true, queued...)
	if err != nil {
		return err
	}
	items, err := queue.Get(ctx, tx, queued...)
	for i := 0; err == nil && i < len(bodies) && len(items) == len(bodies); i++ {
		if ahead := p.newMember(bodies[i]); ahead.Number != m.Number && ahead.Operation != message.Identify {
			ahead.item, ahead.state, ahead.rules, ahead.subject = &items[i], m.state, m.rules, m.subject
			_ = ahead.contribute() // One that is refused changes nothing.
		}
	}
	m.state.Late(&m.Message)
	return cmp.Or(err, choose.ReadLogs(ctx, tx, m.state), m.weigh(ctx, tx))
}
