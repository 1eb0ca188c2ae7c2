package action

import (
	"context"
	"slices"

	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/objectops"
	"github.com/crosswalk/crosswalk/internal/text"
)

type splitting struct {
	Type        string      `arg:"TYPE" json:"type" path:"type"`
	From        string      `arg:"OBJECT_ID" json:"from" path:"object_id"`
	Identifiers identifiers `arg:"SYSTEM ENTITY" json:"identifiers"`
	To          ID          `doc:"An existing object to move them to. Without it, the handler makes a new one." json:"to"`
}

type identifier struct {
	System string `json:"system"`
	Entity ID     `json:"entity"`
}

type identifiers []identifier

func (ids *identifiers) setAll(texts []string) error {
	if len(texts)%2 != 0 {
		return ops.Invalidf("each identifier is two arguments, SYSTEM and ENTITY")
	}
	for pair := range slices.Chunk(texts, 2) {
		*ids = append(*ids, identifier{pair[0], ID(pair[1])})
	}
	return nil
}

func (in splitting) request(c Call) objectops.SplitRequest {
	req := objectops.SplitRequest{Type: in.Type, From: in.From, To: string(in.To), Seen: c.Seen, By: c.By, Warn: c.Warn}
	for _, id := range in.Identifiers {
		req.Identifiers = append(req.Identifiers, message.Identifier{SystemID: id.System, EntityID: string(id.Entity)})
	}
	return req
}

func init() {
	add(Def[splitting, objectops.Repaired, *objectops.RepairPreview]{
		About: repairing("split", "TYPE OBJECT_ID SYSTEM ENTITY...", About{
			Summary: "Move identifiers off an object that was wrongly joined",
			Help: `Moves identifiers to a new object, which the type's handler makes, or to the one named by --to.
It runs on a worker, since the handlers are there.`,
			Example: `starter ids split customer 17 ERP K-0017 --why "two companies with one name"`,
		}),
		Do: func(ctx context.Context, c Call, in splitting) (objectops.Repaired, error) {
			return objectops.On(c.Ops).Split(ctx, in.request(c))
		},
		Tell: func(r *Report, _ splitting, done objectops.Repaired) {
			r.say("%d identifiers moved to %s %s", done.Identifiers, done.Type, done.ObjectID)
			r.repaired(done)
		},
		Preview: func(ctx context.Context, c Call, in splitting) (*objectops.RepairPreview, error) {
			return objectops.On(c.Ops).PreviewSplit(ctx, in.request(c))
		},
		Confirm: func(in splitting, p *objectops.RepairPreview) Confirmation {
			return withRepair(p, "Split "+p.Before.Name(in.From), "Split", text.Plural(len(in.Identifiers), "identifier")+" move to another object.")
		},
	})
}
