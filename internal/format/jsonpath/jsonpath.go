// Package jsonpath picks values out of JSON by paths such as address.city or lines.0.sku, and leaves their text as it is.
package jsonpath

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Split returns a path's keys. A dot inside a key is written \., and the path "." is the value itself.
func Split(path string) []string {
	if path == "." {
		return nil
	}
	keys := strings.Split(strings.ReplaceAll(path, `\.`, "\x00"), ".")
	for i := range keys {
		keys[i] = strings.ReplaceAll(keys[i], "\x00", ".")
	}
	return keys
}

// Node is a well-formed JSON value that remembers its members once they have been read.
type Node struct {
	jsontext.Value
	members map[string]*Node
}

// New returns the root of raw, or nil if that is empty.
func New(raw []byte) *Node {
	if len(raw) == 0 {
		return nil
	}
	return &Node{Value: raw}
}

// Get returns the value at a path, or nil. Whatever lies below a null is null.
// A key matches in another letter case if nothing matches it exactly.
func (n *Node) Get(path string) *Node {
	for _, key := range Split(path) {
		if n == nil || n.Null() {
			break
		}
		n = n.Member(key)
	}
	return n
}

func (n *Node) read() {
	if n.members != nil {
		return
	}
	n.members = map[string]*Node{}
	var object map[string]jsontext.Value
	if n.Kind() == '{' {
		_ = json.Unmarshal(n.Value, &object) // It is well formed.
	}
	for name, v := range object {
		n.members[name] = New(v)
	}
	for i, entry := range n.Entries() {
		n.members[strconv.Itoa(i)] = entry
	}
}

// Keys returns an object's, sorted. n may be nil.
func (n *Node) Keys() []string {
	if n == nil || n.Kind() != '{' {
		return nil
	}
	n.read()
	return slices.Sorted(maps.Keys(n.members))
}

// Lacks returns the first key of a path that an object on the way does not have, and that object.
func (n *Node) Lacks(path string) (key string, in *Node) {
	for _, key := range Split(path) {
		if n == nil || n.Kind() != '{' {
			break
		}
		if in, n = n, n.Member(key); n == nil {
			return key, in
		}
	}
	return "", nil
}

// Member is Get for one key.
func (n *Node) Member(key string) *Node {
	n.read()
	if exact := n.members[key]; exact != nil {
		return exact
	}
	first := ""
	for name := range n.members {
		if strings.EqualFold(name, key) && (first == "" || name < first) {
			first = name
		}
	}
	if first == "" {
		return nil
	}
	return n.members[first]
}

// Null reports whether the value is null.
func (n *Node) Null() bool { return n.Kind() == 'n' }

// Entries returns an array's entries.
func (n *Node) Entries() (entries []*Node) {
	var array []jsontext.Value
	if n.Kind() == '[' {
		_ = json.Unmarshal(n.Value, &array) // It is well formed.
	}
	for _, v := range array {
		entries = append(entries, New(v))
	}
	return entries
}

// Text returns a string's content, and any other value as it is written.
func (n *Node) Text() string {
	if unquoted, err := jsontext.AppendUnquote(nil, n.Value); err == nil {
		return string(unquoted)
	}
	return string(n.Value)
}

// Values returns what stands at a path, without nulls. The key * stands for each entry of an array,
// and an array at the end of the path for its entries.
func Values(n *Node, path string) (values []*Node) {
	head, tail, each := strings.Cut("."+path+".", ".*.")
	n = n.Get(cmp.Or(strings.Trim(head, "."), "."))
	if n == nil || n.Null() {
		return nil
	}
	if n.Kind() != '[' && !each {
		return []*Node{n}
	}
	for _, entry := range n.Entries() {
		if each {
			values = append(values, Values(entry, strings.Trim(tail, "."))...)
		} else if !entry.Null() {
			values = append(values, entry)
		}
	}
	return values
}
