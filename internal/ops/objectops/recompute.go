package objectops

import (
	"context"
	"encoding/json"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/apply"
	"github.com/crosswalk/crosswalk/internal/apply/backfill"
	"github.com/crosswalk/crosswalk/internal/choose"
	"github.com/crosswalk/crosswalk/internal/format/jsonpath"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// RecomputeRequest applies a type's rules to all its objects.
type RecomputeRequest struct {
	Type   string
	DryRun bool
	By     ops.Author
	// Each, if set, is told of every object that differs from its chosen values.
	Each     func(Difference) error
	Progress ops.Progress
}

// Difference is how an object differs from what the rules now choose.
type Difference struct {
	ObjectID string `json:"object_id"`
	// Operation is update, delete, or upsert for a deleted object that comes back.
	Operation message.Operation      `json:"operation"`
	Fields    map[string]ValueChange `json:"fields,omitempty"`
	Refs      []string               `json:"refs,omitempty"`
}

// ValueChange is a value as the handler has it, and as it is to be.
type ValueChange struct {
	From json.RawMessage `json:"from"`
	To   json.RawMessage `json:"to"`
}

// Recomputed is the result of Recompute.
type Recomputed struct {
	Objects int64 `json:"objects"`
	Differ  int64 `json:"differ"`
	AuditID int64 `json:"audit_id,omitempty"`
	// Sent holds the messages that change them, for Wait.
	Sent *ops.Stored `json:"-"`
}

// Recompute compares each object with its chosen values, and has a backfill mend those that differ. Workers choose
// once more under the object's lock, so it is safe beside live traffic. To resume it, run it again.
func (o *Ops) Recompute(ctx context.Context, req RecomputeRequest) (Recomputed, error) {
	r := Recomputed{Sent: &ops.Stored{Backfill: true}}
	if err := o.Config.Agrees("defaults", "types."+req.Type); err != nil {
		return r, err
	}
	rules, err := o.rulesFor(req.Type)
	if err != nil {
		return r, err
	}
	total, err := identity.CountOfType(ctx, o.Pool, req.Type)
	if err != nil {
		return r, err
	}
	for after := ""; ; {
		var page []identity.Object
		differences, err := pg.FromTx(ctx, o.Pool, func(tx pgx.Tx) (_ []Difference, err error) {
			if page, err = identity.ObjectsAfter(ctx, tx, req.Type, after, 1000); err != nil {
				return nil, err
			}
			return o.differences(ctx, tx, rules, req.Type, page)
		})
		if err != nil {
			return r, err
		}
		if len(page) == 0 {
			break
		}
		if err := o.mend(ctx, &req, &r, differences); err != nil {
			return r, err
		}
		after, r.Objects = page[len(page)-1].ID, r.Objects+int64(len(page))
		req.Progress.Report(r.Objects, total)
	}
	if r.AuditID == 0 {
		return r, nil
	}
	return r, backfill.Seal(ctx, o.Pool)
}

func (o *Ops) rulesFor(typ string) (*choose.Rules, error) {
	if !ops.Storable(typ) {
		return nil, ops.Invalidf("the type must be text")
	}
	return choose.RulesFor(o.Config, typ), nil
}

// choices applies the rules to objects, and changes nothing.
func (o *Ops) choices(
	ctx context.Context, tx pgx.Tx, rules *choose.Rules, typ string, objects []identity.Object,
) ([]*choose.Choice, error) {
	ids := make([]string, len(objects))
	for i, object := range objects {
		ids[i] = object.ID
	}
	states, err := choose.LoadObjects(ctx, tx, o.Config.SystemID, typ, ids...)
	if err != nil {
		return nil, err
	}
	choices := make([]*choose.Choice, len(states))
	for i, s := range states {
		choices[i] = s.Choose(rules)
	}
	return choices, choose.LinkAll(ctx, tx, identity.Known(o.Config.SystemID), choices, nil)
}

func (o *Ops) differences(
	ctx context.Context, tx pgx.Tx, rules *choose.Rules, typ string, objects []identity.Object,
) (differences []Difference, err error) {
	choices, err := o.choices(ctx, tx, rules, typ, objects)
	if err != nil {
		return nil, err
	}
	for i, c := range choices {
		if d := difference(objects[i], c); d != nil {
			differences = append(differences, *d)
		}
	}
	return differences, nil
}

// difference returns nil for an object that is as the rules have it.
func difference(object identity.Object, c *choose.Choice) *Difference {
	if !c.Remembered() && !c.Stores(func(*choose.Contribution) bool { return true }) {
		return nil
	}
	d := &Difference{ObjectID: object.ID, Operation: c.Operation(message.Update, !object.Deleted)}
	if d.Operation.Deletes(object.Deleted) {
		if object.Deleted {
			return nil
		}
		return d
	}
	change := c.Change(false, message.Intent{})
	if change.Empty() && !object.Deleted {
		return nil
	}
	d.Fields, d.Refs = map[string]ValueChange{}, change.Refs
	patch := jsonpath.New(change.Patch)
	for _, path := range change.Fields {
		v := ValueChange{From: c.Given(jsonpath.Split(path))}
		if to := patch.Get(path); to != nil {
			v.To = json.RawMessage(to.Value)
		}
		d.Fields[path] = v
	}
	return d
}

func (o *Ops) mend(ctx context.Context, req *RecomputeRequest, r *Recomputed, differences []Difference) (err error) {
	messages := make([]message.Parsed, len(differences))
	for i, d := range differences {
		messages[i] = apply.ChooseAgain(o.Config, req.Type, d.ObjectID)
		if req.Each == nil {
			continue
		}
		if err := req.Each(d); err != nil {
			return err
		}
	}
	r.Differ += int64(len(messages))
	if req.DryRun || len(messages) == 0 {
		return nil
	}
	if r.AuditID == 0 {
		if r.AuditID, err = audit.Record(ctx, o.Pool, req.By, "recompute", audit.Details{Type: req.Type}, ""); err != nil {
			return err
		}
	}
	numbers, err := pg.FromTx(ctx, o.Pool, func(tx pgx.Tx) ([]int64, error) {
		handlerID, err := backfill.Open(ctx, tx)
		if err != nil {
			return nil, err
		}
		if err := audit.Count(ctx, tx, r.AuditID, int64(len(messages))); err != nil {
			return nil, err
		}
		return apply.QueueRepairs(ctx, tx, o.Config, apply.By(req.By.Actor, messages), handlerID)
	})
	r.Sent.Add(numbers...)
	return err
}
