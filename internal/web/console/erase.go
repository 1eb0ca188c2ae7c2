package console

import (
	"cmp"
	"context"

	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/objectops"
)

func (c *Console) eraseRequest(r *request, by ops.Author) objectops.EraseRequest {
	key := ops.Key{Type: r.Form.Get("type"), System: c.Ops.Config.SystemID, Entity: r.Form.Get("object")}
	return objectops.EraseRequest{Key: key, NoWait: true, By: by}
}

func (c *Console) previewErase(r *request) (*confirmation, error) {
	req := c.eraseRequest(r, r.caller.Author(""))
	object, err := objectops.On(c.Ops).Compare(r.Context(), req.Type, req.Entity)
	if err != nil {
		return nil, err
	}
	req.DryRun = true
	tried, err := objectops.On(c.Ops).Erase(r.Context(), req)
	if err != nil {
		return nil, err
	}
	return &confirmation{
		Title: "Erase " + req.Type + " " + object.Objects[0].Name(), Button: "Erase for good", Final: true,
		Erasure: &tried, Obstacles: tried.Blockers, Seen: tried.Version,
		Points: []string{
			"The object and its messages are removed for good. Messages about other objects stay, without it.",
			"Its identifiers are refused from then on, so that it does not come back.",
			"Backups, logs and other systems are out of reach.",
		},
		Option:  &option{Name: "understood", Text: "I understand that this cannot be undone", Required: true},
		WhyHint: "Leave the person's name out.",
	}, nil
}

func (c *Console) erase(ctx context.Context, r *request, seen string, by ops.Author) error {
	req := c.eraseRequest(r, by)
	req.Seen = seen
	erased, err := objectops.On(c.Ops).Erase(ctx, req)
	return cmp.Or(err, erased.Blocked())
}
