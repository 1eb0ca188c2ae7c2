package mapping

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format"
	"github.com/crosswalk/crosswalk/internal/format/jq"
	"github.com/crosswalk/crosswalk/internal/format/jsonpath"
)

// fields returns the columns or paths that the mapping reads. For a program, those are the keys that it names.
func (m *Mapping) fields() []string {
	if m.JQ != nil {
		return slices.Clone(m.JQ.Reads)
	}
	names := append(slices.Collect(maps.Keys(m.DeleteIf)), string(m.MessageID), string(m.Version), string(m.Time))
	for _, f := range m.IDs {
		names = append(names, string(f))
	}
	for _, r := range m.Refs {
		names = append(names, string(r.Each))
		for _, f := range r.IDs {
			names = append(names, string(f))
		}
	}
	for _, v := range m.Data {
		names = append(names, string(v.From))
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// respell gives a row's columns the mapping's spelling. To a program, one that is spelt otherwise would be null.
func respell[V any](row map[string]V, columns map[string][]string) {
	if hasAll(row, columns) {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(row)) {
		spellings := columns[format.FoldColumn(name)]
		moved := false
		for _, spelling := range spellings {
			if _, ok := row[spelling]; !ok {
				row[spelling], moved = row[name], true
			}
		}
		if moved && !slices.Contains(spellings, name) {
			delete(row, name)
		}
	}
}

func hasAll[V any](row map[string]V, columns map[string][]string) bool {
	for _, spellings := range columns {
		for _, spelling := range spellings {
			if _, ok := row[spelling]; !ok {
				return false
			}
		}
	}
	return true
}

// record returns a field's value, or nil if the record lacks it.
type record func(field string) *jsonpath.Node

var null = jsontext.Value("null")

// reading is one record under a mapping that lists its fields.
type reading struct {
	*Mapping
	// root is nil for a row.
	root *jsonpath.Node
	// fault is the first path that could not be followed.
	fault error
}

// open returns a record's fields, and its JSON if that is Data for a mapping that lists none.
func (m *reading) open(r format.Record) (_ record, whole jsontext.Value, err error) {
	if !m.Format.HasRows() {
		whole, err = m.rules.WellFormed(r.JSON)
		m.root = jsonpath.New(whole)
		return m.byPath(m.root), whole, err
	}
	var row map[string]jsontext.Value
	if err := json.Unmarshal(r.JSON, &row); err != nil {
		return nil, nil, err
	}
	respell(row, m.columns)
	return func(column string) *jsonpath.Node { return m.unlessSkipped(jsonpath.New(row[column])) }, nil, nil
}

func (m *reading) byPath(root *jsonpath.Node) record {
	return func(path string) *jsonpath.Node {
		if m.Format == config.XML {
			v, err := xmlAt(root, jsonpath.Split(path), string(m.Records))
			m.fault = cmp.Or(m.fault, err)
			return m.unlessSkipped(v)
		}
		if v := root.Get(path); v != nil {
			return m.unlessSkipped(v)
		}
		// Odoo writes a link as [7, "name"] and its removal as false.
		for above := path; strings.Contains(above, "."); {
			above = above[:strings.LastIndex(above, ".")]
			if v := root.Get(above); v != nil && slices.Contains([]string{`false`, `""`, `[]`}, string(v.Value)) {
				return m.unlessSkipped(jsonpath.New(null))
			}
		}
		return nil
	}
}

// checkFields is checkLacks for the fields of Data and Refs. A file with rows that lacks one has been refused.
func (m *reading) checkFields(in format.Record) error {
	if m.root == nil {
		return nil
	}
	var paths []string
	for _, key := range slices.Sorted(maps.Keys(m.Data)) {
		paths = append(paths, string(m.Data[key].From))
	}
	for _, name := range slices.Sorted(maps.Keys(m.Refs)) {
		if ref := m.Refs[name]; ref.Each != "" {
			paths = append(paths, string(ref.Each))
		} else {
			for _, system := range slices.Sorted(maps.Keys(ref.IDs)) {
				paths = append(paths, string(ref.IDs[system]))
			}
		}
	}
	var lacks []lack
	for _, path := range paths {
		if key, parent := m.root.Lacks(path); parent != nil && (m.Format != config.XML || !strings.ContainsAny(key, "#*") && strings.Trim(key, "0123456789") != "") {
			lacks = append(lacks, lack{field: key, beside: parent.Keys()})
		}
	}
	return m.checkLacks(in, lacks, len(m.Data) > 0 && len(lacks) == len(paths))
}

func (m *Mapping) unlessSkipped(v *jsonpath.Node) *jsonpath.Node {
	if m.SkipEmpty && v != nil && (v.Null() || v.Kind() == '"' && isEmpty(v.Text())) {
		return nil
	}
	return v
}

// scalar returns a field that should hold a single value.
func (m *Mapping) scalar(v *jsonpath.Node) jq.Value {
	switch {
	case v == nil:
		return nil
	case v.Kind() == '"':
		return v.Text()
	}
	decoded, _ := jq.Decode(v.Value, m.rules.MaxDepth) // The record is well formed.
	return decoded
}
