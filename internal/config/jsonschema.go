package config

import (
	"encoding/json"
	"errors"
	"reflect"

	"github.com/goccy/go-yaml"
)

// jsonSchema has the keywords of JSON Schema that the file needs.
type jsonSchema struct {
	Schema     string                 `json:"$schema,omitempty"`
	Title      string                 `json:"title,omitempty"`
	Ref        string                 `json:"$ref,omitempty"`
	Type       []string               `json:"type,omitempty"`
	Enum       []string               `json:"enum,omitempty"`
	AnyOf      []*jsonSchema          `json:"anyOf,omitempty"`
	Items      *jsonSchema            `json:"items,omitempty"`
	Properties map[string]*jsonSchema `json:"properties,omitempty"`
	Patterns   map[string]*jsonSchema `json:"patternProperties,omitempty"`
	Others     *bool                  `json:"additionalProperties,omitempty"`
	Defined    definitions            `json:"definitions,omitempty"`
}

type definitions map[string]*jsonSchema

// JSONSchema describes the file's keys and the shapes of their values, for an editor.
func JSONSchema() ([]byte, error) {
	defined := definitions{}
	s := defined.ofKind(reflect.TypeFor[File]())
	s.Schema, s.Title, s.Defined = "http://json-schema.org/draft-07/schema#", "Crosswalk's configuration", defined
	s.Patterns = map[string]*jsonSchema{"^x-": {}}
	raw, err := json.MarshalIndent(s, "", " ")
	return append(raw, '\n'), err
}

// scalar takes all three, since a value is read as it was typed.
func scalar() *jsonSchema { return &jsonSchema{Type: []string{"string", "number", "boolean"}} }

// of asks a type that reads itself what it takes, so that the schema cannot drift from the decoder.
func (d definitions) of(t reflect.Type) *jsonSchema {
	if t.Kind() == reflect.Pointer {
		return d.of(t.Elem())
	}
	switch custom := reflect.New(t).Interface().(type) {
	case *Count:
		return &jsonSchema{Type: []string{"integer"}}
	case *Rule:
		return &jsonSchema{AnyOf: []*jsonSchema{{Type: []string{"string"}}, {Type: []string{"array"}, Items: scalar()}}}
	case *Sources:
		one := d.of(t.Elem())
		return &jsonSchema{AnyOf: []*jsonSchema{one, {Type: []string{"array"}, Items: one}}}
	case *Index:
	case yaml.NodeUnmarshaler:
		if f, ok := errors.AsType[*fault](custom.UnmarshalYAML((&Node{Shape: Single, Text: "?"}).syntax())); ok && f.choices != nil {
			return &jsonSchema{Enum: f.choices}
		}
		return scalar()
	case yaml.InterfaceUnmarshaler:
		s := &jsonSchema{}
		_ = custom.UnmarshalYAML(func(v any) error { // Each refusal has it offer its next shape.
			s.AnyOf = append(s.AnyOf, d.ofKind(reflect.TypeOf(v).Elem()))
			return errors.ErrUnsupported
		})
		return s
	}
	if t.Kind() != reflect.Struct {
		return d.ofKind(t)
	}
	if _, known := d[t.Name()]; !known {
		d[t.Name()] = nil // It may hold itself.
		d[t.Name()] = d.ofKind(t)
	}
	return &jsonSchema{Ref: "#/definitions/" + t.Name()}
}

func (d definitions) ofKind(t reflect.Type) *jsonSchema {
	switch t.Kind() {
	case reflect.Struct:
		s := &jsonSchema{Type: []string{"object", "null"}, Properties: map[string]*jsonSchema{}, Others: new(false)}
		for name, f := range keysOfStruct(t) {
			s.Properties[name] = d.of(f.Type)
		}
		return s
	case reflect.Map:
		return &jsonSchema{Type: []string{"object", "null"}, Patterns: map[string]*jsonSchema{"": d.of(t.Elem())}}
	case reflect.Slice:
		return &jsonSchema{Type: []string{"array", "null"}, Items: d.of(t.Elem())}
	case reflect.Bool:
		return &jsonSchema{Type: []string{"boolean"}}
	case reflect.String:
		return scalar()
	default:
		return &jsonSchema{Type: []string{"integer"}}
	}
}
