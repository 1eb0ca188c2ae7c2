// Package choose remembers what each source says about its records, and picks among those the values of an object.
//
// A Contribution is one source's word on one record, and the sum of its messages' sayings.
// Rules.Pick is the pure function from an object's contributions to
// its values. A State adds what the handler was last given, so that only the difference needs writing.
package choose

import (
	"slices"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format/jsonpath"
	"github.com/crosswalk/crosswalk/internal/message"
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
	// sealed has the paths whose objects are one value each.
	sealed [][]string
	// restores means that a record which comes back has the values that it was deleted with.
	restores bool
}

type namedRule struct {
	path []string
	config.Rule
}

// RulesFor returns a type's rules.
func RulesFor(cfg *config.Config, typ string) *Rules {
	c := cfg.ChooseFor(typ)
	r := &Rules{fallback: c.Default, deletedBy: c.DeletedBy, leaders: map[string][]string{}}
	for path, rule := range c.Fields {
		r.named = append(r.named, namedRule{pathOf(config.Field{Path: config.Text(path)}), rule})
	}
	for name, rule := range c.Refs {
		r.named = append(r.named, namedRule{[]string{refsKey, name}, rule})
	}
	table := cfg.Types[typ].Table
	r.restores = r.deletedBy.Last && cfg.Types[typ].Webhook == nil && (table == nil || table.Deleted != "")
	if table == nil {
		return r
	}
	r.table, r.mapped = table, table.Fields()
	for _, f := range r.mapped {
		path := pathOf(f)
		inside := func(other []string) bool { return len(other) > len(path) && within(other, path) }
		if f.Ref == "" && len(path) > 1 && r.ruleAt(path).Last && !slices.ContainsFunc(r.named, func(n namedRule) bool { return inside(n.path) }) &&
			!slices.ContainsFunc(r.mapped, func(other config.Field) bool { return inside(pathOf(other)) }) {
			r.sealed = append(r.sealed, path)
		}
	}
	for name, leader := range table.Leaders() {
		r.leaders[name] = pathOf(leader)
	}
	return r
}

// ruleAt returns the rule that decides about a path.
func (r *Rules) ruleAt(path []string) config.Rule {
	for _, n := range r.named {
		if within(path, n.path) {
			return n.Rule
		}
	}
	return r.fallback
}

// GoesByArrival reports whether the last message wins anything.
func (r *Rules) GoesByArrival() bool {
	return r.fallback.Last || slices.ContainsFunc(r.named, func(n namedRule) bool { return n.Last })
}

func pathOf(f config.Field) []string {
	if f.Ref != "" {
		return []string{refsKey, f.Ref}
	}
	return append([]string{dataKey}, jsonpath.Split(f.From(""))...)
}

// within reports whether a path is outer, or lies inside it.
func within(path, outer []string) bool {
	return len(path) >= len(outer) && slices.Equal(path[:len(outer)], outer)
}

// Values is what the rules make of an object's contributions.
type Values struct {
	picks []pick
	// corrected has the values that people have set.
	corrected []pick
	// Deleted says whether the object is. Open means that no contribution has a say in that.
	Deleted, Open bool
}

// Pick chooses. The result does not depend on the order of the contributions.
func (r *Rules) Pick(contributions []*Contribution) Values {
	var offers, corrections []offer
	for _, c := range contributions {
		switch {
		case c.void():
		case c.Source == message.CorrectionSource:
			corrections = append(corrections, offer{c, c.said})
		default:
			offers = append(offers, offer{c, r.view(c)})
		}
	}
	v := Values{Deleted: r.deletes(offers), Open: len(offers) == 0}
	v.Deleted = v.Deleted || !made(contributions)
	if len(corrections) > 0 {
		var corrected Values
		(&Rules{fallback: config.LastRule()}).pickMembers(&corrected, []string{dataKey}, below(corrections, dataKey))
		v.corrected = corrected.picks
	}
	r.pickMembers(&v, []string{dataKey}, below(offers, dataKey))
	r.pickMembers(&v, []string{refsKey}, below(offers, refsKey))
	for i, p := range v.picks {
		if leader := r.leaders[p.path[1]]; p.path[0] == refsKey && leader != nil {
			v.picks[i] = v.follow(p, leader)
		}
	}
	return v
}

// view returns a contribution's tree, with a null for each value that has gone with a delete.
func (r *Rules) view(c *Contribution) *node {
	if c.said.every(func(leaf *node) bool { return !leaf.Gone }) {
		return c.said
	}
	return c.said.changed(func(leaf node) *node {
		if leaf.Gone && (c.Deleted || !r.restores || leaf.isNull()) {
			return &node{Value: null, Stamp: Stamp{Gone: true}}
		}
		leaf.Gone = false
		return &leaf
	})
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
		named := slices.IndexFunc(r.named, func(n namedRule) bool { return slices.Equal(n.path, path) })
		rule := r.fallback
		if named >= 0 {
			rule = r.named[named].Rule
		}
		inner = withoutReplaced(rule, inner)
		p := decide(path, rule, inner)
		if len(p.offers) == 0 {
			continue
		}
		// An object that no rule names is chosen member by member.
		ruledBelow := slices.ContainsFunc(r.named, func(n namedRule) bool { return within(n.path, path) })
		if named >= 0 || !ruledBelow && !p.offers[0].isObject() || !r.pickMembers(v, path, inner) {
			v.picks = append(v.picks, p)
		}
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
// Under last, any source will do, until another's upsert brings the object back.
func (r *Rules) deletes(offers []offer) bool {
	alive, removed := map[string]bool{}, map[string]int64{}
	var upserted int64
	for _, o := range offers {
		c := o.from
		// A merge with an object that was deleted does not delete the kept one.
		if !c.speaks() || r.deletedBy.Last && c.Deleted && len(c.behind(c.Removed)) > 0 {
			continue
		}
		alive[c.Source], removed[c.Source] = alive[c.Source] || !c.Deleted, max(removed[c.Source], c.Removed)
		if len(c.behind(c.Upserted)) == 0 {
			upserted = max(upserted, c.Upserted)
		}
	}
	anyAlive := len(alive) == 0
	for source, isAlive := range alive {
		if !isAlive && rank(r.deletedBy, source) >= 0 && (!r.deletedBy.Last || removed[source] > upserted) {
			return true
		}
		anyAlive = anyAlive || isAlive
	}
	return !anyAlive && (r.deletedBy.Sources == nil || r.deletedBy.Last)
}

// data returns the chosen Data.
func (v *Values) data() *node {
	data := &node{Members: map[string]*node{}}
	for _, p := range v.picks {
		if won := p.winner(); won != nil && p.path[0] == dataKey {
			data.set(p.path[1:], overlay(p.inherited(), won.node))
		}
	}
	for _, p := range v.corrected {
		// A correction may lie inside a value that is otherwise whole.
		if outer := data.get(p.path[1]); outer != nil && len(p.path) > 2 {
			data.Members[p.path[1]] = parseData(outer.json())
		}
		data.set(p.path[1:], p.offers[0].node)
	}
	return data
}
