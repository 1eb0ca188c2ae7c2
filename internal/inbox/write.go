package inbox

import (
	"cmp"
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/step"
	"github.com/crosswalk/crosswalk/internal/waits"
)

func (in *Inbox) park(b *pgx.Batch, f *facts, d decision) step.Outcome {
	out := step.Outcome{Next: step.Wait, Status: queue.Waiting, Note: d.waitNote(), Delay: in.Config.WaitTimer}
	if d.hold != nil {
		out.Awaits = []string{d.hold.Name}
	} else {
		out.Patience = time.Duration(f.policy.WaitLimit) - f.item.Waited
	}
	for _, n := range d.needs {
		out.Awaits = append(out.Awaits, step.Identifiers(n.ID)...)
	}
	out.Awaits = step.Keywords(out.Awaits)

	queue.Park(b, f.item.Fence, queue.Parking{Note: out.Note, Yields: len(d.needs) > 0 && f.RootMessageID != "", Defers: f.defers(d)})
	waits.Set(b, f.Number, d.hold, d.needs)
	// Only on arrival: the older snapshot sees this one in every look from then on.
	if f.snapshots.Older != 0 && f.item.Status == queue.Received {
		waits.Poke(b, f.snapshots.Older)
	}
	return out
}

// learn enriches the found objects of messages which share no object.
func learn(ctx context.Context, tx pgx.Tx, all ...*facts) error {
	var b pgx.Batch
	fences := make([]queue.Fence, len(all))
	lessons, changes := make([]identity.Lesson, len(all)), make([]waits.Change, len(all))
	for i, f := range all {
		fences[i] = f.item.Fence
		lessons[i] = identity.Lesson{Subject: &f.subject, Object: f.subject.Object, Message: f.Number}
		changes[i] = waits.Change{Type: f.Type, ObjectID: f.subject.Object.ID}
	}
	queue.Check(&b, fences...)
	identity.Record(&b, lessons)
	identity.Learn(&b, lessons)
	waits.Announce(&b, changes...)
	return pg.Send(ctx, tx, &b)
}

// result is a message that has reached its end.
type result struct {
	*facts
	decision decision
	// created is the id that the handler gave a new object.
	created string
}

func (r *result) ending() journal.Ending {
	return journal.Ending{
		Item: r.item, Status: cmp.Or(r.decision.status, queue.Done), Note: r.decision.note,
		ObjectID: cmp.Or(r.created, r.subject.Object.ID),
	}
}

func (r *result) outcome() step.Outcome {
	e := r.ending()
	return step.Outcome{Next: step.End, Status: e.Status, Note: e.Note, ObjectID: e.ObjectID}
}

// commit writes all that belongs to the end of messages which share no object: their
// objects, identifiers and marks, their status, the removal of their items, and the wake-ups.
func commit(ctx context.Context, tx pgx.Tx, results ...*result) error {
	var (
		b                 pgx.Batch
		fences            []queue.Fence
		endings           []journal.Ending
		changes           []waits.Change
		created, recorded []identity.Lesson
		applied           []identity.Applied
	)
	for _, r := range results {
		fences = append(fences, r.item.Fence)
	}
	queue.Remove(&b, fences...)

	for _, r := range results {
		e, change := r.ending(), waits.Change{Item: r.Number}
		mark := identity.Mark{Version: r.Version, Message: r.Number}
		lesson := identity.Lesson{Subject: &r.subject, Object: identity.Object{ID: e.ObjectID}, Message: r.Number}
		lesson.Object.Deleted = r.Operation.Deletes(r.subject.Object.Deleted)
		switch {
		case r.created != "":
			created, change.Type, change.ObjectID = append(created, lesson), r.Type, r.created
			queue.RestorePlace(&b, r.passed)
		case e.ObjectID == "":
			identity.Bury(&b, &r.subject, r.Number)
			if e.Status == queue.Done {
				identity.MarkTombstone(&b, r.Source, mark)
			}
		case r.decision.action == invoke && (lesson.Object != r.subject.Object || len(r.subject.Own) > 0):
			recorded = append(recorded, lesson)
		}
		if r.decision.action == invoke {
			applied = append(applied, identity.Applied{Type: r.Type, ObjectID: e.ObjectID, Source: r.Source, Mark: mark})
		}
		endings, changes = append(endings, e), append(changes, change)
	}
	identity.Create(&b, created)
	identity.Learn(&b, created)
	identity.Record(&b, recorded)
	identity.Advance(&b, applied)
	journal.Finish(&b, endings...)
	waits.Announce(&b, changes...)
	return pg.Send(ctx, tx, &b)
}
