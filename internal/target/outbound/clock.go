package outbound

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/format/jq"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/target/held"
)

// Without choose, two Crosswalks settle crossed edits value by value: each side keeps when a value has last changed,
// sends that along, and takes only what is newer than its own. So they end equal in whichever order messages come.

// clock has an entry for each value of an object, and one for alive.
type clock map[string]tick

type tick struct {
	Digest string `json:"d"`
	Micros int64  `json:"t"`
	// Shared is set for alive once another Crosswalk has spoken of the object.
	Shared bool `json:"s,omitzero"`
}

// alive names the value that says whether the object is.
const alive = "alive"

// lockClock returns nil for an object that has none yet.
func lockClock(ctx context.Context, tx pgx.Tx, typ, objectID string) (c clock, _ error) {
	var raw []byte
	err := tx.QueryRow(ctx, `
		insert into crosswalk.clocks as c values ($1, $2, 'null')
		on conflict (type, object_id) do update set clock = c.clock returning clock`, typ, objectID).Scan(&raw)
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(raw, &c)
	return c, err
}

func (c clock) save(b *pgx.Batch, typ, objectID string) error {
	raw, err := json.Marshal(c)
	b.Queue(`
		insert into crosswalk.clocks values ($1, $2, $3::text::json) on conflict (type, object_id) do update set clock = excluded.clock`,
		typ, objectID, string(raw))
	return err
}

func localRefs(refs map[string]handler.Links) map[string]jq.Value {
	all := map[string]jq.Value{}
	for name, links := range refs {
		ids := []jq.Value{}
		for _, ref := range links.Refs {
			ids = append(ids, ref.ID)
		}
		all[name] = ids
	}
	return all
}

// see takes in an object as it is, which is nil if it is deleted. With changed, what differs has changed just now.
func (c clock) see(shape *held.Shape, s *handler.Snapshot, changed bool) {
	now := held.Values{alive: s != nil}
	if s != nil {
		for name := range c {
			now[name] = nil
		}
		maps.Copy(now, shape.Values(s.Data, localRefs(s.Refs)))
		now[alive] = true
	}
	for name, v := range now {
		t, known := c[name]
		if digest := held.Digest(held.Spell(v)); digest != t.Digest && (known || !held.Empty(v)) {
			if t.Digest = digest; changed {
				t.Micros = max(t.Micros+1, time.Now().UnixMicro())
			}
			c[name] = t
		}
	}
}

// withdraw gives a message a null for each value that the object has had and now lacks. The receiver would otherwise keep it.
func (c clock) withdraw(m *message.Message) {
	none := held.Digest(held.Spell(nil))
	for name, t := range c {
		switch path := held.Path(name); {
		case t.Digest != none:
		case path[0] == held.Data && len(path) > 1:
			m.Data = withNull(m.Data, path[1:])
		case path[0] == held.Refs && len(m.Refs[path[1]].Items) == 0 && !m.Refs[path[1]].List:
			m.Refs[path[1]] = message.References{Items: []message.Reference{{}}}
		}
	}
}

// withNull returns JSON with a null at a path, unless something stands there or in the way.
func withNull(data []byte, path []string) []byte {
	if len(path) == 0 && len(data) == 0 {
		return []byte("null")
	}
	members := map[string]jsontext.Value{}
	if len(path) == 0 || len(data) > 0 && (jsontext.Value(data).Kind() != '{' || json.Unmarshal(data, &members) != nil) {
		return data
	}
	inner := withNull(members[path[0]], path[1:])
	if bytes.Equal(inner, members[path[0]]) {
		return data
	}
	members[path[0]] = inner
	data, _ = json.Marshal(members, json.Deterministic(true)) // They were JSON before.
	return data
}

// stamp returns a message's values with their times, as the one contribution of its source.
func (c clock) stamp(shape *held.Shape, m *message.Message) []message.Contribution {
	byTime := map[int64]held.Values{}
	refs := map[string]jq.Value{}
	for name := range m.Refs {
		refs[name] = nil
	}
	for name, v := range shape.Values(m.Data, refs) {
		at := max(c[name].Micros, 1)
		if byTime[at] == nil {
			byTime[at] = held.Values{}
		}
		byTime[at][name] = v
	}
	// A change without values says since when the object is alive, or deleted.
	own := message.Contribution{
		Source: m.Source, Record: m.ID[0], Deleted: m.Operation == message.Delete, Revision: time.Now().UnixMicro(),
		Changes: []message.Change{{Time: time.UnixMicro(max(c[alive].Micros, 1)).UTC()}},
	}
	for _, at := range slices.Sorted(maps.Keys(byTime)) {
		tree := byTime[at].Tree()
		change := message.Change{Time: time.UnixMicro(at).UTC(), Refs: map[string]message.References{}}
		if data, has := tree[held.Data]; has {
			if _, isObject := data.(map[string]jq.Value); !isObject {
				return nil
			}
			change.Data = []byte(held.Spell(data))
		}
		names, _ := tree[held.Refs].(map[string]jq.Value)
		for name := range names {
			change.Refs[name] = m.Refs[name]
		}
		own.Changes = append(own.Changes, change)
	}
	return []message.Contribution{own}
}
