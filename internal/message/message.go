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

// The sources that are Crosswalk's own. No sender can use them.
const (
	// RepairSource writes the messages that give an object its chosen values, as after a merge.
	RepairSource = "crosswalk:repair"
	// CorrectionSource carries what people have corrected.
	CorrectionSource = "crosswalk:correction"
	// UnknownSource has the values that an object had before anything was remembered of it.
	UnknownSource = "crosswalk:unknown"
)

// Reserved reports whether a source is one of those.
func Reserved(source string) bool {
	return source == RepairSource || source == CorrectionSource || source == UnknownSource
}

// Intent is what Crosswalk knows of a message beside its content.
type Intent struct {
	// Restates means that it is from a complete export, whose word stands also at a Version that has been seen.
	Restates bool `json:"restates,omitzero"`
	// Fetched means that a source has fetched it, and Asked that it has a target's edits, which reading a record has shown.
	Fetched bool `json:"fetched,omitzero"`
	Asked   bool `json:"asked,omitzero"`
	// Follows is the number of the message that a replay has made of the same record before.
	Follows int64 `json:"follows,omitzero"`
	// Trace is the traceparent of its sender, and once it is stored that of its acceptance.
	Trace string `json:"trace,omitzero"`
	// By is the person who has caused it.
	By string `json:"by,omitzero"`
	// Release has the paths whose correction it ends.
	Release []string `json:"release,omitzero"`
	// Rewrites has the values written again that a message after this number has set, and Whole all values.
	Rewrites int64 `json:"rewrites,omitzero"`
	Whole    bool  `json:"whole,omitzero"`
	// Refills has columns whose values are written again too, since an unmerge has emptied them.
	Refills []string `json:"refills,omitzero"`
}
