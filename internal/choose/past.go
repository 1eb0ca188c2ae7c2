package choose

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/format/jsonpath"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Event is what one message has changed of an object.
type Event struct {
	Cause
	Changes []FieldChange
	// Creates means that there was no object before.
	Creates bool
}

// History returns the object's events since a time, oldest first.
func (s *State) History(ctx context.Context, db pg.DB, since time.Time) (events []Event, err error) {
	type row struct {
		Cause
		Changes []byte
		Creates bool
	}
	err = pg.Each(ctx, db, func(r row) error {
		events = append(events, Event{Cause: r.Cause, Creates: r.Creates})
		return json.Unmarshal(r.Changes, &events[len(events)-1].Changes)
	}, `select message, source, actor, at, changes, creates from crosswalk.history
		where (type, object_id) = ($1, $2) and at > $3 order by id`,
		s.Aliases.Type, s.ObjectID, since)
	if s.given.Born != nil && s.given.Born.At.After(since) {
		born := s.born()
		events = append(events, Event{born.Cause, born.changes, true})
	}
	return events, err
}

// Past is an object as it was.
type Past struct {
	Data jsontext.Value
	// Refs has an object's id, or a list of those, by the reference's name.
	Refs    map[string]jsontext.Value
	Deleted bool
}

// Before returns the object without some events, which are its last.
func (s *State) Before(events []Event, deleted bool) Past {
	past, data := Past{Refs: map[string]jsontext.Value{}, Deleted: deleted}, s.givenData()
	for name, links := range s.given.Refs {
		past.Refs[name] = links.value()
	}
	for _, e := range slices.Backward(events) {
		for _, change := range e.Changes {
			switch name, isRef := strings.CutPrefix(change.Field, RefField); {
			case change.Field == DeletedField:
				past.Deleted = change.From.Kind() == 't'
			case isRef:
				past.Refs[name] = change.From
			default:
				data.set(jsonpath.Split(change.Field), parseData(change.From))
			}
		}
	}
	maps.DeleteFunc(past.Refs, func(_ string, v jsontext.Value) bool { return v.Kind() == 'n' })
	past.Data = data.changed(func(leaf node) *node {
		if !leaf.hasValue() || string(leaf.Value) == string(unknown) {
			return nil
		}
		return &leaf
	}).json()
	return past
}

// Rename gives what is remembered of an object to its new id.
func Rename(b *pgx.Batch, typ, from, to string) {
	for _, table := range []string{"chosen", "history"} {
		b.Queue(`update crosswalk.`+table+` set object_id = $3 where (type, object_id) = ($1, $2)`, typ, from, to)
	}
}
