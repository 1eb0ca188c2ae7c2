package rig

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/queue"
)

// State is what a set of messages of one type comes to, free of local ids.
type State struct {
	Statuses map[string]queue.Status
	// Objects has a line for each: its identifiers, whether it is deleted, and the messages applied to it in order.
	Objects []string
}

// thing is an object or, until it is created, a tombstone.
type thing struct {
	created, deleted bool
	versions         map[string]int64
	applied          []string
}

// model applies messages one at a time, in memory. It shares no code with the product.
type model struct {
	things  map[string]*thing // By identifier.
	pending []message.Message
	state   State
}

// Model returns what the contract makes of messages of one type, whose references all arrive in the end.
func Model(messages []message.Message) State {
	m := &model{things: map[string]*thing{}, state: State{Statuses: map[string]queue.Status{}}}
	for _, msg := range messages {
		m.state.Statuses[msg.Name()] = queue.Waiting
		m.pending = append(m.pending, msg)
		// The oldest message that can move, moves.
		for i := 0; i < len(m.pending); i++ {
			if m.move(i) {
				i = -1
			}
		}
	}
	objects := map[*thing][]string{}
	for id, t := range m.things {
		if t.created {
			objects[t] = append(objects[t], id)
		}
	}
	for t, ids := range objects {
		m.state.Objects = append(m.state.Objects, describe(ids, t.deleted, t.applied))
	}
	slices.Sort(m.state.Objects)
	return m.state
}

func describe(ids []string, deleted bool, applied []string) string {
	return fmt.Sprintf("%s deleted=%t: %s", strings.Join(slices.Sorted(slices.Values(ids)), " "), deleted, strings.Join(applied, " "))
}

// reach returns the identifiers that a message can be met under, and its objects and tombstones.
func (m *model) reach(msg *message.Message) (ids map[string]bool, objects, tombstones []*thing) {
	ids = map[string]bool{}
	for _, id := range msg.ID {
		ids[id.String()] = true
		switch t := m.things[id.String()]; {
		case t == nil || slices.Contains(objects, t) || slices.Contains(tombstones, t):
		case t.created:
			objects = append(objects, t)
		default:
			tombstones = append(tombstones, t)
		}
	}
	for id, t := range m.things {
		if slices.Contains(objects, t) || slices.Contains(tombstones, t) {
			ids[id] = true
		}
	}
	return ids, objects, tombstones
}

func (m *model) move(i int) bool {
	msg := m.pending[i]
	ids, objects, tombstones := m.reach(&msg)
	end := func(status queue.Status) bool {
		m.state.Statuses[msg.Name()], m.pending = status, slices.Delete(m.pending, i, i+1)
		return true
	}
	// Whatever is still pending before it waits for a missing object.
	held := slices.ContainsFunc(m.pending[:i], func(earlier message.Message) bool {
		return slices.ContainsFunc(earlier.ID, func(id message.Identifier) bool { return ids[id.String()] })
	})
	if len(objects) > 1 {
		return end(queue.Failed)
	}
	t := &thing{versions: map[string]int64{}}
	if len(objects) == 1 {
		t = objects[0]
	}
	for _, old := range tombstones {
		for source, v := range old.versions {
			t.versions[source] = max(t.versions[source], v)
		}
	}
	learn := func() (learned bool) {
		for id := range maps.Keys(ids) {
			learned, m.things[id] = learned || m.things[id] != t, t
		}
		return learned
	}
	if t.created && learn() {
		return true
	}

	superseded := msg.Operation != message.Identify && msg.Version != nil && *msg.Version <= t.versions[msg.Source]
	switch {
	case held && (t.created || msg.Operation != message.Upsert):
		return false
	case superseded:
		learn()
		return end(queue.Superseded)
	case !t.created && (msg.Operation == message.Update || msg.Operation == message.Identify):
		return false
	case msg.Operation == message.Identify:
		return end(queue.Done)
	}
	learn()
	if msg.Version != nil {
		t.versions[msg.Source] = *msg.Version
	}
	if t.created = t.created || msg.Operation == message.Upsert; t.created {
		t.applied = append(t.applied, msg.Name())
		t.deleted = msg.Operation == message.Delete || t.deleted && msg.Operation == message.Update
	}
	return end(queue.Done)
}

// State reads from the database what Model predicts. The type's handler must be Counted.
func (s *Store) State(typ string, messages []message.Message) State {
	s.T.Helper()
	state := State{Statuses: map[string]queue.Status{}}
	for _, msg := range messages {
		state.Statuses[msg.Name()] = s.Entry(msg.Name()).Status
	}
	for _, id := range s.Texts(`select object_id from crosswalk.objects where type = $1`, typ) {
		state.Objects = append(state.Objects, describe(
			s.Texts(`select system_id || ':' || entity_id from crosswalk.identifiers where type = $1 and object_id = $2`, typ, id),
			s.Count(`crosswalk.documents where type = $1 and id = $2 and deleted`, typ, id) > 0,
			s.Texts(`select name from effects where object_id = $1 order by n`, id)))
	}
	slices.Sort(state.Objects)
	return state
}
