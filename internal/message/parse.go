package message

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"
)

// Parsed is a message that is fit to store.
type Parsed struct {
	Message
	// Digest tells a duplicate from another message of the same name.
	Digest []byte
	// Generated is set when the sender gave no MessageID.
	Generated bool
	// Creates is set when the message could create its object.
	Creates bool
	// Interchange is set for a message that was sent as EDIFACT.
	Interchange *Interchange
}

// Interchange is EDIFACT as it came.
type Interchange struct {
	Raw []byte
	// Charset is the sender's override of the declared character set, or "".
	Charset string
}

// Parse reads one message, checks it against the rules and fills in its defaults.
func (r Rules) Parse(raw []byte) (*Parsed, error) {
	compact, err := r.WellFormed(raw)
	if err != nil {
		return nil, err
	}
	d := decoder{rules: r}
	m := d.message(compact)
	if d.err != nil {
		return nil, d.err
	}

	// The digest is taken before the configured placeholders go, so that it does not depend on settings.
	p := &Parsed{Generated: m.MessageID == ""}
	if p.Digest, err = digest(m); err != nil {
		return nil, err
	}
	m.ID = slices.DeleteFunc(m.ID, r.Placeholder)
	if len(m.ID) == 0 {
		return nil, errors.New("the message has no identifier: Id is missing, empty or holds only placeholders")
	}
	for _, refs := range m.Refs {
		for i := range refs.Items {
			refs.Items[i].ID = slices.DeleteFunc(refs.Items[i].ID, r.Placeholder)
		}
	}

	foreign := slices.IndexFunc(m.ID, r.Foreign)
	m.Source = cmp.Or(m.Source, m.ID[max(foreign, 0)].SystemID)
	if p.Generated {
		m.MessageID = uuid.Must(uuid.NewV7()).String()
	}
	// An object created under our own id alone could never be found again.
	p.Creates = m.Operation == Upsert && foreign >= 0
	p.Message = m
	return p, nil
}

// Check puts a message built in Go through the same rules as one that was read.
func (r Rules) Check(m *Message) (*Parsed, error) {
	raw, err := Encode(m)
	if err != nil {
		return nil, fmt.Errorf("the message cannot be written as JSON: %w", err)
	}
	return r.Parse(raw)
}
