package console

import (
	"context"
	"errors"
	"strconv"

	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/messageops"
	"github.com/crosswalk/crosswalk/internal/text"
)

func undoRequest(r *request) (req messageops.UndoRequest, err error) {
	req = messageops.UndoRequest{Mapping: r.Form.Get("mapping"), Export: r.Form.Get("export"), Partly: r.flag("partly"), Allowed: r.caller.Keeps()}
	if req.Revert, _ = strconv.ParseInt(r.Form.Get("revert"), 10, 64); req.Revert == 0 && (req.Mapping == "" || req.Export == "") {
		err = badRequest("the address names no load")
	}
	return req, err
}

func (c *Console) previewUndo(r *request) (*confirmation, error) {
	req, err := undoRequest(r)
	if err != nil {
		return nil, err
	}
	p := &confirmation{Title: "Undo", Button: "Undo"}
	plan, err := messageops.On(c.Ops).PlanUndo(r.Context(), req)
	if errors.Is(err, ops.ErrNotFound) {
		p.Obstacles = []string{"nothing of it is left to take back: it has been undone, has changed nothing, or is too old"}
		return p, nil
	}
	p.Points = []string{
		"Things will be as if its " + text.Plural(plan.Messages, "message") + " had never come. Later changes and corrections keep their effect.",
		"The undo can itself be taken back.",
	}
	if req.Revert != 0 {
		p.Title, p.Button, p.Points = "Take an undo back", "Take it back", []string{"Its " + text.Plural(plan.Messages, "message") + " will count again."}
	}
	if p.Tally, p.Obstacles, p.Seen = &plan.Tally, plan.Obstacles, plan.Version; plan.Unfinished > 0 {
		p.Points = append(p.Points, text.Thousands(plan.Unfinished)+" of them have not finished, and are discarded.")
	}
	if plan.LeftCount > 0 && plan.LeftCount < plan.Messages && !req.Partly {
		p.Other = &link{Text: "Undo only the others", URL: with(r.here(), "partly", "true")}
	}
	return p, err
}

func (c *Console) undo(ctx context.Context, r *request, seen string, by ops.Author) error {
	req, err := undoRequest(r)
	if req.Seen, req.By = seen, by; err == nil {
		_, err = messageops.On(c.Ops).StartUndo(ctx, req)
	}
	return err
}
