package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/goccy/go-yaml/ast"

	"github.com/crosswalk/crosswalk/internal/format/jsonpath"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/text"
)

// Alike says how a type's look-alikes are found. docs/choose/look-alikes.md describes it.
type Alike struct {
	// Fields is keyed by paths in Data.
	Fields map[string]FieldKind `yaml:"fields"`
	// Join merges the sure ones unasked.
	Join bool `yaml:"join"`
	// Distinct lists the systems of which two ids are never one thing.
	Distinct Names `yaml:"distinct"`
}

// FieldKind says what a field holds, and so which slips it knows.
type FieldKind string

// The kinds.
const (
	GivenName    FieldKind = "given_name"
	FamilyName   FieldKind = "family_name"
	Person       FieldKind = "person"
	Organization FieldKind = "organization"
	Street       FieldKind = "street"
	Place        FieldKind = "place"
	Postcode     FieldKind = "postcode"
	Day          FieldKind = "date"
	Email        FieldKind = "email"
	Phone        FieldKind = "phone"
	Code         FieldKind = "code"
	FreeText     FieldKind = "text"
)

// UnmarshalYAML implements yaml.NodeUnmarshaler.
func (k *FieldKind) UnmarshalYAML(node ast.Node) error {
	return oneOf(node, k, GivenName, FamilyName, Person, Organization, Street, Place, Postcode, Day, Email, Phone, Code, FreeText)
}

// Systems returns Distinct as identifiers have them.
func (a *Alike) Systems() (systems []string) {
	for _, name := range a.Distinct {
		systems = append(systems, message.Normalize(name))
	}
	return systems
}

// checkAlike refuses a path that no object of the type can have. line gives that of a path.
func (f *File) checkAlike(typ string, line func(path string) int) (err error) {
	t := f.Types[typ]
	switch {
	case t.Alike == nil:
		return nil
	case len(t.Alike.Fields) == 0:
		return errors.New("alike needs fields")
	case t.Webhook != nil && !f.Chooses(typ):
		return errors.New("alike needs the objects' values, which for a webhook only choose keeps")
	}
	known := f.pathsOf(typ)
	for _, path := range slices.Sorted(maps.Keys(t.Alike.Fields)) {
		fits := func(other string) bool { return Overlap(other, path) }
		// Without a table, messages may bring any field. One that is nearly a mapping's is a slip.
		slip := slices.ContainsFunc(known, func(other string) bool { return text.Mistyped(other, path) })
		if slices.Contains(jsonpath.Split(path), "") || !slices.ContainsFunc(known, fits) && (t.Table != nil || slip) {
			err = errors.Join(err, &fault{line: line(path), text: fmt.Sprintf("alike has the field %q, and the type has %s", path, text.List(known, 20))})
		}
	}
	return err
}

// pathsOf returns those in Data that a type's table has or, without one, that its mappings by fields give.
func (f *File) pathsOf(typ string) (paths []string) {
	if t := f.Types[typ].Table; t != nil {
		for _, field := range t.Fields() {
			if field.Ref == "" {
				paths = append(paths, field.From(""))
			}
		}
	}
	for _, m := range f.Mappings {
		if m.Type == typ && f.Types[typ].Table == nil {
			paths = slices.AppendSeq(paths, maps.Keys(m.Data))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(paths)))
}

// AlikeTypes returns those that have alike. It is never nil.
func (f *File) AlikeTypes() []string {
	return slices.DeleteFunc(append([]string{}, slices.Sorted(maps.Keys(f.Types))...), func(typ string) bool { return f.Types[typ].Alike == nil })
}
