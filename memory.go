package crosswalk

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/crosswalk/crosswalk/internal/choose"
	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/messageops"
	"github.com/crosswalk/crosswalk/internal/ops/objectops"
	"github.com/crosswalk/crosswalk/internal/ops/sendops"
)

// Author says who makes a change and why, for the audit trail and the history.
type Author struct {
	// Name is the person or the program. It is required.
	Name string
	// Why is free text.
	Why string
}

// Change is one change of one of an object's values.
type Change struct {
	// Time is when it was made.
	Time time.Time
	// Field is a path in Data, "Refs.NAME" for a reference, or "(deleted)".
	Field string
	// From and To are JSON, and null for no value.
	From, To json.RawMessage
	// Source and Message name its cause.
	Source, Message string
	// By is the person who has made it, if one has.
	By string
}

func keyOf(typ string, id Identifier) ops.Key {
	return ops.Key{Type: typ, System: id.SystemID, Entity: id.EntityID}
}

// History returns the changes of the object that an identifier leads to, oldest first.
func (c *Client) History(ctx context.Context, typ string, id Identifier) ([]Change, error) {
	inForce, err := c.follow(ctx)
	if err != nil {
		return nil, err
	}
	found, err := objectops.On(inForce).History(ctx, keyOf(typ, id), "")
	changes := make([]Change, len(found))
	for i, f := range found {
		changes[i] = Change{Time: f.Time, Field: f.Field, From: f.From, To: f.To, Source: f.Source, Message: f.Message, By: f.By}
	}
	return changes, err
}

// DataAt returns the Data that an object had at a time, or nil if it was deleted then.
func (c *Client) DataAt(ctx context.Context, typ string, id Identifier, at time.Time) (json.RawMessage, error) {
	inForce, err := c.follow(ctx)
	if err != nil {
		return nil, err
	}
	past, err := objectops.On(inForce).LookupAt(ctx, keyOf(typ, id), at)
	if err != nil || past.Deleted {
		return nil, err
	}
	return past.Data, nil
}

// Correction sets values that beat every source, and ends earlier ones.
type Correction struct {
	// Set is keyed by paths in Data, and holds JSON.
	Set map[string]json.RawMessage
	// Release has the paths for which the sources count again.
	Release []string
	// By is who corrects.
	By Author
}

// Correct returns the name of the message that carries the correction. For a table or a document that has been applied.
func (c *Client) Correct(ctx context.Context, typ string, id Identifier, correction Correction) (string, error) {
	inForce, err := c.followAs(ctx, correction.By)
	if err != nil {
		return "", err
	}
	done, err := objectops.On(inForce).Correct(ctx, objectops.CorrectRequest{
		Key: keyOf(typ, id), Set: correction.Set, Release: correction.Release, By: ops.Author{Actor: correction.By.Name, Why: correction.By.Why},
	})
	return done.Message, err
}

func (c *Client) followAs(ctx context.Context, by Author) (*ops.Ops, error) {
	if by.Name == "" {
		return nil, errors.New("a change needs an author's name")
	}
	return c.follow(ctx)
}

// Undo selects the messages that meet all its conditions.
type Undo struct {
	// Names has those of messages, such as "ERP/m-17".
	Names []string
	// Mapping and Export take the messages that came through those.
	Mapping, Export string
	// Source and Type take those of one source and of one type.
	Source, Type string
	// Since and Until bound the time of acceptance.
	Since, Until time.Time
	// Revert, instead of all those, is the AuditID of an undo that is itself to be undone.
	Revert int64
	// Partly goes ahead although some of the messages cannot be taken back.
	Partly bool
	// By is who undoes.
	By Author
}

func (u Undo) request() messageops.UndoRequest {
	return messageops.UndoRequest{
		Names: u.Names, Mapping: u.Mapping, Export: u.Export, Revert: u.Revert, Partly: u.Partly,
		Filter: ops.Filter{Source: u.Source, Type: u.Type, Since: u.Since, Until: u.Until}, By: ops.Author{Actor: u.By.Name, Why: u.By.Why},
	}
}

// Undone is the result of an undo.
type Undone struct {
	// AuditID names the undo.
	AuditID int64
	// Selected counts its messages, and Undone those that were taken back.
	Selected, Undone int64
	// Left says, by their names, why the first of the others were not.
	Left map[string]string
}

// Undo leaves things as if some messages had never come. Workers do that, and go on if ctx ends first.
func (c *Client) Undo(ctx context.Context, u Undo) (Undone, error) {
	inForce, err := c.followAs(ctx, u.By)
	if err != nil {
		return Undone{}, err
	}
	done, err := messageops.On(inForce).Undo(ctx, u.request())
	result := Undone{AuditID: done.AuditID, Selected: done.Selected, Undone: done.Undone, Left: map[string]string{}}
	for _, l := range done.Left {
		result.Left[l.Message] = l.Why
	}
	return result, err
}

// Effect counts what something would do to objects.
type Effect struct {
	// These count objects. Restored ones are deleted now, and would come back.
	New, Changed, Unchanged, Deleted, Restored int
	// Fields counts the changes of each field.
	Fields map[string]int
	// Obstacles says why it would be refused, wholly or in part.
	Obstacles []string
}

func effectOf(t choose.Tally, obstacles []string) Effect {
	e := Effect{
		New: t.New, Changed: t.Changed, Unchanged: t.Unchanged, Deleted: t.Deleted, Restored: t.Restored,
		Fields: map[string]int{}, Obstacles: obstacles,
	}
	for name, f := range t.Fields {
		e.Fields[name] = f.Changes
	}
	return e
}

// TryUndo says what Undo would do, and changes nothing.
func (c *Client) TryUndo(ctx context.Context, u Undo) (Effect, error) {
	inForce, err := c.follow(ctx)
	if err != nil {
		return Effect{}, err
	}
	plan, err := messageops.On(inForce).PlanUndo(ctx, u.request())
	return effectOf(plan.Tally, plan.Obstacles), err
}

// TrySend says what Send would do, and stores nothing.
func (c *Client) TrySend(ctx context.Context, messages ...Message) (Effect, error) {
	inForce, err := c.follow(ctx)
	if err != nil {
		return Effect{}, err
	}
	var req sendops.ExportRequest
	for i := range messages {
		req.Records = append(req.Records, intake.Single(inForce.Config.Rules().Check(&messages[i])))
	}
	looked, err := sendops.On(inForce).LookAt(ctx, req)
	if err != nil {
		return Effect{}, err
	}
	var refusals []string
	for _, r := range looked.Refusals {
		refusals = append(refusals, r.Cause)
	}
	return effectOf(looked.Tally, refusals), nil
}
