package choose

import (
	"bytes"
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Cause is the message behind a change.
type Cause struct {
	Message int64     `json:"message"`
	Source  string    `json:"source"`
	By      string    `json:"by,omitzero"`
	At      time.Time `json:"at"`
}

// The fields of the history that are no path in Data.
const (
	// DeletedField changes between false and true.
	DeletedField = "(deleted)"
	// RefField comes before the name of a reference, whose value is an object's id, or a list of those.
	RefField = "Refs."
)

// FieldChange is one value before and after. None is null.
type FieldChange struct {
	Field string         `json:"field"`
	From  jsontext.Value `json:"from"`
	To    jsontext.Value `json:"to"`
}

// event is a row of crosswalk.history.
type event struct {
	Cause
	changes []FieldChange
	refers  []int64
	creates bool
}

// Changes lists how the chosen values differ from those that the object has.
func (c *Choice) Changes(wasDeleted, deleted bool) (changes []FieldChange) {
	if !deleted {
		changes = between(*cmp.Or(c.before, &c.given), c.now, c.Refs, c.rules.table != nil)
	}
	if wasDeleted != deleted {
		from, to := jsontext.Value(strconv.FormatBool(wasDeleted)), jsontext.Value(strconv.FormatBool(deleted))
		changes = slices.Insert(changes, 0, FieldChange{DeletedField, from, to})
	}
	return changes
}

// between compares value by value. With loosely, 25 is "25.00", as it is to a column.
func between(old given, data *node, refs map[string]Links, loosely bool) (changes []FieldChange) {
	var walk func(path []string, from, to *node)
	walk = func(path []string, from, to *node) {
		if from != nil && string(from.Value) == string(unknown) {
			from = nil
		}
		if (from.isObject() || !from.hasValue()) && (to.isObject() || !to.hasValue()) {
			for _, key := range keysOf(from, to) {
				walk(append(slices.Clip(path), key), from.get(key), to.get(key))
			}
		} else if !sameLeaf(from, to) && (!loosely || !alike(from, to)) {
			changes = append(changes, FieldChange{writePath(path), orNull(from), orNull(to)})
		}
	}
	walk(nil, parseData(old.Data), data)
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		if from, to := old.Refs[name].value(), refs[name].value(); !bytes.Equal(from, to) {
			changes = append(changes, FieldChange{RefField + name, from, to})
		}
	}
	return changes
}

func orNull(n *node) jsontext.Value {
	if !n.hasValue() {
		return null
	}
	return n.json()
}

var plainNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?$`)

// alike reports whether a text spells the number or the boolean that a column has given back, or the other way round.
func alike(a, b *node) bool {
	if !a.hasValue() || !b.hasValue() || a.isObject() || b.isObject() || a.Value.Kind() == '"' && b.Value.Kind() == '"' {
		return false
	}
	text := func(n *node) string {
		t := strings.Trim(string(n.Value), `"`)
		if plainNumber.MatchString(t) && strings.Contains(t, ".") {
			return strings.TrimSuffix(strings.TrimRight(t, "0"), ".")
		}
		return t
	}
	return text(a) == text(b)
}

// value is a reference as the history shows it.
func (l Links) value() jsontext.Value {
	var ids []string
	for _, item := range l.Items {
		if item.ObjectID != "" && item.ObjectID != string(unknown) {
			ids = append(ids, item.ObjectID)
		}
	}
	if len(ids) == 0 {
		return null
	}
	raw, _ := json.Marshal(ids) // Texts can always be written.
	if !l.List {
		return raw[1 : len(raw)-1]
	}
	return raw
}

func (c *Choice) addEvent(by Cause, wasDeleted, deleted bool) {
	// Most objects never change, so their first values are not stored a second time.
	if c.stored == nil && c.given.Data == nil && c.given.Refs == nil && c.before == nil && !wasDeleted && !deleted {
		c.given.Born = &by
		return
	}
	changes := c.Changes(wasDeleted, deleted)
	if len(changes) > 0 {
		c.writeBorn()
		c.events = append(c.events, c.event(by, changes, cmp.Or(c.before, &c.given).Refs, c.Refs))
		c.given.Parted = nil
	}
	c.before = nil
}

// writeBorn gives the history's first entry a row, before the values that it stands for change.
func (s *State) writeBorn() {
	if s.given.Born != nil {
		s.events = append(s.events, s.born())
		s.given.Born = nil
	}
}

func (s *State) born() event {
	first := cmp.Or(s.before, &s.given)
	e := s.event(*s.given.Born, between(given{}, parseData(first.Data), first.Refs, false), first.Refs)
	e.creates = true
	return e
}

// event notes what an erasure will look for.
func (s *State) event(by Cause, changes []FieldChange, refs ...map[string]Links) event {
	e := event{Cause: by, changes: changes, refers: slices.Clone(s.given.Parted)}
	for _, change := range changes {
		name, isRef := strings.CutPrefix(change.Field, RefField)
		for i := 0; isRef && i < len(refs); i++ {
			for _, l := range refs[i][name].Items {
				if l.ObjectID != "" {
					e.refers = append(e.refers, referenceKey(l.Type, message.Identifier{SystemID: s.own, EntityID: message.Normalize(l.ObjectID)}))
				}
			}
		}
	}
	return e
}

// Part notes that identifiers leave the object. Its history has their values, which their erasure must find.
func (s *State) Part(b *pgx.Batch, leaving ...message.Identifier) {
	s.given.Parted = append(s.given.Parted, MarkHistory(b, s.Aliases.Type, s.ObjectID, leaving...)...)
}

// MarkHistory is Part for identifiers whose values have left already. It returns their keys.
func MarkHistory(b *pgx.Batch, typ, objectID string, leaving ...message.Identifier) []int64 {
	keys := referenceKeys(message.Reference{Type: typ, ID: leaving})
	b.Queue(`update crosswalk.history set refers = refers || $3::bigint[] where (type, object_id) = ($1, $2)`, typ, objectID, keys)
	return keys
}

// eventRows holds events as the columns that unnest takes.
type eventRows struct {
	types, objectIDs, sources, actors, changes, refers []string
	numbers                                            []int64
	times                                              []time.Time
	creates                                            []bool
}

func (r *eventRows) add(s *State) error {
	for _, e := range s.events {
		raw, err := json.Marshal(e.changes)
		if err != nil {
			return err
		}
		r.types, r.objectIDs, r.numbers = append(r.types, s.Aliases.Type), append(r.objectIDs, s.ObjectID), append(r.numbers, e.Message)
		r.sources, r.actors, r.times = append(r.sources, e.Source), append(r.actors, e.By), append(r.times, e.At)
		r.changes, r.refers, r.creates = append(r.changes, string(raw)), append(r.refers, pg.ArrayOf(e.refers)), append(r.creates, e.creates)
	}
	s.events = nil
	return nil
}

func (r *eventRows) write(b *pgx.Batch) {
	if len(r.types) > 0 {
		b.Queue(`
			insert into crosswalk.history (type, object_id, at, message, source, actor, changes, refers, creates)
			select type, object_id, at, message, source, actor, changes::json, nullif(refers, '{}')::bigint[], creates
			from unnest($1::text[], $2::text[], $3::timestamptz[], $4::bigint[], $5::text[], $6::text[], $7::text[], $8::text[], $9::boolean[])
				e(type, object_id, at, message, source, actor, changes, refers, creates)`,
			r.types, r.objectIDs, r.times, r.numbers, r.sources, r.actors, r.changes, r.refers, r.creates)
	}
}

// Alike reports whether two values are the same, as they would be to a column.
func Alike(a, b []byte) bool {
	wrap := func(v []byte) []byte { return []byte(`{"v":` + cmp.Or(string(v), "null") + `}`) }
	return len(between(given{Data: wrap(a)}, parseData(wrap(b)), nil, true)) == 0
}
