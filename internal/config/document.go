package config

import (
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/crosswalk/crosswalk/internal/text"
)

// parse returns a file's one YAML document without anchors, aliases, tags or merge keys. It is nil for an empty file.
func parse(r io.Reader) (ast.Node, error) {
	raw, err := io.ReadAll(text.Decode(r))
	if err != nil {
		return nil, err
	}
	if !utf8.Valid(raw) {
		return nil, errors.New("the file is not UTF-8; save it as UTF-8")
	}
	// The parser counts a comment that ends in CRLF as two lines.
	file, err := parser.ParseBytes([]byte(strings.ReplaceAll(string(raw), "\r\n", "\n")), 0)
	if placed, ok := errors.AsType[yaml.Error](err); ok && placed.GetToken() != nil {
		for i, line := range strings.Split(string(raw), "\n") {
			if strings.HasPrefix(strings.TrimLeft(line, " -"), noBreakSpace) || strings.Contains(line, ":"+noBreakSpace) {
				return nil, &fault{line: i + 1, text: aNoBreakSpace}
			}
		}
		// The library's own text quotes the lines around the fault, which may hold a secret.
		return nil, &fault{line: placed.GetToken().Position.Line, text: placed.GetMessage()}
	}
	if err != nil {
		return nil, err
	}
	docs := slices.DeleteFunc(file.Docs, func(d *ast.DocumentNode) bool {
		return d.Body == nil || d.Body.Type() == ast.DirectiveType
	})
	switch len(docs) {
	case 0:
		return nil, nil //nolint:nilnil // An empty file.
	case 1:
		return anchors{}.resolve(docs[0].Body)
	}
	return nil, errors.New("the file holds several YAML documents; join them into one")
}

// anchors holds the resolved node of each anchor so far. Aliases share it, so a file cannot grow by them.
type anchors map[string]ast.Node

func (a anchors) resolve(node ast.Node) (_ ast.Node, err error) {
	switch n := node.(type) {
	case *ast.AnchorNode:
		node, err = a.resolve(n.Value)
		a[n.Name.GetToken().Value] = node
	case *ast.AliasNode:
		name := n.Value.GetToken().Value
		if a[name] == nil {
			return nil, faultAt(n, "no anchor &%s stands above; put text that begins with * in quotes", name)
		}
		node = a[name]
	case *ast.TagNode:
		return a.resolveTag(n)
	case *ast.StringNode:
		return n, checkBlanks(n)
	case *ast.MappingKeyNode:
		return a.resolve(n.Value)
	case *ast.MappingValueNode:
		return a.resolveMapping(ast.Mapping(n.GetToken(), false, n))
	case *ast.MappingNode:
		return a.resolveMapping(n)
	case *ast.SequenceNode:
		for i := 0; i < len(n.Values) && err == nil; i++ {
			n.Values[i], err = a.resolve(n.Values[i])
			n.Values[i] = spellNull(n.Values[i])
		}
	}
	return node, err
}

// resolveTag refuses a tag such as !env or !include, which other programs act on. Every value is read as it was typed.
func (a anchors) resolveTag(n *ast.TagNode) (ast.Node, error) {
	if tag := n.Start.Value; !slices.Contains([]string{"!!str", "!!int", "!!float", "!!bool", "!!map", "!!seq"}, tag) {
		return nil, faultAt(n, "the tag %s means nothing here; write a variable as ${NAME}, and text that begins with ! in quotes", tag)
	}
	node, err := a.resolve(n.Value)
	return spellNull(node), err
}

// noBreakSpace comes with text that is copied from a web page, and looks like a blank.
const noBreakSpace = "\u00a0"

const aNoBreakSpace = "has a no-break space (U+00A0), which YAML does not take for a blank; type a blank there, or put the text in quotes"

func checkBlanks(n *ast.StringNode) error {
	plain := n.Token.Type == token.StringType
	if plain && (strings.Trim(n.Value, noBreakSpace) != n.Value || strings.Contains(n.Value, ":"+noBreakSpace)) {
		return faultAt(n, aNoBreakSpace)
	}
	return nil
}

// resolveMapping follows YAML's rule for <<: the mapping's own keys count first, then those merged earliest.
func (a anchors) resolveMapping(n *ast.MappingNode) (ast.Node, error) {
	var own, merged []*ast.MappingValueNode
	for _, pair := range n.Values {
		key, err := a.resolve(pair.Key)
		if err != nil {
			return nil, err
		}
		value, err := a.resolve(pair.Value)
		if err != nil {
			return nil, err
		}
		if pair.Key.IsMergeKey() {
			pairs, err := pairsToMerge(value)
			if err != nil {
				return nil, err
			}
			merged = append(merged, pairs...)
			continue
		}
		name, ok := spelling(key)
		if !ok {
			return nil, faultAt(key, "a key must be a single value")
		}
		own = append(own, ast.MappingValue(pair.Start, textNode(name, key), value))
	}
	n.Values = nil
	seen := map[string]bool{}
	for i, pair := range slices.Concat(own, merged) {
		name := keyOf(pair)
		if seen[name] && i < len(own) {
			return nil, faultAt(pair.Key, "the key %q is given twice", name)
		}
		if !seen[name] {
			seen[name], n.Values = true, append(n.Values, pair)
		}
	}
	return n, nil
}

func pairsToMerge(node ast.Node) (pairs []*ast.MappingValueNode, err error) {
	sources := []ast.Node{node}
	if list, ok := node.(*ast.SequenceNode); ok {
		sources = list.Values
	}
	for _, source := range sources {
		mapping, ok := source.(*ast.MappingNode)
		if !ok {
			return nil, faultAt(source, "<< merges keys with their values, not %s", shape(source))
		}
		pairs = append(pairs, mapping.Values...)
	}
	return pairs, nil
}

// spellNull makes text of null and ~ in a list, where nobody writes it to leave an entry out.
func spellNull(node ast.Node) ast.Node {
	null, ok := node.(*ast.NullNode)
	if !ok || null.Token.Type == token.ImplicitNullType {
		return node
	}
	return textNode(null.Token.Value, null)
}

func textNode(s string, at ast.Node) *ast.StringNode {
	return ast.String(token.String(s, s, at.GetToken().Position))
}

func keyOf(pair *ast.MappingValueNode) string { return pair.Key.GetToken().Value }

// spelling returns a scalar as it was typed, so that 0100 does not become 64.
func spelling(node ast.Node) (_ string, isScalar bool) {
	switch n := node.(type) {
	case *ast.LiteralNode:
		return n.Value.Value, true
	case ast.ScalarNode:
		return n.GetToken().Value, true
	}
	return "", false
}

// shape describes a node without its content, which may be a secret.
func shape(node ast.Node) string {
	switch node.(type) {
	case *ast.MappingNode:
		return "keys with values"
	case *ast.SequenceNode:
		return "a list"
	}
	return "a single value"
}
