package objectops

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/queue"
)

// Conflict is a message whose identifiers lead to several objects.
type Conflict struct {
	Message journal.Traced `json:"message"`
	// Clashes is as the map stands now. It is empty if they have been mended, so that a retry is all that is left.
	Clashes []Clash `json:"clashes"`
}

// Clash is a message's own object, or one of its references, that could be any of several.
type Clash struct {
	// Ref is the key in Refs, or empty for the message's own object.
	Ref     string           `json:"ref,omitempty"`
	Type    string           `json:"type"`
	Verdict identity.Verdict `json:"verdict"`
	// Matched means that the objects are rows which a table's match has found, and no identifier leads to.
	Matched bool   `json:"matched,omitempty"`
	Leads   []Lead `json:"leads"`
	// Comparison has the first MostCompared of the objects.
	Comparison *Comparison `json:"comparison"`

	objectIDs []string
}

// Lead is an identifier with the objects that it leads to.
type Lead struct {
	message.Identifier
	ObjectIDs []string `json:"object_ids"`
}

// Conflict returns a message with its objects side by side. Filter.Conflicts lists such messages.
func (o *Ops) Conflict(ctx context.Context, name string) (*Conflict, error) {
	e, err := o.Message(ctx, name)
	if err != nil {
		return nil, err
	}
	engine, err := o.Engine(ctx)
	if err != nil {
		return nil, err
	}
	const mostClashes = 10
	return ops.Read(ctx, o.Ops, func(tx pgx.Tx) (*Conflict, error) {
		c := &Conflict{Message: e, Clashes: []Clash{}}
		bodies, err := journal.Bodies(ctx, tx, false, e.Number)
		if err != nil || len(bodies) == 0 {
			return c, err
		}
		all, err := o.clashes(ctx, tx, &bodies[0].Message)
		if err != nil {
			return nil, err
		}
		if len(all) == 0 {
			if all, err = o.matched(ctx, tx, e.Number, &bodies[0].Message); err != nil {
				return nil, err
			}
		}
		for _, clash := range all[:min(len(all), mostClashes)] {
			ids := clash.objectIDs[:min(len(clash.objectIDs), MostCompared)]
			if clash.Comparison, err = o.compare(ctx, tx, engine, clash.Type, ids); err != nil {
				return nil, err
			}
			c.Clashes = append(c.Clashes, clash)
		}
		return c, nil
	})
}

// clashes resolves a message's object and references, and returns those that need a person, without their comparisons.
func (o *Ops) clashes(ctx context.Context, tx pgx.Tx, m *message.Message) (all []Clash, err error) {
	refs, names := []message.Reference{{Type: m.Type, ID: m.ID}}, []string{""}
	for _, name := range m.RefNames() {
		for _, ref := range m.Refs[name].Items {
			refs, names = append(refs, ref), append(names, name)
		}
	}
	found, err := identity.Known(o.Config.SystemID).Find(ctx, tx, refs...)
	for i := range found {
		r := &found[i]
		if !r.Broken() {
			continue
		}
		clash := Clash{Ref: names[i], Type: r.Type, Verdict: r.Verdict, objectIDs: r.ObjectIDs()}
		for _, match := range slices.Concat(r.Foreign, r.Own) {
			lead := Lead{Identifier: match.Identifier, ObjectIDs: []string{}}
			for _, object := range match.Objects {
				lead.ObjectIDs = append(lead.ObjectIDs, object.ID)
			}
			clash.Leads = append(clash.Leads, lead)
		}
		all = append(all, clash)
	}
	return all, err
}

// matched returns the rows that a table's match has found for a message, while they are several and it has no object.
func (o *Ops) matched(ctx context.Context, tx pgx.Tx, number int64, m *message.Message) ([]Clash, error) {
	ids, err := queue.SuspectsOf(ctx, tx, number, m.Type)
	holders, failure := identity.Holders(ctx, tx, m.Type, ids)
	found, unresolved := identity.Known(o.Config.SystemID).Find(ctx, tx, m.Subject())
	ids = slices.Compact(slices.Sorted(maps.Values(holders)))
	if err := cmp.Or(err, failure, unresolved); err != nil || len(ids) < 2 || found[0].Verdict == identity.Found {
		return nil, err
	}
	clash := Clash{Type: m.Type, Verdict: identity.Ambiguous, Matched: true, objectIDs: ids}
	for _, id := range found[0].Foreign {
		clash.Leads = append(clash.Leads, Lead{Identifier: id.Identifier, ObjectIDs: []string{}})
	}
	return []Clash{clash}, nil
}
