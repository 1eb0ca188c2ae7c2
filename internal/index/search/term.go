// Package search finds documents in the message index.
package search

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/index/document"
)

// Term is a condition on one field. A document fits if any of the field's values does.
type Term struct {
	Field string
	// Among, if it is set, has all fields, any of which may have the value.
	Among []string
	// Not turns it round, so that a document without the field fits too.
	Not bool
	// Any lists exact values. If it is empty, a value must lie within the bounds.
	Any    []string
	Bounds []Bound
	// Numeric compares the bounds as numbers.
	Numeric bool
}

// Bound is one end of a range.
type Bound struct {
	// Op is <, <=, > or >=.
	Op    string
	Value string
	// Moment, if set, stands for Value where a document has a moment instead of a day. They differ outside UTC.
	Moment string
}

// top sorts after every text that begins as the one before it does.
const top = string(utf8.MaxRune)

// ErrBadSearch is in every error that the one who searches can mend.
var ErrBadSearch = errors.New("bad search")

func bad(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrBadSearch, fmt.Sprintf(format, args...))
}

// AnyField stands for all fields.
const AnyField = "any"

var termSyntax = regexp.MustCompile(`(?s)^\s*(\w+)\s*(==|!=|<=|>=|=|<|>)(.*)$`)

// Parse reads terms such as type=UTILMD, location=DE0001*, date>=2026-05-01 and answer!=*.
func Parse(defs *document.Definitions, written ...string) ([]Term, error) {
	const most = 20
	if len(written) > most {
		return nil, bad("there are more terms than the limit of %d", most)
	}
	terms := make([]Term, len(written))
	for i, w := range written {
		m := termSyntax.FindStringSubmatch(w)
		if m == nil || strings.TrimSpace(m[3]) == "" {
			return nil, bad("%q is no term such as FIELD=VALUE; FIELD!=* finds those without the field", w)
		}
		t := &terms[i]
		t.Field, t.Not = strings.ToLower(m[1]), m[2] == "!="
		if _, defined := defs.Kinds()[AnyField]; t.Field == AnyField && !defined {
			t.Among = slices.Sorted(maps.Keys(defs.Kinds()))
		} else if err := CheckField(defs, t.Field); err != nil {
			return nil, err
		}
		if err := t.read(defs, m[2], document.Term(m[3])); err != nil {
			return nil, bad("%s: %v", w, err)
		}
	}
	if !slices.ContainsFunc(terms, func(t Term) bool { return !t.Not }) {
		return nil, bad("it needs a term that says what to look for, such as type=UTILMD")
	}
	return terms, nil
}

// CheckField refuses a field that no definition fills, since a misspelt one would find nothing without a word.
func CheckField(defs *document.Definitions, field string) error {
	if _, known := defs.Kinds()[field]; !known {
		return bad("no index definition has the field %q; the fields are %s",
			field, strings.Join(slices.Sorted(maps.Keys(defs.Kinds())), ", "))
	}
	return nil
}

func (t *Term) read(defs *document.Definitions, op, value string) error {
	from, to, isRange := strings.Cut(value, "..")
	prefix, isPrefix := strings.CutSuffix(value, "*")
	switch {
	case op == "==":
		t.Any = []string{value}
	case op[0] == '<' || op[0] == '>':
		return t.bound(defs, op, value)
	case isRange:
		return errors.Join(t.bound(defs, ">=", from), t.bound(defs, "<=", to))
	case isPrefix:
		t.Bounds = []Bound{{Op: ">=", Value: prefix}, {Op: "<=", Value: prefix + top}}
	case defs.Kinds()[t.Field] != "":
		return errors.Join(t.bound(defs, ">=", value), t.bound(defs, "<=", value))
	default:
		for v := range strings.SplitSeq(value, "|") {
			t.Any = append(t.Any, strings.TrimSpace(v))
		}
	}
	return nil
}

// bound adds one end, unless that is left open.
func (t *Term) bound(defs *document.Definitions, op, value string) error {
	if value == "" {
		return nil
	}
	b := Bound{Op: op, Value: value}
	var ok bool
	switch defs.Kinds()[t.Field] {
	case config.Number:
		t.Numeric = true
		b.Value, ok = document.Number(value)
		if !ok {
			return fmt.Errorf("%q is no number", value)
		}
	case config.Date:
		b, ok = dateBound(op, value, defs.Zone())
		if !ok {
			return fmt.Errorf("%q is no date such as 2026-05-01, 2026-05-01T08:00Z or -7d, or could be two", value)
		}
	}
	t.Bounds = append(t.Bounds, b)
	return nil
}
