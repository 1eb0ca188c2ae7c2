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
	Intent      Intent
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

	// The digest is taken before placeholders and forms are applied, so that it does not depend on settings.
	p := &Parsed{Generated: m.MessageID == ""}
	if p.Digest, err = digest(m); err != nil {
		return nil, err
	}
	m.ID = slices.DeleteFunc(m.ID, r.Placeholder)
	if len(m.ID) == 0 {
		return nil, errors.New("the message has no identifier: Id is missing, empty or holds only placeholders")
	}
	// The source is part of the stored name, so it is found before the words for nothing go.
	first := m.ID[max(slices.IndexFunc(m.ID, r.Foreign), 0)]
	m.Source = cmp.Or(m.Source, first.SystemID)
	if Reserved(m.Source) {
		return nil, errors.New("the source " + m.Source + " is Crosswalk's own")
	}
	m.ID = slices.DeleteFunc(m.ID, r.Nothing)
	if len(m.ID) == 0 {
		return nil, fmt.Errorf("the message has no identifier: %w", r.CheckWord(first))
	}
	if err := r.Types.Check(m.Type); err != nil {
		return nil, err
	}
	if err := r.tidyRefs(&m); err != nil {
		return nil, err
	}
	if err := r.Forms.checkAll(&m); err != nil {
		return nil, err
	}
	r.Forms.SpellAll(&m)
	if p.Generated {
		m.MessageID = uuid.Must(uuid.NewV7()).String()
	}
	// An object created under our own id alone could never be found again.
	p.Creates = m.Operation == Upsert && slices.ContainsFunc(m.ID, r.Foreign)
	p.Message = m
	return p, nil
}

// tidyRefs drops the references' placeholders, and refuses one that would wait for an object of an unknown type.
func (r Rules) tidyRefs(m *Message) error {
	for _, name := range m.RefNames() {
		for i := range m.Refs[name].Items {
			ref := &m.Refs[name].Items[i]
			ref.ID = slices.DeleteFunc(ref.ID, func(id Identifier) bool { return r.Placeholder(id) || r.Nothing(id) })
			if len(ref.ID) == 0 {
				continue
			}
			if err := r.Types.Check(ref.Type); err != nil {
				return fmt.Errorf("the reference %s: %w", name, err)
			}
		}
	}
	return nil
}

// Check puts a message built in Go through the same rules as one that was read.
func (r Rules) Check(m *Message) (*Parsed, error) {
	raw, err := Encode(m)
	if err != nil {
		return nil, fmt.Errorf("the message cannot be written as JSON: %w", err)
	}
	return r.Parse(raw)
}
