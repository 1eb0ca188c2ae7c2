package config

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
	"github.com/prometheus/common/model"

	"github.com/crosswalk/crosswalk/internal/text"
)

// ReadFile reads the configuration file. Its errors begin with name and line.
func ReadFile(name string, r io.Reader) (f File, err error) {
	if err = Decode(name, r, &f); err != nil {
		return f, err
	}
	if err = f.validate(); err != nil {
		return f, fmt.Errorf("%s: %w", name, err)
	}
	return f, nil
}

// Decode reads one YAML document into v, and refuses keys that v does not have.
func Decode(name string, r io.Reader, v any) error {
	raw, err := io.ReadAll(text.Decode(r))
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if !utf8.Valid(raw) {
		return fmt.Errorf("%s: the file is not UTF-8; save it as UTF-8", name)
	}
	// The parser counts a comment that ends in CRLF as two lines.
	dec := yaml.NewDecoder(strings.NewReader(strings.ReplaceAll(string(raw), "\r\n", "\n")), yaml.Strict())
	if err = dec.Decode(v); err == nil {
		var second ast.Node
		if err = dec.Decode(&second); err == nil {
			return fmt.Errorf("%s: the file holds several YAML documents; join them into one", name)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	// The library's own text quotes the lines around the fault, which may hold a secret.
	var placed interface {
		GetToken() *token.Token
		GetMessage() string
	}
	if errors.As(err, &placed) && placed.GetToken() != nil {
		return fmt.Errorf("%s: line %d: %s", name, placed.GetToken().Position.Line, placed.GetMessage())
	}
	return fmt.Errorf("%s: %w", name, err)
}

func faultAt(node ast.Node, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", node.GetToken().Position.Line, fmt.Sprintf(format, args...))
}

// Text is a scalar as it was written, so that 007 does not become 7.
type Text string

// UnmarshalYAML implements yaml.NodeUnmarshaler.
func (t *Text) UnmarshalYAML(node ast.Node) error {
	switch n := node.(type) {
	case *ast.LiteralNode:
		*t = Text(n.Value.Value)
	case ast.ScalarNode:
		*t = Text(n.GetToken().Value)
	default:
		return faultAt(node, "expected a single value")
	}
	return nil
}

// Duration is written like 500ms, 90s, 1h30m or 7d.
type Duration time.Duration

// UnmarshalYAML implements yaml.NodeUnmarshaler.
func (d *Duration) UnmarshalYAML(node ast.Node) error {
	parsed, err := model.ParseDuration(node.GetToken().Value)
	if err != nil || parsed <= 0 {
		return faultAt(node, "%q is not a duration above zero, such as 30s, 1h30m or 7d", node.GetToken().Value)
	}
	*d = Duration(parsed)
	return nil
}

func (d Duration) String() string { return model.Duration(d).String() }

// Count is a whole number above zero.
type Count int

// UnmarshalYAML implements yaml.NodeUnmarshaler.
func (c *Count) UnmarshalYAML(node ast.Node) error {
	n, err := strconv.ParseInt(node.GetToken().Value, 10, 32)
	if err != nil || n <= 0 {
		return faultAt(node, "%q is not a whole number above zero", node.GetToken().Value)
	}
	*c = Count(n)
	return nil
}

// Order says which of a source's messages about one object are applied.
type Order string

// The orders.
const (
	Accepted Order = "accepted" // Each one, in the order of acceptance.
	Latest   Order = "latest"   // Only the newest, since each is a full snapshot.
)

// UnmarshalYAML implements yaml.NodeUnmarshaler.
func (o *Order) UnmarshalYAML(node ast.Node) error { return oneOf(node, o, Accepted, Latest) }

func oneOf[T ~string](node ast.Node, into *T, choices ...T) error {
	*into = T(strings.ToLower(node.GetToken().Value))
	if !slices.Contains(choices, *into) {
		return faultAt(node, "%q is not one of %v", node.GetToken().Value, choices)
	}
	return nil
}
