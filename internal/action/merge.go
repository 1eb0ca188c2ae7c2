package action

import (
	"cmp"
	"context"
	"fmt"

	"github.com/crosswalk/crosswalk/internal/ops/objectops"
	"github.com/crosswalk/crosswalk/internal/text"
)

type merging struct {
	Type  string `arg:"TYPE" json:"type" path:"type"`
	Keep  string `arg:"KEEP_ID" json:"keep" path:"object_id"`
	Drop  ID     `arg:"DROP_ID" doc:"The object that goes." json:"drop"`
	Retry bool   `doc:"Retries the failed messages whose conflict this removes." json:"retry"`
}

func (in merging) request(c Call) objectops.MergeRequest {
	return objectops.MergeRequest{Type: in.Type, Keep: in.Keep, Drop: string(in.Drop), Retry: in.Retry, Seen: c.Seen, By: c.By, Warn: c.Warn}
}

type unmerging struct {
	Type string `arg:"TYPE" json:"type" path:"type"`
	Drop string `arg:"DROP_ID" json:"drop" path:"object_id"`
}

func (in unmerging) request(c Call) objectops.UnmergeRequest {
	return objectops.UnmergeRequest{Type: in.Type, Drop: in.Drop, Seen: c.Seen, By: c.By, Warn: c.Warn}
}

func init() {
	add(Def[merging, objectops.Repaired, *objectops.RepairPreview]{
		About: repairing("merge", "TYPE KEEP_ID DROP_ID", About{
			Page: "merge", Summary: "Make two objects one",
			Help: `Moves the identifiers of DROP_ID to KEEP_ID, has every handler repoint its rows, and leaves a redirect,
all in one transaction. It runs on a worker, since the handlers are there.`,
			Example: `starter ids merge customer 17 23 --retry --why "same VAT number"`,
		}),
		Do: func(ctx context.Context, c Call, in merging) (objectops.Repaired, error) {
			return objectops.On(c.Ops).Merge(ctx, in.request(c))
		},
		Tell: tellMerge,
		Preview: func(ctx context.Context, c Call, in merging) (*objectops.RepairPreview, error) {
			return objectops.On(c.Ops).PreviewMerge(ctx, in.request(c))
		},
		Confirm: confirmMerge,
	})
	add(Def[unmerging, objectops.Repaired, *objectops.RepairPreview]{
		About: repairing("unmerge", "TYPE DROP_ID", About{
			Page: "unmerge", Summary: "Undo the merge that has dropped an object",
			Help: `Gives the object that a merge has dropped its id, identifiers, values and references back, in one transaction, and
lists what it could not move. What has arrived since goes where it belongs. It runs on a worker.`,
			Example: `starter ids unmerge customer 23 --why "two companies after all"`,
		}),
		Do: func(ctx context.Context, c Call, in unmerging) (objectops.Repaired, error) {
			return objectops.On(c.Ops).Unmerge(ctx, in.request(c))
		},
		Tell: func(r *Report, _ unmerging, done objectops.Repaired) {
			r.say("%s %s is back, with %d identifiers", done.Type, done.ObjectID, done.Identifiers)
			r.repaired(done)
		},
		Preview: func(ctx context.Context, c Call, in unmerging) (*objectops.RepairPreview, error) {
			return objectops.On(c.Ops).PreviewUnmerge(ctx, in.request(c))
		},
		Confirm: func(in unmerging, p *objectops.RepairPreview) Confirmation {
			name := cmp.Or(p.After, p.Before).Name(in.Drop)
			c := withRepair(p, "Unmerge "+name, "Unmerge", name+" becomes an object of its own again, with the identifiers, values and references that it had.")
			for _, left := range p.Result.Left {
				c.Points = append(c.Points, "Not moved back: "+left+".")
			}
			return c
		},
	})
}

func tellMerge(r *Report, _ merging, done objectops.Repaired) {
	mended := ""
	if done.Retried > 0 {
		mended = fmt.Sprintf("; %d messages retried", done.Retried)
	} else if done.Mended > 0 {
		mended = fmt.Sprintf("; %d failed messages can now be retried", done.Mended)
	}
	r.say("%d identifiers moved to %s %s%s", done.Identifiers, done.Type, done.ObjectID, mended)
	r.repaired(done)
}

func confirmMerge(in merging, p *objectops.RepairPreview) Confirmation {
	keep, drop := p.Before.Name(in.Keep), p.Before.Name(string(in.Drop))
	c := withRepair(p, "Merge "+drop+" into "+keep, "Merge",
		keep+" is kept, and gains "+text.Plural(p.Result.Identifiers, "identifier")+" from "+drop+".",
		drop+" is dropped. Check below which values stay.")
	if p.Repointed > 0 {
		c.Points = append(c.Points, "References in "+text.Plural(p.Repointed, "other object")+" move to the one that is kept.")
	}
	c.Points = append(c.Points, "A merge can be undone from the page of the kept object.")
	if len(p.Before.Objects) == 1 && p.Refusal == "" {
		c.Title, c.Obstacles = "Merge "+keep, []string{"they are one object already, so somebody has merged them meanwhile"}
		return c
	}
	c.Other, c.OtherWith = "Keep "+drop+" instead", map[string]string{"keep": string(in.Drop), "drop": in.Keep}
	if len(p.Settles) > 0 {
		c.Option, c.OptionText = "retry", "Then retry the messages that this settles"
	}
	return c
}
