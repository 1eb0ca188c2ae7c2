// Package choose remembers what each source says about its records, and picks among those the values of an object.
//
// A Contribution is one source's word on one record. Rules.Pick is the pure function from an object's contributions to
// its values. A State adds what the handler was last given, so that only the difference needs writing.
package choose

import (
	"cmp"
	"slices"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format/jsonpath"
)

// A contribution is one tree, with Data and Refs under these keys. A reference is a leaf.
const (
	dataKey = "Data"
	refsKey = "Refs"
)

// Rules is a type's choose.
type Rules struct {
	fallback, deletedBy config.Rule
	named               []namedRule
	// mapped is where the table, if there is one, takes its values from.
	table  *config.Table
	mapped []config.Field
	// leaders gives the path of the list that a reference stands beside in a child table. Both must be one source's.
	leaders map[string][]string
}

type namedRule struct {
	path []string
	config.Rule
}

// RulesFor returns a type's rules, or nil if it has none.
func RulesFor(cfg *config.Config, typ string) *Rules {
	c := cfg.ChooseFor(typ)
	if c == nil {
		return nil
	}
	r := &Rules{fallback: c.Default, deletedBy: c.DeletedBy, leaders: map[string][]string{}}
	for path, rule := range c.Fields {
		r.named = append(r.named, namedRule{pathOf(config.Field{Path: config.Text(path)}), rule})
	}
	for name, rule := range c.Refs {
		r.named = append(r.named, namedRule{[]string{refsKey, name}, rule})
	}
	table := cfg.Types[typ].Table
	if table == nil {
		return r
	}
	r.table, r.mapped = table, table.Fields()
	for _, f := range r.mapped {
		// A column's owner is a rule of one source, unless choose has its own.
		path := pathOf(f)
		overlaps := func(n namedRule) bool { return within(path, n.path) || within(n.path, path) }
		if f.Owner != "" && !slices.ContainsFunc(r.named, overlaps) {
			r.named = append(r.named, namedRule{path, config.Rule{Sources: []string{f.Owner}}})
		}
	}
	for name, leader := range table.Leaders() {
		r.leaders[name] = pathOf(leader)
	}
	return r
}

func pathOf(f config.Field) []string {
	if f.Ref != "" {
		return []string{refsKey, f.Ref}
	}
	return append([]string{dataKey}, jsonpath.Split(string(f.Path))...)
}

// within reports whether a path is outer, or lies inside it.
func within(path, outer []string) bool {
	return len(path) >= len(outer) && slices.Equal(path[:len(outer)], outer)
}

// offer is what one contribution has at a path.
type offer struct {
	from *Contribution
	*node
}

// pick is one decision. Its offers are ranked, and the first stands if the rule allows its source.
type pick struct {
	path   []string
	rule   config.Rule
	offers []offer
}

func (p *pick) winner() *offer {
	if len(p.offers) == 0 || rank(p.rule, p.offers[0].from.Source) < 0 {
		return nil
	}
	return &p.offers[0]
}

// rank returns a source's place in a rule, or -1 if the rule leaves it out.
func rank(rule config.Rule, source string) int {
	if i := slices.Index(rule.Sources, source); i >= 0 {
		return i
	}
	return slices.Index(rule.Sources, config.Rest)
}

// decide ranks offers: those that the rule allows and that have a value, by the rule, by time, and then by name.
func decide(path []string, rule config.Rule, offers []offer) pick {
	slices.SortFunc(offers, func(a, b offer) int {
		rankA, rankB := rank(rule, a.from.Source), rank(rule, b.from.Source)
		return cmp.Or(
			trueFirst(rankA >= 0, rankB >= 0), trueFirst(a.hasValue(), b.hasValue()), cmp.Compare(rankA, rankB),
			b.newest().compare(a.newest()), a.from.compare(b.from))
	})
	return pick{path: path, rule: rule, offers: offers}
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// Values is what the rules make of an object's contributions.
type Values struct {
	picks []pick
	// Deleted says whether the object is. It means nothing if there is no contribution.
	Deleted bool
}

// Pick chooses. The result does not depend on the order of the contributions.
func (r *Rules) Pick(contributions []*Contribution) Values {
	var offers []offer
	for _, c := range contributions {
		if !c.Deleted {
			offers = append(offers, offer{c, c.said})
		}
	}
	v := Values{Deleted: r.deletes(contributions)}
	r.pickMembers(&v, []string{dataKey}, below(offers, dataKey))
	r.pickMembers(&v, []string{refsKey}, below(offers, refsKey))
	for i, p := range v.picks {
		if leader := r.leaders[p.path[1]]; p.path[0] == refsKey && leader != nil {
			v.picks[i] = v.follow(p, leader)
		}
	}
	return v
}

func below(offers []offer, key string) (inner []offer) {
	for _, o := range offers {
		if n := o.get(key); n != nil {
			inner = append(inner, offer{o.from, n})
		}
	}
	return inner
}

// pickMembers decides about each member of the objects at a path, and reports whether there was any.
func (r *Rules) pickMembers(v *Values, above []string, offers []offer) bool {
	nodes := make([]*node, len(offers))
	for i, o := range offers {
		nodes[i] = o.node
	}
	keys := keysOf(nodes...)
	for _, key := range keys {
		path, inner := append(slices.Clip(above), key), below(offers, key)
		if i := slices.IndexFunc(r.named, func(n namedRule) bool { return slices.Equal(n.path, path) }); i >= 0 {
			v.picks = append(v.picks, decide(path, r.named[i].Rule, inner))
			continue
		}
		p := decide(path, r.fallback, inner)
		// An object that no rule names is chosen member by member.
		ruledBelow := slices.ContainsFunc(r.named, func(n namedRule) bool { return within(n.path, path) })
		if (ruledBelow || inner[0].isObject()) && r.pickMembers(v, path, inner) {
			continue
		}
		v.picks = append(v.picks, p)
	}
	return len(keys) > 0
}

// follow gives a reference to the contribution that has won the list beside it.
func (v *Values) follow(p pick, leader []string) pick {
	followed := pick{path: p.path}
	for _, lead := range v.picks {
		if won := lead.winner(); won != nil && within(leader, lead.path) {
			followed.rule = lead.rule
			followed.offers = slices.DeleteFunc(slices.Clone(p.offers), func(o offer) bool { return o.from != won.from })
		}
	}
	return followed
}

// deletes applies deleted_by: one of its sources has deleted all its records. Without it, every source must have.
func (r *Rules) deletes(contributions []*Contribution) bool {
	alive := map[string]bool{}
	for _, c := range contributions {
		alive[c.Source] = alive[c.Source] || !c.Deleted
	}
	anyAlive := false
	for source, isAlive := range alive {
		if !isAlive && rank(r.deletedBy, source) >= 0 {
			return true
		}
		anyAlive = anyAlive || isAlive
	}
	return r.deletedBy.Sources == nil && !anyAlive
}

// data returns the chosen Data.
func (v *Values) data() *node {
	data := &node{Members: map[string]*node{}}
	for _, p := range v.picks {
		if won := p.winner(); won != nil && p.path[0] == dataKey {
			data.set(p.path[1:], won.node)
		}
	}
	return data
}
