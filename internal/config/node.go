package config

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
)

// Node is a file, or a value in it, without comments and anchors. Revisions store it as JSON, so its names must stay.
type Node struct {
	// Key is its name in the set of keys that holds it, and KeyLine the line of that.
	Key     string `json:"key,omitempty"`
	KeyLine int    `json:"key_line,omitempty"`
	Line    int    `json:"line"`
	Shape   Shape  `json:"shape"`
	Text    string `json:"text,omitempty"`
	// Block is the | or > of a text that stands on lines of its own.
	Block   string  `json:"block,omitempty"`
	Entries []*Node `json:"entries,omitempty"`
	// Own marks an address or a secret, in which programs may differ. All else is a rule.
	Own bool `json:"own,omitempty"`
}

// Shape is what a node is.
type Shape string

// The shapes.
const (
	Nothing Shape = "nothing"
	Single  Shape = "single"
	List    Shape = "list"
	Keys    Shape = "keys"
)

func below(path, name string) string { return strings.TrimPrefix(path+"."+name, ".") }

// node converts what has been decoded without a fault.
func (p places) node(path string, from ast.Node) *Node {
	if from == nil || path == "" && from.Type() == ast.NullType {
		return &Node{Shape: Keys}
	}
	n := &Node{Line: from.GetToken().Position.Line, Shape: Single, Own: p[path].own}
	switch from := from.(type) {
	case *ast.NullNode:
		n.Shape = Nothing
		if from.Token.Type != token.ImplicitNullType && from.Token.Value == "null" {
			n.Text = "null"
		}
	case *ast.SequenceNode:
		n.Shape = List
		for i, entry := range from.Values {
			n.Entries = append(n.Entries, p.node(below(path, strconv.Itoa(i+1)), entry))
		}
	case *ast.MappingNode:
		n.Shape = Keys
		for _, pair := range from.Values {
			if name := keyOf(pair); path != "" || !strings.HasPrefix(name, "x-") {
				entry := p.node(below(path, name), pair.Value)
				entry.Key, entry.KeyLine = name, pair.Key.GetToken().Position.Line
				n.Entries = append(n.Entries, entry)
			}
		}
	case *ast.LiteralNode:
		n.Text, n.Block = from.Value.Value, from.Start.Value[:1]
	default:
		n.Text = typed(from)
	}
	return n
}

// syntax is the reverse of places.node.
func (n *Node) syntax() ast.Node {
	at := func(text string, line int) *token.Token { return token.String(text, text, &token.Position{Line: line}) }
	switch n.Shape {
	case Nothing:
		null := at(n.Text, n.Line)
		if n.Text == "" {
			null.Type = token.ImplicitNullType
		}
		return ast.Null(null)
	case List:
		list := ast.Sequence(at("", n.Line), true)
		for _, entry := range n.Entries {
			list.Values = append(list.Values, entry.syntax())
		}
		return list
	case Keys:
		mapping := ast.Mapping(at("", n.Line), true)
		for _, entry := range n.Entries {
			key := at(entry.Key, entry.KeyLine)
			mapping.Values = append(mapping.Values, ast.MappingValue(key, ast.String(key), entry.syntax()))
		}
		return mapping
	case Single:
	}
	if n.Block == "" {
		return ast.String(at(n.Text, n.Line))
	}
	block := ast.Literal(at(n.Block, n.Line))
	block.Value = ast.String(at(n.Text, n.Line))
	return block
}

// entry returns the one under a key, or nil. n may be nil.
func (n *Node) entry(key string) *Node {
	if n == nil || n.Shape != Keys {
		return nil
	}
	if i := slices.IndexFunc(n.Entries, func(e *Node) bool { return e.Key == key }); i >= 0 {
		return n.Entries[i]
	}
	return nil
}

// Digest is the same for two files that differ only in layout, comments and the order of keys.
func (n *Node) Digest() []byte { return n.digest(true) }

// RulesDigest also leaves out the addresses and secrets.
func (n *Node) RulesDigest() []byte { return n.digest(false) }

func (n *Node) digest(withOwn bool) []byte {
	sum := sha256.New()
	n.hash(sum, withOwn)
	return sum.Sum(nil)
}

func (n *Node) hash(w io.Writer, withOwn bool) {
	entries, text, shape := slices.Clone(n.Entries), n.Text, n.Shape
	if n.Block != "" {
		text = strings.TrimRight(text, "\n")
	}
	if shape == Nothing && text == "" {
		shape = Keys
	}
	slices.SortStableFunc(entries, func(a, b *Node) int { return strings.Compare(a.Key, b.Key) })
	_, _ = fmt.Fprintf(w, "%s %q(", shape, text) // A hash cannot fail.
	for _, entry := range entries {
		if withOwn || !entry.onlyOwn() {
			_, _ = fmt.Fprintf(w, "%q", entry.Key)
			entry.hash(w, withOwn)
		}
	}
	_, _ = io.WriteString(w, ")")
}

// onlyOwn also holds for a target's set of headers.
func (n *Node) onlyOwn() bool {
	return n.Own || n.Key == "headers" && len(n.Entries) > 0 && n.Entries[0].Own
}

// YAML writes a file that reads as this one.
func (n *Node) YAML() string {
	var b strings.Builder
	n.writeKeys(&b, "")
	return b.String()
}

func (n *Node) writeKeys(b *strings.Builder, indent string) {
	for _, entry := range n.Entries {
		b.WriteString(indent + quote(entry.Key) + ":")
		const widest = 100
		switch inline := entry.inline(); {
		case entry.Block != "" && strings.HasSuffix(entry.Text, "\n") && !strings.ContainsAny(entry.Text[:1], " \t\n"):
			b.WriteString(" |\n")
			for line := range strings.Lines(entry.Text) {
				b.WriteString(indent + "  " + line)
			}
		case entry.Shape == Keys && len(entry.Entries) > 0 && (indent == "" || len(inline) > widest || strings.Contains(inline, `\n`)):
			b.WriteString("\n")
			entry.writeKeys(b, indent+"  ")
		default:
			b.WriteString(strings.TrimRight(" "+inline, " ") + "\n")
		}
	}
}

// inline writes a value on one line.
func (n *Node) inline() string {
	parts := make([]string, len(n.Entries))
	for i, entry := range n.Entries {
		if parts[i] = entry.inline(); n.Shape == Keys {
			parts[i] = quote(entry.Key) + ": " + parts[i]
		}
	}
	switch n.Shape {
	case List:
		return "[" + strings.Join(parts, ", ") + "]"
	case Keys:
		return "{" + strings.Join(parts, ", ") + "}"
	case Nothing:
		return n.Text
	case Single:
	}
	return quote(n.Text)
}

func quote(text string) string {
	if plainName.MatchString(text) && !strings.EqualFold(text, "null") {
		return text
	}
	return strconv.Quote(text)
}

// At returns the node below some keys, or an empty one.
func (n *Node) At(keys ...string) *Node {
	for _, key := range keys {
		n = n.entry(key)
	}
	return cmp.Or(n, &Node{Shape: Keys})
}
