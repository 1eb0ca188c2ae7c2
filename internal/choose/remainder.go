package choose

import (
	"cmp"
	"slices"
)

// Remainder is what is left of a late message among the newer ones.
type Remainder struct {
	// Any is false if it makes no difference. Deleted means that its record is.
	Any, Deleted bool
	// Refs names its references that stand.
	Refs []string
	// Newer is the number of a message that has set what it would change, or 0.
	Newer int64
}

// Remainder changes nothing.
func (s *State) Remainder(r *Rules, m Sent) (left Remainder) {
	patch, err := r.patchFor(m.Message)
	if err != nil {
		return Remainder{Any: true, Refs: m.RefNames()}
	}
	about, _ := s.contributionsFor(m)
	for _, c := range about {
		said := s.sayingOf(m, c, patch)
		tried := &Contribution{Source: c.Source, Record: c.Record, upkeep: c.upkeep, sum: r.sumOf(append(slices.Clip(c.log), said))}
		stands := func(leaf *node) bool {
			return leaf != nil && leaf.Turn == said.Stamp.Turn && (!leaf.Gone || !tried.Deleted)
		}
		differs := c.void() || tried.Deleted != c.Deleted || diff(live(c.said), live(tried.said)) != nil
		if m.Replayed {
			newer := s.overtaker(r, c, tried, said)
			differs, left.Newer = differs && (newer == 0 || !r.GoesByArrival()), max(left.Newer, newer)
		}
		left.Any, left.Deleted = left.Any || differs, tried.Deleted
		tried.said.leaves(nil, func(path []string, leaf *node) { left.Any = left.Any || len(path) > 1 && stands(leaf) && !m.Replayed })
		for _, name := range m.RefNames() {
			if stands(tried.said.get(refsKey, r.refFor(m.Source, name))) {
				left.Refs = append(left.Refs, name)
			}
		}
	}
	return left
}

// overtaker returns a newer message, if the object's values stay as they are for such when a replay makes tried of c.
func (s *State) overtaker(r *Rules, c, tried *Contribution, said *saying) (newer int64) {
	others := slices.DeleteFunc(slices.Clone(s.Contributions), func(other *Contribution) bool { return other == c })
	before, after := r.Pick(s.Contributions), r.Pick(append(others, tried))
	if before.Deleted != after.Deleted || !after.Deleted && !sameValues(before, after) {
		return 0
	}
	for _, other := range append(others, tried) {
		if after.Deleted && other.Deleted {
			newer = max(newer, other.Last)
		}
	}
	old := cmp.Or(find(c.log, said.Follows), &saying{})
	for _, p := range after.picks {
		if won := p.winner(); won != nil && !after.Deleted && won.turn() > said.Stamp.Turn &&
			diff(old.Patch.get(p.path...), said.Patch.get(p.path...)) != nil {
			newer = max(newer, won.newest().Message)
		}
	}
	return newer
}

func sameValues(a, b Values) bool {
	return slices.EqualFunc(a.picks, b.picks, func(p, q pick) bool {
		x, y := p.winner(), q.winner()
		return slices.Equal(p.path, q.path) && (x == nil) == (y == nil) && (x == nil || diff(x.node, y.node) == nil)
	})
}
