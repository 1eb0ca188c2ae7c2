package action

import (
	"cmp"
	"errors"
	"net/url"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/text"
)

// Field is one of an input.
type Field struct {
	reflect.StructField
	// Key is its name in JSON. The others are its tags.
	Key, Arg, Path, Form, Doc string
}

func fieldsOf(t reflect.Type) (fields []Field) {
	for _, f := range reflect.VisibleFields(t) {
		key, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if key != "" && !f.Anonymous {
			fields = append(fields, Field{
				StructField: f, Key: key, Arg: f.Tag.Get("arg"), Path: f.Tag.Get("path"), Form: cmp.Or(f.Tag.Get("form"), key), Doc: f.Tag.Get("doc"),
			})
		}
	}
	return fields
}

// IsFilter reports whether the field is a selection of messages, which has flags and parameters of its own.
func (f Field) IsFilter() bool { return f.Type == reflect.TypeFor[ops.Filter]() }

// Value returns a field of the request's input.
func (r Request) Value(f Field) reflect.Value { return r.In.FieldByIndex(f.Index) }

// Set gives a field its value from texts: one, or for a list any number.
func (r Request) Set(f Field, texts ...string) (err error) {
	if len(texts) == 0 {
		return nil
	}
	switch v := r.Value(f).Addr().Interface().(type) {
	case interface{ setAll([]string) error }:
		err = v.setAll(texts)
	case *[]string:
		*v = texts
	case *bool:
		*v, err = strconv.ParseBool(texts[0])
	case *int64:
		*v, err = strconv.ParseInt(texts[0], 10, 64)
	default:
		r.Value(f).SetString(texts[0])
	}
	if _, plain := errors.AsType[*strconv.NumError](err); plain {
		return ops.Invalidf("%s cannot be %q", ops.Field(f.Key), text.Clip(texts[0], 60))
	}
	return err
}

// SetFrom fills the input from a query or a form. name says what each field is called there.
func (r Request) SetFrom(values url.Values, name func(Field) string) error {
	for _, f := range r.Fields {
		if f.IsFilter() {
			filter, err := ops.ParseFilter(values)
			if err != nil {
				return err
			}
			r.Value(f).Set(reflect.ValueOf(filter))
		} else if err := r.Set(f, values[name(f)]...); err != nil {
			return err
		}
	}
	return nil
}

// ID is an id, written in JSON as a string or as a whole number. As in a message, a number keeps its digits.
type ID string

var wholeNumber = regexp.MustCompile(`^-?\d+$`)

// UnmarshalJSON implements json.Unmarshaler.
func (id *ID) UnmarshalJSON(raw []byte) (err error) {
	switch {
	case jsontext.Value(raw).Kind() == 'n':
		raw = nil
	case !wholeNumber.Match(raw):
		raw, err = jsontext.AppendUnquote(nil, raw)
	}
	*id = ID(raw)
	return err
}

// Key is an identifier of a type.
type Key struct {
	Type   string `arg:"TYPE" json:"type"`
	System string `arg:"SYSTEM" json:"system"`
	Entity ID     `arg:"ENTITY" json:"entity"`
}

const keyArgs = "TYPE SYSTEM ENTITY"

func (k Key) key() ops.Key { return ops.Key{Type: k.Type, System: k.System, Entity: string(k.Entity)} }
