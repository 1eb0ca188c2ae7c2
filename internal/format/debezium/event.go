// Package debezium reads Debezium's change events in JSON. docs/connect/debezium.md describes them.
package debezium

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Change is what has become of one row.
type Change struct {
	// Op is Debezium's letter: c, u, d, or r for a snapshot's.
	Op, Table string
	// Row has the columns after the change or, for a delete, before it. Old has those before an update, if it tells them.
	Row, Old jsontext.Value
	// Source is the connector's account of where the change is from.
	Source jsontext.Value
	// Time is when the database made the change. It is zero if the event does not say.
	Time time.Time
}

// Deletes reports whether the row is gone.
func (c *Change) Deletes() bool { return c.Op == "d" }

type row = map[string]jsontext.Value

type event struct {
	Op            string
	Before, After row
	Source        jsontext.Value
	// Schema is that of the Payload, where Kafka Connect wraps an event in both.
	Schema  *Schema
	Payload jsontext.Value
	Others  row `json:",embed"` //nolint:staticcheck // The linter knows only the older JSON package.
}

var (
	anyCase    = json.MatchCaseInsensitiveNames(true)
	errNoEvent = errors.New("the record is no change event of Debezium's, which has op, before and after; " +
		"if the connector unwraps its events, use format: json")
)

// Read returns nil for a tombstone, a heartbeat, and whatever else is about no row. given describes the columns of
// events that come without a schema.
func Read(record []byte, given map[string]*Schema) (*Change, error) {
	var outer event
	if json.Unmarshal(record, &outer, anyCase) != nil {
		return nil, errNoEvent
	}
	e := outer
	if outer.Op == "" && outer.Payload != nil {
		if e = (event{}); json.Unmarshal(outer.Payload, &e, anyCase) != nil {
			return nil, errNoEvent
		}
	}
	columns := e.After
	switch e.Op {
	case "c", "r", "u":
	case "d":
		columns = e.Before
	case "t":
		return nil, errors.New("the table has been truncated, and the event does not say which rows it had; send a complete export of it")
	default:
		return nil, e.aboutNoRow()
	}
	if columns == nil {
		return nil, errors.New("the event has no row; for a delete, the table needs a primary key or a replica identity")
	}
	var source struct {
		Table  string
		Millis int64 `json:"ts_ms"`
	}
	if e.Source != nil && json.Unmarshal(e.Source, &source, anyCase) != nil {
		return nil, errNoEvent
	}
	c := &Change{Op: e.Op, Table: source.Table, Source: e.Source}
	if source.Millis > 0 {
		c.Time = time.UnixMilli(source.Millis).UTC()
	}
	schemas := given
	if after := outer.Schema.members()["after"]; after != nil {
		schemas = after.members()
	}
	var err, oldErr error
	if c.Row, err = decodeRow(columns, schemas); e.Op == "u" && e.Before != nil {
		c.Old, oldErr = decodeRow(e.Before, schemas)
	}
	return c, cmp.Or(err, oldErr)
}

// aboutNoRow refuses what is none of Debezium's other events either.
func (e *event) aboutNoRow() error {
	isHeartbeat := len(e.Others) == 0 || len(e.Others) == 1 && e.Others["ts_ms"] != nil
	isTransaction := e.Others["event_count"] != nil || e.Others["data_collections"] != nil
	if e.Op == "m" || e.Op == "" && e.After == nil && e.Before == nil && (isHeartbeat || isTransaction || e.Others["ddl"] != nil) {
		return nil
	}
	return errNoEvent
}

func decodeRow(columns row, schemas map[string]*Schema) (_ jsontext.Value, err error) {
	decoded := make(row, len(columns))
	for _, name := range slices.Sorted(maps.Keys(columns)) {
		if isUnavailable(columns[name]) {
			continue
		}
		if decoded[name], err = schemas[name].decode(columns[name]); err != nil {
			return nil, fmt.Errorf("the column %s %w", name, err)
		}
	}
	return json.Marshal(decoded, json.Deterministic(true))
}

// unavailable has what stands for a long value that an update has not changed: as text, as bytes, as a list of numbers, and as a UUID.
var unavailable = []string{
	`"__debezium_unavailable_value"`, `"X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="`,
	`[95,95,100,101,98,101,122,105,117,109,95,117,110,97,118,97,105,108,97,98,108,101,95,118,97,108,117,101]`,
	`["b68a35a7-17ad-35b3-af2a-ae46edb4545a"]`,
}

func isUnavailable(v jsontext.Value) bool {
	const shortest, longest = 30, 200
	if len(v) < shortest || len(v) > longest {
		return false
	}
	compact := string(bytes.Join(bytes.Fields(v), nil))
	text := unavailable[0]
	hstore, _ := jsontext.AppendQuote(nil, "{"+text+":"+text+"}") // It is UTF-8.
	return slices.Contains(unavailable, compact) || slices.Contains([]string{"[" + text + "]", "{" + text + ":" + text + "}", string(hstore)}, compact)
}

// WithoutUnavailable takes those values out of any JSON, so that a mapping which reads events by itself does not store one.
func WithoutUnavailable(record []byte) []byte {
	if !bytes.Contains(record, []byte("__debezium_unav")) && !bytes.Contains(record, []byte("X19kZWJleml1bV91")) {
		return record
	}
	return without(record, 4)
}

func without(v jsontext.Value, depth int) jsontext.Value {
	var members row
	if depth == 0 || v.Kind() != '{' || json.Unmarshal(v, &members) != nil {
		return v
	}
	for name, member := range members {
		if members[name] = without(member, depth-1); isUnavailable(member) {
			delete(members, name)
		}
	}
	raw, _ := json.Marshal(members, json.Deterministic(true)) // It has just been read.
	return raw
}
