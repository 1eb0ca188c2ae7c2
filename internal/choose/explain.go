package choose

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/crosswalk/crosswalk/internal/message"
)

// Said is one source's value for a field.
type Said struct {
	// Value is null if the source has withdrawn it. For a reference it has the identifiers that the source gave.
	Value  json.RawMessage `json:"value"`
	Source string          `json:"source"`
	// Record is the identifier that the source's contribution hangs on.
	Record string `json:"record,omitempty"`
	// Message is the name of the one that last changed the value, which the caller looks up by Number.
	Message string     `json:"message"`
	Number  int64      `json:"-"`
	Time    *time.Time `json:"time"`
}

// Reason says why a value stands. Its Source is empty if the rule allows none of those that have a value.
type Reason struct {
	Said
	Rule string `json:"rule"`
	// Others has what the other contributions say, best first.
	Others []Said `json:"others"`
}

// Reasons explains each field of Data by its path, and each reference by its name.
func (v *Values) Reasons() (fields, refs map[string]*Reason) {
	fields, refs = map[string]*Reason{}, map[string]*Reason{}
	for _, p := range v.explained() {
		r := &Reason{Said: Said{Value: json.RawMessage(null)}, Rule: p.rule.String(), Others: []Said{}}
		for _, o := range p.offers {
			stamp := o.newest()
			if o.unknown() {
				r.Others = append(r.Others, Said{Value: o.json(), Source: o.from.Source})
				continue
			}
			r.Others = append(r.Others, Said{
				Value: o.json(), Source: o.from.Source, Record: o.from.Record.String(),
				Number: stamp.Message, Time: new(time.UnixMicro(stamp.Micros).UTC()),
			})
		}
		if p.offers[0].from.Source == message.CorrectionSource {
			r.Rule, r.Others[0].Record = "correction", ""
		}
		if p.winner() != nil {
			r.Said, r.Others = r.Others[0], slices.Clip(r.Others[1:])
		}
		if p.path[0] == refsKey {
			refs[p.path[1]] = r
		} else {
			fields[writePath(p.path[1:])] = r
		}
	}
	return fields, refs
}

// Given returns the value at a path as the handler has it, or nil.
func (s *State) Given(path []string) json.RawMessage {
	if n := s.givenData().get(path...); n != nil && string(n.Value) != string(unknown) {
		return n.json()
	}
	return nil
}

// explained returns the picks, with each correction before what the sources say there.
func (v *Values) explained() (picks []pick) {
	for _, p := range v.picks {
		p.offers = slices.DeleteFunc(slices.Clone(p.offers), func(o offer) bool { return o.unknown() && !o.hasValue() })
		if len(p.offers) > 0 {
			picks = append(picks, p)
		}
	}
	for _, c := range v.corrected {
		c.offers = slices.Clip(c.offers)
		for _, p := range picks {
			for _, o := range p.offers {
				if within(c.path, p.path) && parseData(o.json()).get(c.path[len(p.path):]...) != nil {
					said := parse(o.json(), o.newest()).get(c.path[len(p.path):]...)
					c.offers = append(c.offers, offer{o.from, said})
				}
			}
		}
		picks = append(slices.DeleteFunc(picks, func(p pick) bool { return within(p.path, c.path) }), c)
	}
	return picks
}

// Corrected returns the paths that people have set.
func (v *Values) Corrected() (paths []string) {
	for _, p := range v.corrected {
		paths = append(paths, writePath(p.path[1:]))
	}
	return paths
}

// Remembered reports whether the object's handler has ever been given chosen values, and none past them since.
func (s *State) Remembered() bool { return s.stored != nil && string(s.stored) != stale }
