// Package mapping makes messages of the records of senders that do not speak the envelope. It knows nothing of files.
package mapping

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format"
	"github.com/crosswalk/crosswalk/internal/format/debezium"
	"github.com/crosswalk/crosswalk/internal/format/jq"
	"github.com/crosswalk/crosswalk/internal/format/jsonpath"
	"github.com/crosswalk/crosswalk/internal/format/notation"
	"github.com/crosswalk/crosswalk/internal/message"
)

// Mapping is a named mapping, applied to one export. It is safe for concurrent use.
type Mapping struct {
	config.Mapping
	rules        message.Rules
	notation     notation.Notation
	name, export string
	// columns gives, for the folded name of each column that the mapping reads, its spellings in the mapping.
	columns map[string][]string
	// reads has each name in the mapping's paths, and uses what its program takes an XML element of that name for.
	reads map[string]bool
	uses  map[string]jq.Use

	// These are set in a copy for one change event.
	changedAt string
	deletes   bool
}

// New returns the named mapping. export names the records that have no message id of their own.
func New(cfg *config.Config, name, export string) (*Mapping, error) {
	c, ok := cfg.Mappings[name]
	switch {
	case !ok:
		return nil, fmt.Errorf("there is no mapping %q in the configuration, which has %v",
			name, slices.Sorted(maps.Keys(cfg.Mappings)))
	case c.MessageID == "" && export == "":
		return nil, fmt.Errorf("the mapping %s has no message_id, so give an export id that names this export and no other", name)
	}
	m := &Mapping{Mapping: c, rules: cfg.Rules(), notation: c.Notation(), name: name, export: export}
	m.reads = map[string]bool{}
	for _, field := range m.fields() {
		for _, name := range append(jsonpath.Split(field), field) {
			m.reads[name] = true
		}
	}
	if m.Format == config.XML && m.JQ != nil {
		m.uses = m.JQ.Uses
	}
	if m.Format.HasRows() {
		m.columns = map[string][]string{}
		for _, column := range m.fields() {
			m.columns[format.FoldColumn(column)] = append(m.columns[format.FoldColumn(column)], column)
		}
	}
	return m, nil
}

// Options says how to read the mapping's input.
func (m *Mapping) Options() format.Options {
	o := m.ReadOptions(m.rules.Limits)
	o.Likely = slices.Collect(maps.Keys(m.columns))
	for name := range m.reads {
		if strings.Contains(name, ":") {
			o.Prefixed = append(o.Prefixed, name)
		}
	}
	if m.JQ == nil && m.Format.HasRows() {
		o.Columns = m.fields()
	}
	return o
}

// Messages returns all of a record's messages, or none. headers has its names in lower case, and may be nil.
//
// name is the record's message id, without a source. It is given even with an error, if it is known. The one message of
// a mapping by fields has just that id, and those of a jq mapping have ids that begin with it.
func (m *Mapping) Messages(
	ctx context.Context, r format.Record, headers map[string]string,
) (name string, messages []*message.Parsed, err error) {
	if m.MessageID == "" && r.Number > 0 {
		name = m.place(r)
	}
	switch {
	case r.Err != nil:
		return name, nil, r.Err
	case m.Format == config.Debezium:
		return m.byChange(ctx, r, name, headers)
	case m.Format == config.JSON:
		r.JSON = debezium.WithoutUnavailable(r.JSON)
	}
	return m.byRecord(ctx, r, name, headers)
}

func (m *Mapping) byRecord(
	ctx context.Context, r format.Record, name string, headers map[string]string,
) (string, []*message.Parsed, error) {
	if m.JQ != nil {
		return m.byProgram(ctx, r, name, headers)
	}
	return m.byFields(r, name)
}

// ConflictHint returns what to add to the refusal of a repeat that has other content, or "".
func (m *Mapping) ConflictHint() string {
	if m.JQ != nil || len(m.Data) > 0 || m.Format.HasRows() {
		return ""
	}
	return fmt.Sprintf("; the mapping %s takes the whole record, so if the sender changes a part of it with each attempt, "+
		"list the fields that count under data", m.name)
}

// place names a record by where it stands, never by its content: a value that was changed back is news, not a duplicate.
func (m *Mapping) place(r format.Record) string {
	return fmt.Sprintf("%s:%s#%d", m.name, m.export, r.Number)
}

// nameOf returns a record's name, given the value of its message_id.
func (m *Mapping) nameOf(r format.Record, id jq.Value) (string, error) {
	name, err := m.id(string(m.Source), id)
	name = strings.TrimSpace(name)
	err = cmp.Or(err, m.rules.CheckText(name))
	switch {
	case err != nil:
		return "", fmt.Errorf("%s %w", m.MessageID, err)
	case name != "":
		return name, nil
	case m.export == "":
		return "", fmt.Errorf("%s is empty, and there is no export id to name the record by", m.MessageID)
	}
	return m.place(r), nil
}

// parse puts an envelope through the rules for every message, and says how large it was.
func (m *Mapping) parse(envelope object) (_ *message.Parsed, size int, _ error) {
	setDefault(envelope, "Time", m.changedAt)
	// The old row of a delete may have nothing but its key, and nulls for the rest.
	if m.deletes {
		envelope[spelling(envelope, "Operation")] = string(message.Delete)
		delete(envelope, spelling(envelope, "Data"))
		delete(envelope, spelling(envelope, "Refs"))
	}
	raw, err := m.encode(envelope)
	if err != nil {
		return nil, 0, err
	}
	parsed, err := m.rules.Parse(raw)
	return parsed, len(raw), err
}

func (m *Mapping) encode(v jq.Value) ([]byte, error) {
	raw, err := jq.Encode(v, m.rules.MaxMessageBytes)
	if errors.Is(err, jq.ErrTooLarge) {
		return nil, m.rules.TooLarge()
	}
	return raw, err
}

// Reads reports whether it reads a field of that name, in any letter case.
func (m *Mapping) Reads(field string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(m.reads)), func(name string) bool { return strings.EqualFold(name, field) })
}
