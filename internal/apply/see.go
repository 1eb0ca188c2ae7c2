package apply

import (
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/choose"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/message"
)

// see has the states of objects that are older than their memory take in what their handlers hold.
func (e *Engine) see(ctx context.Context, tx pgx.Tx, members []*member) error {
	byType := map[string][]*choose.State{}
	for _, m := range members {
		switch {
		case !m.state.Unseen():
		case m.subject.Object.Deleted:
			m.state.See(m.rules, nil, true)
		default:
			byType[m.Type] = append(byType[m.Type], m.state)
		}
	}
	for _, typ := range slices.Sorted(maps.Keys(byType)) {
		if err := e.seeLive(ctx, tx, typ, byType[typ]); err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) seeLive(ctx context.Context, tx pgx.Tx, typ string, states []*choose.State) error {
	held, err := e.ReadAll(ctx, tx, typ, objectIDs(states))
	if err != nil {
		return err
	}
	rules := choose.RulesFor(e.Config, typ)
	for i, s := range states {
		s.See(rules, e.asMessage(held[i]), false)
	}
	return nil
}

func objectIDs(states []*choose.State) []string {
	ids := make([]string, len(states))
	for i, s := range states {
		ids[i] = s.ObjectID
	}
	return ids
}

// asMessage returns nil for nil.
func (e *Engine) asMessage(s *handler.Snapshot) *message.Message {
	if s == nil {
		return nil
	}
	return &message.Message{Data: s.Data, Refs: OwnReferences(e.Config, s.Refs)}
}

// States returns all that is known of some objects, with the values of no known source.
func (e *Engine) States(ctx context.Context, tx pgx.Tx, typ string, objects ...identity.Object) ([]*choose.State, error) {
	ids := make([]string, len(objects))
	for i, o := range objects {
		ids[i] = o.ID
	}
	states, err := choose.LoadObjects(ctx, tx, e.Config.SystemID, typ, ids...)
	if err != nil {
		return nil, err
	}
	var unseen []*choose.State
	for i, s := range states {
		if s.Unseen() && objects[i].Deleted {
			s.See(nil, nil, true)
		} else if s.Unseen() {
			unseen = append(unseen, s)
		}
	}
	return states, e.seeLive(ctx, tx, typ, unseen)
}

// seeAdopted is for the members whose handler has taken a row that was there before. An undo must leave it there.
func (e *Engine) seeAdopted(ctx context.Context, tx pgx.Tx, set []*member, adoptions handler.Adoptions) error {
	var adopting []*member
	for _, m := range set {
		if held, adopted := adoptions[m.delivered]; adopted && m.choice != nil && m.created != "" {
			m.choice.Created(m.created)
			m.state.See(m.rules, e.asMessage(held), false)
			adopting = append(adopting, m)
		}
	}
	return e.pick(ctx, tx, adopting)
}
