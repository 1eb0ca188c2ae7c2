package crosswalk

import (
	"context"
	"encoding/json"
	"time"

	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/ops"
)

var (
	// ErrNotFound is in the error of a read whose object or message does not exist.
	ErrNotFound = ops.ErrNotFound
	// ErrAmbiguous is in the error of a read whose identifier leads to several
	// objects, or whose name fits several messages.
	ErrAmbiguous = ops.ErrAmbiguous
)

// ObjectInfo is what Crosswalk knows of an object.
type ObjectInfo struct {
	// Type is the kind of object.
	Type string
	// ID is its local id. After a merge, that is the id of the object that was kept.
	ID string
	// Deleted means that a message has deleted it. It keeps its identifiers.
	Deleted bool
	// Identifiers lists the other systems' names for it, sorted by SystemID and EntityID.
	Identifiers []Identifier
	// Data is its document. It is nil unless the object is in the document store.
	Data json.RawMessage
	// Refs is the document's references by name, each as {"type", "id"} or a list of those. It is nil where Data is.
	Refs json.RawMessage
}

// Lookup returns the object that an identifier leads to. Our own id works too, under Settings.SystemID.
func (c *Client) Lookup(ctx context.Context, typ string, id Identifier) (ObjectInfo, error) {
	inForce, err := c.follow(ctx)
	if err != nil {
		return ObjectInfo{}, err
	}
	o, err := inForce.Lookup(ctx, ops.Key{Type: typ, System: id.SystemID, Entity: id.EntityID})
	if err != nil {
		return ObjectInfo{}, err
	}
	info := ObjectInfo{Type: o.Type, ID: o.ObjectID, Deleted: o.Deleted, Data: o.Data, Refs: o.Refs}
	for _, entry := range o.ID {
		info.Identifiers = append(info.Identifiers, entry.Identifier)
	}
	return info, nil
}

// Status is where a message stands.
type Status string

// The statuses. The last three are final.
const (
	StatusReceived   Status = "received"   // Stored, and not tried yet.
	StatusWaiting    Status = "waiting"    // Needs an object, or is behind another message.
	StatusRetrying   Status = "retrying"   // Its handler has failed, and gets another attempt.
	StatusSuspended  Status = "suspended"  // Held by an operator.
	StatusFailed     Status = "failed"     // Goes on only if an operator retries it.
	StatusTerminated Status = "terminated" // Its workflow was stopped. It too needs an operator.
	StatusDone       Status = "done"       // Applied.
	StatusSuperseded Status = "superseded" // Not applied, since a newer message stands in its place.
	StatusDiscarded  Status = "discarded"  // Ended by an operator, and not applied.
)

// MessageInfo is where a message stands at one moment.
type MessageInfo struct {
	// Name is SOURCE/MESSAGE_ID.
	Name string
	// Type is the kind of object that it is about.
	Type string
	// Status is one of the Status constants.
	Status Status
	// Reason says why it has failed, such as "conflict" or "handler". It is otherwise empty.
	Reason string
	// Note says in words what it waits for, or what went wrong. It may be empty.
	Note string
	// Retries counts its failed attempts.
	Retries int
	// ObjectID is the local id of its object. It is empty until the message has a final status.
	ObjectID string
	// AcceptedAt is when it was stored.
	AcceptedAt time.Time
	// UpdatedAt is when it last changed.
	UpdatedAt time.Time
}

// Status returns where a message stands. Its name is that of its [Receipt].
// A number written as "#12" works too, also for an item that is still in its queue.
func (c *Client) Status(ctx context.Context, name string) (MessageInfo, error) {
	e, err := c.own.Message(ctx, name)
	return messageInfo(&e.Entry), err
}

// Wait returns once a message is done, superseded, discarded, failed or terminated. None of these is an
// error, so look at the Status. A message may wait for days: if ctx ends first, Wait returns its error
// together with where the message stood last. It asks the database twenty times a second.
func (c *Client) Wait(ctx context.Context, name string) (MessageInfo, error) {
	e, err := c.own.WaitFor(ctx, name)
	return messageInfo(&e.Entry), err
}

func messageInfo(e *journal.Entry) MessageInfo {
	return MessageInfo{
		Name: e.Name, Type: e.Type, Status: Status(e.Status), Reason: string(e.Reason), Note: e.Note, Retries: e.Retries,
		ObjectID: e.ObjectID, AcceptedAt: e.AcceptedAt, UpdatedAt: e.UpdatedAt,
	}
}
