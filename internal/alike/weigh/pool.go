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
	// recalled has the earlier proposals, and lapsed those of them with an object that it lacks.
	recalled []recalled
	lapsed   []Proposal
	// entries is sorted by key, and spans has where each key that several share begins and ends.
	entries []entry
	spans   map[int64][2]int32
	indexed bool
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

// Rehearse makes the first comparisons and keeps nothing, so that Count can note what it will be asked.
func (p *Pool) Rehearse(ctx context.Context) { p.search(ctx) }

// Add takes in an object that has been prepared.
func (p *Pool) Add(profile *Profile, focus bool) {
	if p.byID[profile.ID] == nil {
		p.byID[profile.ID] = &member{Profile: profile, focus: focus}
		p.members, p.indexed = append(p.members, p.byID[profile.ID]), false
	}
}

// Part notes that two objects are not one thing.
func (p *Pool) Part(a, b string) {
	if x, y := p.byID[a], p.byID[b]; x != nil && y != nil {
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
	if p.indexed {
		return
	}
	p.indexed = true
	// Of those that share a key with very many, the largest are compared.
	p.members = slices.DeleteFunc(p.members, func(m *member) bool { return m.into != nil })
	slices.SortStableFunc(p.members, func(a, b *member) int { return b.Size - a.Size })
	// Only the keys of those in focus are followed.
	followed := map[int64]bool{}
	for _, m := range p.members {
		for i := 0; m.focus && !p.whole && i < len(m.keys); i++ {
			followed[m.keys[i].Hash] = true
		}
	}
	p.entries = p.entries[:0]
	for i, m := range p.members {
		for _, k := range m.keys {
			if p.whole || followed[k.Hash] {
				p.entries = append(p.entries, entry{k.Hash, int32(i)}) //nolint:gosec // Memory ends far sooner.
			}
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
