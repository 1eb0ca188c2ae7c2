package apply

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/choose"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/queue"
)

// Remake gives objects to a handler that has none of them yet, as when their type moves there. It returns their ids.
// One for which keeps is false gets a new id. A reference for which pending holds is left empty.
func (e *Engine) Remake(
	ctx context.Context, tx pgx.Tx, states []*choose.State, keeps func(*choose.State) bool, pending func(handler.Ref) bool,
) ([]string, error) {
	var members []*member
	for _, s := range states {
		m := e.newMember(&journal.Body{Message: ChooseAgain(e.Config, s.Aliases.Type, s.ObjectID).Message, Intent: message.Intent{Whole: true}})
		m.item, m.state, m.rules, m.Operation, m.ID = &queue.Item{}, s, choose.RulesFor(e.Config, m.Type), message.Upsert, s.Aliases.ID
		m.subject = identity.Resolution{Type: m.Type, Verdict: identity.Found, Object: identity.Object{ID: s.ObjectID}}
		members = append(members, m)
	}
	// Objects that have not moved yet are no less there.
	met := *e
	met.Handlers = &handler.Registry{Default: handler.Applier{Handler: handler.Handler{Exists: identity.Met}}}
	if err := met.pick(ctx, tx, members); err != nil || len(members) == 0 {
		return nil, err
	}
	set := make([]*handler.Delivery, len(members))
	for i, m := range members {
		m.choice.Deleted, m.choice.Open = false, true
		d := m.delivery(tx)
		for _, refs := range d.Refs {
			for j := range refs {
				if refs[j].ID != "" && pending(refs[j]) {
					refs[j] = handler.Ref{Type: refs[j].Type, Pending: true}
				}
			}
		}
		if !keeps(m.state) {
			// A key that comes from Data, and a match, go by the chosen values.
			d.Object = nil
			d.Choice.Sent = &handler.Delivery{Message: d.Message, Refs: d.Refs}
		}
		set[i], m.delivered = d, d
	}
	ids, err := members[0].handler.Call(ctx, tx, handler.Budget{Each: e.timeout(members[0].Type), Until: time.Now().Add(time.Hour)}, set)
	if m := culprit(members, err); err != nil && m != nil {
		return nil, fmt.Errorf("%s %s: %w", m.Type, m.state.ObjectID, err)
	}
	return ids, err
}
