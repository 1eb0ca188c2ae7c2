package choose

import (
	"math"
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
	// partial means that it has only the contributions that matter to that message.
	partial bool
	// given is what the handler got last.
	given given
	// stored is given as it was read, and wanted has the contributions whose sayings ReadLogs is to read.
	stored []byte
	wanted []*Contribution
	// outdated has those that Save is to remove, and events the entries that it adds to the history.
	outdated []*Contribution
	events   []event
	// before is what the history knows of the object, where local edits have made that differ from given.
	before *given
	// asserted is what the message in hand has said, if it is news.
	asserted *node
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
	// For, if it is set, is the only message that the state is wanted for.
	For *message.Message
}

// about returns the contributions that a message adds to. None means that it begins a new one.
func (s *State) about(m *message.Message) (found []*Contribution) {
	var also, others []*Contribution
	ids := ownIDs(m)
	for _, c := range s.Contributions {
		switch {
		case c.Source != m.Source:
		case m.Subject().Has(c.Record):
			found = append(found, c)
		case slices.ContainsFunc(c.Also, func(id string) bool { return slices.Contains(ids, id) }):
			also = append(also, c)
		case c.speaks() && (!c.ownRecord() || len(ids) == 0):
			// Only two ids of the source's own tell two of its records apart.
			others = append(others, c)
		}
	}
	if len(found) == 0 {
		found = also
	}
	if len(found) > 0 || len(others) == 0 {
		return found
	}
	return []*Contribution{slices.MaxFunc(others, func(a, b *Contribution) int { return int(a.Mark.Message - b.Mark.Message) })}
}

// ownIDs returns a message's ids in its source's own system.
func ownIDs(m *message.Message) (ids []string) {
	for _, id := range m.ID {
		if id.SystemID == m.Source {
			ids = append(ids, id.EntityID)
		}
	}
	return ids
}

// Marks returns how far a message's source has got with its record. object is its mark on the object as a whole, which
// counts until the source has a contribution, and for a message that passes on those of others. It is then also reached.
func (s *State) Marks(m *message.Message, object identity.Mark) (mark, reached identity.Mark) {
	has := slices.ContainsFunc(s.Contributions, func(c *Contribution) bool { return c.Source == m.Source })
	if !has && !s.partial || m.Contributions != nil {
		return object, object
	}
	for _, c := range s.about(m) {
		mark = mark.With(c.Mark)
	}
	return mark, identity.Mark{}
}

// Stores reports whether a test holds for any contribution that has a row.
func (s *State) Stores(holds func(*Contribution) bool) bool {
	return slices.ContainsFunc(s.Contributions, func(c *Contribution) bool { return !c.unsaved && holds(c) })
}

// Sent is a message as it is added to a contribution.
type Sent struct {
	*message.Message
	Intent message.Intent
	Stamp  Stamp
	// Mark is the one that it leaves, and Reached its source's on the object as a whole.
	Mark, Reached identity.Mark
	// Replayed means that a replay has made it, so it stands where its record stood.
	Replayed bool
	// Overrules has it stand whatever its Version and Time.
	Overrules bool
	// Fresh means that each value is a change at its source, also if that has said the same before.
	Fresh bool
	// Creates means that it makes its object, also if it is an update.
	Creates bool
}

// turn returns one that comes after all that has been applied to the object.
func (s *State) turn(number int64) int64 {
	for _, c := range s.Contributions {
		number = max(number, c.Turn+1)
		if len(c.Behind) > 0 {
			number = max(number, c.Behind[0].Turn+1)
		}
	}
	return number
}

// untold is the Since of a contribution from before schema 032, until the next message about its object sets a bound.
const untold = math.MaxInt64

// Remembers reports whether every message from a place on has its own saying.
func (s *State) Remembers(place int64) bool {
	return !slices.ContainsFunc(s.Contributions, func(c *Contribution) bool { return c.Since >= place })
}

// Late notes that a message may not be its record's last. ReadLogs has to follow.
func (s *State) Late(m *message.Message) { s.wanted = append(s.wanted, s.about(m)...) }

// sayingOf returns a message's part in a contribution.
func (s *State) sayingOf(m Sent, c *Contribution, patch *node) *saying {
	said := &saying{
		Number: m.Stamp.Message, Operation: m.Operation, Version: m.Mark.Version, Time: m.Mark.Time, Stamp: m.Stamp, Patch: patch,
		Fresh: m.Fresh, Restates: m.Intent.Restates, Release: m.Intent.Release,
		Also: slices.DeleteFunc(ownIDs(m.Message), func(id string) bool { return id == c.Record.EntityID }),
	}
	if len(said.Also) == 0 {
		said.Also = nil
	}
	if m.Creates {
		said.Operation = message.Upsert
	}
	turn := s.turn(said.Number)
	said.Stamp.Turn = turn
	if m.Replayed {
		said.Place, said.Stamp.Turn = m.Mark.Message, m.Mark.Message
	}
	if m.Overrules {
		said.After = turn
	} else if old := find(c.log, m.Intent.Follows); old != nil && old.Base == nil {
		said.Follows, said.Stamp.Turn, said.Restates = old.Number, old.Stamp.Turn, old.Restates
	}
	return said
}

// contributionsFor is about, with a new contribution if there is none.
func (s *State) contributionsFor(m Sent) (about []*Contribution, fresh bool) {
	if about = s.about(m.Message); len(about) > 0 {
		return about, false
	}
	c := &Contribution{Source: m.Source, Record: s.recordOf(m.Message)}
	// The source has deleted the record before there was a contribution to remember that.
	if (&saying{Version: m.Mark.Version, Time: m.Mark.Time, Restates: m.Intent.Restates}).yields(m.Reached) && !m.Overrules {
		c.sum = earlier(m.Reached, s.ObjectID == "", &node{})
		c.log, c.hasLog = []*saying{c.unlogged()}, true
	}
	return []*Contribution{c}, true
}

// Add merges a message into its source's contribution.
func (s *State) Add(r *Rules, m Sent) error {
	patch, err := r.patchFor(m.Message)
	if err != nil {
		return err
	}
	for _, c := range s.Contributions {
		if c.Since == untold {
			c.Since, c.unsaved = m.Stamp.Message-1, true
			if len(c.log) > 0 && c.log[0].Base != nil {
				c.log[0].Base.Since = c.Since
			}
		}
	}
	about, fresh := s.contributionsFor(m)
	if record := s.recordOf(m.Message); record.SystemID == m.Source && !slices.ContainsFunc(about, (*Contribution).ownRecord) {
		about[0].Record, about[0].hungOn = record, new(about[0].Record)
	}
	if fresh {
		s.Contributions = append(s.Contributions, about...)
	}
	// A release also ends the corrections that a merge has brought along.
	for _, c := range s.Contributions {
		if len(m.Intent.Release) > 0 && c.Source == m.Source && !slices.Contains(about, c) {
			c.follow(r, s.sayingOf(m, c, nil))
		}
	}
	for _, c := range about {
		if c.follow(r, s.sayingOf(m, c, patch)); !m.Replayed && !c.hasLog {
			s.asserted = patch
		}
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

// Statement is the Data that a source now gives a record.
type Statement struct {
	Source string
	Record message.Identifier
	Data   []byte
}

// Statements returns those of the records that are not deleted, in a fixed order.
func (s *State) Statements() (all []Statement) {
	for _, c := range slices.SortedFunc(slices.Values(s.Contributions), (*Contribution).compare) {
		if data := c.said.get(dataKey); !c.Deleted && data.hasValue() {
			all = append(all, Statement{c.Source, c.Record, data.json()})
		}
	}
	return all
}
