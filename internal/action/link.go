package action

import (
	"context"

	"github.com/crosswalk/crosswalk/internal/ops/objectops"
)

type unlinking struct {
	Type   string `arg:"TYPE" json:"type" path:"type"`
	System string `arg:"SYSTEM" json:"system"`
	Entity ID     `arg:"ENTITY" json:"entity"`
	Object string `arg:"OBJECT_ID" json:"object" path:"object_id"`
}

type linking struct {
	unlinking
	Adopt bool `doc:"Lets a link name a row of your own table that Crosswalk has not met." json:"adopt"`
}

func (in unlinking) request(c Call, adopt bool) objectops.LinkRequest {
	return objectops.LinkRequest{Key: Key{in.Type, in.System, in.Entity}.key(), ObjectID: in.Object, Adopt: adopt, Seen: c.Seen, By: c.By}
}

func init() {
	add(Def[linking, objectops.Linked, *objectops.RepairPreview]{
		About: repairing("link", keyArgs+" OBJECT_ID", About{
			Page: "link", Summary: "Give an object an identifier, and wake what waits for it",
			Example: `starter ids link customer ERP K-0017 17 --why "confirmed by sales"`,
		}),
		Do: func(ctx context.Context, c Call, in linking) (objectops.Linked, error) {
			return objectops.On(c.Ops).Link(ctx, in.request(c, in.Adopt))
		},
		Tell: func(r *Report, _ linking, l objectops.Linked) {
			r.say("%s leads to %s %s", l.Identifier, l.Type, l.ObjectID)
			r.repaired(l.Repaired)
		},
		Preview: func(ctx context.Context, c Call, in linking) (*objectops.RepairPreview, error) {
			return objectops.On(c.Ops).PreviewLink(ctx, in.request(c, in.Adopt))
		},
		Confirm: func(in linking, p *objectops.RepairPreview) Confirmation {
			id := in.System + ":" + string(in.Entity)
			return withRepair(p, "Link "+id+" to "+p.Before.Name(in.Object), "Link",
				"From now on, a message about "+id+" is about this object, and messages that wait for it go on.")
		},
	})
	add(Def[unlinking, objectops.Linked, *objectops.RepairPreview]{
		About: repairing("unlink", keyArgs+" [OBJECT_ID]", About{
			Page: "unlink", Summary: "Take an identifier off an object",
			Help:    "Takes an identifier off an object. The object must be named only if the identifier leads to several.",
			Example: `starter ids unlink customer ERP K-0017 --why "belongs to another company"`,
		}),
		Do: func(ctx context.Context, c Call, in unlinking) (objectops.Linked, error) {
			return objectops.On(c.Ops).Unlink(ctx, in.request(c, false))
		},
		Tell: func(r *Report, _ unlinking, l objectops.Linked) {
			r.say("%s no longer leads to %s %s", l.Identifier, l.Type, l.ObjectID)
			r.repaired(l.Repaired)
		},
		Preview: func(ctx context.Context, c Call, in unlinking) (*objectops.RepairPreview, error) {
			return objectops.On(c.Ops).PreviewUnlink(ctx, in.request(c, false))
		},
		Confirm: func(in unlinking, p *objectops.RepairPreview) Confirmation {
			id := in.System + ":" + string(in.Entity)
			return withRepair(p, "Unlink "+id+" from "+p.Before.Name(in.Object), "Unlink",
				"The object stays, but "+id+" no longer leads to it.",
				"The next message that has this identifier links it anew: to the object that its other identifiers lead to, or to a new one.")
		},
	})
}
