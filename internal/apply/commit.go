package apply

import (
	"cmp"
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/choose"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/identity/due"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/queue/waits"
	"github.com/crosswalk/crosswalk/internal/step"
)

// commit writes what the members' decisions come to, in one round trip. It fails if an item has changed hands.
func (p *pass) commit(ctx context.Context, tx pgx.Tx) error {
	var b pgx.Batch
	if err := p.caller.create(ctx, tx, &b, p.members); err != nil {
		return err
	}
	var enriched, ended []*member
	for _, m := range p.members {
		switch action := m.decision.action; {
		case !m.acted:
		case action == park || action == fail:
			p.caller.stop(&b, p.Engine, m)
		case action == enrich:
			enriched = append(enriched, m)
		default:
			ended = append(ended, m)
		}
	}
	learn(&b, enriched)
	end(&b, ended)
	p.noteChanges(&b, ended)
	if err := cmp.Or(recordSifted(&b, ended), p.remember(&b, ended)); err != nil {
		return err
	}
	if err := pg.Send(ctx, tx, &b); err != nil {
		return err
	}
	return p.chooseLearners(ctx, tx, enriched)
}

func (e *Engine) park(b *pgx.Batch, m *member) step.Outcome {
	d := m.decision
	out := step.Outcome{Next: step.Wait, Status: status.Waiting, Note: d.waitNote(), Delay: e.Config.WaitTimer}
	if d.hold != nil {
		out.Awaits = []string{d.hold.Name}
	} else {
		out.Patience = time.Duration(m.policy.WaitLimit) - m.item.Waited
	}
	if d.export != "" {
		out.Delay = time.Second // Nothing signals the end of an export, and the timer doubles.
	}
	for _, n := range d.needs {
		out.Awaits = append(out.Awaits, step.Identifiers(n.ID)...)
	}
	out.Awaits = step.Keywords(out.Awaits)

	queue.Park(b, m.item.Fence, queue.Parking{Note: out.Note, Yields: m.yields(), Defers: m.declines(d)})
	waits.Set(b, m.Number, d.hold, d.needs)
	if d.create != nil {
		d.create.Hold(b, m.Number)
	}
	waits.WakeNow(b, m.older...)
	return out
}

// yields reports whether a member that parks gives up its turn in its group.
func (m *member) yields() bool { return len(m.decision.needs) > 0 && m.RootMessageID != "" }

// create records the objects that the handlers have made.
func create(b *pgx.Batch, members []*member) {
	var created []identity.Learning
	for _, m := range members {
		if m.created != "" {
			created = append(created, identity.Learning{Subject: &m.subject, Object: identity.Object{ID: m.created}})
		}
	}
	identity.Create(b, created)
}

// learn is teach for members whose items stay.
func learn(b *pgx.Batch, members []*member) {
	if len(members) > 0 {
		queue.Check(b, fences(members)...)
		teach(b, members)
	}
}

// teach gives the members' objects the identifiers that the map lacks.
func teach(b *pgx.Batch, members []*member) {
	var learnings []identity.Learning
	var changes []waits.Change
	for _, m := range members {
		learnings = append(learnings, identity.Learning{Subject: &m.subject, Object: m.subject.Object, Message: m.Number})
		changes = append(changes, waits.Change{Type: m.Type, ObjectID: m.subject.Object.ID})
	}
	identity.Record(b, learnings)
	identity.Learn(b, learnings)
	waits.Announce(b, changes...)
}

func fences(members []*member) []queue.Fence {
	all := make([]queue.Fence, len(members))
	for i, m := range members {
		all[i] = m.item.Fence
	}
	return all
}

// end writes all that belongs to the end of messages: their identifiers and marks,
// their status, the removal of their items, and the wake-ups.
func end(b *pgx.Batch, members []*member) {
	if len(members) == 0 {
		return
	}
	var (
		endings           []journal.Ending
		changes           []waits.Change
		created, recorded []identity.Learning
		applied, bypassed []identity.Applied
		roots             []waits.Ended
	)
	queue.Remove(b, fences(members)...)

	for _, m := range members {
		objectID, final := cmp.Or(m.created, m.subject.Object.ID), cmp.Or(m.decision.status, status.Done)
		object := identity.Object{ID: objectID, Deleted: m.deletes()}
		learning := identity.Learning{Subject: &m.subject, Object: object, Message: m.Number}
		mark := m.ownMark()
		change := waits.Change{Item: m.Number}
		switch {
		case m.created != "":
			created, change.Type, change.ObjectID = append(created, learning), m.Type, m.created
			queue.RestorePlace(b, m.passed)
		case objectID == "":
			identity.SetTombstone(b, &m.subject, m.Number)
			if final == status.Done {
				identity.MarkTombstone(b, m.Source, mark)
			}
			// What the tombstone ties together may supersede a message that waits.
			waits.WakeUnheld(b, m.subject.Reference())
		case m.edited || m.decision.action == invoke && (object != m.subject.Object || len(m.subject.Own) > 0):
			recorded = append(recorded, learning)
		}
		if objectID != "" && !m.isRepair() && (m.decision.action == invoke || m.choice != nil) {
			applied = append(applied, identity.Applied{Type: m.Type, ObjectID: objectID, Source: m.Source, Mark: mark})
			if !m.remembered && m.created == "" {
				bypassed = append(bypassed, applied[len(applied)-1])
			}
		}
		endings = append(endings, journal.Ending{Item: m.item, Status: final, Note: m.finalNote(), ObjectID: objectID})
		changes = append(changes, change)
		roots = append(roots, waits.Ended{Number: m.Number, Source: m.Source, MessageID: m.MessageID, Type: m.Type})
		m.outcome = step.Outcome{Next: step.End, Status: final, Note: m.decision.note, ObjectID: objectID}
	}
	identity.Learn(b, created)
	identity.Record(b, recorded)
	identity.Advance(b, applied)
	choose.Bypass(b, bypassed)
	journal.Finish(b, endings...)
	waits.WakeChildren(b, roots)
	waits.Announce(b, changes...)
}

// noteChanges puts the members' objects in the lines of those that follow behind.
func (e *Engine) noteChanges(b *pgx.Batch, members []*member) {
	changed := map[string][]string{}
	for _, m := range members {
		if id := m.outcome.ObjectID; id != "" {
			changed[m.Type] = append(changed[m.Type], id)
		}
	}
	for typ, ids := range changed {
		if due.Names.Add(b, typ, ids...); e.Config.Types[typ].Alike != nil {
			due.Alike.Add(b, typ, ids...)
		}
	}
}
