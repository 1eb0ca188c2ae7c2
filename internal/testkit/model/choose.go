package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"pgregory.net/rapid"
)

// Exchange is sources that disagree about a few objects, and the rules that choose between them.
type Exchange struct {
	// Rules has lists of sources under "default", "deleted_by", the reference "boss", and paths in Data.
	Rules map[string][]string
	// Said holds each source's messages in its own order.
	Said map[string][]Statement
}

// Statement is one source's message about its record of an object.
type Statement struct {
	Source string
	// Object is 1 or 2. The record is known as SOURCE:OBJECT, and the object to all as K:OBJECT.
	Object, Time int
	Delete       bool
	// Values is keyed by paths and by "boss", which names another object. An empty one is null.
	Values map[string]string
}

var (
	sources = []string{"A", "B", "C"}
	paths   = []string{"name", "phone", "address.street", "address.city", "boss"}
)

// DrawExchange returns a random one. Times are few, so that they tie.
func DrawExchange(t *rapid.T) *Exchange {
	d := &drawer{t: t}
	e := &Exchange{Rules: map[string][]string{}, Said: map[string][]Statement{}}
	for _, key := range []string{"default", "deleted_by", "name", "address", "boss"} {
		rule := pick(t, key, nil, nil, []string{"*"}, []string{"B"}, []string{"C", "A"}, []string{"B", "*"}, []string{"*", "A"})
		if rule != nil && (key != "deleted_by" || !slices.Contains(rule, "*")) {
			e.Rules[key] = rule
		}
	}
	for _, source := range sources {
		for range rapid.IntRange(0, 6).Draw(t, "messages") {
			s := Statement{
				Source: source, Object: pick(t, "object", 1, 2), Time: pick(t, "time", 1, 2, 3, 4, 5),
				Delete: d.oneIn(6, "delete"), Values: map[string]string{},
			}
			for _, path := range paths {
				if d.oneIn(2, "sends") {
					s.Values[path] = pick(t, path, "1", "2", "")
				}
			}
			e.Said[source] = append(e.Said[source], s)
		}
	}
	return e
}

// Interleave returns all statements in a random order that keeps each source's own.
func (e *Exchange) Interleave(t *rapid.T) (all []Statement) {
	var turns []string
	for _, source := range sources {
		turns = append(turns, slices.Repeat([]string{source}, len(e.Said[source]))...)
	}
	next := map[string]int{}
	for _, source := range rapid.Permutation(turns).Draw(t, "turns") {
		all = append(all, e.Said[source][next[source]])
		next[source]++
	}
	return all
}

// Choose writes the rules as the configuration does.
func (e *Exchange) Choose() string {
	top, fields, refs := map[string]json.RawMessage{}, map[string][]string{}, map[string][]string{}
	for key, rule := range e.Rules {
		switch key {
		case "default", "deleted_by":
			top[key] = asJSON(rule)
		case "boss":
			refs[key] = rule
		default:
			fields[key] = rule
		}
	}
	top["fields"], top["refs"] = asJSON(fields), asJSON(refs)
	return string(asJSON(top))
}

func asJSON[T any](v T) json.RawMessage {
	raw, _ := json.Marshal(v) // Maps and lists of text.
	return raw
}

// Line writes a statement in the tests' notation. Its boss is an object of the type bosses.
func (s Statement) Line(id, typ, bosses string) string {
	line := fmt.Sprintf("%s/%s %s %[1]s:%[4]d K:%[4]d @%[5]d", s.Source, id, typ, s.Object, s.Time)
	if s.Delete {
		return line + " delete"
	}
	data, address := map[string]json.RawMessage{}, map[string]json.RawMessage{}
	for path, v := range s.Values {
		switch inner, nested := strings.CutPrefix(path, "address."); {
		case path == "boss" && v == "":
			line += " boss>" + bosses + "/K:"
		case path == "boss":
			line += " boss>" + bosses + "/K:" + v
		case nested:
			address[inner] = json.RawMessage(cmp.Or(v, "null"))
			data["address"] = asJSON(address)
		default:
			data[path] = json.RawMessage(cmp.Or(v, "null"))
		}
	}
	return line + " " + string(asJSON(data))
}

// record is what a source now says about an object.
type record struct {
	source  string
	deleted bool
	time    int
	values  map[string]string
	times   map[string]int
}

func (e *Exchange) records(object int) (all []*record) {
	for _, source := range sources {
		r := &record{source: source, values: map[string]string{}, times: map[string]int{}}
		for _, s := range slices.SortedStableFunc(slices.Values(e.Said[source]), func(a, b Statement) int { return a.Time - b.Time }) {
			if s.Object != object {
				continue
			}
			r.time, r.deleted = s.Time, s.Delete
			for path, v := range s.Values {
				if old, had := r.values[path]; !had || old != v {
					r.values[path], r.times[path] = v, s.Time
				}
			}
			if s.Delete {
				clear(r.values)
				clear(r.times)
			}
		}
		if r.time > 0 {
			all = append(all, r)
		}
	}
	return all
}

// Chosen returns an object's values, or nil if it is deleted or no source has spoken of it.
func (e *Exchange) Chosen(object int) map[string]string {
	records := e.records(object)
	deleters := e.Rules["deleted_by"]
	allGone := !slices.ContainsFunc(records, func(r *record) bool { return !r.deleted })
	made := slices.ContainsFunc(sources, func(source string) bool {
		return slices.ContainsFunc(e.Said[source], func(s Statement) bool { return s.Object == object && !s.Delete })
	})
	if !made || deleters == nil && allGone ||
		slices.ContainsFunc(records, func(r *record) bool { return r.deleted && slices.Contains(deleters, r.source) }) {
		return nil
	}
	chosen := map[string]string{}
	for _, path := range paths {
		key, _, _ := strings.Cut(path, ".")
		rule, whole := e.Rules[key], []string{path}
		switch {
		case rule == nil:
			rule = e.Rules["default"]
		case key == "address":
			whole = []string{"address.street", "address.city"}
		}
		if r := winner(records, rule, whole); r != nil && r.values[path] != "" {
			chosen[path] = r.values[path]
		}
	}
	return chosen
}

func winner(records []*record, rule, paths []string) *record {
	if rule == nil {
		rule = []string{"*"}
	}
	for _, entry := range rule {
		var best *record
		bestTime := 0
		for _, r := range records {
			has, time := false, 0
			for _, path := range paths {
				has, time = has || r.values[path] != "", max(time, r.times[path])
			}
			if has && time > bestTime && (r.source == entry || entry == "*" && !slices.Contains(rule, r.source)) {
				best, bestTime = r, time
			}
		}
		if best != nil {
			return best
		}
	}
	return nil
}
