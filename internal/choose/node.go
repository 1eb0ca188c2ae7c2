package choose

import (
	"bytes"
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Stamp says which message has last changed a value, and when.
type Stamp struct {
	Message int64 `json:"n,omitzero"`
	// Micros is the message's Time, or else that of its acceptance, since 1970.
	Micros int64 `json:"t,omitzero"`
	// Place is its place in the order of acceptance if it had no Time. Messages that are stored together share a time.
	Place int64 `json:"p,omitzero"`
	// Turn is the place, among those applied to the object, of the last message that has said it, if only again.
	Turn int64 `json:"l,omitzero"`
	// Clears marks a null that has taken the place of its source's own value.
	Clears bool `json:"c,omitzero"`
	// Gone marks a value whose record has been deleted since.
	Gone bool `json:"g,omitzero"`
}

func (s Stamp) compare(other Stamp) int {
	return cmp.Or(cmp.Compare(s.Micros, other.Micros), cmp.Compare(s.Place, other.Place))
}

// node is a JSON value as a merge patch sees it: an object of nodes, or a leaf. An array is a leaf. So is null,
// which remembers that a value was withdrawn.
type node struct {
	// Value is nil for an object.
	Value   jsontext.Value
	Members map[string]*node
	Stamp
}

var null = jsontext.Value("null")

// parse reads well-formed JSON, and gives every node the stamp.
func parse(raw jsontext.Value, stamp Stamp) *node {
	if raw.Kind() != '{' {
		return &node{Value: raw, Stamp: stamp}
	}
	var members map[string]jsontext.Value
	_ = json.Unmarshal(raw, &members) // It is well formed.
	n := &node{Members: make(map[string]*node, len(members)), Stamp: stamp}
	for key, v := range members {
		n.Members[key] = parse(v, stamp)
	}
	return n
}

// parseData reads Data that has no stamps. None is an empty object.
func parseData(raw []byte) *node {
	if len(raw) == 0 {
		return &node{Members: map[string]*node{}}
	}
	return parse(raw, Stamp{})
}

func (n *node) isObject() bool { return n != nil && n.Value == nil }
func (n *node) isNull() bool   { return n != nil && n.Value.Kind() == 'n' }

// hasValue reports whether there is anything in it but nulls.
func (n *node) hasValue() bool {
	if !n.isObject() {
		return n != nil && !n.isNull()
	}
	for _, member := range n.Members {
		if member.hasValue() {
			return true
		}
	}
	return false
}

// newest returns the stamp of the last change to it or to anything in it.
func (n *node) newest() Stamp {
	if len(n.Members) == 0 {
		return n.Stamp
	}
	newest := Stamp{Micros: math.MinInt64}
	for _, member := range n.Members {
		if s := member.newest(); s.compare(newest) > 0 {
			newest = s
		}
	}
	return newest
}

// get returns the node at a path, or nil.
func (n *node) get(path ...string) *node {
	for _, key := range path {
		if n == nil {
			break
		}
		n = n.Members[key]
	}
	return n
}

// set puts a node at a path, making the objects above it.
func (n *node) set(path []string, to *node) {
	for i, key := range path {
		if n.Members == nil {
			n.Value, n.Members = nil, map[string]*node{}
		}
		if i == len(path)-1 {
			n.Members[key] = to
		} else if n.Members[key] == nil {
			n.Members[key] = &node{Stamp: to.Stamp}
		}
		n = n.Members[key]
	}
}

// overlay returns n with a patch over it, and changes neither. A value that the patch only repeats keeps its stamp.
func overlay(n, patch *node) *node {
	switch {
	case patch == nil || sameLeaf(n, patch):
		return n
	case !n.isObject() || !patch.isObject():
		return patch
	}
	merged := &node{Members: make(map[string]*node, len(n.Members)), Stamp: n.Stamp}
	maps.Copy(merged.Members, n.Members)
	for key, change := range patch.Members {
		merged.Members[key] = overlay(n.Members[key], change)
	}
	return merged
}

// sameLeaf compares as a message's digest does: the order of keys and escapes do not count, and a number's digits do.
func sameLeaf(a, b *node) bool {
	if a == nil || b == nil || a.isObject() || b.isObject() || a.Value.Kind() != b.Value.Kind() {
		return false
	}
	return bytes.Equal(a.Value, b.Value) || bytes.Equal(canonical(a.Value), canonical(b.Value))
}

func canonical(v jsontext.Value) jsontext.Value {
	v = v.Clone()
	_ = v.Canonicalize(jsontext.CanonicalizeRawInts(false), jsontext.CanonicalizeRawFloats(false)) // It is well formed.
	return v
}

// diff returns the patch that makes now out of old, or nil if there is nothing to change.
func diff(old, now *node) *node {
	switch {
	case now == nil && (old == nil || old.isNull()), sameLeaf(old, now):
		return nil
	case now == nil:
		return &node{Value: null}
	case !now.isObject() || !old.isObject():
		return now
	}
	patch := &node{Members: map[string]*node{}}
	for _, key := range keysOf(old, now) {
		if change := diff(old.Members[key], now.Members[key]); change != nil {
			patch.Members[key] = change
		}
	}
	if len(patch.Members) == 0 {
		return nil
	}
	return patch
}

// keysOf returns the keys that any of the nodes has, sorted.
func keysOf(nodes ...*node) (keys []string) {
	for _, n := range nodes {
		if n != nil {
			keys = slices.AppendSeq(keys, maps.Keys(n.Members))
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// leaves calls fn for each leaf and each empty object below n, in the order of their paths.
func (n *node) leaves(above []string, fn func(path []string, leaf *node)) {
	for _, key := range keysOf(n) {
		path, member := append(slices.Clip(above), key), n.Members[key]
		if len(member.Members) == 0 {
			fn(path, member)
		}
		member.leaves(path, fn)
	}
}

// json writes the value without its stamps, with sorted keys. Nil is an empty object.
func (n *node) json() []byte { return n.appendJSON(nil) }

func (n *node) appendJSON(out []byte) []byte {
	if n != nil && !n.isObject() {
		return append(out, n.Value...)
	}
	out = append(out, '{')
	for i, key := range keysOf(n) {
		if i > 0 {
			out = append(out, ',')
		}
		out, _ = jsontext.AppendQuote(out, key) // Keys come from well-formed JSON.
		out = n.Members[key].appendJSON(append(out, ':'))
	}
	return append(out, '}')
}

// writePath is the inverse of jsonpath.Split.
func writePath(keys []string) string {
	escaped := make([]string, len(keys))
	for i, key := range keys {
		escaped[i] = strings.ReplaceAll(key, ".", `\.`)
	}
	return strings.Join(escaped, ".")
}

// every reports whether a test holds for each leaf and each empty object of n, or for n if it is one.
func (n *node) every(holds func(*node) bool) bool {
	if len(n.Members) == 0 {
		return holds(n)
	}
	for _, member := range n.Members {
		if !member.every(holds) {
			return false
		}
	}
	return true
}

// changed returns a copy in which change has had its way with each leaf and empty object. It drops one by returning nil.
func (n *node) changed(change func(leaf node) *node) *node {
	if len(n.Members) == 0 {
		return change(*n)
	}
	c := &node{Members: make(map[string]*node, len(n.Members)), Stamp: n.Stamp}
	for key, member := range n.Members {
		if member = member.changed(change); member != nil {
			c.Members[key] = member
		}
	}
	if len(c.Members) == 0 {
		return nil
	}
	return c
}

// without returns n less all that other speaks of, or nil if nothing is left.
func (n *node) without(other *node) *node {
	if n == nil || other == nil {
		return n
	}
	if !n.isObject() || !other.isObject() {
		return nil
	}
	rest := &node{Members: map[string]*node{}, Stamp: n.Stamp}
	for key, member := range n.Members {
		if member = member.without(other.Members[key]); member != nil {
			rest.Members[key] = member
		}
	}
	if len(rest.Members) == 0 {
		return nil
	}
	return rest
}

// only returns a tree that has one node, at a path.
func only(path []string, n *node) *node {
	tree := &node{}
	tree.set(path, n)
	return tree
}
