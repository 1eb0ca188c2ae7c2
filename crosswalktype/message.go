package crosswalktype

import (
	stdjson "encoding/json"
	"maps"
	"slices"
	"time"
)

// Operation says what a message asks for.
type Operation string

// The operations.
const (
	Upsert   Operation = "upsert"   // Create the object, change it, or bring it back. The default.
	Update   Operation = "update"   // Change the object, waiting for it if need be.
	Delete   Operation = "delete"   // Delete the object and keep its identifiers.
	Identify Operation = "identify" // Only learn identifiers; no handler runs.
)

// Deletes reports whether an object is deleted after the operation, given whether it was before.
func (o Operation) Deletes(wasDeleted bool) bool { return o == Delete || o != Upsert && wasDeleted }

// Message is one statement by one system about one object. Its fields are the keys of the JSON envelope.
type Message struct {
	// MessageID names the message among those of its Source.
	// If it is empty, the message is given one, and a repeat is not recognised.
	MessageID string `json:",omitempty"`
	// Source is the system that sends it. The default is the first foreign SystemID in ID.
	Source string `json:",omitempty"`
	// Type is the kind of object, such as "customer". It is required.
	Type string
	// ID lists every identifier that the sender knows for the object. One is required.
	ID []Identifier `json:"Id"`
	// Operation says what to do with the object. The default is Upsert.
	Operation Operation `json:",omitempty"`
	// Version grows with each message from this source about this object, so that an older message
	// cannot overwrite a newer one. Nil means that only the order of acceptance counts.
	Version *int64 `json:",omitzero"`
	// Time is when the source made the change, to the microsecond. A message with an earlier Time than one that was
	// applied from the same source yields to that, unless both have a Version. Zero means that it is not known.
	Time time.Time `json:",omitzero"`
	// RootMessageID puts the message in the group of that message from the same source. Empty means no group.
	RootMessageID string `json:",omitempty"`
	// Box is the mailbox that the message came to. Empty means none.
	Box string `json:",omitempty"`
	// Channel sorts the message for the index. Empty leaves that to the rules of the configuration.
	Channel string `json:",omitempty"`
	// Refs names the other objects that the message needs, and so waits for. Nil means none.
	Refs map[string]References `json:",omitempty"`
	// Data is the payload as JSON, with its numbers as they were written. Nil means none.
	Data stdjson.RawMessage `json:",omitzero"`
	// Contributions is set only by another Crosswalk, for a type with choose. A receiver whose type has choose takes
	// these in the place of Data and Refs, which describe the object as it stands there. Nil means an ordinary message.
	Contributions []Contribution `json:",omitzero"`
}

// Name returns the message's name, such as "ERP/erp-1042".
func (m *Message) Name() string { return MessageName(m.Source, m.MessageID) }

// MessageName returns the name of the message that a source sent under an id.
func MessageName(source, messageID string) string { return source + "/" + messageID }

// Subject returns the object that the message is about.
func (m *Message) Subject() Reference { return Reference{Type: m.Type, ID: m.ID} }

// Types returns the message's type and those of its references, with repeats.
func (m *Message) Types() []string {
	types := []string{m.Type}
	for _, refs := range m.Refs {
		for _, ref := range refs.Items {
			types = append(types, ref.Type)
		}
	}
	return types
}

// RefNames returns the keys of Refs, sorted.
func (m *Message) RefNames() []string { return slices.Sorted(maps.Keys(m.Refs)) }
