package action

import (
	"context"
	"fmt"

	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/messageops"
	"github.com/crosswalk/crosswalk/internal/ops/undo"
	"github.com/crosswalk/crosswalk/internal/text"
)

type undoing struct {
	Names   []string   `arg:"NAME" doc:"The names of messages." json:"names"`
	Filter  ops.Filter `json:"filter"`
	Mapping string     `doc:"Takes the messages that came through this mapping." json:"mapping"`
	Export  string     `doc:"Takes the messages of this export, with its deletes." json:"export"`
	Revert  int64      `doc:"Undoes the undo with this audit entry." json:"revert"`
	Partly  bool       `doc:"Goes ahead although some of the messages cannot be taken back." json:"partly"`
}

func (in undoing) request(c Call) messageops.UndoRequest {
	return messageops.UndoRequest{
		Names: in.Names, Filter: in.Filter, Mapping: in.Mapping, Export: in.Export, Revert: in.Revert, Partly: in.Partly,
		Seen: c.Seen, By: c.By, Warn: c.Warn, Progress: c.Progress,
	}
}

func init() {
	add(Def[undoing, messageops.Undone, undo.Plan]{
		About: About{
			Command: "undo", Args: "[NAME...]", Route: "POST undo", Right: Operate,
			Summary: "Take messages back, as if they had never come",
			Help: `Leaves things as if the selected messages had never come. Later messages and corrections keep their effect.
Workers do it in batches beside live traffic, and the command waits for them.`,
			Example: `starter undo --mapping erp --export 2026-05-01 --dry-run
starter undo --mapping erp --export 2026-05-01 --why "the credit limits were all 0"
starter undo --revert 118`,
		},
		Do: func(ctx context.Context, c Call, in undoing) (messageops.Undone, error) {
			return messageops.On(c.Ops).Undo(ctx, in.request(c))
		},
		Tell: func(r *Report, in undoing, done messageops.Undone) {
			if in.Revert != 0 {
				r.say("%d of %d messages count again.", done.Undone, done.Selected)
			} else {
				r.say("%d of %d messages are undone. To undo that: starter undo --revert %d", done.Undone, done.Selected, done.AuditID)
			}
			for _, l := range done.Left {
				r.say("Not taken back: %s: %s.", l.Message, l.Why)
			}
			if more := done.LeftCount - int64(len(done.Left)); more > 0 {
				r.say("Not taken back: %d more.", more)
			}
			r.Failed = done.LeftCount > 0
		},
		Preview: func(ctx context.Context, c Call, in undoing) (undo.Plan, error) {
			return messageops.On(c.Ops).PlanUndo(ctx, in.request(c))
		},
		Confirm: func(_ undoing, p undo.Plan) Confirmation {
			points := []string{fmt.Sprintf("%s: %d objects would change, %d be deleted, %d come back, and %d stay as they are.",
				text.Plural(p.Messages, "message"), p.Changed, p.Deleted, p.Restored, p.Unchanged)}
			if p.Unfinished > 0 {
				points = append(points, fmt.Sprintf("%d of them have not finished, and would be discarded.", p.Unfinished))
			}
			for _, l := range p.Left[:min(len(p.Left), 10)] {
				points = append(points, fmt.Sprintf("Cannot be taken back: %s: %s.", l.Message, l.Why))
			}
			return Confirmation{Title: "Undo", Button: "Undo", Points: append(points, p.Lines()...), Obstacles: p.Obstacles, Seen: p.Version}
		},
	})
}
