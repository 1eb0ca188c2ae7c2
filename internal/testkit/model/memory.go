package model

import (
	"cmp"
	"maps"
	"slices"

	"pgregory.net/rapid"
)

// Memory is all that has happened to some records. An object's values are worked out from that anew each time, so an
// undo is no more than leaving messages out. Which records share an object is for the id map to say.
type Memory struct {
	// Rules is nil without choose. It has lists of sources under "a", "default" and "deleted_by".
	Rules map[string][]string
	// KeepsDeleted says that a deleted object keeps its values, as a document does.
	KeepsDeleted bool

	Words []*Word
	// behind has, for a record or for an object's corrections, the merges that have dropped its object, latest first.
	behind map[string][]dropping
	clock  int
}

// Word is a message.
type Word struct {
	Name string
	// Record is written as "A:1". That of a correction is its object's id.
	Record string
	// Operation is upsert, update, delete, correct or release.
	Operation string
	Version   int
	// Values has nil for null.
	Values map[string]*string
	Undone bool

	turn int
}

type dropping struct {
	object string
	turn   int
}

// Fields are those that messages speak of.
var Fields = []string{"a", "b"}

// Hear adds a message.
func (m *Memory) Hear(w *Word) {
	m.clock++
	w.turn, m.Words = m.clock, append(m.Words, w)
}

// Merge notes that an object was dropped, with its records and the objects that had been merged into it.
func (m *Memory) Merge(dropped string, records []string) {
	if m.clock++; m.behind == nil {
		m.behind = map[string][]dropping{}
	}
	for _, r := range records {
		if len(m.counting(r)) > 0 {
			m.behind[r] = slices.Insert(m.behind[r], 0, dropping{dropped, m.clock})
		}
	}
}

// Unmerge takes that back for the records of the object that stood for both.
func (m *Memory) Unmerge(dropped string, records []string) {
	for _, r := range records {
		if i := slices.IndexFunc(m.behind[r], func(d dropping) bool { return d.object == dropped }); i >= 0 {
			m.behind[r] = slices.Delete(m.behind[r], i, i+1)
		}
	}
}

// Undo leaves messages out, or takes them in again.
func (m *Memory) Undo(words []*Word, undone bool) {
	for _, w := range words {
		w.Undone = undone
	}
	maps.DeleteFunc(m.behind, func(record string, _ []dropping) bool { return len(m.counting(record)) == 0 })
}

// Erase forgets records for good.
func (m *Memory) Erase(records []string) {
	m.Words = slices.DeleteFunc(m.Words, func(w *Word) bool { return slices.Contains(records, w.Record) })
}

// counting returns a record's messages in the order of their Versions. One without goes where it came.
func (m *Memory) counting(record string) (ordered []*Word) {
	for _, w := range m.Words {
		if w.Record != record || w.Undone {
			continue
		}
		at := slices.IndexFunc(ordered, func(o *Word) bool { return w.Version > 0 && o.Version >= w.Version })
		if at < 0 {
			at = len(ordered)
		}
		ordered = slices.Insert(ordered, at, w)
	}
	return ordered
}

// claim is what one record says of one field.
type claim struct {
	record string
	value  *string
	// said is the turn of the last message that has said it, or 0 for a null that has cleared nothing. changed is that of the first.
	said, changed int
	gone          bool
}

// account is what a record's messages come to.
type account struct {
	claims            map[string]claim
	deleted           bool
	upserted, removed int
}

func (m *Memory) account(record string) account {
	a := account{claims: map[string]claim{}}
	for _, w := range m.counting(record) {
		for field, v := range w.Values {
			old, had := a.claims[field]
			had = had && !old.gone
			c := claim{record: record, value: v, said: w.turn, changed: w.turn}
			switch {
			case w.Operation == "release":
				delete(a.claims, field)
				continue
			case had && v == nil && old.value == nil:
				c = old
			case v == nil && (!had || old.value == nil) && w.Operation != "correct":
				c.said = 0
			case had && v != nil && old.value != nil && *v == *old.value:
				c.changed = min(c.changed, old.changed)
			}
			a.claims[field] = c
		}
		switch w.Operation {
		case "upsert":
			a.deleted, a.upserted = false, w.turn
		case "delete":
			a.deleted, a.removed = true, w.turn
		}
		for field, c := range a.claims {
			c.gone = c.gone || a.deleted
			a.claims[field] = c
		}
	}
	return a
}

// dropped returns the merges that have put something said at a turn behind.
func (m *Memory) dropped(record string, turn int) (merges []int) {
	for _, d := range m.behind[record] {
		if d.turn > turn {
			merges = append(merges, d.turn)
		}
	}
	return merges
}

func sourceOf(record string) string { return record[:1] }

// Object returns the values of an object with some records, and with the corrections of some ids, or nil if it is deleted.
func (m *Memory) Object(records, ids []string) map[string]string {
	if m.deleted(records) {
		return nil
	}
	values := map[string]string{}
	for _, field := range Fields {
		winner := m.last(m.claims(ids, field), true)
		if rule := m.rule(field); winner == nil && rule == nil {
			winner = m.last(m.claims(records, field), false)
		} else if winner == nil {
			winner = best(m.claims(records, field), rule)
		}
		if winner != nil && winner.value != nil {
			values[field] = *winner.value
		}
	}
	return values
}

// rule returns nil for last.
func (m *Memory) rule(field string) []string {
	switch {
	case m.Rules == nil || m.Rules[field] != nil:
		return m.Rules[field]
	case m.Rules["default"] != nil:
		return m.Rules["default"]
	}
	return []string{"*"}
}

func (m *Memory) claims(records []string, field string) (all []claim) {
	for _, r := range slices.Sorted(slices.Values(records)) {
		a := m.account(r)
		if c, has := a.claims[field]; has && (!c.gone || !a.deleted && m.KeepsDeleted && m.Rules == nil && c.value != nil) {
			all = append(all, c)
		}
	}
	return all
}

// last returns the claim that came last. Those of a dropped object only fill the gaps that the kept one had at the merge.
func (m *Memory) last(claims []claim, corrects bool) *claim {
	behind := func(c claim) []int { return m.dropped(c.record, c.said) }
	slices.SortStableFunc(claims, func(a, b claim) int { return cmp.Or(slices.Compare(behind(a), behind(b)), b.said-a.said) })
	claims = slices.CompactFunc(claims, func(a, b claim) bool { return slices.Equal(behind(a), behind(b)) })
	for i, c := range claims {
		if i > 0 && claims[0].said > behind(c)[0] {
			break
		}
		if c.value != nil || corrects {
			return &c
		}
	}
	return nil
}

// best returns the claim that a rule prefers. Where it lists sources, blank text stands only for want of any other.
func best(claims []claim, rule []string) *claim {
	slices.SortStableFunc(claims, func(a, b claim) int { return b.changed - a.changed })
	for _, takesBlank := range []bool{slices.Equal(rule, []string{"*"}), true} {
		for _, source := range rule {
			for _, c := range claims {
				fits := sourceOf(c.record) == source || source == "*" && !slices.Contains(rule, sourceOf(c.record))
				if fits && c.value != nil && (takesBlank || *c.value != "") {
					return &c
				}
			}
		}
	}
	return nil
}

func (m *Memory) deleted(records []string) bool {
	made, upserted := false, 0
	alive, removed := map[string]bool{}, map[string]int{}
	for _, r := range records {
		a, source := m.account(r), sourceOf(r)
		made = made || a.upserted > 0
		if len(m.counting(r)) == 0 || m.Rules == nil && a.deleted && m.dropped(r, a.removed) != nil {
			continue
		}
		alive[source], removed[source] = alive[source] || !a.deleted, max(removed[source], a.removed)
		if m.dropped(r, a.upserted) == nil {
			upserted = max(upserted, a.upserted)
		}
	}
	all := len(alive) > 0 && m.Rules["deleted_by"] == nil
	for source, isAlive := range alive {
		if !isAlive && (slices.Contains(m.Rules["deleted_by"], source) || m.Rules == nil && removed[source] > upserted) {
			return true
		}
		all = all && !isAlive
	}
	return !made || all
}

// DrawRules returns nil about every second time.
func DrawRules(t *rapid.T) map[string][]string {
	if pick(t, "without choose", true, false) {
		return nil
	}
	rules := map[string][]string{}
	for _, key := range []string{"a", "default", "deleted_by"} {
		if rule := pick(t, key, nil, nil, []string{"A"}, []string{"B", "A"}); rule != nil {
			rules[key] = rule
		}
	}
	return rules
}

// Choose writes the rules as the configuration does.
func (m *Memory) Choose() string {
	if m.Rules == nil {
		return "null"
	}
	return (&Exchange{Rules: m.Rules}).Choose()
}

// DrawValues returns some for a message.
func DrawValues(t *rapid.T) map[string]*string {
	values := map[string]*string{}
	for _, field := range pick(t, "fields", Fields, Fields[:1], Fields[1:]) {
		values[field] = pick(t, field, new("x"), new("y"), new("z"), new(""), nil, nil)
	}
	return values
}
