package weigh

import (
	"cmp"
	"context"
	"slices"
)

// Findings is what a look has come to.
type Findings struct {
	Groups    []Group
	Proposals []Proposal
	// Withdrawn has the recalled proposals that no longer hold.
	Withdrawn []Proposal
}

// Group is an object that has been looked at, as it is once others have been joined to it.
type Group struct {
	*Profile
	// Joins has it as A, and each of the others as B.
	Joins []Pair
}

// Proposal is two objects that may be one, the lesser first. They far outnumber the objects, so Explain gives their evidence only when asked.
type Proposal struct{ A, B string }

// Joins returns each group's first, then each one's second and so on, since those can be made together.
func (f Findings) Joins() (all []Pair) {
	for groups, i := slices.Clone(f.Groups), 0; len(groups) > 0; i++ {
		groups = slices.DeleteFunc(groups, func(g Group) bool { return len(g.Joins) <= i })
		for _, g := range groups {
			all = append(all, g.Joins[i])
		}
	}
	return all
}

type recalled struct {
	a, b  *member
	stuck bool
}

// Recall has an earlier proposal weighed again, though it may not be among the likeliest of either object.
// One that is stuck could not be merged. It is not joined unasked, and stays until a person settles it.
func (p *Pool) Recall(earlier Proposal, stuck bool) {
	a, b := p.byID[earlier.A], p.byID[earlier.B]
	switch {
	case a != nil && b != nil:
		if p.recalled = append(p.recalled, recalled{a, b, stuck}); stuck {
			a.stuck, b.stuck = append(a.stuck, b), append(b.stuck, a)
		}
	case !stuck:
		p.lapsed = append(p.lapsed, earlier)
	}
}

// Settle looks at the objects that are in focus. With join it unites the sure pairs, the likeliest first, and weighs
// each again on all that the earlier joins have brought together.
func (p *Pool) Settle(ctx context.Context, join bool) (result Findings) {
	pairs := p.search(ctx)
	for join && p.unite(pairs) {
		pairs = p.search(ctx)
	}
	stands := map[[2]*member]bool{}
	propose := func(a, b *member) {
		if pair := lesserFirst(a, b); !stands[pair] {
			stands[pair], result.Proposals = true, append(result.Proposals, Proposal{pair[0].ID, pair[1].ID})
		}
	}
	for _, f := range pairs {
		propose(f.a, f.b)
	}
	for _, r := range p.recalled {
		a, b := r.a.root(), r.b.root()
		if a != b && !stands[lesserFirst(a, b)] && !a.barred(b) && p.Compare(a.Profile, b.Profile).Bits >= proposedFrom {
			propose(a, b)
		}
		if !r.stuck && !stands[lesserFirst(r.a, r.b)] {
			result.Withdrawn = append(result.Withdrawn, Proposal{r.a.ID, r.b.ID})
		}
	}
	result.Withdrawn = append(result.Withdrawn, p.lapsed...)
	for _, m := range p.members {
		if m.focus {
			result.Groups = append(result.Groups, Group{m.Profile, m.joins})
		}
	}
	return result
}

func lesserFirst(a, b *member) [2]*member {
	if a.ID > b.ID {
		return [2]*member{b, a}
	}
	return [2]*member{a, b}
}

// Explain returns the evidence for some of the proposals that Settle has made.
func (p *Pool) Explain(proposals []Proposal) []Pair {
	pairs := make([]Pair, len(proposals))
	for i, names := range proposals {
		pairs[i], _ = p.pair(p.byID[names.A], p.byID[names.B])
	}
	return pairs
}

func (p *Pool) unite(pairs []found) (some bool) {
	for _, f := range pairs {
		keep, drop := f.a.root(), f.b.root()
		if !f.sure || keep == drop || keep.barred(drop) {
			continue
		}
		if cmp.Or(cmp.Compare(keep.Since, drop.Since), cmp.Compare(keep.ID, drop.ID)) > 0 {
			keep, drop = drop, keep
		}
		pair, v := p.pair(keep, drop)
		if !v.Sure() {
			continue
		}
		united := &Profile{ID: keep.ID, Since: keep.Since, Records: slices.Clone(keep.Records), Systems: slices.Concat(keep.Systems, drop.Systems)}
		for _, r := range drop.Records {
			united.Add(r)
		}
		united.Size = keep.Size + drop.Size
		p.Prepare(united)
		keep.Profile, keep.focus, drop.into, p.indexed, some = united, true, keep, false, true
		keep.apart, keep.stuck, keep.joins = append(keep.apart, drop.apart...), append(keep.stuck, drop.stuck...), append(keep.joins, pair)
		for _, earlier := range drop.joins {
			earlier.A = keep.ID
			keep.joins = append(keep.joins, earlier)
		}
	}
	return some
}
