package choose

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/text"
)

// Tally counts what something would do to objects.
type Tally struct {
	New       int `json:"new"`
	Changed   int `json:"changed"`
	Unchanged int `json:"unchanged"`
	Deleted   int `json:"deleted"`
	// Restored counts the deleted objects that would come back.
	Restored int `json:"restored"`
	// Fields counts the changes of each field in the objects that are there already.
	Fields map[string]*FieldTally `json:"fields"`
}

// FieldTally counts the objects in which one field would change.
type FieldTally struct {
	Changes  int       `json:"changes"`
	Examples []Example `json:"examples"`
}

// Example is one of those.
type Example struct {
	// Object is its type and one of its identifiers.
	Object string          `json:"object"`
	From   json.RawMessage `json:"from"`
	To     json.RawMessage `json:"to"`
}

// The fates of an object.
const (
	Unchanged Fate = iota
	Changed
	Restored
	Deleted
	New
)

// Fate is what becomes of an object.
type Fate uint8

// Fate returns that of an object that exists, and its changes.
func (c *Choice) Fate(sent message.Operation, wasDeleted bool) (Fate, []FieldChange) {
	deleted := c.Operation(sent, !wasDeleted).Deletes(wasDeleted)
	changes := c.Changes(deleted, deleted)
	switch {
	case deleted && !wasDeleted:
		return Deleted, nil
	case wasDeleted && !deleted:
		return Restored, nil
	case len(changes) > 0:
		return Changed, changes
	}
	return Unchanged, nil
}

// Count adds to those that have a fate.
func (t *Tally) Count(f Fate, n int) {
	*[...]*int{Unchanged: &t.Unchanged, Changed: &t.Changed, Restored: &t.Restored, Deleted: &t.Deleted, New: &t.New}[f] += n
}

// Note adds a change of an object.
func (t *Tally) Note(object string, c FieldChange) {
	const examples, mostFields = 3, 1000
	if t.Fields == nil {
		t.Fields = map[string]*FieldTally{}
	}
	// Keys that are data themselves would otherwise have no end.
	if t.Fields[c.Field] == nil && len(t.Fields) >= mostFields {
		c.Field = "(others)"
	}
	f := cmp.Or(t.Fields[c.Field], &FieldTally{})
	if t.Fields[c.Field], f.Changes = f, f.Changes+1; len(f.Examples) < examples {
		f.Examples = append(f.Examples, Example{object, json.RawMessage(c.From), json.RawMessage(c.To)})
	}
}

// Lines puts the changes of the fields into words, the most frequent first.
func (t *Tally) Lines() (lines []string) {
	names := slices.SortedFunc(maps.Keys(t.Fields), func(a, b string) int {
		return cmp.Or(t.Fields[b].Changes-t.Fields[a].Changes, cmp.Compare(a, b))
	})
	for _, name := range names[:min(len(names), 50)] {
		lines = append(lines, fmt.Sprintf("%s: %s", name, text.Plural(t.Fields[name].Changes, "change")))
		for _, e := range t.Fields[name].Examples {
			lines = append(lines, fmt.Sprintf("  %s: %s -> %s", e.Object, text.Clip(string(e.From), 60), text.Clip(string(e.To), 60)))
		}
	}
	return lines
}
