package apply

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/choose"
	"github.com/crosswalk/crosswalk/internal/feed"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// choosing is what a pass knows about a message of a type whose sources are remembered.
type choosing struct {
	// rules is nil for any other type, and in a first look. So is state, and also for a message that must wait its turn.
	rules *choose.Rules
	state *choose.State
	// reached is its source's mark on the object as a whole.
	reached identity.Mark
	// late is set for a message that takes its place among earlier ones of its record. It says what is left of it there.
	late *choose.Remainder
	// overtaker names the newer message that leaves nothing of a replayed one.
	overtaker string
	// wasDeleted is what Crosswalk knew before the pass.
	wasDeleted bool
	// choice is set once the message is part of its contribution, and change is what that means for the handler.
	choice *choose.Choice
	change choose.Change
	// edited means that local edits were taken in, and that the subject is deleted or not as its row has shown.
	edited bool
	// refusal says why the message can be no part of a contribution.
	refusal error
}

// Remembers reports whether each source's contribution is kept for a type.
func (e *Engine) Remembers(typ string) bool {
	return e.Handlers.For(typ).Remembered || e.Config.Chooses(typ)
}

// loadStates reads the contributions, whose marks take the place of the objects'.
func (p *pass) loadStates(ctx context.Context, tx pgx.Tx) error {
	var members []*member
	var subjects []choose.Subject
	rules := map[string]*choose.Rules{}
	for _, m := range p.members {
		if !p.Remembers(m.Type) && !p.foretells || m.subject.Broken() {
			continue
		}
		if rules[m.Type] == nil {
			rules[m.Type] = choose.RulesFor(p.Config, m.Type)
		}
		if m.rules = rules[m.Type]; m.nearest == nil || !m.nearest.Creates || m.isRepair() || p.foretells {
			subject := choose.Subject{Aliases: m.aliases, ObjectID: m.subject.Object.ID}
			if !m.isRepair() && m.item.Place == 0 && !p.foretells {
				subject.For = &m.Message
			}
			members, subjects = append(members, m), append(subjects, subject)
		}
	}
	if len(members) == 0 {
		return nil
	}
	states, err := choose.Load(ctx, tx, p.Config.SystemID, subjects)
	if err != nil {
		return err
	}
	var late []*member
	for i, m := range members {
		// Without its handlers, a program can tell a remembered type only by what is stored.
		if !p.Remembers(m.Type) && !states[i].Remembered() {
			m.rules = nil
			continue
		}
		if !p.Config.Chooses(m.Type) {
			m.Contributions = nil // Without rules, another Crosswalk is a source like any other.
		}
		m.state, m.wasDeleted = states[i], m.subject.Object.Deleted
		m.mark, m.reached = m.state.Marks(&m.Message, m.mark)
		if m.isLate() {
			m.state.Late(&m.Message)
			late = append(late, m)
		}
	}
	if err := choose.ReadLogs(ctx, tx, states...); err != nil {
		return err
	}
	for _, m := range late {
		if err := m.weigh(ctx, tx); err != nil {
			return err
		}
	}
	return nil
}

// choose adds each message that is due to its source's contribution, and picks its object's values.
func (p *pass) choose(ctx context.Context, tx pgx.Tx) error {
	var members []*member
	for _, m := range p.members {
		d := m.verdict
		// A delete counts also where there is no object, which another source may yet bring.
		due := p.isDue(m) && m.sifted.Spent == "" || d.status == status.Done && m.Operation == message.Delete
		if m.state != nil && due {
			members = append(members, m)
		}
	}
	if err := p.see(ctx, tx, members); err != nil {
		return err
	}
	for _, m := range members {
		if err := p.addEdits(ctx, tx, m); err != nil {
			return err
		}
		m.refusal = m.contribute()
	}
	return p.pick(ctx, tx, slices.DeleteFunc(members, func(m *member) bool { return m.refusal != nil }))
}

func (f *facts) contribute() error {
	switch {
	case f.Source == message.RepairSource:
		return f.state.Inherit(f.rules, &f.Message)
	case f.Contributions == nil:
		return f.state.Add(f.rules, f.asSaid())
	}
	if err := f.state.Receive(f.rules, &f.Message, f.Number); err != nil || f.isLive() {
		return err
	}
	// The other Crosswalk may have values of no known source.
	return f.state.Inherit(f.rules, &f.Message)
}

// asSaid returns the message as its contribution takes it.
func (f *facts) asSaid() choose.Sent {
	stamp := choose.Stamp{Message: f.Number, Micros: f.time().UnixMicro()}
	if f.Time.IsZero() || f.isAhead() {
		stamp.Micros, stamp.Place = f.item.AcceptedAt.UnixMicro(), f.place()
	}
	return choose.Sent{
		Message: f.said(), Intent: f.Intent, Stamp: stamp, Mark: f.ownMark(), Reached: f.reached,
		Fresh: f.sifted.Fresh, Replayed: f.item.Place != 0, Overrules: f.item.Place != 0 && f.late == nil,
		Creates: f.subject.Verdict == identity.NotFound && f.item.Creates && f.Operation != message.Delete,
	}
}

// pick gives members their choice and their change.
func (e *Engine) pick(ctx context.Context, tx pgx.Tx, members []*member) error {
	if len(members) == 0 {
		return nil
	}
	choices := make([]*choose.Choice, len(members))
	resolved := map[string]*identity.Resolution{}
	for i, m := range members {
		m.choice = m.state.Choose(m.rules)
		choices[i] = m.choice
		for j := range m.refs {
			resolved[choose.Key(m.refs[j].named)] = &m.refs[j].Resolution
		}
	}
	if err := choose.LinkAll(ctx, tx, e.Map(), choices, resolved); err != nil {
		return err
	}
	for _, m := range members {
		m.change = m.choice.Change(!m.isLive() || m.Intent.Whole, m.Intent)
	}
	return nil
}

func (f *facts) isLive() bool {
	return f.subject.Verdict == identity.Found && !f.subject.Object.Deleted
}

// operation is what the message does to its object.
func (f *facts) operation() message.Operation {
	if f.choice == nil {
		return f.Operation
	}
	// A replay mends a row. It does not bring back one that somebody has deleted meanwhile.
	if f.item.Place != 0 && f.Operation == message.Upsert && f.handler.Remembered && f.isLive() {
		return f.choice.Operation(message.Update, true)
	}
	return f.choice.Operation(f.Operation, f.isLive())
}

func (f *facts) deletes() bool { return f.operation().Deletes(f.subject.Object.Deleted) }

// chosen returns a delivery with the chosen values in the place of those that were sent.
func (f *facts) chosen(sent *handler.Delivery) *handler.Delivery {
	d := *sent
	d.Message.Operation, d.Message.Data, d.Message.Refs = f.operation(), nil, map[string]message.References{}
	d.Message.Contributions = nil
	d.Refs, d.Choice = map[string][]handler.Ref{}, &handler.Choice{Sent: sent}
	if f.deletes() {
		return &d
	}
	d.Message.Data, d.Choice.Patch = f.change.Data, f.change.Patch
	d.Choice.Fields, d.Choice.Refs = f.change.Fields, slices.Clone(f.change.Refs)
	if f.handler.Remembered {
		d.Choice.Refs = append(d.Choice.Refs, f.change.Again...)
	}
	for name, links := range f.choice.Refs {
		field := message.References{List: links.List}
		d.Refs[name] = []handler.Ref{}
		for _, l := range links.Items {
			self := l.Dangling() && f.subject.Verdict == identity.NotFound && f.subject.Reference().Overlaps(l.Named)
			field.Items, d.Refs[name] = append(field.Items, l.Named), append(d.Refs[name], handler.Ref{
				Type: l.Type, ID: l.ObjectID, Deleted: l.Deleted, Pending: self || l.Dangling() && f.inRing, Self: self,
			})
		}
		if !links.Gone || !f.handler.Own {
			d.Message.Refs[name] = field
		}
	}
	return &d
}

// remember stores the contributions of members that have ended, and what their handlers have got.
func (e *Engine) remember(b *pgx.Batch, members []*member) error {
	var states []*choose.State
	for _, m := range members {
		if m.choice == nil {
			continue
		}
		if m.created != "" {
			m.choice.Created(m.created)
		}
		if m.state.ObjectID != "" {
			m.choice.Give(e.cause(m), m.wasDeleted && !m.Intent.Whole, m.deletes())
		}
		if m.state.Changed() && m.state.ObjectID != "" && e.Config.Feed.Publishes(m.Type) {
			var via []string
			if !m.edited {
				via = message.Via(&m.Message)
			}
			feed.Add(b, feed.Contributed, m.Type, m.state.ObjectID, via)
		}
		states = append(states, m.state)
	}
	return choose.Save(b, states...)
}

// cause names a member in the history.
func (e *Engine) cause(m *member) choose.Cause {
	cause := choose.Cause{Message: m.Number, Source: m.Source, By: m.Intent.By, At: time.Now()}
	if m.edited && m.Source == message.RepairSource && cause.By == "" {
		cause.Source = e.Config.SystemID
	}
	return cause
}

// completeChosen writes the chosen references that a ring had left pending.
func (e *Engine) completeChosen(ctx context.Context, tx pgx.Tx, m *member) error {
	states, err := choose.LoadObjects(ctx, tx, e.Config.SystemID, m.Type, m.outcome.ObjectID)
	if err != nil {
		return err
	}
	m.state, m.inRing, m.wasDeleted = states[0], false, m.subject.Object.Deleted
	if err := e.pick(ctx, tx, []*member{m}); err != nil || m.deletes() || len(m.change.Refs) == 0 {
		return err
	}
	if err := e.complete(ctx, tx, m, m.delivery(tx)); err != nil {
		return err
	}
	var b pgx.Batch
	if err := e.remember(&b, []*member{m}); err != nil {
		return err
	}
	return pg.Send(ctx, tx, &b)
}

// chooseLearners has the objects chosen again that are given an identifier with a contribution on it. The message that
// teaches it may never reach the handler.
func (p *pass) chooseLearners(ctx context.Context, tx pgx.Tx, enriched []*member) error {
	var again []message.Parsed
	for _, m := range enriched {
		if m.bringsContribution() {
			again = append(again, ChooseAgain(p.Config, m.Type, m.subject.Object.ID))
		}
	}
	_, err := QueueRepairs(ctx, tx, p.Config, again, "")
	return err
}
