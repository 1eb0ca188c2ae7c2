package console

import (
	"encoding/json"
	"slices"

	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/messageops"
	"github.com/crosswalk/crosswalk/internal/ops/objectops"
)

type conflictsPage struct {
	*messageops.MessagePage
	Pager pager
	Tabs  []link
}

func (c *Console) conflicts(r *request) error {
	if r.needsType() {
		return nil
	}
	before, err := r.cursor()
	if err != nil {
		return err
	}
	list, err := messageops.On(c.Ops).Messages(r.Context(), ops.Filter{Conflicts: true, Type: r.Form.Get("type")}, before, pageSize)
	if err != nil {
		return err
	}
	return c.show(r, "conflicts", "Conflicts", conflictsPage{list, r.pagerAt(list.Next), r.typeTabs(r.caller.Sees())})
}

type conflictPage struct {
	*objectops.Conflict
	// Open means that the message has failed on a conflict, and nobody has retried or discarded it.
	Open           bool
	Retry, Discard string
	// Own is our system, whose ids cannot be unlinked.
	Own string
	// Keeps says that the caller may settle it. Body is the message's.
	Keeps bool
	Body  json.RawMessage
}

func (c *Console) conflict(r *request) error {
	found, err := objectops.On(c.Ops).Conflict(r.Context(), messageName(r))
	if err != nil {
		return err
	}
	m := &found.Message
	shown, err := messageops.On(c.Ops).Show(r.Context(), messageName(r))
	if err != nil {
		return err
	}
	types := []string{m.Type}
	for _, clash := range found.Clashes {
		types = append(types, clash.Type)
	}
	if !r.caller.Sees().Has(types...) {
		return errNotYours
	}
	p := conflictPage{
		Conflict: found, Open: isConflict(&m.Entry), Own: c.Ops.Config.SystemID, Keeps: r.caller.Keeps().Has(types...), Body: shown.Message,
		Retry:   actionURL(string(messageops.Retry), m.Number, m.Status, numberURL(m.Number)),
		Discard: actionURL(string(messageops.Discard), m.Number, m.Status, numberURL(m.Number)),
	}
	return c.show(r, "conflict", "Conflict in "+m.Name, p)
}

// contradicts tells a disagreement from a value that only one of the objects has.
func contradicts(row objectops.ComparedRow) bool {
	given := slices.DeleteFunc(slices.Clone(row.Cells), absent)
	return row.Differs && slices.ContainsFunc(given, func(cell json.RawMessage) bool { return value(cell) != value(given[0]) })
}
