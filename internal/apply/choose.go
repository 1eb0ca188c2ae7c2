package apply

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/choose"
	"github.com/crosswalk/crosswalk/internal/feed"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// choosing is what a pass knows about a message of a type with choose.
type choosing struct {
	// state is nil for any other type, and in a first look.
	state *choose.State
	rules *choose.Rules
	// choice is set once the message is part of its contribution, and change is what that means for the handler.
	choice *choose.Choice
	change choose.Change
	// edited means that local edits were taken in, and that the subject is deleted or not as its row has shown.
	edited bool
	// refusal says why the message can be no part of a contribution.
	refusal error
}

// loadStates reads the contributions, whose marks take the place of the objects'.
func (p *pass) loadStates(ctx context.Context, tx pgx.Tx) error {
	var members []*member
	var subjects []choose.Subject
	rules := map[string]*choose.Rules{}
	for _, m := range p.members {
		if !p.Config.Chooses(m.Type) || m.subject.Broken() {
			continue
		}
		if rules[m.Type] == nil {
			rules[m.Type] = choose.RulesFor(p.Config, m.Type)
		}
		members, subjects = append(members, m), append(subjects, choose.Subject{Aliases: m.aliases, ObjectID: m.subject.Object.ID})
	}
	if len(members) == 0 {
		return nil
	}
	states, err := choose.Load(ctx, tx, p.Config.SystemID, subjects)
	if err != nil {
		return err
	}
	for i, m := range members {
		m.state, m.rules, m.mark = states[i], rules[m.Type], states[i].Mark(&m.Message, m.mark)
	}
	return nil
}

// choose adds each message that is due to its source's contribution, and picks its object's values.
func (p *pass) choose(ctx context.Context, tx pgx.Tx) error {
	var members []*member
	for _, m := range p.members {
		d := m.verdict
		// A delete counts also where there is no object, which another source may yet bring.
		due := p.isDue(m) && (m.echo == nil || !m.echo.Superseded) || d.status == status.Done && m.Operation == message.Delete
		if m.state == nil || !due {
			continue
		}
		if err := p.addEdits(ctx, tx, m); err != nil {
			return err
		}
		if m.refusal = m.contribute(); m.refusal == nil {
			members = append(members, m)
		}
	}
	return p.pick(ctx, tx, members)
}

func (f *facts) contribute() error {
	if f.isRepair() {
		return nil
	}
	if f.Contributions != nil {
		return f.state.Receive(f.rules, &f.Message, f.Number)
	}
	stamp := choose.Stamp{Message: f.Number, Micros: f.time().UnixMicro()}
	if f.Time.IsZero() || f.isAhead() {
		stamp.Micros, stamp.Place = f.item.AcceptedAt.UnixMicro(), f.place()
	}
	return f.state.Add(f.rules, f.said(), stamp, f.mark.With(f.ownMark()))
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
		var beneath []byte
		if m.fillsIn() {
			beneath = m.Data
		}
		m.change = m.choice.Change(!m.isLive(), beneath)
	}
	return nil
}

// fillsIn reports whether the message's own values are for the fields that no source has ever supplied. Those of a repair
// are, and those of another Crosswalk for an object that is new here.
func (f *facts) fillsIn() bool { return f.isRepair() || f.Contributions != nil && !f.isLive() }

func (f *facts) isLive() bool {
	return f.subject.Verdict == identity.Found && !f.subject.Object.Deleted
}

// operation is what the message does to its object.
func (f *facts) operation() message.Operation {
	if f.choice == nil {
		return f.Operation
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
	for name, links := range f.choice.Refs {
		field := message.References{List: links.List}
		d.Refs[name] = []handler.Ref{}
		for _, l := range links.Items {
			self := l.Dangling() && f.subject.Verdict == identity.NotFound && f.subject.Reference().Overlaps(l.Named)
			field.Items, d.Refs[name] = append(field.Items, l.Named), append(d.Refs[name], handler.Ref{
				Type: l.Type, ID: l.ObjectID, Deleted: l.Deleted, Pending: self || l.Dangling() && f.inRing, Self: self,
			})
		}
		d.Message.Refs[name] = field
	}
	for _, name := range f.RefNames() {
		if _, chosen := d.Refs[name]; f.fillsIn() && !chosen {
			d.Message.Refs[name], d.Refs[name], d.Choice.Refs = f.Refs[name], sent.Refs[name], append(d.Choice.Refs, name)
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
		if !m.deletes() {
			m.choice.Give()
		}
		if m.state.Changed() && m.state.ObjectID != "" && e.Config.Feed.Publishes(m.Type) {
			var via []string
			if !m.edited {
				via = message.Via(&m.Message)
			}
			feed.Contribute(b, m.Type, m.state.ObjectID, via)
		}
		states = append(states, m.state)
	}
	return choose.Save(b, states...)
}

// completeChosen writes the chosen references that a ring had left pending.
func (e *Engine) completeChosen(ctx context.Context, tx pgx.Tx, m *member) error {
	states, err := choose.LoadObjects(ctx, tx, e.Config.SystemID, m.Type, m.outcome.ObjectID)
	if err != nil {
		return err
	}
	m.state, m.inRing = states[0], false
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
	var again []message.Message
	for _, m := range enriched {
		unknown := message.Reference{ID: m.subject.Unknown()}
		brings := func(c *choose.Contribution) bool { return unknown.Has(c.Record) }
		if m.state != nil && slices.ContainsFunc(m.state.Contributions, brings) {
			again = append(again, ChooseAgain(p.Config, m.Type, m.subject.Object.ID))
		}
	}
	_, err := QueueRepairs(ctx, tx, p.Config, again, "")
	return err
}
