package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"github.com/crosswalk/crosswalk/internal/format/jsonpath"
	"github.com/crosswalk/crosswalk/internal/format/notation"
	"github.com/crosswalk/crosswalk/internal/message"
)

// Mapping makes messages of a sender's own records. docs/connect/mappings.md describes it.
// It has either a jq program or fields, each of which is a column or a path.
type Mapping struct {
	// Partial says that its complete exports have only a part of what the source has of their type.
	Partial bool `yaml:"partial"`
	Reader  `yaml:",inline"`

	JQ *MappingProgram `yaml:"jq"`

	Source    Text      `yaml:"source"`
	Type      string    `yaml:"type"`
	Operation Operation `yaml:"operation"`
	// DeleteIf makes a delete of each record in which one of these fields has the given value.
	DeleteIf map[string]Text `yaml:"delete_if"`

	// MessageID is a field or, beside JQ, a jq expression.
	MessageID Text        `yaml:"message_id"`
	Version   MappedField `yaml:"version"`
	Time      MappedField `yaml:"time"`
	// IDs gives each system's field.
	IDs  map[string]MappedField `yaml:"ids"`
	Refs map[string]MappedRef   `yaml:"refs"`
	Data map[string]MappedValue `yaml:"data"`

	// Decimal is "." or ",". DateFormat is written like DD.MM.YYYY.
	Decimal    Text `yaml:"decimal"`
	DateFormat Text `yaml:"date_format"`
	TimeZone   Zone `yaml:"time_zone"`
	// SkipEmpty leaves out what an empty cell, a null or an empty string would otherwise clear.
	SkipEmpty bool `yaml:"skip_empty"`
}

// MappedField is a column or a path.
type MappedField string

// UnmarshalYAML implements yaml.NodeUnmarshaler.
func (f *MappedField) UnmarshalYAML(node ast.Node) error {
	written, ok := spelling(node)
	if !ok {
		return fmt.Errorf("must be one field, not %s; to join fields, or choose among them, write the mapping in jq", shape(node))
	}
	*f = MappedField(written)
	return nil
}

// MappedRef is a reference, or with Each or Split a list of them.
type MappedRef struct {
	Type string                 `yaml:"type"`
	IDs  map[string]MappedField `yaml:"ids"`
	// Each is the JSON path of an array, within whose entries IDs are read.
	Each Text `yaml:"each"`
	// Split is the separator between several entity ids in one field.
	Split Text `yaml:"split"`
}

// MappedValue is a value of Data. Written as plain text, it is From.
type MappedValue struct {
	From Text `yaml:"from"`
	As   Kind `yaml:"as"`
}

// UnmarshalYAML implements yaml.InterfaceUnmarshaler.
func (v *MappedValue) UnmarshalYAML(unmarshal func(any) error) error {
	type longhand MappedValue
	if unmarshal(&v.From) == nil {
		return nil
	}
	return unmarshal((*longhand)(v))
}

// Kind is what a text is read as.
type Kind string

// The kinds. Without one, a value stays as it is.
const (
	Number  Kind = "number"
	Date    Kind = "date"
	Time    Kind = "time"
	Boolean Kind = "boolean"
	// Embedded is JSON inside a text.
	Embedded Kind = "json"
)

// UnmarshalYAML implements yaml.NodeUnmarshaler.
func (k *Kind) UnmarshalYAML(node ast.Node) error {
	return oneOf(node, k, Number, Date, Time, Boolean, Embedded)
}

// Operation is a message's operation.
type Operation message.Operation

// UnmarshalYAML implements yaml.NodeUnmarshaler.
func (o *Operation) UnmarshalYAML(node ast.Node) error {
	return oneOf(node, (*message.Operation)(o), message.Upsert, message.Update, message.Delete, message.Identify)
}

// Notation returns how the sender writes numbers and dates.
func (m *Mapping) Notation() notation.Notation {
	dates, _ := notation.ParseDateFormat(string(m.DateFormat)) // validate reports the error.
	return notation.Notation{Decimal: string(m.Decimal), Regional: true, Dates: dates, Zone: m.TimeZone.location}
}

// types returns those of the mapping's messages and their references, as far as they can be told without a record.
func (m *Mapping) types() []string {
	if m.JQ != nil {
		return m.JQ.types()
	}
	types := []string{m.Type}
	for name, r := range m.Refs {
		types = append(types, cmp.Or(r.Type, name))
	}
	return types
}

// validate also compiles the mapping's programs. idLine is that of its message_id.
func (m *Mapping) validate(idLine int) error {
	if m.Decimal != "" && m.Decimal != "." && m.Decimal != "," {
		return errors.New(`decimal must be "." or ","`)
	}
	if _, err := notation.ParseDateFormat(string(m.DateFormat)); err != nil {
		return err
	}
	if m.JQ != nil {
		return errors.Join(m.validateJQ(), m.compile(idLine))
	}
	return m.validateFields()
}

func (m *Mapping) validateFields() error {
	switch {
	case m.Format == "" || m.Source == "" || m.Type == "" || len(m.IDs) == 0:
		return errors.New("needs a format, a source, a type and ids, or jq in the place of the last two")
	case m.GroupBy != "":
		return errors.New("group_by makes a list of rows, which only a mapping with jq can read")
	}
	for name, r := range m.Refs {
		switch {
		case len(r.IDs) == 0:
			return fmt.Errorf("the reference %s needs ids", name)
		case r.Each != "" && (m.Format.HasRows() || r.Split != ""):
			return fmt.Errorf("the reference %s has each, which is for JSON and XML and does not go with split", name)
		case r.Split != "" && len(r.IDs) > 1:
			return fmt.Errorf("the reference %s has split, which takes one system", name)
		}
	}
	for key, v := range m.Data {
		if v.From == "" {
			return fmt.Errorf("the data key %s needs a field to come from", key)
		}
		for other := range m.Data {
			if strings.HasPrefix(other, key+".") {
				return fmt.Errorf("the data key %s lies inside %s", other, key)
			}
		}
	}
	return nil
}

// Notes names what is written in the mapping and does not do what it seems to.
// They are no errors, since anchors share settings among mappings that need only some of them.
func (m *Mapping) Notes() (notes []string) {
	reads := map[Kind]bool{Time: m.Time != "" || m.Version != ""}
	for _, key := range slices.Sorted(maps.Keys(m.Data)) {
		reads[m.Data[key].As] = true
		if slices.Contains(jsonpath.Split(key), "0") {
			notes = append(notes, "the data key "+key+" makes an object, not a list; for a list, use jq, with group_by for rows")
		}
	}
	if m.JQ != nil {
		reads[Number], reads[Time] = m.JQ.calls("number", "scale"), m.JQ.calls("date", "time") || m.JQ.hasKey("Time")
	}
	for _, s := range []struct {
		key, kind string
		set, used bool
	}{
		{"decimal", "a number", m.Decimal != "", reads[Number]},
		{"date_format", "a date or time", m.DateFormat != "", reads[Date] || reads[Time]},
		{"time_zone", "a date or time", m.TimeZone.location != nil, reads[Date] || reads[Time]},
	} {
		if s.set && !s.used {
			notes = append(notes, fmt.Sprintf("%s has no effect, since the mapping reads no value as %s", s.key, s.kind))
		}
	}
	return notes
}
