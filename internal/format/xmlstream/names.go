package xmlstream

import (
	"encoding/xml"
	"slices"
	"strings"
)

// mostRemembered bounds each thing that a decoder remembers of a document's names.
const mostRemembered = 10_000

// Names gives each child and attribute its key. A name loses its prefix, unless two namespaces have it under one parent.
type Names struct {
	// Wanted has the prefixed names that the mapping spells out, which always keep their prefix.
	Wanted []string

	// prefixes is by namespace, and spaces has the namespaces that each name has been met in.
	prefixes map[string]string
	spaces   map[slot][]string
}

// slot is a child's or an attribute's name under a parent's.
type slot struct{ parent, name string }

func declares(a xml.Attr) bool { return a.Name.Space == "xmlns" || a.Name == xml.Name{Local: "xmlns"} }

func (n *Names) declare(start xml.StartElement) {
	for _, a := range start.Attr {
		if _, known := n.prefixes[a.Value]; a.Name.Space == "xmlns" && !known && len(n.prefixes) < mostRemembered {
			if n.prefixes == nil {
				n.prefixes = map[string]string{}
			}
			n.prefixes[a.Value] = a.Name.Local
		}
	}
}

// Prefixed returns a name with the prefix that the document has first given its namespace.
func (n *Names) Prefixed(name xml.Name) string {
	switch prefix, known := n.prefixes[name.Space]; {
	case known:
		return prefix + ":" + name.Local
	case name.Space == "http://www.w3.org/XML/1998/namespace":
		return "xml:" + name.Local
	case name.Space == "":
		return name.Local
	case strings.ContainsAny(name.Space, ":/"):
		return "{" + name.Space + "}" + name.Local
	}
	return name.Space + ":" + name.Local // The prefix was never declared.
}

// Declares reports whether the document has the prefix so far.
func (n *Names) Declares(prefix string) bool {
	for _, known := range n.prefixes {
		if known == prefix {
			return true
		}
	}
	return false
}

// meet notes a name. mark is "@" for an attribute.
func (n *Names) meet(parent xml.Name, mark string, name xml.Name) {
	const mostSpaces = 8
	at := slot{parent.Local, mark + name.Local}
	if known := n.spaces[at]; !slices.Contains(known, name.Space) && len(n.spaces) < mostRemembered && len(known) < mostSpaces {
		if n.spaces == nil {
			n.spaces = map[slot][]string{}
		}
		n.spaces[at] = append(known, name.Space)
	}
}

// key leaves the bare name to a child in its parent's namespace, and to an attribute in none.
func (n *Names) key(parent xml.Name, mark string, name xml.Name) string {
	if name.Space == "" {
		return mark + name.Local
	}
	native := mark == "" && name.Space == parent.Space && !slices.Contains(n.spaces[slot{parent.Local, name.Local}], "")
	if !native && len(n.spaces[slot{parent.Local, mark + name.Local}]) > 1 ||
		len(n.Wanted) > 0 && slices.Contains(n.Wanted, mark+n.Prefixed(name)) {
		return mark + n.Prefixed(name)
	}
	return mark + name.Local
}
