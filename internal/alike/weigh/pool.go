package weigh

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
)

// Pool is some objects that are compared with one another: all of a type, or a few with those that share their keys.
type Pool struct {
	Judge
	members []*member
	byID    map[string]*member
	// whole means that it has all of the type's objects.
	whole bool
	// recalled has the pairs that have been proposed before.
	recalled [][2]*member
	// entries is sorted by key, and spans has where each key that several share begins and ends.
	entries []entry
	spans   map[int64][2]int32
	looks   int
}

type member struct {
	*Profile
	// focus means that it has to be looked at.
	focus bool
	// apart has the objects that it is not, and stuck those that it could not be merged with.
	apart, stuck []*member
	// into is the one that it has been joined to. joins has those that have been joined to it.
	into  *member
	joins []Pair
	// look is the last one in which it was a candidate.
	look int
}

type entry struct {
	key    int64
	member int32
}

// Pair is two objects and what speaks for and against their being one.
type Pair struct {
	A string `json:"a"`
	B string `json:"b"`
	// Bits is the logarithm of the odds that they are one.
	Bits        float64 `json:"bits"`
	Probability float64 `json:"probability"`
	// Doubt says why they are not joined unasked, however likely that is.
	Doubt  string     `json:"doubt,omitempty"`
	Fields []Evidence `json:"fields"`
}

// Sure reports whether they may be joined unasked.
func (p Pair) Sure() bool { return (&Verdict{Bits: p.Bits, Doubt: p.Doubt}).Sure() }

// Why puts the evidence into words.
func (p Pair) Why() string {
	var parts []string
	for _, f := range p.Fields {
		if f.Agreement != Unknown.String() {
			parts = append(parts, fmt.Sprintf("%s %s (%+.1f)", f.Field, f.Agreement, f.Weight))
		}
	}
	return strings.Join(parts, ", ")
}

// NewPool returns an empty one. count is nil if all of the type's objects will be added.
func NewPool(s *Schema, model *Model, objects int, count func(key int64) int) *Pool {
	p := &Pool{Judge: Judge{Schema: s, Model: model, Objects: objects, Count: count}, byID: map[string]*member{}, whole: count == nil}
	if p.whole {
		p.Count = func(key int64) int { return int(p.spans[key][1] - p.spans[key][0]) }
	}
	return p
}

// Recall has a pair weighed again, though it may not be among the likeliest of either.
func (p *Pool) Recall(a, b string) {
	if x, y := p.byID[a], p.byID[b]; x != nil && y != nil {
		p.recalled = append(p.recalled, [2]*member{x, y})
	}
}

// Rehearse makes the first comparisons and keeps nothing, so that Count can note what it will be asked.
func (p *Pool) Rehearse(ctx context.Context) { p.search(ctx) }

// Add takes in an object that has been prepared.
func (p *Pool) Add(profile *Profile, focus bool) {
	if p.byID[profile.ID] == nil {
		p.byID[profile.ID] = &member{Profile: profile, focus: focus}
		p.members = append(p.members, p.byID[profile.ID])
	}
}

// Part notes that two objects are not one thing or, with stuck, only that they cannot be joined unasked.
func (p *Pool) Part(a, b string, stuck bool) {
	x, y := p.byID[a], p.byID[b]
	switch {
	case x == nil || y == nil:
	case stuck:
		x.stuck, y.stuck = append(x.stuck, y), append(y.stuck, x)
	default:
		x.apart, y.apart = append(x.apart, y), append(y.apart, x)
	}
}

func (m *member) root() *member {
	for m.into != nil {
		m = m.into
	}
	return m
}

func among(members []*member, m *member) bool {
	return slices.ContainsFunc(members, func(other *member) bool { return other.root() == m })
}

func (m *member) barred(other *member) bool {
	return among(m.apart, other) || slices.ContainsFunc(m.Systems, func(s string) bool { return slices.Contains(other.Systems, s) })
}

func (p *Pool) index() {
	// Of those that share a key with very many, the largest are compared.
	p.members = slices.DeleteFunc(p.members, func(m *member) bool { return m.into != nil })
	slices.SortStableFunc(p.members, func(a, b *member) int { return b.Size - a.Size })
	p.entries = p.entries[:0]
	for i, m := range p.members {
		for _, k := range m.keys {
			p.entries = append(p.entries, entry{k.Hash, int32(i)}) //nolint:gosec // Memory ends far sooner.
		}
	}
	slices.SortFunc(p.entries, func(a, b entry) int { return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.member, b.member)) })
	p.spans = map[int64][2]int32{}
	for from, to := int32(0), int32(1); int(to) <= len(p.entries); to++ {
		if int(to) == len(p.entries) || p.entries[to].key != p.entries[from].key {
			if to-from > 1 {
				p.spans[p.entries[from].key] = [2]int32{from, to}
			}
			from = to
		}
	}
	if p.whole {
		p.Objects = len(p.members)
	}
}

// eachCandidate does a bounded amount of work, however many objects share a key.
func (p *Pool) eachCandidate(a *member, fn func(*member)) {
	p.looks++
	a.look = p.looks
	for _, k := range a.keys {
		span, most := p.spans[k.Hash], k.Use.Most()
		if span[0] == span[1] || !k.Use.Leads(p.Count(k.Hash)) {
			continue
		}
		for _, e := range p.entries[span[0]:span[1]][:min(int(span[1]-span[0]), most)] {
			if b := p.members[e.member]; b.look != p.looks {
				b.look = p.looks
				fn(b)
			}
		}
	}
}

type found struct {
	a, b *member
	bits float64
	sure bool
}

// search returns the likeliest few pairs of each object that is in focus.
func (p *Pool) search(ctx context.Context) (all []found) {
	const mostEach = 6
	p.index()
	v := &Verdict{levels: make([]Level, len(p.columns)), weights: make([]float64, len(p.columns))}
	for _, a := range p.members {
		if !a.focus || ctx.Err() != nil {
			continue
		}
		var own []found
		p.eachCandidate(a, func(b *member) {
			if !a.barred(b) {
				if p.compare(a.Profile, b.Profile, v); v.Bits >= proposedFrom {
					own = append(own, found{a, b, v.Bits, v.Sure() && !among(a.stuck, b)})
				}
			}
		})
		slices.SortStableFunc(own, likeliestFirst)
		// The sure ones come first, since they may be joined.
		sure := slices.DeleteFunc(slices.Clone(own), func(f found) bool { return !f.sure })
		own = slices.DeleteFunc(own, func(f found) bool { return f.sure })
		all = append(append(all, sure[:min(len(sure), mostEach)]...), own[:min(len(own), mostEach)]...)
	}
	slices.SortStableFunc(all, likeliestFirst)
	return all
}

func likeliestFirst(a, b found) int { return cmp.Compare(b.bits, a.bits) }

func (p *Pool) pair(a, b *member) (Pair, *Verdict) {
	v := p.Compare(a.Profile, b.Profile)
	if v.Doubt == "" && among(a.stuck, b) {
		v.Doubt = Refused
	}
	return Pair{A: a.ID, B: b.ID, Bits: v.Bits, Probability: v.Probability(), Doubt: v.Doubt, Fields: p.Evidence(v)}, v
}

// Group is an object that has been looked at, as it is once others have been joined to it.
type Group struct {
	*Profile
	// Joins has it as A, and each of the others as B.
	Joins []Pair
}

// Settle looks at the objects that are in focus. With join it unites the sure pairs, the likeliest first, and weighs
// each again on all that the earlier joins have brought together. It returns the groups, and the pairs that are left.
func (p *Pool) Settle(ctx context.Context, join bool) (groups []Group, proposals []Pair) {
	pairs := p.search(ctx)
	for join && p.unite(pairs) {
		pairs = p.search(ctx)
	}
	for _, r := range p.recalled {
		pairs = append(pairs, found{a: r[0].root(), b: r[1].root()})
	}
	seen := map[[2]*member]bool{}
	for _, f := range pairs {
		if f.a.ID > f.b.ID {
			f.a, f.b = f.b, f.a
		}
		if f.a == f.b || seen[[2]*member{f.a, f.b}] || f.a.barred(f.b) {
			continue
		}
		seen[[2]*member{f.a, f.b}] = true
		if pair, _ := p.pair(f.a, f.b); pair.Bits >= proposedFrom {
			proposals = append(proposals, pair)
		}
	}
	slices.SortStableFunc(proposals, func(a, b Pair) int { return cmp.Compare(b.Bits, a.Bits) })
	for _, m := range p.members {
		if m.focus {
			groups = append(groups, Group{m.Profile, m.joins})
		}
	}
	return groups, proposals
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
		keep.Profile, keep.focus, drop.into, some = united, true, keep, true
		keep.apart, keep.stuck, keep.joins = append(keep.apart, drop.apart...), append(keep.stuck, drop.stuck...), append(keep.joins, pair)
		for _, earlier := range drop.joins {
			earlier.A = keep.ID
			keep.joins = append(keep.joins, earlier)
		}
	}
	return some
}

// Like returns the objects that may be one which is not in the pool, or agree with all that it has, the likeliest first.
func (p *Pool) Like(one *Profile) (pairs []Pair) {
	for _, m := range p.members {
		pair, v := p.pair(&member{Profile: one}, m)
		if v.Bits >= proposedFrom || v.Bits > p.Model.Prior && !slices.Contains(v.levels, Differs) {
			pairs = append(pairs, pair)
		}
	}
	slices.SortStableFunc(pairs, func(a, b Pair) int { return cmp.Compare(b.Bits, a.Bits) })
	return pairs
}
