package choose

import (
	"cmp"
	"context"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Before schema 033, a target's echo of what we had sent became its contribution.

// Witness is a message that has been applied to an object.
type Witness struct {
	Number int64
	*message.Message
}

// Echoes says which of a target's values to look at.
type Echoes struct {
	Record message.Identifier
	// Made means that we have made the record, so its being there is not the target's word either.
	Made      bool
	Witnesses []Witness
	// Repeats reports whether the target's value is only its spelling of another. For a reference, both are References.
	Repeats func(isRef bool, theirs, ours jsontext.Value) bool
}

// DropEchoes takes from a target's contribution each value that only repeats what another source had last said.
// It reports whether there was any. Save has to follow.
func (s *State) DropEchoes(ctx context.Context, db pg.DB, r *Rules, e Echoes) (bool, error) {
	i := slices.IndexFunc(s.Contributions, func(c *Contribution) bool { return c.Source == e.Record.SystemID && c.Record.Same(e.Record) })
	if i < 0 {
		return false, nil
	}
	c := s.Contributions[i]
	s.wanted = []*Contribution{c}
	if err := ReadLogs(ctx, db, s); err != nil || len(c.log) == 0 || c.log[0].Base == nil {
		return false, err
	}
	others, base, dropped := s.othersThan(r, c.Source, e.Witnesses), c.log[0], &node{}
	base.Patch.leaves(nil, func(path []string, leaf *node) {
		last := lastBefore(others, path, leaf.Message)
		if len(path) > 1 && (last == nil && !leaf.hasValue() || last != nil && e.Repeats(path[0] == refsKey, leaf.json(), last.json())) {
			dropped.set(path, leaf)
		}
	})
	rest := cmp.Or(base.Patch.without(dropped), &node{})
	empty := e.Made && len(keysOf(rest.get(dataKey), rest.get(refsKey))) == 0 && !base.Base.Deleted
	switch {
	case empty && len(c.log) == 1:
		s.outdated, s.Contributions = append(s.outdated, c), slices.Delete(s.Contributions, i, i+1)
	case len(dropped.Members) == 0:
		return false, nil
	default:
		base.Patch, c.First, c.Logged, c.added = rest, nil, true, append(c.added, base)
		c.sum = r.sumOf(c.log)
		c.revise()
	}
	return true, nil
}

// othersThan returns what all other sources have said, with the number of its message on each value.
func (s *State) othersThan(r *Rules, source string, witnesses []Witness) (others []*node) {
	for _, c := range s.Contributions {
		if c.Source != source && !c.void() {
			others = append(others, c.said)
		}
	}
	for _, w := range witnesses {
		if patch, err := r.patchOf(w.Message); err == nil && w.Source != source {
			others = append(others, overwrite(nil, patch, Stamp{Message: w.Number}))
		}
	}
	return others
}

func lastBefore(trees []*node, path []string, number int64) (last *node) {
	for _, tree := range trees {
		if n := tree.get(path...); n != nil && n.Message < number && (last == nil || n.Message > last.Message) {
			last = n
		}
	}
	return last
}
