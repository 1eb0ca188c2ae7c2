package mapping

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format"
	"github.com/crosswalk/crosswalk/internal/format/jq"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/text"
)

// byProgram is Messages for a jq mapping. name is the record's if it has no message_id.
func (m *Mapping) byProgram(
	ctx context.Context, r format.Record, name string, headers map[string]string,
) (string, []*message.Parsed, error) {
	in, err := m.input(r, headers)
	if err != nil {
		return name, nil, err
	}
	var nameErr error
	if m.JQ.Name != nil {
		name, nameErr = m.runName(ctx, r, in)
	}
	if err := m.checkColumns(in.Value); err != nil {
		return name, nil, err
	}
	results, absent, err := m.run(ctx, &m.JQ.Program, "jq", in)
	switch {
	case err != nil:
		return name, nil, err
	case len(results) == 0:
		return name, nil, nil // A record that the program leaves out needs no name.
	case nameErr != nil:
		return "", nil, nameErr
	}
	lackErr := m.leaveOut(r, results, absent)
	messages, err := m.messagesOf(name, results)
	if err = cmp.Or(err, lackErr); err != nil {
		return name, nil, err
	}
	return name, messages, nil
}

func (m *Mapping) input(r format.Record, headers map[string]string) (jq.Input, error) {
	v, err := jq.Decode(r.JSON, m.rules.MaxDepth)
	if err != nil {
		// This is slower, and says where the fault is.
		_, placed := m.rules.WellFormed(r.JSON)
		return jq.Input{}, cmp.Or(placed, err)
	}
	if m.Format.HasRows() {
		for _, row := range jq.List(v) {
			cells, _ := row.(object)
			respell(cells, m.columns)
		}
	}
	if len(m.uses) > 0 {
		if err := reshape(v, m.uses); err != nil {
			return jq.Input{}, err
		}
	}
	variable := make(object, len(headers))
	for name, value := range headers {
		variable[name] = value
	}
	return jq.Input{Value: v, Bytes: len(r.JSON), Variables: []jq.Value{variable}}, nil
}

// checkColumns refuses a row that lacks a column. To the program that would be null, which clears a value.
func (m *Mapping) checkColumns(record jq.Value) error {
	for _, column := range m.JQ.Columns {
		if _, ok := firstRow(record)[column]; !ok {
			return fmt.Errorf("the file has no column %s, which the mapping's jq reads; if it may be missing, write (.%q // null)",
				column, column)
		}
	}
	if !m.Format.HasRows() {
		return nil
	}
	// A column that may be missing may also be mistyped.
	var lacks []lack
	row := firstRow(record)
	for _, column := range m.JQ.Reads {
		if _, ok := row[column]; !ok {
			lacks = append(lacks, lack{field: column, beside: slices.Sorted(maps.Keys(row))})
		}
	}
	return m.checkLacks(format.Record{}, lacks, false)
}

func firstRow(record jq.Value) object {
	if rows, ok := record.([]jq.Value); ok && len(rows) > 0 {
		record = rows[0]
	}
	row, _ := record.(object)
	return row
}

func (m *Mapping) run(ctx context.Context, p *config.Program, key string, in jq.Input) ([]jq.Value, jq.Absences, error) {
	results, absent, err := p.Code.RunNoting(ctx, in)
	if _, own := errors.AsType[*jq.Error](err); own {
		return nil, nil, fmt.Errorf("the mapping's %s, on line %d of the configuration: %w", key, p.Line(err), err)
	}
	return results, absent, err
}

func (m *Mapping) runName(ctx context.Context, r format.Record, in jq.Input) (string, error) {
	results, _, err := m.run(ctx, m.JQ.Name, "message_id", in)
	switch {
	case err != nil:
		return "", err
	case len(results) > 1:
		return "", fmt.Errorf("the mapping's message_id gives %d values, and must give one", len(results))
	case len(results) == 0:
		return m.nameOf(r, nil)
	}
	return m.nameOf(r, results[0])
}

func (m *Mapping) messagesOf(record string, results []jq.Value) ([]*message.Parsed, error) {
	limit := max(m.rules.MaxRequestBytes, m.rules.MaxMessageBytes)
	messages, names, total := make([]*message.Parsed, len(results)), newNames(record, results), 0
	for i, result := range results {
		envelope, err := m.envelope(result, names)
		size := 0
		if err == nil {
			messages[i], size, err = m.parse(envelope)
		}
		if err != nil {
			return nil, fmt.Errorf("the mapping's %s: %w", describeResult(i, result), err)
		}
		total += size
		if total > limit {
			return nil, fmt.Errorf("the record's messages are over the limit of %d bytes (CROSSWALK_MAX_REQUEST_BYTES)", limit)
		}
	}
	return messages, nil
}

func describeResult(i int, result jq.Value) string {
	members, _ := result.(object)
	if typ, ok := members[spelling(members, "Type")].(string); ok {
		return fmt.Sprintf("message %d, of type %s", i+1, text.Clip(typ, 60))
	}
	return fmt.Sprintf("message %d", i+1)
}
