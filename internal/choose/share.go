package choose

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/crosswalk/crosswalk/internal/message"
)

// Crosswalks that sync with each other pass contributions on whole, under the names of their sources. With the same
// contributions and the same rules they choose the same values, in whichever order the messages arrive.

// Share returns the contributions as a message carries them.
func (s *State) Share() []message.Contribution {
	shared := []message.Contribution{}
	for _, c := range slices.SortedFunc(slices.Values(s.Contributions), (*Contribution).compare) {
		if c.Source == message.UnknownSource || c.void() {
			continue
		}
		shared = append(shared, message.Contribution{
			Source: c.Source, Record: c.Record, Revision: c.Revision, Deleted: c.Deleted, Changes: c.changes(),
		})
	}
	return shared
}

func (c *Contribution) changes() (changes []message.Change) {
	trees := map[Stamp]*node{}
	c.said.leaves(nil, func(path []string, leaf *node) {
		if len(path) == 1 || leaf.Gone {
			return
		}
		stamp := Stamp{Micros: leaf.Micros, Place: leaf.Place}
		trees[stamp] = cmp.Or(trees[stamp], &node{})
		trees[stamp].set(path, leaf)
	})
	for _, stamp := range slices.SortedFunc(maps.Keys(trees), Stamp.compare) {
		change := message.Change{Time: time.UnixMicro(stamp.Micros).UTC(), Order: stamp.Place, Refs: map[string]message.References{}}
		if data := trees[stamp].get(dataKey); data != nil {
			change.Data = data.json()
		}
		for _, name := range keysOf(trees[stamp].get(refsKey)) {
			change.Refs[name] = readRefs(trees[stamp].get(refsKey, name))
		}
		changes = append(changes, change)
	}
	return changes
}

// Receive takes those of a message's contributions that are newer than ours. What our own system says, we know best.
func (s *State) Receive(r *Rules, m *message.Message, number int64) error {
	turn := s.turn(number)
	for _, theirs := range m.Contributions {
		if theirs.Source == s.own || !s.Aliases.Has(theirs.Record) {
			continue
		}
		i := slices.IndexFunc(s.Contributions, func(c *Contribution) bool { return c.Source == theirs.Source && c.Record.Same(theirs.Record) })
		if i >= 0 && s.Contributions[i].Revision >= theirs.Revision {
			continue
		}
		if i < 0 {
			i, s.Contributions = len(s.Contributions), append(s.Contributions, &Contribution{Source: theirs.Source, Record: theirs.Record})
		}
		c := s.Contributions[i]
		said := &saying{Number: number, Operation: message.Upsert, Stamped: true, Stamp: Stamp{Message: number, Turn: turn}}
		if theirs.Deleted {
			said.Operation = message.Delete
		}
		// What the sender has said in ordinary messages, before it had choose, is in no copy of its own.
		said.Whole = c.Source != m.Source || c.Mark.Message == 0
		for _, change := range theirs.Changes {
			// With no source, the values are read under the default paths.
			patch, err := r.patchOf(&message.Message{Data: change.Data, Refs: change.Refs})
			if err != nil {
				return err
			}
			said.Patch = overwrite(said.Patch, patch, Stamp{Message: number, Micros: change.Time.UnixMicro(), Place: change.Order, Turn: turn})
		}
		c.follow(r, said)
		c.Revision, c.changed = theirs.Revision, true
	}
	return nil
}

// Changed reports whether any contribution says something new since it was loaded.
func (s *State) Changed() bool {
	return slices.ContainsFunc(s.Contributions, func(c *Contribution) bool { return c.changed })
}
