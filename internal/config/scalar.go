package config

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // An image may have no zone files.

	"github.com/goccy/go-yaml/ast"
	"github.com/prometheus/common/model"
)

// setScalar reads a value of the file or of a variable. Its error says what the value must be.
func setScalar(into reflect.Value, written string) error {
	if into.Kind() == reflect.String {
		into.SetString(written)
		return nil
	}
	written = strings.TrimSpace(written)
	switch target := into.Addr().Interface().(type) {
	case *slog.Level:
		var level slog.Level
		if level.UnmarshalText([]byte(written)) != nil {
			return errors.New("must be debug, info, warn or error")
		}
		*target = level
	case *time.Duration:
		d, err := parseDuration(written)
		if err != nil {
			return errors.New("must be a duration such as 30s, 1h30m or 7d")
		}
		*target = d
	case *bool:
		b, err := strconv.ParseBool(written)
		if err != nil {
			return errors.New("must be true or false")
		}
		*target = b
	default:
		n, err := strconv.ParseInt(written, 10, 64)
		if err != nil {
			n, err = strconv.ParseInt(written, 0, 64) // Such as 1_000 or 0x400.
		}
		if err != nil || into.OverflowInt(n) {
			return errors.New("must be a whole number")
		}
		into.SetInt(n)
	}
	return nil
}

// parseDuration reads Go's spellings, which have fractions, and Prometheus's, which have days.
func parseDuration(written string) (time.Duration, error) {
	if d, err := time.ParseDuration(written); err == nil {
		return d, nil
	}
	d, err := model.ParseDuration(written)
	return time.Duration(d), err
}

// Text is a scalar as it was typed. The decoder gives every other string the same.
type Text string

// Duration is written like 500ms, 90s, 1h30m or 7d.
type Duration time.Duration

// UnmarshalYAML implements yaml.NodeUnmarshaler.
func (d *Duration) UnmarshalYAML(node ast.Node) error {
	parsed, err := parseDuration(typed(node))
	if err != nil || parsed <= 0 {
		return faultAt(node, "%s is not a duration above zero, such as 30s, 1h30m or 7d", quoted(node))
	}
	*d = Duration(parsed)
	return nil
}

func (d Duration) String() string { return model.Duration(d).String() }

// Zone is a time zone, written like Europe/Berlin. The zero Zone is UTC.
type Zone struct{ location *time.Location }

// UnmarshalYAML implements yaml.NodeUnmarshaler.
func (z *Zone) UnmarshalYAML(node ast.Node) error {
	location, err := time.LoadLocation(typed(node))
	// Local could differ from one worker to the next.
	if err != nil || typed(node) == "" || location == time.Local {
		return faultAt(node, "%s is not a time zone such as Europe/Berlin", quoted(node))
	}
	z.location = location
	return nil
}

// Location returns the zone.
func (z Zone) Location() *time.Location { return cmp.Or(z.location, time.UTC) }

// Count is a whole number above zero.
type Count int

// UnmarshalYAML implements yaml.NodeUnmarshaler.
func (c *Count) UnmarshalYAML(node ast.Node) error {
	n, err := strconv.ParseInt(typed(node), 10, 32)
	if err != nil || n <= 0 {
		return faultAt(node, "%s is not a whole number above zero", quoted(node))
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
	*into = T(strings.ToLower(typed(node)))
	if slices.Contains(choices, *into) {
		return nil
	}
	f := &fault{line: node.GetToken().Position.Line, text: fmt.Sprintf("%s is not one of %v", quoted(node), choices)}
	for _, choice := range choices {
		f.choices = append(f.choices, string(choice))
	}
	return f
}

// typed returns a scalar's text, or "" for any other node.
func typed(node ast.Node) string {
	written, _ := spelling(node)
	return written
}

// quoted names a node in a fault.
func quoted(node ast.Node) string {
	if written, ok := spelling(node); ok {
		return strconv.Quote(written)
	}
	if node.Type() == ast.SequenceType {
		return "a list"
	}
	return "a set of keys"
}
