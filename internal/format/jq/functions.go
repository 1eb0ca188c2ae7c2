package jq

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/itchyny/gojq"
	"github.com/nyaruka/phonenumbers"

	"github.com/crosswalk/crosswalk/internal/format/notation"
)

// functions returns those that Crosswalk adds to jq.
func functions(o Options) []gojq.CompilerOption {
	n := o.Notation
	return []gojq.CompilerOption{
		withRun("_tonumber", 0, 0, func(r *run, v Value, _ []Value) Value { return r.toNumber(o, v) }),
		gojq.WithFunction("_text", 0, 0, func(v Value, _ []Value) Value {
			if !utf8.ValidString(v.(string)) {
				return errors.New("@base64d gives bytes that are no text; for Debezium's decimals, use the format debezium")
			}
			return v
		}),
		gojq.WithFunction("list", 0, 0, func(v Value, _ []Value) Value { return List(v) }),
		function("lower", 0, 0, func(v Value, _ []Value) (Value, error) { return recase(v, strings.ToLower) }),
		function("upper", 0, 0, func(v Value, _ []Value) (Value, error) { return recase(v, strings.ToUpper) }),
		function("number", 0, 0, func(v Value, _ []Value) (Value, error) { return Number(n, v) }),
		function("date", 0, 1, func(v Value, args []Value) (Value, error) {
			n, err := withUnit(n, args)
			if err != nil {
				return nil, err
			}
			return Date(n, v, notation.Moment.Day)
		}),
		function("time", 0, 1, func(v Value, args []Value) (Value, error) {
			n, err := withUnit(n, args)
			if err != nil {
				return nil, err
			}
			return Time(n, v)
		}),
		function("scale", 1, 1, func(v Value, args []Value) (Value, error) { return scale(n, v, args[0]) }),
		function("phone", 1, 1, func(v Value, args []Value) (Value, error) { return phone(v, args[0]) }),
	}
}

// function gives null for null, and names itself and its input in an error.
func function(name string, fewest, most int, f func(v Value, args []Value) (Value, error)) gojq.CompilerOption {
	return gojq.WithFunction(name, fewest, most, func(v Value, args []Value) Value {
		if v == nil {
			return nil
		}
		result, err := f(v, args)
		if err != nil {
			return fmt.Errorf("%s got %s, %w", name, Preview(v), err)
		}
		return result
	})
}

// List is the function list: null has no entries, and a single value is one.
func List(v Value) []Value {
	switch v := v.(type) {
	case nil:
		return []Value{}
	case []Value:
		return v
	}
	return []Value{v}
}

func recase(v Value, change func(string) string) (Value, error) {
	s, ok := v.(string)
	if !ok {
		return nil, errors.New("which is no text")
	}
	return change(s), nil
}

// spellNumber returns a number's JSON.
func spellNumber(v Value) (string, error) {
	if n, ok := v.(json.Number); ok {
		return string(n), nil
	}
	if !isNumber(v) {
		return "", errors.New("which is no number")
	}
	raw, err := gojq.Marshal(v)
	return string(raw), err
}

// Number is the function number: it reads text by a notation, and leaves a number as it is. A blank is null.
func Number(n notation.Notation, v Value) (Value, error) {
	s, isText := v.(string)
	switch {
	case !isText:
		_, err := spellNumber(v)
		return v, err
	case strings.TrimSpace(s) == "":
		return nil, nil //nolint:nilnil // JSON's null.
	}
	number, err := n.Number(s)
	return json.Number(number), err
}

var plainNumber = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)

// toNumber is jq's tonumber, with every digit. It refuses a point that the sender may not mean as a decimal one.
func (r *run) toNumber(o Options, v Value) Value {
	s, isText := v.(string)
	if s = strings.TrimSpace(s); !isText && gojq.TypeOf(v) == "number" {
		return v
	}
	if !plainNumber.MatchString(s) {
		return fmt.Errorf("tonumber got %s, which is no number", Preview(v))
	}
	if o.Notation.Decimal == "," && strings.Contains(s, ".") {
		return fmt.Errorf(`tonumber got %s, and the mapping's decimal is ","; use number`, Preview(v))
	}
	if _, err := o.Notation.Number(s); o.Cells && errors.Is(err, notation.ErrTwoWays) {
		return fmt.Errorf("tonumber got %s, %w", Preview(v), err)
	}
	d, err := r.decimal(json.Number(s))
	if err != nil {
		return err
	}
	return fromDecimal(d)
}

// Date is the function date: it reads text or a number by a notation, and spells it anew. An all-zero date is null.
func Date(n notation.Notation, v Value, spell func(notation.Moment) string) (Value, error) {
	return moment(v, n.Moment, n.Moment, spell)
}

// Time is the function time. Unlike Date, it takes 0 for the beginning of 1970.
func Time(n notation.Notation, v Value) (Value, error) {
	return moment(v, n.Moment, n.Count, notation.Moment.Time)
}

func moment(
	v Value, fromText, fromNumber func(string) (notation.Moment, error), spell func(notation.Moment) string,
) (Value, error) {
	s, isText := v.(string)
	read := fromText
	if !isText {
		number, err := spellNumber(v)
		if err != nil {
			return nil, errors.New("which is no date")
		}
		s, read = number, fromNumber
	}
	m, err := read(s)
	if err != nil || m.None() {
		return nil, err
	}
	return spell(m), nil
}

func withUnit(n notation.Notation, args []Value) (notation.Notation, error) {
	if len(args) == 0 {
		return n, nil
	}
	unit, _ := args[0].(string)
	if n.Dates.Unit = notation.Unit(unit); !n.Dates.Unit.Known() {
		return n, fmt.Errorf(`with the unit %s, which is none of "s", "ms", "us", "ns", "days", "excel_1900" and "excel_1904"`, Preview(args[0]))
	}
	return n, nil
}

func scale(n notation.Notation, v, by Value) (Value, error) {
	places, ok := gojq.ToInt(by)
	if !ok || float64(places) != asFloat(by) {
		return nil, fmt.Errorf("and %s, which is no whole number of places", Preview(by))
	}
	v, err := Number(n, v)
	if v == nil || err != nil {
		return nil, err
	}
	number, err := spellNumber(v)
	if err != nil {
		return nil, err
	}
	number, err = notation.Shift(number, places)
	return json.Number(number), err
}

func phone(v, country Value) (Value, error) {
	region, _ := country.(string)
	region = strings.ToUpper(region)
	if country != nil && phonenumbers.GetCountryCodeForRegion(region) == 0 {
		return nil, fmt.Errorf(`with the country %s, which is no code such as "DE"`, Preview(country))
	}
	s, isText := v.(string)
	switch {
	case !isText:
		return nil, errors.New("which is no text, and so may have lost a leading 0 or +")
	case strings.TrimSpace(s) == "":
		return nil, nil //nolint:nilnil // JSON's null.
	}
	// Whether the number has been given out is not asked, since that changes from one release of the library to the next.
	number, err := phonenumbers.Parse(s, region)
	if err != nil || phonenumbers.IsPossibleNumberWithReason(number) != phonenumbers.IS_POSSIBLE {
		return nil, errors.New("which is no whole phone number")
	}
	return phonenumbers.Format(number, phonenumbers.E164), nil
}
