// Package message defines the envelope that systems send, and reads it strictly.
package message

import (
	stdjson "encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Operation says what a message asks for.
type Operation string

// The operations.
const (
	Upsert   Operation = "upsert"   // Create the object, change it, or bring it back.
	Update   Operation = "update"   // Change the object, waiting for it if need be.
	Delete   Operation = "delete"   // Delete the object and keep its identifiers.
	Identify Operation = "identify" // Only learn identifiers.
)

// Deletes reports whether an object is deleted after the operation, given whether it was before.
func (o Operation) Deletes(wasDeleted bool) bool { return o == Delete || o != Upsert && wasDeleted }

// Message is one statement by one system about one object.
type Message struct {
	// MessageID and Source name the message. Without a MessageID, repeats are not recognised.
	MessageID string `json:",omitempty"`
	// Source defaults to the first foreign SystemID.
	Source string `json:",omitempty"`
	// Type is the kind of object, such as "customer". It is required.
	Type string
	// ID lists every identifier that the sender knows for the object. One is required.
	ID []Identifier `json:"Id"`
	// Operation defaults to upsert.
	Operation Operation `json:",omitempty"`
	// Version, if set, grows with each message from this source about this object.
	Version *int64 `json:",omitzero"`
	// RootMessageID puts the message in the group of that message from the same source.
	RootMessageID string `json:",omitempty"`
	// Box is the mailbox that the message came to.
	Box string `json:",omitempty"`
	// Channel overrides the rules that sort messages for the index.
	Channel string `json:",omitempty"`
	// Refs names the other objects that the message needs.
	Refs map[string]References `json:",omitempty"`
	// Data is the payload, with its numbers as they were written.
	Data stdjson.RawMessage `json:",omitzero"`
}

// Name returns the message's name, such as "ERP/erp-1042".
func (m *Message) Name() string { return Name(m.Source, m.MessageID) }

// Name joins a source and a message id.
func Name(source, messageID string) string { return source + "/" + messageID }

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

// Identifier is one system's name for an object.
type Identifier struct {
	SystemID string
	// SystemName is kept for diagnosis and never compared.
	SystemName string `json:",omitempty"`
	EntityID   string
}

// String returns the identifier as "CRM:42".
func (id Identifier) String() string { return id.SystemID + ":" + id.EntityID }

// Same reports whether both are one identifier.
func (id Identifier) Same(other Identifier) bool {
	return id.SystemID == other.SystemID && id.EntityID == other.EntityID
}

// Reference points at an object. With no identifier it is empty, and points at nothing.
type Reference struct {
	Type string       `json:",omitempty"`
	ID   []Identifier `json:"Id"`
}

// String returns the reference as "customer CRM:42 ERP:K-17".
func (r Reference) String() string {
	parts := []string{r.Type}
	for _, id := range r.ID {
		parts = append(parts, id.String())
	}
	return strings.Join(parts, " ")
}

// Has reports whether id is among the identifiers.
func (r Reference) Has(id Identifier) bool { return slices.ContainsFunc(r.ID, id.Same) }

// Overlaps reports whether both references share an identifier.
func (r Reference) Overlaps(other Reference) bool {
	return r.Type == other.Type && slices.ContainsFunc(other.ID, r.Has)
}

// References is what stands under one name in Refs: one reference, or a list.
type References struct {
	List  bool
	Items []Reference
}

// MarshalJSON writes a list as an array, and a single reference as an object.
func (r References) MarshalJSON() ([]byte, error) {
	switch {
	case r.List || len(r.Items) > 1:
		return json.Marshal(r.Items)
	case len(r.Items) == 0:
		return []byte("null"), nil
	}
	return json.Marshal(r.Items[0])
}

// UnmarshalJSON is the inverse of MarshalJSON.
func (r *References) UnmarshalJSON(raw []byte) error {
	if r.List = jsontext.Value(raw).Kind() == '['; r.List {
		return json.Unmarshal(raw, &r.Items)
	}
	r.Items = make([]Reference, 1)
	return json.Unmarshal(raw, &r.Items[0])
}

// Encode writes the message as JSON. It refuses text that is not UTF-8.
func Encode(m *Message) ([]byte, error) { return json.Marshal(m, json.Deterministic(true)) }

// Decode reads what Encode wrote, and applies no rule to it.
func Decode(raw []byte) (m Message, err error) {
	err = json.Unmarshal(raw, &m)
	return m, err
}
