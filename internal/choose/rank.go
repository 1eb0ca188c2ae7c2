package choose

import (
	"cmp"
	"slices"
	"strings"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format/jsonpath"
	"github.com/crosswalk/crosswalk/internal/message"
)

// offer is what one contribution has at a path.
type offer struct {
	from *Contribution
	*node
}

func (o offer) unknown() bool { return o.from.Source == message.UnknownSource }

// turn is that of the last message that has said any of it. A null has one only if it has cleared a value.
func (o offer) turn() (turn int64) {
	o.every(func(leaf *node) bool {
		if !leaf.isNull() || leaf.Clears || o.from.Source == message.CorrectionSource {
			turn = max(turn, leaf.Turn)
		}
		return true
	})
	return turn
}

// behind returns the turns of the merges that have put something which was said at a turn behind other values.
func (c *Contribution) behind(turn int64) (merges []int64) {
	for _, d := range c.Behind {
		if d.Turn >= turn {
			merges = append(merges, d.Turn)
		}
	}
	return merges
}

func (o offer) behind() []int64 {
	if len(o.from.Behind) == 0 {
		return nil
	}
	return o.from.behind(o.turn())
}

func (o offer) blank() bool {
	return o.every(func(leaf *node) bool {
		return !leaf.hasValue() || leaf.Value.Kind() == '"' && strings.TrimSpace(jsonpath.New(leaf.Value).Text()) == ""
	})
}

// pick is one decision. Its offers are ranked, and the first stands if the rule allows its source.
type pick struct {
	path   []string
	rule   config.Rule
	offers []offer
	// all has those of deleted records too.
	all []offer
}

func (p *pick) winner() *offer {
	if len(p.offers) == 0 || !p.offers[0].unknown() && rank(p.rule, p.offers[0].from.Source) < 0 {
		return nil
	}
	return &p.offers[0]
}

// inherited returns the parts of an object of no known source that no source has sent, where another is chosen whole.
func (p *pick) inherited() (rest *node) {
	i := slices.IndexFunc(p.offers, offer.unknown)
	if i < 1 || !p.offers[i].isObject() || !p.offers[0].isObject() {
		return nil
	}
	rest = p.offers[i].node
	for _, o := range p.all {
		if !o.unknown() && rank(p.rule, o.from.Source) >= 0 {
			rest = rest.without(o.node)
		}
	}
	return rest
}

// rank returns a source's place in a rule, or -1 if the rule leaves it out.
func rank(rule config.Rule, source string) int {
	if i := slices.Index(rule.Sources, source); i >= 0 {
		return i
	}
	return slices.Index(rule.Sources, config.Rest)
}

// withoutReplaced leaves out a value of no known source once a source of the same object has sent that field.
func withoutReplaced(rule config.Rule, offers []offer) []offer {
	if !slices.ContainsFunc(offers, offer.unknown) {
		return offers
	}
	return slices.DeleteFunc(slices.Clone(offers), func(old offer) bool {
		return old.unknown() && slices.ContainsFunc(offers, func(o offer) bool {
			return !o.unknown() && rank(rule, o.from.Source) >= 0 && (!o.isObject() || !old.isObject()) &&
				(!rule.Lists() || !o.hasValue() || !o.blank()) && slices.Equal(o.behind(), old.behind())
		})
	})
}

// decide ranks offers.
func decide(path []string, rule config.Rule, all []offer) pick {
	offers := slices.DeleteFunc(slices.Clone(all), func(o offer) bool { return o.every(func(leaf *node) bool { return leaf.Gone }) })
	if rule.Last {
		rankByArrival(offers)
	} else {
		slices.SortFunc(offers, func(a, b offer) int {
			return cmp.Or(cmp.Compare(class(rule, a), class(rule, b)), cmp.Compare(rank(rule, a.from.Source), rank(rule, b.from.Source)),
				b.newest().compare(a.newest()), slices.Compare(a.behindIfUnknown(), b.behindIfUnknown()), a.from.compare(b.from))
		})
	}
	return pick{path: path, rule: rule, offers: offers, all: all}
}

func (o offer) behindIfUnknown() []int64 {
	if o.unknown() {
		return o.behind()
	}
	return nil
}

// class comes before a source's place in a rule.
func class(rule config.Rule, o offer) int {
	const (
		value = iota
		inheritedValue
		blank
		withdrawn
		inheritedNull
		leftOut
	)
	switch {
	case o.unknown() && o.hasValue():
		return inheritedValue
	case o.unknown():
		return inheritedNull
	case rank(rule, o.from.Source) < 0:
		return leftOut
	case !o.hasValue():
		return withdrawn
	case rule.Lists() && o.blank():
		return blank
	}
	return value
}

// rankByArrival puts the last first. What the dropped object of a merge had by then only fills the kept one's gaps.
func rankByArrival(offers []offer) {
	slices.SortFunc(offers, func(a, b offer) int {
		return cmp.Or(slices.Compare(a.behind(), b.behind()), cmp.Compare(b.turn(), a.turn()), a.from.compare(b.from))
	})
	for i, head := range offers {
		if i > 0 && slices.Equal(head.behind(), offers[i-1].behind()) {
			continue
		}
		// A value that was cleared after the merge stays so.
		if i > 0 && offers[0].turn() > head.behind()[0] {
			return
		}
		if head.hasValue() && string(head.Value) != "[]" || i == 0 && head.from.Source == message.CorrectionSource {
			copy(offers[1:i+1], offers[:i])
			offers[0] = head
			return
		}
	}
}
