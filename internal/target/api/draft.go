package api

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format/jq"
	"github.com/crosswalk/crosswalk/internal/target/held"
)

// draft is a create or an update, with the values that it takes to the target.
type draft struct {
	request
	sent held.Values
	// needed is false if the target holds it all already.
	needed bool
}

// drafting tries a body's program on other values than the object's, to see which part of the body comes of which.
type drafting struct {
	program *config.Program
	in      jq.Input
	ours    held.Values
	// want is the body for ours, and parts has its parts by their names.
	want  jq.Value
	parts held.Values
}

// draft makes a request for a record, which is nil if the body is to be sent whole.
func (s *state) draft(ctx context.Context, c *config.Call, r *record) (d draft, err error) {
	o := s.object()
	if d.request, err = render(ctx, c, o); err != nil {
		return d, err
	}
	t := drafting{program: c.Body, ours: s.values(), parts: held.Values{}}
	if t.in, err = o.input(); err != nil {
		return d, err
	}
	if t.want, err = jq.Decode([]byte(d.body), deepest); err != nil {
		return d, err
	}
	kept := t.split(ctx, c.Always)
	holds, differ := held.Values{}, map[string]bool{}
	if r != nil {
		holds = r.Holds()
		differ = t.differing(ctx, r)
		if r.Object != "" && r.Object != held.Digest(s.ObjectID) {
			t.addOwnID(ctx, differ)
		}
	}
	whole := r == nil || r.Program != "" && r.Program != held.Digest(c.Body.Source()) || r.Deleting
	if d.needed = whole || len(differ) > 0 || r.Unknown || r.Adopted && r.Program == ""; !d.needed {
		return d, nil
	}
	sources := t.sources(ctx, holds)
	for part := range t.parts {
		noted := slices.ContainsFunc(sources[part], func(name string) bool { _, has := holds[name]; return has })
		// What comes of no value, such as our id, is sent once.
		if whole || r.Unknown && !noted || r.Program == "" && len(sources[part]) == 0 && !held.Empty(t.parts[part]) && !kept[part] {
			differ[part] = true
		}
	}
	if d.needed = whole || len(differ) > 0; !d.needed {
		return d, nil
	}
	body := maps.Clone(t.parts)
	if _, isObject := t.want.(map[string]jq.Value); isObject && !whole && c.IsPartial() {
		maps.DeleteFunc(body, func(part string, _ jq.Value) bool { return !differ[part] && !kept[part] })
		d.body = held.Spell(body.Tree()[root])
	}
	d.sent = t.carried(body, sources)
	return d, nil
}

// root comes first in the name of each part of a body.
const root = "body"

func at(body jq.Value, part string) jq.Value {
	for _, key := range held.Path(part)[1:] {
		members, _ := body.(map[string]jq.Value)
		body = members[key]
	}
	return body
}

// split finds the parts of the body, and returns those that every update needs. A part is a member of the body or, if
// that only wraps one object, of that. Other objects stay whole, since many targets replace them whole.
func (t *drafting) split(ctx context.Context, always []string) (kept map[string]bool) {
	kept = map[string]bool{}
	for _, path := range always {
		kept[root+"."+path] = true
	}
	// What names the record or its version changes with those.
	in := t.in
	in.Value, in.Variables = with(in.Value, map[string]jq.Value{"id": standIn}), []jq.Value{nil, nil}
	other, err := yield(ctx, t.program, in)
	for name := root; name != ""; {
		members, isObject := at(t.want, name).(map[string]jq.Value)
		if !isObject {
			t.parts[name] = t.want
		}
		var rest []string
		for key, v := range members {
			part := name + "." + held.Name(key)
			_, inner := v.(map[string]jq.Value)
			kept[part] = kept[part] || err == nil && !inner && held.Spell(v) != held.Spell(at(other, part))
			if t.parts[part] = v; !kept[part] {
				rest = append(rest, part)
			}
		}
		if name = ""; len(rest) == 1 {
			if inner, _ := t.parts[rest[0]].(map[string]jq.Value); len(inner) > 0 {
				name = rest[0]
				delete(t.parts, name)
			}
		}
	}
	for part := range t.parts {
		kept[part] = kept[part] || slices.ContainsFunc(always, func(path string) bool { return strings.HasPrefix(root+"."+path, part+".") })
	}
	return kept
}

func with(object jq.Value, members map[string]jq.Value) jq.Value {
	all := maps.Clone(object.(map[string]jq.Value))
	maps.Copy(all, members)
	return all
}

// changed returns the parts that would be otherwise with some other values. It is not ok if the program refuses those.
func (t *drafting) changed(ctx context.Context, others ...held.Values) (parts []string, ok bool) {
	values := maps.Clone(t.ours)
	for _, some := range others {
		for name, v := range some {
			if _, isList := t.ours[name].([]jq.Value); isList && v == nil {
				v = []jq.Value{}
			}
			if !held.Same(v, t.ours[name]) {
				values[name] = v
			} else if ours, has := t.ours[name]; has {
				values[name] = ours
			}
		}
	}
	in, tree := t.in, values.Tree()
	in.Value = with(in.Value, map[string]jq.Value{held.Data: tree[held.Data], held.Refs: tree[held.Refs]})
	body, err := yield(ctx, t.program, in)
	for part, v := range t.parts {
		if err != nil || held.Spell(v) != held.Spell(at(body, part)) {
			parts = append(parts, part)
		}
	}
	return parts, err == nil
}

// differing returns the parts in which the target holds, or may hold, something else.
func (t *drafting) differing(ctx context.Context, r *record) map[string]bool {
	differ, holds, unnoted, standIns := map[string]bool{}, r.Holds(), held.Values{}, held.Values{}
	for name := range t.ours {
		if _, noted := holds[name]; !noted {
			unnoted[name], standIns[name] = nil, standIn
		}
	}
	for _, instead := range append(r.Instead(), nil) {
		parts, ok := t.changed(ctx, unnoted, holds, instead)
		if !ok {
			parts, _ = t.changed(ctx, standIns, holds, instead)
		}
		for _, part := range parts {
			differ[part] = true
		}
	}
	return differ
}

// addOwnID adds the parts that come of our id of the object.
func (t *drafting) addOwnID(ctx context.Context, differ map[string]bool) {
	other := *t
	other.in.Value = with(t.in.Value, map[string]jq.Value{"local_id": standIn})
	parts, _ := other.changed(ctx) // If the program refuses that id, any part may come of ours.
	for _, part := range parts {
		differ[part] = true
	}
}

// sources returns, for each part, the names of the values that it comes of.
func (t *drafting) sources(ctx context.Context, holds held.Values) map[string][]string {
	names, sources := maps.Clone(holds), map[string][]string{}
	maps.Copy(names, t.ours)
	for name := range names {
		// Each try that the program takes may show another use of the value.
		found, taken := map[string]bool{}, false
		for i, other := range []jq.Value{holds[name], nil, standIn} {
			if held.Same(other, t.ours[name]) || i == 1 && held.Empty(holds[name]) || i == 2 && taken {
				continue
			}
			parts, ok := t.changed(ctx, held.Values{name: other})
			if ok && !taken {
				clear(found)
			}
			for i := 0; i < len(parts) && (ok || !taken); i++ {
				found[parts[i]] = true
			}
			taken = taken || ok
		}
		for part := range found {
			sources[part] = append(sources[part], name)
		}
	}
	return sources
}

// carried returns the values that some parts take to the target.
func (t *drafting) carried(parts held.Values, sources map[string][]string) held.Values {
	sent, used := held.Values{}, slices.Concat(slices.Collect(maps.Values(sources))...)
	for part, v := range parts {
		for _, name := range sources[part] {
			sent[name] = t.ours[name]
		}
		// The target's mapping may bring a part back under that part's own name.
		path := held.Path(part)
		if _, inner := v.(map[string]jq.Value); !inner && len(path) > 1 && !slices.Contains(used, held.Name(held.Data, path[len(path)-1])) {
			sent[held.Name(held.Data, path[len(path)-1])] = v
		}
	}
	return sent
}
