package choose

import (
	"slices"

	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/message"
)

// State is all that is remembered of one object, or of identifiers that have none yet.
type State struct {
	Subject
	Contributions []*Contribution
	// Edited means that the object has local edits which are not yet part of a contribution.
	Edited bool

	own string
	// given is what the handler got last.
	given given
	// AddEdits sets the rest: the row as it was read, the paths that were edited, and the ids of the edits.
	row    *node
	edited [][]string
	taken  []int64
}

// Subject says whose state is wanted.
type Subject struct {
	// Aliases holds every identifier that leads to the object, our own among them.
	Aliases message.Reference
	// ObjectID is empty if there is no object.
	ObjectID string
}

// about returns the contributions that a message adds to. None means that it begins a new one.
func (s *State) about(m *message.Message) (found []*Contribution) {
	var others []*Contribution
	for _, c := range s.Contributions {
		switch {
		case c.Source != m.Source:
		case m.Subject().Has(c.Record):
			found = append(found, c)
		case !c.ownRecord() || !namesOwnRecord(m):
			// Only two ids of the source's own tell two of its records apart.
			others = append(others, c)
		}
	}
	if len(found) > 0 || len(others) == 0 {
		return found
	}
	return []*Contribution{slices.MaxFunc(others, func(a, b *Contribution) int { return int(a.Mark.Message - b.Mark.Message) })}
}

func namesOwnRecord(m *message.Message) bool {
	return slices.ContainsFunc(m.ID, func(id message.Identifier) bool { return id.SystemID == m.Source })
}

// Mark returns how far a message's source has got with its record. object is its mark on the object as a whole,
// which counts until the source has a contribution, and for a message that passes on those of others.
func (s *State) Mark(m *message.Message, object identity.Mark) (mark identity.Mark) {
	has := slices.ContainsFunc(s.Contributions, func(c *Contribution) bool { return c.Source == m.Source })
	if !has || m.Contributions != nil {
		return object
	}
	for _, c := range s.about(m) {
		mark = mark.With(c.Mark)
	}
	return mark
}

// Add merges a message into its source's contribution.
func (s *State) Add(r *Rules, m *message.Message, stamp Stamp, mark identity.Mark) error {
	patch := &node{}
	if m.Operation != message.Delete {
		var err error
		if patch, err = r.patchOf(m, stamp); err != nil {
			return err
		}
	}
	about, record := s.about(m), s.recordOf(m)
	switch {
	case len(about) == 0:
		about = []*Contribution{{Source: m.Source, Record: record, said: &node{}}}
		s.Contributions = append(s.Contributions, about...)
	case record.SystemID == m.Source && !slices.ContainsFunc(about, (*Contribution).ownRecord):
		left := about[0].Record
		about[0].Record, about[0].hungOn = record, &left
	}
	for _, c := range about {
		c.take(r, m.Operation, patch, stamp, mark)
	}
	return nil
}

// recordOf returns the identifier that a message's new contribution would hang on.
func (s *State) recordOf(m *message.Message) message.Identifier {
	// One of our own ids may name another object than the foreign ones beside it, which decide.
	leads := func(id message.Identifier) bool {
		return id.SystemID != s.own || id.EntityID == message.Normalize(s.ObjectID)
	}
	i := slices.IndexFunc(m.ID, func(id message.Identifier) bool { return id.SystemID == m.Source && leads(id) })
	if i < 0 {
		i = max(slices.IndexFunc(m.ID, leads), 0)
	}
	return message.Identifier{SystemID: m.ID[i].SystemID, EntityID: m.ID[i].EntityID}
}

// addEarlier notes a source that has written to the object before there were rules. What it said is not known, but
// it has a record, which keeps the object from being deleted by the others.
func (s *State) addEarlier(source string, mark identity.Mark, deleted bool) {
	if slices.ContainsFunc(s.Contributions, func(c *Contribution) bool { return c.Source == source }) {
		return
	}
	records := slices.DeleteFunc(slices.Clone(s.Aliases.ID), func(id message.Identifier) bool { return id.SystemID != source })
	if len(records) == 0 || source == s.own {
		records = []message.Identifier{{SystemID: s.own, EntityID: message.Normalize(s.ObjectID)}}
	}
	for _, id := range records {
		id.SystemName = ""
		s.Contributions = append(s.Contributions,
			&Contribution{Source: source, Record: id, Deleted: deleted, Mark: mark, said: &node{}, unsaved: true})
	}
}
