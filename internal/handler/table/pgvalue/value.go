package pgvalue

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format/jsonpath"
)

// Options is what the mapping says about values that could mean two things.
type Options struct {
	// Zone is that of times which carry none, in Data and in timestamp columns.
	Zone  *time.Location
	False config.FalseAs
	// Round lets numbers and times lose decimals.
	Round bool
	// Point says that a point in a text is a decimal point, even in 7.000.
	Point bool
}

// Value is the text for Cast, or NULL.
type Value struct {
	Text string
	Null bool
}

// Null is SQL's NULL.
var Null = Value{Null: true}

// Arg returns the value as an argument of a query.
func (v Value) Arg() *string {
	if v.Null {
		return nil
	}
	return &v.Text
}

var errLocalMoney = errors.New("has money within it, which the server would read by its locale")

// FromJSON converts a value of Data. An error continues the words "the value".
func (t *Type) FromJSON(v *jsonpath.Node, o Options) (Value, error) {
	kind := v.Kind()
	stray := kind == 'f' && t.Base != "bool"
	switch {
	case v.Null():
		return Null, nil
	case t.localMoney:
		return Null, errLocalMoney
	case t.JSON():
		return Value{Text: string(v.Value)}, nil
	case kind == '[' && t.kind == array:
		text, err := t.fromList(v, o)
		return Value{Text: text}, err
	case kind == '[' || kind == '{':
		return Null, errors.New("is a list or an object, where a single value belongs")
	case kind == '"' && t.Number() && !o.Point && twoWays.MatchString(v.Text()):
		return Null, errTwoWays
	case stray && o.False == config.FalseAsEmpty:
		return Null, nil
	case stray && o.False != config.FalseAsText:
		return Null, errors.New("is false, which some senders write for an empty field; set false_as to empty or text")
	}
	return t.FromText(v.Text(), o)
}

// FromText converts text. For a type that is not text, a blank is NULL.
func (t *Type) FromText(s string, o Options) (Value, error) {
	if strings.ContainsRune(s, 0) {
		return Null, errors.New("holds a NUL character")
	}
	if !t.Text && strings.TrimSpace(s) == "" {
		return Null, nil
	}
	if t.localMoney {
		return Null, errLocalMoney
	}
	text, err := t.convert(s, o)
	return Value{Text: text}, err
}

func (t *Type) convert(s string, o Options) (string, error) {
	trimmed := strings.TrimSpace(s)
	switch t.kind {
	case array:
		return t.fromArrayLiteral(trimmed, o)
	case rangeOf:
		return t.fromRange(trimmed, o)
	case multirange:
		return t.fromMultirange(trimmed, o)
	case composite:
		return t.fromComposite(trimmed, o)
	}
	switch t.Base {
	case "int2", "int4", "int8", "oid", "xid", "xid8", "cid":
		return t.integer(trimmed, o)
	case "numeric":
		return t.numeric(trimmed, o)
	case "money":
		return t.money(trimmed, o)
	case "float4":
		return trimmed, fitsFloat(trimmed, 32, o)
	case "float8":
		return trimmed, fitsFloat(trimmed, 64, o)
	case "point", "line", "lseg", "box", "path", "polygon", "circle":
		return trimmed, fitsGeometry(trimmed, o)
	case "date", "timestamp", "timestamptz":
		return t.instant(trimmed, o)
	case "time", "timetz":
		return t.timeOfDay(trimmed, o)
	case "interval":
		return t.interval(trimmed)
	case "varchar", "bpchar", "name", "char":
		return s, t.fitsLength(s)
	case "bit", "varbit":
		return trimmed, t.fitsBits(trimmed)
	case "bytea":
		return bytea(s)
	}
	// The other types' input either keeps a value or raises an error.
	return s, nil
}

// headerSize is what PostgreSQL adds to a length or a precision in a type modifier.
const headerSize = 4

func (t *Type) fitsLength(s string) error {
	if t.Base == "bpchar" {
		s = strings.TrimRight(s, " ") // Padding is no part of such a value.
	}
	const nameBytes = 63
	length, most, unit := len(s), t.mod-headerSize, "bytes"
	switch {
	case t.Base == "name":
		most = nameBytes
	case t.Base == "char":
		most = 1
	case !t.countsBytes:
		length, unit = utf8.RuneCountInString(s), "characters"
	}
	if most > 0 && length > most {
		return fmt.Errorf("has %d %s, and there is room for %d", length, unit, most)
	}
	return nil
}

func (t *Type) fitsBits(s string) error {
	switch {
	case strings.Trim(s, "01") != "":
		return errors.New("is not made of 0 and 1")
	case t.mod > 0 && (len(s) > t.mod || t.Base == "bit" && len(s) < t.mod):
		return fmt.Errorf("has %d bits, and the column %d", len(s), t.mod)
	}
	return nil
}

var hexBytes = regexp.MustCompile(`^\\x([0-9a-fA-F]{2})*$`)

// bytea reads PostgreSQL's hex form, and takes other text for its own bytes in UTF-8.
func bytea(s string) (string, error) {
	switch {
	case hexBytes.MatchString(s):
		return s, nil
	case strings.Contains(s, `\`):
		return "", errors.New(`has a backslash, and is not in the form \x00ff`)
	}
	return fmt.Sprintf(`\x%x`, s), nil
}
