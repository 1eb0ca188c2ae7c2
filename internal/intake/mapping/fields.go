package mapping

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format"
	"github.com/crosswalk/crosswalk/internal/format/jq"
	"github.com/crosswalk/crosswalk/internal/format/jsonpath"
	"github.com/crosswalk/crosswalk/internal/message"
)

// byFields is Messages for a mapping that lists its fields. name is the record's if it has no message_id.
func (m *Mapping) byFields(in format.Record, name string) (string, []*message.Parsed, error) {
	r := &reading{Mapping: m}
	name, messages, err := r.messages(in, name)
	if r.fault != nil {
		return name, nil, r.fault
	}
	return name, messages, err
}

func (m *reading) messages(in format.Record, name string) (string, []*message.Parsed, error) {
	r, whole, err := m.open(in)
	if err != nil {
		return name, nil, err
	}
	if m.MessageID != "" {
		if name, err = m.nameOf(in, m.scalar(r(string(m.MessageID)))); err != nil {
			return "", nil, err
		}
	}
	envelope := object{"MessageID": name, "Source": string(m.Source), "Type": m.Type, "Operation": m.operation(r)}
	if envelope["Id"], err = m.subject(r, whole); err != nil {
		return name, nil, err
	}
	if err := m.addOrder(envelope, r); err != nil {
		return name, nil, err
	}
	if envelope["Refs"], err = m.refs(r); err != nil {
		return name, nil, err
	}
	if envelope["Data"], err = m.data(r, whole); err != nil {
		return name, nil, err
	}
	if !m.carriesNoValues(envelope) {
		if err := m.checkFields(in); err != nil {
			return name, nil, err
		}
	}
	parsed, _, err := m.parse(envelope)
	if err != nil {
		return name, nil, err
	}
	return name, []*message.Parsed{parsed}, nil
}

func (m *Mapping) operation(r record) string {
	for field, value := range m.DeleteIf {
		if v := r(field); v != nil && strings.EqualFold(m.text(v), string(value)) {
			return string(message.Delete)
		}
	}
	return string(m.Operation)
}

func (m *Mapping) text(v *jsonpath.Node) string {
	if s, ok := m.scalar(v).(string); ok {
		return s
	}
	return v.Text()
}

// subject returns the message's Id.
func (m *reading) subject(r record, whole jsontext.Value) (jq.Value, error) {
	ids, err := m.identifiers(r, m.IDs)
	if err != nil {
		return nil, err
	}
	var fields []string
	var unfit error
	for _, id := range ids {
		field := string(m.IDs[id.SystemID])
		fields = append(fields, field)
		if !m.names(id) {
			continue
		}
		err := m.rules.CheckWord(normal(id))
		if err == nil {
			return ids.value(), nil
		}
		unfit = fmt.Errorf("the record has no identifier: in %s, %w", field, err)
	}
	if unfit != nil {
		return nil, unfit
	}
	return nil, fmt.Errorf("the record has no identifier: %s is missing, empty or a placeholder%s",
		strings.Join(fields, " or "), m.pageHint(whole))
}

// pageHint points at a list of records that has been taken for one.
func (m *reading) pageHint(whole jsontext.Value) string {
	decoded, _ := jq.Decode(whole, m.rules.MaxDepth) // A row has no JSON here, and needs no hint.
	page, _ := decoded.(object)
	for _, name := range slices.Sorted(maps.Keys(page)) {
		for i, entry := range jsonpath.New(whole).Get(strings.ReplaceAll(name, ".", `\.`)).Entries() {
			ids, _ := m.identifiers(m.byPath(entry), m.IDs)
			if i == 0 && slices.ContainsFunc(ids, m.names) {
				return fmt.Sprintf("; if the records are the entries of %s, set the mapping's records to that", name)
			}
		}
	}
	return ""
}

func (m *Mapping) identifiers(r record, fields map[string]config.MappedField) (ids identifiers, err error) {
	for _, system := range slices.Sorted(maps.Keys(fields)) {
		entity, err := m.id(system, m.scalar(r(string(fields[system]))))
		if err != nil {
			return nil, fmt.Errorf("%s %w", fields[system], err)
		}
		ids = append(ids, message.Identifier{SystemID: system, EntityID: entity})
	}
	return ids, nil
}

// addOrder sets Version and Time. A version that is a time stamp is the time.
func (m *Mapping) addOrder(envelope object, r record) error {
	timeField := m.Time
	if m.Version != "" {
		version, err := key(m.scalar(r(string(m.Version))))
		if err != nil {
			return fmt.Errorf("%s %w", m.Version, err)
		}
		_, err = strconv.ParseInt(version, 10, 64)
		switch {
		case version == "":
		case err == nil:
			envelope["Version"] = version
		case m.Time == "" && strings.Contains(version, ":"):
			timeField = m.Version
		default:
			return fmt.Errorf("%s is %q, and a version must be an integer; for a date or time, use the key time", m.Version, version)
		}
	}
	if timeField == "" {
		return nil
	}
	at, err := m.convert(m.scalar(r(string(timeField))), config.Time)
	if err != nil {
		return fmt.Errorf("%s %w", timeField, err)
	}
	if at != nil {
		envelope["Time"] = at
	}
	return nil
}

func (m *reading) refs(r record) (object, error) {
	refs := object{}
	for _, name := range slices.Sorted(maps.Keys(m.Refs)) {
		ref := m.Refs[name]
		entries, sent, err := m.entries(r, ref)
		if err != nil {
			return nil, fmt.Errorf("the reference %s: %w", name, err)
		}
		if !sent {
			continue
		}
		list := []jq.Value{}
		for _, entry := range entries {
			ids, err := m.identifiers(entry, ref.IDs)
			if err != nil {
				return nil, err
			}
			list = append(list, object{"Type": cmp.Or(ref.Type, name), "Id": ids.value()})
		}
		refs[name] = list
		if ref.Each == "" && ref.Split == "" {
			refs[name] = list[0]
		}
	}
	return refs, nil
}

// entries returns a record for each reference under one name, and whether the sender said anything about it.
func (m *reading) entries(r record, ref config.MappedRef) (all []record, sent bool, err error) {
	if ref.Each != "" {
		return m.each(r, string(ref.Each))
	}
	for _, field := range ref.IDs {
		v := r(string(field))
		switch {
		case v == nil:
		case ref.Split == "":
			return []record{r}, true, nil
		case v.Null() || v.Kind() == 'f':
			return nil, true, nil
		case v.Kind() == '[':
			return nil, false, fmt.Errorf("%s is a list, so read it with each instead of split", field)
		default:
			for part := range strings.SplitSeq(m.text(v), string(ref.Split)) {
				quoted, _ := jsontext.AppendQuote(nil, part) // Readers have checked that it is UTF-8.
				all = append(all, func(string) *jsonpath.Node { return jsonpath.New(quoted) })
			}
			return all, true, nil
		}
	}
	return nil, false, nil
}

func (m *reading) each(r record, field string) (all []record, sent bool, err error) {
	path := field
	if m.Format == config.XML {
		path += "." + entriesKey
	}
	list := r(path)
	switch {
	case list == nil:
		return nil, false, nil
	case list.Null() || list.Kind() == 'f':
		return nil, true, nil
	case list.Kind() != '[':
		return nil, false, errors.New(field + " must be a list")
	}
	for _, entry := range list.Entries() {
		all = append(all, m.byPath(entry))
	}
	return all, true, nil
}

func (m *Mapping) data(r record, whole jsontext.Value) (jq.Value, error) {
	if len(m.Data) == 0 {
		return m.copied(whole), nil
	}
	var root jsonpath.Tree
	for _, path := range slices.Sorted(maps.Keys(m.Data)) {
		from := m.Data[path]
		v := r(string(from.From))
		if v == nil {
			continue
		}
		value := m.copied(v.Value)
		if from.As != "" {
			var err error
			if value, err = m.convert(m.scalar(v), from.As); err != nil {
				return nil, fmt.Errorf("%s %w", from.From, err)
			}
		}
		if value == nil && m.SkipEmpty {
			continue
		}
		raw, err := m.encode(value)
		if err != nil {
			return nil, err
		}
		root.Set(path, raw)
	}
	raw, err := root.MarshalJSON()
	return jsontext.Value(raw), err
}

// copied returns a part of the record as it goes into Data.
func (m *Mapping) copied(raw jsontext.Value) jq.Value {
	switch {
	case raw == nil:
		return nil
	case !m.SkipEmpty || raw.Kind() != '{':
		return raw
	}
	decoded, _ := jq.Decode(raw, m.rules.MaxDepth) // The record is well formed.
	return withoutEmpty(decoded)
}
