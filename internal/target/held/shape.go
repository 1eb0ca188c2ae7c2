package held

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format/jq"
	"github.com/crosswalk/crosswalk/internal/format/jsonpath"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/message/status"
)

// The first keys of a name.
const (
	Data = "Data"
	Refs = "Refs"
)

// Shape says how a type's values are named, by us and by one source.
type Shape struct {
	// whole has the objects that a column or a rule takes as one value.
	whole map[string]bool
	// ours gives our name for the source's, in lower case, and theirs the other way round.
	ours, theirs map[string]string
	// beside pairs a child table's list with the references in its rows.
	beside [][2]string
	types  map[string]string
}

// ShapeOf reads that off the configuration.
func ShapeOf(cfg *config.Config, typ, source string) *Shape {
	s := &Shape{whole: map[string]bool{}, ours: map[string]string{}, theirs: map[string]string{}, types: map[string]string{}}
	nameOf := func(f config.Field, source string) string {
		if f.Ref != "" {
			return Name(Refs, f.From(source))
		}
		return Name(append([]string{Data}, jsonpath.Split(f.From(source))...)...)
	}
	for path := range cfg.ChooseFor(typ).Fields {
		s.whole[nameOf(config.Field{Path: config.Text(path)}, "")] = true
	}
	if t := cfg.Types[typ].Table; t != nil {
		for _, f := range t.Fields() {
			ours := nameOf(f, "")
			if f.From("") != "" && f.From(source) != "" {
				s.whole[ours], s.ours[strings.ToLower(nameOf(f, source))], s.theirs[ours] = true, ours, nameOf(f, source)
				s.types[ours] = f.Target()
			}
		}
		for ref, list := range t.Leaders() {
			s.beside = append(s.beside, [2]string{Name(Refs, ref), nameOf(list, "")})
		}
	}
	return s
}

func (s *Shape) our(name string) string {
	if s.whole[name] {
		return name
	}
	return cmp.Or(s.ours[strings.ToLower(name)], name)
}

func dataOf(raw []byte) jq.Value {
	if len(raw) == 0 {
		return nil
	}
	return decoded(raw)
}

// Values returns an object's, as its handler has read them. refs has what stands for each reference.
func (s *Shape) Values(data []byte, refs map[string]jq.Value) Values {
	return flatten(data, refs, func(name string) bool { return s.whole[name] })
}

func flatten(data []byte, refs map[string]jq.Value, whole func(string) bool) Values {
	all := Values{}
	all.Add(Data, dataOf(data), whole)
	if Empty(all[Data]) {
		delete(all, Data)
	}
	for name, v := range refs {
		all[Name(Refs, name)] = v
	}
	return all
}

// Told is a message, value by value.
type Told struct {
	Values Values
	shape  *Shape
	m      message.Message
	// origins gives the message's own name for each value.
	origins map[string]string
}

// Told takes a message apart. A null says so of each of the known values inside it.
func (s *Shape) Told(m message.Message, refs map[string]jq.Value, known []string) *Told {
	t := &Told{Values: Values{}, shape: s, m: m, origins: map[string]string{}}
	for origin, v := range flatten(m.Data, refs, func(name string) bool { return s.whole[s.our(name)] }) {
		names := []string{s.our(origin)}
		for _, inner := range known {
			if v == nil && strings.HasPrefix(inner, names[0]+".") {
				names = append(names, inner)
			}
		}
		for _, name := range names {
			t.Values[name], t.origins[name] = v, origin
		}
	}
	return t
}

// Only returns the message with some of its values. present, if it is not nil, gives others for those that go.
func (t *Told) Only(names []string, present Values) *message.Message {
	kept := map[string]bool{}
	for _, name := range names {
		kept[t.origins[name]] = true
		for _, pair := range t.shape.beside {
			if slices.Contains(pair[:], name) {
				kept[t.origins[pair[0]]], kept[t.origins[pair[1]]] = true, true
			}
		}
	}
	m, data, changed := t.m, Values{}, false
	m.Refs, m.Contributions = maps.Clone(m.Refs), nil
	for name, origin := range t.origins {
		now, has := present[name]
		switch path := Path(origin); {
		case path[0] == Refs && !kept[origin]:
			delete(m.Refs, path[1])
		case path[0] == Refs:
		case kept[origin]:
			data[origin] = t.Values[name]
		case has && name == t.shape.our(origin):
			data[origin], changed = now, true
		default:
			changed = true
		}
	}
	if changed {
		m.Data = dataJSON(data)
	}
	return &m
}

func dataJSON(v Values) []byte {
	if data, has := v.Tree()[Data]; has {
		return []byte(Spell(data))
	}
	return nil
}

// otherSystem parts a system from its id, in a reference that a target has named without an id of its own.
const otherSystem = "\x1f"

// RefsOf returns a target's ids for the references of one of its messages.
func RefsOf(m *message.Message) map[string]jq.Value {
	refs := map[string]jq.Value{}
	for name, field := range m.Refs {
		ids := []jq.Value{}
		for _, ref := range field.Items {
			if i := slices.IndexFunc(ref.ID, func(id message.Identifier) bool { return id.SystemID == m.Source }); i >= 0 {
				ids = append(ids, ref.ID[i].EntityID)
			} else if len(ref.ID) > 0 {
				ids = append(ids, ref.ID[0].SystemID+otherSystem+ref.ID[0].EntityID)
			}
		}
		refs[name] = OneOrList(ids, field.List)
	}
	return refs
}

// OneOrList returns what stands for a reference with these ids.
func OneOrList(ids []jq.Value, list bool) jq.Value {
	switch {
	case list:
		return ids
	case len(ids) > 0:
		return ids[0]
	}
	return nil
}

// Say gives a message of the source some values. types has that of each reference, where it is not its name.
func (s *Shape) Say(m *message.Message, values Values, types map[string]string) {
	data := Values{}
	m.Refs = map[string]message.References{}
	for name, v := range values {
		theirs := cmp.Or(s.theirs[name], name)
		if Path(name)[0] == Data {
			data[theirs] = v
			continue
		}
		_, isList := v.([]jq.Value)
		field, typ := message.References{List: isList}, cmp.Or(s.types[name], types[Path(name)[1]], Path(name)[1])
		for _, id := range jq.List(v) {
			system, entity, other := strings.Cut(id.(string), otherSystem)
			if !other {
				system, entity = m.Source, system
			}
			field.Items = append(field.Items, message.Reference{Type: typ, ID: []message.Identifier{{SystemID: system, EntityID: entity}}})
		}
		if v == nil {
			field.Items = []message.Reference{{}}
		}
		m.Refs[Path(theirs)[1]] = field
	}
	m.Data = dataJSON(data)
}

// Sifted is what is left of a message from a system that we also write to.
type Sifted struct {
	// Message is nil if all of it is left.
	Message *message.Message
	// Spent is set if nothing is, and is the status that it ends with.
	Spent status.Status
	Note  string
	// Fresh means that each value is a change at its source, also if that has said the same before.
	Fresh bool
}
