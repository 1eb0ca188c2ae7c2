package mapping

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/crosswalk/crosswalk/internal/format/jq"
	"github.com/crosswalk/crosswalk/internal/format/jsonpath"
)

// In a record, an element is a list if it is repeated, and an object if it has an attribute. A mapping must not depend on
// either, so both kinds of mapping get each element in the shape that they read it in.

const (
	textKey = "#text"
	// entriesKey is like *, and leaves each element whole.
	entriesKey = "#each"
)

func repeated(name string, times int, advice string) error {
	return fmt.Errorf("the element %s comes %d times, where the mapping reads one; %s", name, times, advice)
}

// xmlAt returns what stands at a path, or nil. Any element is a list to a number or a *, and a single one to a name.
func xmlAt(n *jsonpath.Node, keys []string, name string) (*jsonpath.Node, error) {
	if n == nil {
		return nil, nil //nolint:nilnil // The record lacks it.
	}
	key := ""
	if len(keys) > 0 {
		key = keys[0]
	}
	entries := []*jsonpath.Node{n}
	if n.Kind() == '[' {
		entries = n.Entries()
	}
	switch i, err := strconv.Atoi(key); {
	case key == entriesKey && n.Kind() != '[' && !n.Null():
		return jsonpath.New(slices.Concat([]byte("["), n.Value, []byte("]"))), nil
	case key == entriesKey:
		return n, nil
	case key == "*":
		return xmlList(entries, keys[1:], name)
	case err == nil && i >= 0 && i < len(entries):
		return xmlAt(entries[i], keys[1:], name)
	case err == nil:
		return nil, nil //nolint:nilnil // The record lacks it.
	case len(entries) > 1:
		return nil, repeated(name, len(entries), fmt.Sprintf("write %[1]s.0 for the first, or %[1]s.* for a list", name))
	case n.Null():
		return n, nil
	case key == "" || key == textKey:
		return xmlText(n, name, key == textKey)
	}
	child := n.Member(key)
	if child == nil {
		return nil, prefixedOnly(n, key)
	}
	return xmlAt(child, keys[1:], key)
}

func xmlList(entries []*jsonpath.Node, keys []string, name string) (*jsonpath.Node, error) {
	var values [][]byte
	for _, entry := range entries {
		v, err := xmlAt(entry, keys, name)
		if err != nil {
			return nil, err
		}
		if v != nil && !v.Null() {
			values = append(values, v.Value)
		}
	}
	return jsonpath.New(slices.Concat([]byte("["), bytes.Join(values, []byte(",")), []byte("]"))), nil
}

func isAttribute(key string) bool { return strings.HasPrefix(key, "@") }

// xmlText returns an element's text whether or not it has attributes. One that holds only others is an object, unless
// its text is asked for.
func xmlText(n *jsonpath.Node, name string, asked bool) (*jsonpath.Node, error) {
	if n.Kind() != '{' {
		return n, nil
	}
	children := slices.DeleteFunc(n.Keys(), isAttribute)
	switch {
	case slices.Contains(children, textKey):
		return n.Member(textKey), nil
	case len(children) == 0:
		return jsonpath.New(null), nil
	case asked:
		return nil, fmt.Errorf("the element %s has no text of its own, but the markup <%s>; map that", name, children[0])
	}
	return n, nil
}

// prefixedOnly refuses a bare name that two other namespaces have.
func prefixedOnly(parent *jsonpath.Node, key string) error {
	bare := strings.TrimPrefix(key, "@")
	names := slices.DeleteFunc(parent.Keys(), func(name string) bool {
		return isAttribute(name) != isAttribute(key) || !strings.HasSuffix(name, ":"+bare) && !strings.HasSuffix(name, "}"+bare)
	})
	if len(names) < 2 {
		return nil
	}
	return fmt.Errorf("%s is in several namespaces; write %s", key, strings.Join(names, " or "))
}

// reshape gives the elements below one the shapes that a program uses them in.
func reshape(v jq.Value, uses map[string]jq.Use) error {
	for _, entry := range jq.List(v) {
		members, _ := entry.(object)
		for name, member := range members {
			if err := reshape(member, uses); err != nil {
				return err
			}
			list, isList := member.([]jq.Value)
			switch use := uses[name]; {
			case use == jq.Any || member == nil || isAttribute(name) || name == textKey:
			case use == jq.AsList:
				members[name] = jq.List(member)
			case isList:
				return repeated(name, len(list), fmt.Sprintf("write (.%s | list), and take the first or all", name))
			default:
				members[name] = single(member, use)
			}
		}
	}
	return nil
}

func single(element jq.Value, use jq.Use) jq.Value {
	members, tagged := element.(object)
	switch {
	case !tagged && use == jq.AsTagged:
		return object{textKey: element}
	case !tagged || use != jq.AsValue:
		return element
	}
	for name := range members {
		if !isAttribute(name) && members[textKey] == nil {
			return element
		}
	}
	return members[textKey]
}
