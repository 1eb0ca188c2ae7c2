package console

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/url"
	"strconv"
	"strings"

	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/messageops"
	"github.com/crosswalk/crosswalk/internal/ops/why"
	"github.com/crosswalk/crosswalk/internal/text"
)

type messagePage struct {
	messageops.Shown
	Why    *why.Node
	Advice string
	// Conflict and Workflow are addresses, or empty.
	Conflict, Workflow string
	// Raw is an interchange, or a delivery that could not be read.
	Raw               string
	Mentions, Actions []link
}

// messageName is the name or the number in the address, as the operations take it.
func messageName(r *request) string {
	if number := r.PathValue("number"); number != "" {
		return "#" + number
	}
	return r.Form.Get("name")
}

func (c *Console) message(r *request) error {
	shown, err := messageops.On(c.Ops).Show(r.Context(), messageName(r))
	if err != nil {
		return err
	}
	if !r.caller.Sees().Has(shown.Type) {
		return errNotYours
	}
	// A record and the messages that it waits for may be about other types.
	whole := r.caller.Sees() == nil
	if !whole {
		shown.Record = nil
	}
	number := "#" + strconv.FormatInt(shown.Number, 10)
	p := messagePage{
		Shown: shown, Advice: advice(shown.Status, shown.Reason), Workflow: c.workflowURL(shown.WorkflowID),
		Mentions: mentions(shown.Message), Actions: actionsOn(&shown),
	}
	if isConflict(&shown.Entry) {
		p.Conflict = conflictURL(shown.Number)
	}
	if whole && shown.Status.Running() {
		if p.Why, err = messageops.On(c.Ops).Why(r.Context(), number); err != nil {
			return err
		}
	}
	if whole && (shown.Record == nil || shown.Record.Body == nil) {
		raw, err := messageops.On(c.Ops).Raw(r.Context(), number)
		if err != nil && !errors.Is(err, ops.ErrNotFound) {
			return err
		}
		p.Raw = text.Clip(string(raw), mostShown)
	}
	return c.show(r, "message", shown.Name, p)
}

func isConflict(e *journal.Entry) bool {
	return e.Status == status.Failed && (e.Reason == status.Conflict || e.Reason == status.Ambiguous)
}

func (c *Console) workflowURL(id string) string {
	cfg := c.Ops.Config
	if cfg.TemporalUI == "" {
		return ""
	}
	list := strings.TrimSuffix(cfg.TemporalUI, "/") + "/namespaces/" + url.PathEscape(cmp.Or(cfg.TemporalNamespace, "default")) + "/workflows"
	// The UI decodes such an id once too often, and so cannot open it by its path.
	if strings.ContainsAny(id, "%?#") {
		return list + "?query=" + url.QueryEscape("WorkflowId = "+strconv.Quote(id))
	}
	return list + "/" + url.PathEscape(id)
}

// mentions leads from each identifier in a body to its object.
func mentions(body json.RawMessage) (links []link) {
	const most = 30
	m, err := message.Decode(body)
	if err != nil {
		return nil
	}
	add := func(prefix, typ string, ids []message.Identifier) {
		for _, id := range ids {
			links = append(links, link{Text: prefix + id.String(), URL: findURL(typ, id.String())})
		}
	}
	add("", m.Type, m.ID)
	for _, name := range m.RefNames() {
		for _, ref := range m.Refs[name].Items {
			add(name+" → ", ref.Type, ref.ID)
		}
	}
	return links[:min(len(links), most)]
}

func (c *Console) raw(r *request) error {
	raw, err := messageops.On(c.Ops).Raw(r.Context(), messageName(r))
	if err != nil {
		return err
	}
	r.download("message-"+r.PathValue("number")+".txt", "application/octet-stream")
	_, _ = r.w.Write(raw) // The client has gone.
	return nil
}
