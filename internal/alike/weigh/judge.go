package weigh

import (
	"math"
	"slices"

	"github.com/crosswalk/crosswalk/internal/config"
)

// Judge compares objects.
type Judge struct {
	*Schema
	Model *Model
	// Objects is how many there are, and Count says how many of them have a key.
	Objects int
	Count   func(key int64) int
}

// Evidence is what one field says of a pair.
type Evidence struct {
	Field string `json:"field"`
	// Agreement is a Level in words, and Weight is in bits: each doubles the odds.
	Agreement string  `json:"agreement"`
	Weight    float64 `json:"weight"`
}

// Verdict is what all fields say.
type Verdict struct {
	// Bits is the logarithm of the odds that the two are one.
	Bits float64
	// Doubt says why they are not joined unasked, however likely that is.
	Doubt string

	levels  []Level
	weights []float64
}

// The odds from which a pair is proposed, and from which it is sure: 1 in 17, and 64 to 1.
const (
	proposedFrom = -4
	sureFrom     = 6
)

// Probability is that of the two being one.
func (v *Verdict) Probability() float64 { return 1 / (1 + math.Exp2(-v.Bits)) }

// Sure reports whether they may be joined unasked.
func (v *Verdict) Sure() bool { return v.Bits >= sureFrom && v.Doubt == "" }

// Evidence returns what each field has said.
func (j *Judge) Evidence(v *Verdict) (all []Evidence) {
	for i, c := range j.columns {
		e := Evidence{c.field, v.levels[i].String(), math.Round(10*v.weights[i]) / 10}
		if i == 0 || j.columns[i-1].field != c.field {
			all = append(all, e)
			continue
		}
		// A person's name is as alike as its two parts are.
		last, levels := &all[len(all)-1], []Level{v.levels[i-1], v.levels[i]}
		if worst := slices.Max(levels); worst >= Differs && slices.Min(levels) < Differs {
			last.Agreement = Related.String()
		} else {
			last.Agreement = worst.String()
		}
		last.Weight = math.Round(10*(last.Weight+e.Weight)) / 10
	}
	return all
}

// Compare weighs two objects, each field by the values that agree best.
func (j *Judge) Compare(a, b *Profile) *Verdict {
	v := &Verdict{levels: make([]Level, len(j.columns)), weights: make([]float64, len(j.columns))}
	j.compare(a, b, v)
	return v
}

func (j *Judge) compare(a, b *Profile, v *Verdict) {
	for i := range j.columns {
		v.levels[i], v.weights[i] = j.best(i, a.values[i], b.values[i])
	}
	swapped := j.trySwapped(a, b, v)
	v.Bits, v.Doubt = j.Model.Prior, ""
	// The parts of an address say much the same, so only the strongest counts in full.
	strongest := 0.0
	for i, c := range j.columns {
		if w := v.weights[i]; c.isAddress() && w > 0 {
			strongest, v.weights[i] = max(strongest, w), w/2
		}
	}
	for i, c := range j.columns {
		if c.isAddress() && strongest > 0 && v.weights[i] == strongest/2 {
			v.weights[i], strongest = strongest, 0
		}
		v.Bits += v.weights[i]
	}
	if v.Bits >= proposedFrom {
		v.Doubt = j.doubt(a, b, v, swapped)
	}
}

func (c column) isAddress() bool {
	return c.kind == config.Street || c.kind == config.Place || c.kind == config.Postcode
}

func (j *Judge) trySwapped(a, b *Profile, v *Verdict) bool {
	g, f := j.given, j.family
	if g < 0 || f < 0 || v.levels[g] <= Close || v.levels[f] <= Close {
		return false
	}
	const penalty = 2
	oneLevel, one := j.best(f, a.values[g], b.values[f])
	otherLevel, other := j.best(f, a.values[f], b.values[g])
	if min(oneLevel, otherLevel) > Close || one+other-penalty <= v.weights[g]+v.weights[f] {
		return false
	}
	// If only one of them agrees, nothing says that it is the given name.
	if oneLevel < otherLevel {
		oneLevel, one, otherLevel, other = otherLevel, other, oneLevel, one
	}
	v.levels[g], v.weights[g], v.levels[f], v.weights[f] = oneLevel, one, otherLevel, other-penalty
	return true
}

func (c column) levelOf(a, b *Value) Level {
	if a.Text == b.Text {
		return Same
	}
	return c.level(a, b)
}

// sharedByMany is the number of objects from which a value such as a phone number is nobody's own.
const sharedByMany = 50

func (j *Judge) best(i int, these, those []*Value) (Level, float64) {
	c, level, weight := j.columns[i], Unknown, 0.0
	for _, a := range these {
		for _, b := range those {
			// Nothing that differs can beat what is the same.
			if level == Same && a.Text != b.Text {
				continue
			}
			l := c.levelOf(a, b)
			if l > level || c.own && max(j.Count(a.key), j.Count(b.key)) >= sharedByMany {
				continue
			}
			if w := j.weight(i, l, a, b); l < level || w > weight {
				level, weight = l, w
			}
		}
	}
	// Among many values, some agree by chance.
	if pairs := len(these) * len(those); pairs > 1 && level != Same && weight > 0 {
		weight = max(weight-math.Log2(float64(pairs))/2, 0)
	}
	return level, weight
}

func (j *Judge) weight(i int, l Level, a, b *Value) float64 {
	c, learnt := j.columns[i], &j.Model.Columns[i]
	usual := learnt.bits[l]
	switch {
	case l == Differs, c.kind == config.Organization && j.fields == 1 && l <= Close:
		// With nothing else to go by, those that share a firm's name are that firm, however many they are.
		return usual
	case c.kind == config.Organization && l == Related:
		return j.sharedWords(a, b, learnt.Match[l])
	}
	rare := math.Log2(learnt.Match[Same] / j.frequency(max(j.Count(a.key), j.Count(b.key)), c.chance[Same]))
	if l == Same {
		return rare
	}
	return min(usual, rare-float64(l))
}

// frequency is the chance that another thing has a value. The two in hand do not count, and among few objects the default does.
func (j *Judge) frequency(count int, usual float64) float64 {
	const trust = 1000
	worth := min(1/usual, trust)
	return (float64(max(count-2, 0)) + worth*usual) / (float64(j.Objects) + worth)
}

// sharedWords weighs two firms' names by the rarest word that they share, and by how much of each that is.
func (j *Judge) sharedWords(a, b *Value, match float64) float64 {
	const usualWord = .002
	var rarest, shared, all float64
	for _, pair := range [][2]*Value{{a, b}, {b, a}} {
		for _, word := range pair[0].words() {
			other := matchOf(word, pair[1].words())
			bits := -math.Log2(j.frequency(max(j.Count(wordKey(word)), j.Count(wordKey(other))), usualWord))
			if all += bits; other != "" {
				rarest, shared = max(rarest, bits), shared+bits
			}
		}
	}
	// A name is known by its beginning.
	if sharedStart(a.Text, b.Text) >= min(5, length(a, b)) || within(a, b, length(a, b)/4) {
		rarest = max(rarest, -math.Log2(j.frequency(max(j.Count(startKey(a.Text)), j.Count(startKey(b.Text))), usualWord))) + 2
	}
	return math.Log2(match) + rarest + 6*shared/all - 1
}
