package console

import (
	"context"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/messageops"
	"github.com/crosswalk/crosswalk/internal/text"
)

// actionsOn returns what can be done to one message.
func actionsOn(m *messageops.Shown) (links []link) {
	add := func(action string) {
		links = append(links, link{Text: capital(action), URL: actionURL(action, m.Number, m.Status, numberURL(m.Number))})
	}
	for _, action := range actionsFor(m.Status) {
		add(string(action))
	}
	if m.Record != nil {
		add("replay")
	}
	return links
}

func actionsFor(s status.Status) []messageops.Action {
	switch {
	case s == status.Suspended:
		return []messageops.Action{messageops.Retry, messageops.Discard}
	case s.Running() || s.Stopped():
		return []messageops.Action{messageops.Retry, messageops.Suspend, messageops.Discard}
	}
	return nil
}

// actionURL carries the status that the person saw, since the page may have been open for long.
func actionURL(action string, number int64, seen status.Status, back string) string {
	return to("/change/"+action, "number", strconv.FormatInt(number, 10), "was", string(seen), "back", back)
}

// messageSelection is the one message, or the filter, in the address of a change.
type messageSelection struct {
	names  []string
	filter ops.Filter
	all    bool
	seen   ops.Seen
}

// selectedMessages takes the Seen of a confirmation. That may end in the newest message's number, and later ones are left alone.
func (c *Console) selectedMessages(r *request, version string) (s messageSelection, err error) {
	version, newest, _ := strings.Cut(version, "/")
	s.all, s.seen = r.flag("all"), ops.Seen{Status: status.Status(r.Form.Get("was")), Version: version}
	if r.Form.Has("number") {
		s.names = []string{"#" + r.Form.Get("number")}
	}
	s.filter, err = c.filter(r)
	s.filter.UpTo, _ = strconv.ParseInt(newest, 10, 64) // Without one there is no bound.
	return s, err
}

// describe names the one message, or else counts those of the filter and says which they are.
func (c *Console) describe(r *request, s messageSelection, n int64, noun string) (what string, points []string, err error) {
	if len(s.names) > 0 {
		m, err := c.Ops.Message(r.Context(), s.names[0])
		return m.Name, nil, err
	}
	terms := []string{}
	for _, term := range filterTerms(r, ops.FilterKeys()) {
		terms = append(terms, term.Text)
	}
	if len(terms) == 0 {
		return text.Plural(n, noun), []string{"No filter is set, so this takes every " + noun + " that it can."}, nil
	}
	return text.Plural(n, noun), []string{"The filter is: " + strings.Join(terms, "; ") + ". It counts for all pages of the list."}, nil
}

var effects = map[messageops.Action]string{
	messageops.Retry:   "A retried message is tried again from the start. If the cause is still there, it ends as before.",
	messageops.Suspend: "A suspended message is put on hold until someone retries or discards it.",
	messageops.Discard: "A discarded message is never applied, and those behind it go on. That cannot be undone.",
}

func actRequest(r *request, s messageSelection) messageops.ActRequest {
	return messageops.ActRequest{
		Action: messageops.Action(path.Base(r.URL.Path)), Names: s.names, Filter: s.filter, All: s.all, Seen: s.seen,
		Force: r.PostForm.Get("force") == "true",
	}
}

func (c *Console) previewAct(r *request) (*confirmation, error) {
	s, err := c.selectedMessages(r, "")
	if err != nil {
		return nil, err
	}
	req := actRequest(r, s)
	selected, err := messageops.On(c.Ops).CountAct(r.Context(), req)
	if err != nil {
		return nil, err
	}
	what, points, err := c.describe(r, s, selected.Count, "message")
	verb := capital(string(req.Action))
	p := &confirmation{
		Title: verb + " " + what, Button: verb + " " + text.Plural(selected.Count, "message"), Seen: fmt.Sprint(selected.Version, "/", selected.Newest),
		Points: append(points, effects[req.Action]), Final: req.Action == messageops.Discard,
	}
	switch {
	case len(s.names) > 0:
	case req.Action == messageops.Retry && len(s.filter.Statuses) == 0:
		p.Points = append(p.Points, "Messages that have ended, or are still on their way, are left alone and not counted.")
	default:
		p.Points = append(p.Points, "Messages that have ended are left alone and not counted.")
	}
	if req.Action == messageops.Retry {
		p.Option = &option{Name: "force", Text: "Apply it even if a newer message about the same object was applied"}
	}
	if selected.Count == 0 {
		p.Obstacles = []string{"No message here can be " + messageops.Past(req.Action) + "."}
	}
	return p, err
}

func (c *Console) act(ctx context.Context, r *request, seen string, by ops.Author) error {
	s, err := c.selectedMessages(r, seen)
	if err != nil {
		return err
	}
	req := actRequest(r, s)
	// Older messages may go on failing, and one more retry does no harm.
	if req.By = by; req.Action == messageops.Retry && !req.Force && len(s.names) == 0 {
		req.Seen.Version = ""
	}
	_, err = messageops.On(c.Ops).StartAct(ctx, req)
	return err
}

func replayRequest(s messageSelection, by ops.Author) messageops.ReplayRequest {
	return messageops.ReplayRequest{Names: s.names, Filter: s.filter, All: s.all, Seen: s.seen, By: by}
}

func (c *Console) previewReplay(r *request) (*confirmation, error) {
	s, err := c.selectedMessages(r, "")
	if err != nil {
		return nil, err
	}
	req := replayRequest(s, ops.Author{})
	selected, err := messageops.On(c.Ops).CountReplay(r.Context(), req)
	if err != nil {
		return nil, err
	}
	what, points, err := c.describe(r, s, selected.Count, "record")
	if err != nil {
		return nil, err
	}
	p := &confirmation{
		Title: "Replay " + what, Button: "Replay " + text.Plural(selected.Count, "record"), Seen: selected.Version,
		Points: append(points, "A replay puts a record, as it came in, through today's mapping. Only what differs is applied."),
	}
	// A dry run costs as much as the replay.
	const mostTried = 200
	switch {
	case selected.Count == 0:
		p.Obstacles = []string{"No record is kept for these messages. Only those that came through a mapping have one."}
	case selected.Count <= mostTried:
		err = c.tryReplay(r.Context(), req, p)
	}
	return p, err
}

func (c *Console) tryReplay(ctx context.Context, req messageops.ReplayRequest, p *confirmation) error {
	const mostListed = 20
	req.DryRun, req.Each = true, collect(&p.Replayed)
	tried, err := messageops.On(c.Ops).Replay(ctx, req)
	if err != nil {
		return err
	}
	p.Replayed = p.Replayed[:min(len(p.Replayed), mostListed)]
	p.Points = append(p.Points, fmt.Sprintf("In a trial, %d changed, %d stayed the same and %d could not be mapped.",
		tried.Changed, tried.Unchanged, tried.Refused))
	return nil
}

func (c *Console) replay(ctx context.Context, r *request, seen string, by ops.Author) error {
	s, err := c.selectedMessages(r, seen)
	if err != nil {
		return err
	}
	_, err = messageops.On(c.Ops).StartReplay(ctx, replayRequest(s, by))
	return err
}
