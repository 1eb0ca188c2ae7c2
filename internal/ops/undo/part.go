// Package undo takes messages back, so that things are as if those had never come. docs/operate/undo.md has the rules.
package undo

import (
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/apply"
	"github.com/crosswalk/crosswalk/internal/choose"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/journal/bulk"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/message/status"
)

// part is the work on some messages of one type.
type part struct {
	engine   *apply.Engine
	typ      string
	messages []journal.Undoable
	// redo has them count again.
	redo bool

	// named has the identifiers that each message gave, as far as its body is kept.
	named map[int64][]message.Identifier
	// deleted says of each object whether it is, and objectsOf has those that each message may have spoken of.
	deleted   map[string]bool
	objectsOf map[int64][]string
	// all has the states of those objects, and of identifiers that have none.
	all     []*choose.State
	undoing *choose.Undoing
	// left has the messages that have had an effect which cannot be found.
	left []bulk.Left
}

// parts splits messages by their types, those of the newest first.
func parts(engine *apply.Engine, messages []journal.Undoable, redo bool) (all []*part) {
	for _, m := range messages {
		i := slices.IndexFunc(all, func(p *part) bool { return p.typ == m.Type })
		if i < 0 {
			i, all = len(all), append(all, &part{engine: engine, typ: m.Type, redo: redo})
		}
		all[i].messages = append(all[i].messages, m)
	}
	return all
}

func (p *part) numbers() []int64 {
	numbers := make([]int64, len(p.messages))
	for i, m := range p.messages {
		numbers[i] = m.Number
	}
	return numbers
}

func (p *part) readNames(ctx context.Context, tx pgx.Tx) error {
	bodies, err := journal.Bodies(ctx, tx, false, p.numbers()...)
	p.named = map[int64][]message.Identifier{}
	for _, b := range bodies {
		p.named[b.Number], _ = p.engine.Config.Forms().SpellEach(b.ID)
	}
	return err
}

// load finds the contributions that the messages may have gone into. Those have followed their identifiers since.
func (p *part) load(ctx context.Context, tx pgx.Tx) error {
	own := p.engine.Config.SystemID
	var asked []message.Reference
	var askers []int64
	for _, m := range p.messages {
		ids := p.named[m.Number]
		if m.ObjectID != "" {
			ids = append(slices.Clip(ids), message.Identifier{SystemID: own, EntityID: message.Normalize(m.ObjectID)})
		}
		for _, id := range ids {
			asked, askers = append(asked, message.Reference{Type: p.typ, ID: []message.Identifier{id}}), append(askers, m.Number)
		}
	}
	found, err := identity.Known(own).Find(ctx, tx, asked...)
	if err != nil {
		return err
	}
	p.deleted, p.objectsOf = map[string]bool{}, map[int64][]string{}
	var loose []choose.Subject
	isLoose := map[string]bool{}
	for i := range found {
		matches := slices.Concat(found[i].Foreign, found[i].Own)
		for _, o := range matches[0].Objects {
			p.deleted[o.ID], p.objectsOf[askers[i]] = o.Deleted, append(p.objectsOf[askers[i]], o.ID)
		}
		if key := choose.Key(asked[i]); len(matches[0].Objects) == 0 && !isLoose[key] {
			isLoose[key], loose = true, append(loose, choose.Subject{Aliases: asked[i]})
		}
	}
	if p.all, err = choose.LoadObjects(ctx, tx, own, p.typ, slices.Sorted(maps.Keys(p.deleted))...); err != nil {
		return err
	}
	more, err := choose.Load(ctx, tx, own, loose)
	p.all = append(p.all, more...)
	return err
}

// think takes some messages back in memory. selected has at least those of the part.
func (p *part) think(ctx context.Context, tx pgx.Tx, selected map[int64]bool) (err error) {
	if err := p.load(ctx, tx); err != nil {
		return err
	}
	if p.undoing, err = choose.Undo(ctx, tx, choose.RulesFor(p.engine.Config, p.typ), p.all, selected, !p.redo); err != nil {
		return err
	}
	remembered := map[string]bool{}
	for _, s := range p.all {
		remembered[s.ObjectID] = s.Remembered()
	}
	p.left = nil
	for _, m := range p.messages {
		// One that was superseded as a whole, or has only taught identifiers, has no saying.
		if p.undoing.Found[m.Number] || m.Status != status.Done || m.Operation == message.Identify {
			continue
		}
		why := "what it said is no longer kept by itself: it is older than retention.history, or than the memory of its object"
		if !slices.ContainsFunc(p.objectsOf[m.Number], func(id string) bool { return remembered[id] }) {
			why = "nothing is remembered of its object: its handler has no choose, or it came before the upgrade that brought undo"
		}
		if m.ObjectID != "" || p.named[m.Number] == nil {
			p.left = append(p.left, bulk.Left{Number: m.Number, Why: why})
		}
	}
	return nil
}

// sent is the operation of the repair for an object. It counts only if nothing at all is left that was said of it.
const sent = message.Delete

// choices returns what the objects' values come to.
func (p *part) choices() (all []*choose.Choice) {
	rules := choose.RulesFor(p.engine.Config, p.typ)
	for _, s := range p.undoing.States {
		if s.ObjectID != "" {
			all = append(all, s.Choose(rules))
		}
	}
	return all
}

// unmade reports whether the messages alone have made an object, which so goes with them.
func (p *part) unmade(c *choose.Choice) bool { return !p.redo && !p.deleted[c.ObjectID] && !c.Made() }
