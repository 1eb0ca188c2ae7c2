package weigh

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/crosswalk/crosswalk/internal/text"
)

// Model is what has been learnt of a type's data.
type Model struct {
	// Prior is the logarithm of the odds that two records which are picked at random are of one thing.
	Prior   float64  `json:"prior"`
	Columns []Learnt `json:"columns"`
	// Objects is how many there were when it was learnt.
	Objects int `json:"objects"`
}

// Learnt is how often each level of agreement is seen in a column: between records of one thing, and of two.
type Learnt struct {
	Field  string  `json:"field"`
	Kind   string  `json:"kind"`
	Match  chances `json:"match"`
	Chance chances `json:"chance"`

	bits chances
}

// Bits returns the usual weight of a level.
func (l *Learnt) Bits(level Level) float64 { return math.Log2(l.Match[level] / l.Chance[level]) }

// usualThings stands in for the number of things while there are few objects.
const usualThings = 1000

// Defaults returns the model for a number of objects of which nothing has been learnt.
func (s *Schema) Defaults(objects int) *Model {
	m := &Model{Prior: -math.Log2(float64(objects + usualThings))}
	for _, c := range s.columns {
		m.Columns = append(m.Columns, Learnt{Field: c.field, Kind: string(c.kind), Match: c.match, Chance: c.chance})
	}
	return m.Ready()
}

// Ready works out what follows from the stored part.
func (m *Model) Ready() *Model {
	for i := range m.Columns {
		c := &m.Columns[i]
		for level := range c.bits {
			// Better agreement never counts for less, and a difference never for a pair.
			if c.bits[level] = c.Bits(Level(level)); level > 0 {
				c.bits[level] = min(c.bits[level], c.bits[level-1])
			}
		}
		c.bits[Differs] = min(c.bits[Differs], -.5)
	}
	return m
}

// tally counts levels, starting from as many imagined pairs as the defaults are worth.
type tally []chances

func (s *Schema) tally(defaults func(column) chances, worth float64) tally {
	t := make(tally, len(s.columns))
	for i, c := range s.columns {
		for level, share := range defaults(c) {
			t[i][level] = worth * share
		}
	}
	return t
}

func (t tally) add(levels []Level, weight float64) {
	for i, level := range levels {
		if level != Unknown {
			t[i][level] += weight
		}
	}
}

func (t tally) shares(i int) (shares chances) {
	for level, n := range t[i] {
		shares[level] = n / (t[i][Same] + t[i][Close] + t[i][Related] + t[i][Differs])
	}
	return shares
}

// Learn estimates the model from the objects in focus, with no labels. Chance comes from random pairs. Match comes from the records
// that share an object, which people's decisions add to, and by expectation and maximization from the pairs that share a key.
func (p *Pool) Learn() {
	const randomPairs, sampled, rounds = 100_000, 2000, 6
	p.index()
	random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // The same data must give the same model.
	typical := slices.DeleteFunc(slices.Clone(p.members), func(m *member) bool { return !m.focus })
	model, n := p.Defaults(p.Objects), len(typical)
	p.Model, model.Objects = model, p.Objects
	if n < 2 {
		return
	}
	chance := p.tally(func(c column) chances { return c.chance }, 20_000)
	v := p.Compare(p.members[0].Profile, p.members[1].Profile)
	for range min(randomPairs, n*(n-1)/2) {
		a, b := typical[random.IntN(n)], typical[random.IntN(n)]
		// A pair that looks like one thing says nothing of chance.
		if p.compare(p.alone(a, random), p.alone(b, random), v); a != b && v.Bits < 0 {
			chance.add(v.levels, 1)
		}
	}
	for i := range model.Columns {
		model.Columns[i].Chance = chance.shares(i)
	}
	random.Shuffle(n, func(i, j int) { typical[i], typical[j] = typical[j], typical[i] })
	for range rounds {
		model.Ready()
		p.maximize(typical[:min(n, sampled)], random)
	}
	model.Ready()
}

// alone returns one of an object's records as an object.
func (p *Pool) alone(m *member, random *rand.Rand) *Profile {
	if len(m.Records) < 2 {
		return m.Profile
	}
	one := &Profile{Records: []Record{m.Records[random.IntN(len(m.Records))]}}
	p.prepareValues(one)
	return one
}

func (p *Pool) maximize(sample []*member, random *rand.Rand) {
	match := p.tally(func(c column) chances { return c.match }, 300)
	v := p.Compare(p.members[0].Profile, p.members[1].Profile)
	// partners is the number of other records of its thing that a record has, summed over the sample.
	var partners, records float64
	for _, a := range sample {
		size := float64(a.Size)
		partners, records = partners+size*(size-1), records+size
		for range min(len(a.Records)-1, mostValues) {
			if x, y := p.alone(a, random), p.alone(a, random); &x.Records[0].Values[0] != &y.Records[0].Values[0] {
				p.compare(x, y, v)
				match.add(v.levels, 2)
			}
		}
		p.eachCandidate(a, func(b *member) {
			if p.compare(a.Profile, b.Profile, v); v.Bits > 2*proposedFrom && !a.barred(b) {
				// Households would teach that names do not matter.
				weight := v.Probability()
				if v.Doubt != "" {
					weight /= 4
				}
				partners += weight * size * float64(b.Size)
				match.add(v.levels, weight)
			}
		})
	}
	all := float64(p.Objects) * records / float64(len(sample))
	for i := range p.Model.Columns {
		p.Model.Columns[i].Match = match.shares(i)
	}
	const fewestPartners = .2
	p.Model.Prior = math.Log2(max(partners/records, fewestPartners) / (all + usualThings))
}

// InWords says what each field tells.
func (m *Model) InWords() []string {
	oneIn := func(chance float64) string { return "1 in " + text.Thousands(int64(max(math.Round(1/chance), 1))) }
	lines := []string{fmt.Sprintf("Learnt from %s. Of two records that are picked at random, %s pairs is one thing.",
		text.Plural(m.Objects, "object"), oneIn(math.Exp2(m.Prior)))}
	for _, c := range m.Columns {
		lines = append(lines, fmt.Sprintf("%s, as %s:", c.Field, c.Kind))
		for level := range Unknown {
			lines = append(lines, fmt.Sprintf("  %s in %.1f%% of the pairs that are one thing, and in %s of the others: %+.1f",
				level, 100*c.Match[level], oneIn(c.Chance[level]), c.bits[level]))
		}
	}
	return append(lines, "Each point doubles the odds. A rare value counts for more than these say, and a common one for less.")
}
