package objectops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/messageops"
	"github.com/crosswalk/crosswalk/internal/ops/repair"
	"github.com/crosswalk/crosswalk/internal/step"
	"github.com/crosswalk/crosswalk/internal/temporal/cluster"
	"github.com/crosswalk/crosswalk/internal/text"
)

// Repaired is what a change to the id map did.
type Repaired = step.Repaired

// LinkRequest names an identifier and an object.
type LinkRequest struct {
	ops.Key
	// ObjectID may be left out of an unlink, unless the identifier leads to several objects.
	ObjectID string
	// Adopt lets a link name a row of the user's table that Crosswalk has not met.
	Adopt bool
	// Seen, if set, is the Version of a preview. The request is stale once the objects have another.
	Seen string
	By   ops.Author
}

// Linked is the result of a link or an unlink.
type Linked struct {
	Repaired
	// Identifier is the request's, as it is stored.
	Identifier message.Identifier `json:"-"`
}

// Link gives an object an identifier, and wakes what waits for it.
func (o *Ops) Link(ctx context.Context, req LinkRequest) (Linked, error) {
	if err := o.Config.Agrees("systems", "types."+req.Type); err != nil {
		return Linked{}, err
	}
	edit, err := o.link(ctx, req)
	if err != nil {
		return Linked{}, err
	}
	return o.edit(ctx, edit)
}

func (o *Ops) link(ctx context.Context, req LinkRequest) (e repair.Edit, err error) {
	if req.ObjectID == "" {
		return e, ops.Invalidf("a link needs an object")
	}
	row, err := o.row(req.Key, req.ObjectID)
	if err != nil {
		return e, err
	}
	rules := o.Config.Rules()
	if _, err := rules.Identifier(req.System, req.Entity); err != nil {
		return e, ops.Invalid(err)
	}
	if err := rules.CheckWord(row.Identifier); err != nil {
		return e, ops.Invalid(err)
	}
	if known, err := o.systemLike(ctx, row.SystemID); err != nil || known != row.SystemID {
		return e, cmp.Or(err, ops.Refusedf("the system is written %s, and no message of it would find %s", known, row.Identifier))
	}
	return repair.Edit{Row: row, Adopt: req.Adopt, Seen: req.Seen, By: req.By}, nil
}

// systemLike returns a system's id as it is known, if it is known only in other letter case.
func (o *Ops) systemLike(ctx context.Context, written string) (string, error) {
	known, err := messageops.On(o.Ops).Known(ctx)
	all := slices.AppendSeq(slices.Concat(known.Systems, known.Sources), maps.Keys(o.Config.Systems))
	for _, m := range o.Config.Mappings {
		all = slices.AppendSeq(append(all, string(m.Source)), maps.Keys(m.IDs))
	}
	if i := slices.IndexFunc(all, func(s string) bool { return strings.EqualFold(s, written) }); i >= 0 && !slices.Contains(all, written) {
		return all[i], err
	}
	return written, err
}

// Unlink takes an identifier off an object.
func (o *Ops) Unlink(ctx context.Context, req LinkRequest) (Linked, error) {
	edit, err := o.unlink(ctx, req)
	if err != nil {
		return Linked{}, err
	}
	return o.edit(ctx, edit)
}

// unlink names the object if the request does not, since the version is that object's.
func (o *Ops) unlink(ctx context.Context, req LinkRequest) (e repair.Edit, err error) {
	e = repair.Edit{Unlink: true, Seen: req.Seen, By: req.By}
	if e.Row, err = o.row(req.Key, req.ObjectID); err != nil || e.Row.ID != "" {
		return e, err
	}
	targets, err := identity.Targets(ctx, o.Pool, e.Row.Type, e.Row.Identifier)
	if len(targets) == 1 {
		e.Row.ID = targets[0]
	}
	return e, err
}

func (o *Ops) edit(ctx context.Context, e repair.Edit) (Linked, error) {
	r, err := e.Run(ctx, o.Pool, o.Config)
	if err != nil {
		return Linked{}, ops.Classify(err)
	}
	if r.Stale {
		return Linked{}, ops.ErrStaleObject
	}
	return o.awaitChoosing(ctx, Linked{r, e.Row.Identifier})
}

// awaitChoosing gives a worker a moment to choose again, and says what it has not got done.
func (o *Ops) awaitChoosing(ctx context.Context, l Linked) (Linked, error) {
	if l.Queued == 0 {
		return l, nil
	}
	var sent ops.Stored
	sent.Add(l.Numbers...)
	waited, err := o.Wait(ctx, &sent, ops.WaitRequest{Timeout: 5 * time.Second})
	l.Queued -= int(waited.Statuses[status.Done])
	return l, err
}

// row checks and normalizes a row of the id map.
func (o *Ops) row(key ops.Key, objectID string) (row identity.Row, err error) {
	if key.Type == "" {
		return row, ops.Invalidf("an identifier needs a type")
	}
	// A placeholder that got into the map before it was listed must be able to leave it.
	rules := o.Config.Rules()
	rules.Placeholders = nil
	row.Type, row.ID = key.Type, objectID
	row.Identifier, err = repair.Foreign(rules, key.System, key.Entity)
	if err := errors.Join(err, rules.CheckText(row.Type), rules.CheckText(row.ID)); err != nil {
		return row, ops.Invalid(err)
	}
	return row, nil
}

// RewriteRequest brings the stored ids to the configured forms.
type RewriteRequest struct {
	DryRun bool
	By     ops.Author
}

// Rewritten is the result of Rewrite.
type Rewritten = repair.Rewritten

// Rewrite respells the ids of each system whose form has changed, and reports those that collide.
func (o *Ops) Rewrite(ctx context.Context, req RewriteRequest) (Rewritten, error) {
	return repair.Rewrite(ctx, o.Pool, o.Config.Forms(), req.By, req.DryRun)
}

// MergeRequest makes two objects one.
type MergeRequest struct {
	Type, Keep, Drop string
	// Retry retries the failed messages whose conflict the merge removes.
	Retry bool
	// Seen is as in LinkRequest.
	Seen string
	By   ops.Author
	Warn ops.Warn
}

// Merge moves the identifiers of one object to another, has every handler repoint its rows, and leaves a redirect.
func (o *Ops) Merge(ctx context.Context, req MergeRequest) (Repaired, error) {
	r, err := req.repair()
	if err != nil {
		return Repaired{}, err
	}
	return o.repairOnWorker(ctx, "merge", r, req.Warn)
}

func (req MergeRequest) repair() (step.Repair, error) {
	if req.Type == "" || req.Keep == "" || req.Drop == "" {
		return step.Repair{}, ops.Invalidf("a merge needs a type and two objects")
	}
	r := step.Repair{By: req.By, Type: req.Type, From: req.Drop, To: req.Keep, Retry: req.Retry, Seen: req.Seen}
	return r, ops.CheckTexts(r.Type, r.From, r.To)
}

// UnmergeRequest undoes a merge.
type UnmergeRequest struct {
	Type, Drop string
	// Mistaken means that the merge was a slip, so they may be proposed as look-alikes again.
	Mistaken bool
	// Seen is as in LinkRequest.
	Seen string
	By   ops.Author
	Warn ops.Warn
}

// Unmerge gives an object that a merge has dropped its id, identifiers, values and references back, or changes nothing.
func (o *Ops) Unmerge(ctx context.Context, req UnmergeRequest) (Repaired, error) {
	r, err := req.repair()
	if err != nil {
		return Repaired{}, err
	}
	return o.repairOnWorker(ctx, "unmerge", r, req.Warn)
}

func (req UnmergeRequest) repair() (step.Repair, error) {
	if req.Type == "" || req.Drop == "" {
		return step.Repair{}, ops.Invalidf("an unmerge needs a type, and the object that was dropped")
	}
	r := step.Repair{By: req.By, Type: req.Type, From: req.Drop, Unmerge: true, Planned: req.Mistaken, Seen: req.Seen}
	return r, ops.CheckTexts(r.Type, r.From)
}

// SplitRequest moves identifiers off an object that was wrongly joined.
type SplitRequest struct {
	Type, From string
	// To is an existing object. Without it, the type's handler makes a new one.
	To          string
	Identifiers []message.Identifier
	// Seen is as in LinkRequest.
	Seen string
	By   ops.Author
	Warn ops.Warn
}

// Split moves identifiers to another object.
func (o *Ops) Split(ctx context.Context, req SplitRequest) (Repaired, error) {
	r, err := o.split(req)
	if err != nil {
		return Repaired{}, err
	}
	return o.repairOnWorker(ctx, "split", r, req.Warn)
}

func (o *Ops) split(req SplitRequest) (step.Repair, error) {
	r := step.Repair{By: req.By, Type: req.Type, From: req.From, To: req.To, Seen: req.Seen}
	// A worker would take a split of no identifiers for a merge.
	if req.From == "" || len(req.Identifiers) == 0 {
		return r, ops.Invalidf("a split needs an object, and the identifiers to move")
	}
	for _, id := range req.Identifiers {
		row, err := o.row(ops.Key{Type: req.Type, System: id.SystemID, Entity: id.EntityID}, "")
		if err != nil {
			return r, err
		}
		r.Split = append(r.Split, step.Identifier(row.Identifier))
	}
	return r, ops.CheckTexts(r.From, r.To)
}

// repairOnWorker runs a repair in a workflow, since the handlers are on the workers.
func (o *Ops) repairOnWorker(ctx context.Context, verb string, req step.Repair, warn ops.Warn) (r Repaired, err error) {
	req.ID = uuid.NewString()
	err = o.WithTemporal(ctx, func(c *cluster.Cluster) error {
		if err := ops.RequireWorker(ctx, c, "the "+verb); err != nil {
			return err
		}
		run, err := c.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
			ID: step.SystemWorkflowID(c.TaskQueue, verb+" "+req.ID), TaskQueue: c.TaskQueue,
			// A request that no worker took must not be carried out days later, when it is forgotten.
			WorkflowExecutionTimeout: time.Hour,
			StaticSummary:            text.Markdown(fmt.Sprintf("%s %s %s", verb, req.Type, req.From), 150),
		}, step.RepairWorkflow, req)
		if err != nil {
			return err
		}
		slow := time.AfterFunc(10*time.Second, func() {
			warn.Printf("Still waiting for the workflow %q, which carries on if this command is stopped.", run.GetID())
		})
		defer slow.Stop()
		return run.Get(ctx, &r)
	})
	failure, ok := errors.AsType[*temporal.ApplicationError](err)
	switch {
	case r.Stale:
		return Repaired{}, ops.ErrStaleObject
	case !ok:
		return r, err
	case failure.NonRetryable():
		return r, ops.Refusedf("%s", failure.Message())
	}
	return r, errors.New(failure.Message())
}
