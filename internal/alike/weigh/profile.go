// Package weigh decides which objects are probably one thing, by the method of Fellegi and Sunter. It is pure.
// docs/choose/look-alikes.md has the rules.
package weigh

import (
	"cmp"
	"maps"
	"slices"

	"github.com/crosswalk/crosswalk/internal/config"
)

// column is a field or, for a person's name, one of its two parts.
type column struct {
	field string
	kind  config.FieldKind
	*rules
}

// Schema is a type's fields.
type Schema struct {
	columns []column
	// given and family are the places of the first such columns, or -1.
	given, family int
	fields        int
	distinct      []string
}

// NewSchema takes a type's settings.
func NewSchema(c *config.Alike) *Schema {
	s := &Schema{fields: len(c.Fields), distinct: c.Systems()}
	for _, field := range slices.Sorted(maps.Keys(c.Fields)) {
		parts := []config.FieldKind{c.Fields[field]}
		if parts[0] == config.Person {
			parts = []config.FieldKind{config.GivenName, config.FamilyName}
		}
		for _, k := range parts {
			s.columns = append(s.columns, column{field, k, kinds[k]})
		}
	}
	s.given, s.family = s.first(config.GivenName), s.first(config.FamilyName)
	return s
}

func (s *Schema) first(k config.FieldKind) int {
	return slices.IndexFunc(s.columns, func(c column) bool { return c.kind == k })
}

// Record is what one source says of an object.
type Record struct {
	// Values has those of each column.
	Values [][]Value `json:"v"`
}

// Read makes a record of the texts that each field has.
func (s *Schema) Read(texts func(field string) []string) Record {
	r := Record{Values: make([][]Value, len(s.columns))}
	for i, c := range s.columns {
		for _, written := range texts(c.field) {
			if meansNothing(written) {
				continue
			}
			if i > 0 && s.columns[i-1].field == c.field {
				_, written = splitPerson(written)
			} else if i+1 < len(s.columns) && s.columns[i+1].field == c.field {
				written, _ = splitPerson(written)
			}
			if v, ok := c.read(written); ok && len(r.Values[i]) < mostValues {
				r.Values[i] = append(r.Values[i], v)
			}
		}
	}
	return r
}

func (r Record) same(other Record) bool {
	return slices.EqualFunc(r.Values, other.Values, func(a, b []Value) bool {
		return slices.EqualFunc(a, b, func(x, y Value) bool { return x.Text == y.Text && x.Extra == y.Extra })
	})
}

// An object with more than these is compared by the first.
const (
	mostRecords = 40
	mostValues  = 16
)

// Profile is an object with all that its sources say.
type Profile struct {
	ID      string   `json:"-"`
	Records []Record `json:"records"`
	// Systems names those under distinct of which it has an id.
	Systems []string `json:"systems,omitempty"`
	// Size counts its records, also those that repeat another. Since orders objects by age.
	Size  int   `json:"size"`
	Since int64 `json:"since,omitzero"`

	values [][]*Value
	keys   []Key
}

// Add takes in a record.
func (p *Profile) Add(r Record) {
	if p.Size++; len(p.Records) < mostRecords && !slices.ContainsFunc(p.Records, r.same) {
		p.Records = append(p.Records, r)
	}
}

// Covers reports whether its records have each of another's values.
func (p *Profile) Covers(other Record) bool {
	for i, values := range other.Values {
		for _, v := range values {
			has := func(r Record) bool {
				return slices.ContainsFunc(r.Values[i], func(own Value) bool { return own.Text == v.Text })
			}
			if !slices.ContainsFunc(p.Records, has) {
				return false
			}
		}
	}
	return true
}

// Key is something that look-alikes may share.
type Key struct {
	Hash int64
	Use  Use
}

// Use says how a key is searched.
type Use int8

// The uses.
const (
	Single   Use = iota // One value, which is also counted. It leads to others only while few have it.
	Combined            // Parts of two values.
	Always              // It leads to some others however many have it.
)

// MostListed is the highest of Most.
const MostListed = 60

// Most returns how many objects may share a key that still leads to each.
func (u Use) Most() int { return [...]int{25, MostListed, MostListed}[u] }

// Leads reports whether a key that some number of objects share is followed to them.
func (u Use) Leads(objects int) bool { return u == Always || objects <= u.Most() }

// Prepare works out what comparing needs, and returns the keys.
func (s *Schema) Prepare(p *Profile) []Key {
	s.prepareValues(p)
	var keys []Key
	for _, r := range p.Records {
		keys = s.appendKeys(keys, r)
	}
	slices.SortFunc(keys, func(a, b Key) int { return cmp.Compare(a.Hash, b.Hash) })
	p.keys = slices.Clone(slices.CompactFunc(keys, func(a, b Key) bool { return a.Hash == b.Hash }))
	return p.keys
}

// Keys returns those that Prepare has.
func (p *Profile) Keys() []Key { return p.keys }

func (s *Schema) prepareValues(p *Profile) {
	p.values = make([][]*Value, len(s.columns))
	for _, r := range p.Records {
		for i := range min(len(r.Values), len(s.columns)) {
			for j := range r.Values[i] {
				v := &r.Values[i][j]
				known := slices.ContainsFunc(p.values[i], func(other *Value) bool { return other.Text == v.Text && other.Extra == v.Extra })
				if !known && len(p.values[i]) < mostValues {
					v.letters, v.key, p.values[i] = lettersOf(v.Text), s.valueKey(i, v.Text), append(p.values[i], v)
				}
			}
		}
	}
}

// valueKey is the same for a given and a family name, which may have been swapped.
func (s *Schema) valueKey(column int, text string) int64 {
	if column == s.given || column == s.family {
		return hash("name", text)
	}
	return hash(s.columns[column].field, text)
}

func wordKey(word string) int64  { return hash("word", word) }
func startKey(name string) int64 { return hash("start", start(name, 5)) }

func (s *Schema) appendKeys(keys []Key, r Record) []Key {
	var whole, names, others []string
	for i, values := range r.Values[:min(len(r.Values), len(s.columns))] {
		c := s.columns[i]
		for _, v := range values {
			whole, keys = append(whole, c.field, v.Text), append(keys, Key{s.valueKey(i, v.Text), Single})
			switch c.kind { //nolint:exhaustive // The others are found by their whole value.
			case config.GivenName, config.FamilyName:
				names = append(names, start(v.Text, 4))
			case config.Organization:
				names, keys[len(keys)-1].Use = append(names, start(v.Text, 4)), Always
				keys = append(keys, Key{startKey(v.Text), Always})
				for _, word := range v.words()[:min(len(v.words()), 6)] {
					keys = append(keys, Key{wordKey(word), Always})
				}
			case config.Street:
				others = append(others, c.field+start(v.Text, 5))
			case config.Place, config.Postcode, config.Day, config.FreeText:
				others = append(others, c.field+v.Text)
			}
		}
	}
	for i, name := range names {
		for _, other := range slices.Concat(names[:i], others) {
			keys = append(keys, Key{hash(min(name, other), max(name, other)), Combined})
		}
	}
	// With no name, or both mistyped, two other values have to do.
	for i := 1; i < len(others); i++ {
		keys = append(keys, Key{hash(others[0], others[i]), Combined})
	}
	if len(whole) > 0 {
		keys = append(keys, Key{hash(whole...), Always})
	}
	return keys
}
