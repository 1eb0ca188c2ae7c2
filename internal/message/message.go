// Package message defines the envelope that systems send, and reads it strictly.
package message

import (
	"time"

	"github.com/go-json-experiment/json"

	"github.com/crosswalk/crosswalk/crosswalktype"
)

// The envelope's types are public.
type (
	// Message is one statement by one system about one object.
	Message = crosswalktype.Message
	// Operation says what a message asks for.
	Operation = crosswalktype.Operation
	// Identifier is one system's name for an object.
	Identifier = crosswalktype.Identifier
	// Reference points at an object.
	Reference = crosswalktype.Reference
	// References is what stands under one name in Refs.
	References = crosswalktype.References
)

// The operations.
const (
	Upsert   = crosswalktype.Upsert
	Update   = crosswalktype.Update
	Delete   = crosswalktype.Delete
	Identify = crosswalktype.Identify
)

// Name joins a source and a message id.
func Name(source, messageID string) string { return crosswalktype.MessageName(source, messageID) }

// Encode writes the message as JSON. It refuses text that is not UTF-8.
func Encode(m *Message) ([]byte, error) { return json.Marshal(m, json.Deterministic(true)) }

// Decode reads what Encode wrote, and applies no rule to it.
func Decode(raw []byte) (m Message, err error) {
	err = json.Unmarshal(raw, &m)
	return m, err
}

// MostAhead is how far a Time may be after its message's acceptance. A later one counts as the time of acceptance.
const MostAhead = 5 * time.Minute

// TimeOf returns a message's Time, or nil if it has none that can be true yet.
func TimeOf(m *Message) *time.Time {
	if m.Time.IsZero() || time.Until(m.Time) > MostAhead {
		return nil
	}
	return &m.Time
}

// RepairSource is the source of the messages that Crosswalk writes itself, to carry out a repair. No sender can use it.
const RepairSource = "crosswalk:repair"
