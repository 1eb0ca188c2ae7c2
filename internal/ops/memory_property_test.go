package ops_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/messageops"
	"github.com/crosswalk/crosswalk/internal/ops/objectops"
	"github.com/crosswalk/crosswalk/internal/ops/sendops"
	"github.com/crosswalk/crosswalk/internal/step"
	"github.com/crosswalk/crosswalk/internal/testkit"
	"github.com/crosswalk/crosswalk/internal/testkit/model"
)

// The records carry two readings of their Data, and a replay through the second mapping takes the second.
const memoryConfig = `
mappings:
  first: {format: json, source: A, jq: '.m | .Data = .Data.first'}
  second: {format: json, source: A, jq: '.m | .Data = .Data.second'}`

// story is one scenario, told to the engine and to the model alike.
type story struct {
	*hub
	r     *rapid.T
	typ   string
	table *config.Table
	model.Memory
	records []string
	// second has the other reading of each message that has not been replayed, and replays the name of the one that has.
	second  map[*model.Word]map[string]*string
	replays map[*model.Word]string
	undos   map[int64][]*model.Word
	told    int
}

func TestMemoryEndsAsTheModelSays(t *testing.T) {
	testkit.Slow(t)
	h, n := newHub(t, "", memoryConfig), 0
	h.Config.Types = map[string]config.Type{}
	rapid.Check(t, func(r *rapid.T) {
		n++
		h.T = asTB{t, r}
		s := &story{
			hub: h, r: r, typ: fmt.Sprint("t", n), records: []string{"A:1", "A:2", "B:1", "B:2"},
			second: map[*model.Word]map[string]*string{}, replays: map[*model.Word]string{}, undos: map[int64][]*model.Word{},
		}
		if s.KeepsDeleted = rapid.Bool().Draw(r, "documents"); !s.KeepsDeleted {
			h.Exec(`create table ` + s.typ + ` (id serial primary key, a text, b text)`)
			s.table = &config.Table{Name: s.typ, Columns: map[string]config.Field{"a": {Path: "a"}, "b": {Path: "b"}}}
		}
		clear(h.Config.Types)
		s.changeRules()
		h.useHandlers()
		steps := []func(){
			s.send, s.send, s.send, s.send, s.send, s.send, s.merge, s.merge, s.unmerge, s.split, s.replay, s.fix,
			s.takeBack, s.takeBack, s.revert, s.changeRules, s.send, s.erase,
		}
		s.send()
		s.send()
		for range rapid.IntRange(4, 16).Draw(r, "steps") {
			steps[rapid.IntRange(0, 999).Draw(r, "step")*7%len(steps)]()
			s.check()
		}
	})
}

// asTB has the helpers fail the scenario, so that it can be shrunk.
type asTB struct {
	testing.TB
	r *rapid.T
}

func (t asTB) Errorf(format string, args ...any) { t.r.Errorf(format, args...) }
func (t asTB) FailNow()                          { t.r.FailNow() }

func among[T any](s *story, label string, all []T) (one T, ok bool) {
	if len(all) == 0 {
		return one, false
	}
	return rapid.SampledFrom(all).Draw(s.r, label), true
}

// holdings returns the records of an object, and its own ids.
func (s *story) holdings(objectID string) (records, ids []string) {
	return s.Texts(`select system_id || ':' || entity_id from crosswalk.identifiers where (type, object_id) = ($1, $2)`, s.typ, objectID),
		s.Texts(`select object_id from crosswalk.objects where type = $1 and $2 in (object_id, merged_into)`, s.typ, objectID)
}

func (s *story) objects(condition string) []string {
	return s.Texts(`select object_id from crosswalk.objects o where type = $1 and `+condition+` order by length(object_id), 1`, s.typ)
}

const reachable = `exists (select from crosswalk.identifiers i where (i.type, i.object_id) = (o.type, o.object_id))`

func (s *story) check() {
	require.Zero(s.r, s.Count("crosswalk.items where type = $1", s.typ), s.Texts(`select note from crosswalk.items where type = $1`, s.typ))
	for _, id := range s.objects(reachable) {
		records, ids := s.holdings(id)
		if !slices.ContainsFunc(s.Words, func(w *model.Word) bool { return !w.Undone && slices.Contains(records, w.Record) }) {
			continue // A split has taken all that was said of it.
		}
		query := `select data::text from crosswalk.documents where (type, id) = ('` + s.typ + `', $1) and not deleted`
		if s.table != nil {
			query = `select json_strip_nulls(json_build_object('a', a, 'b', b))::text from ` + s.typ + ` where id::text = $1`
		}
		var values map[string]string
		for _, row := range s.Texts(query, id) {
			require.NoError(s.r, json.Unmarshal([]byte(row), &values))
		}
		require.Equal(s.r, s.Object(records, ids), values, "%s with %v", id, records)
		require.Equal(s.r, values == nil, slices.Contains(s.objects("deleted"), id))
	}
}

func (s *story) send() {
	record, ok := among(s, "record", s.records)
	if !ok {
		return
	}
	s.told++
	source, entity, _ := strings.Cut(record, ":")
	id := fmt.Sprint(s.typ, "-", s.told)
	w := &model.Word{Record: record, Version: rapid.SampledFrom([]int{0, 0, 1, 2, 3, 4}).Draw(s.r, "version")}
	w.Operation = rapid.SampledFrom([]string{"upsert", "upsert", "upsert", "upsert", "update", "delete"}).Draw(s.r, "operation")
	if w.Operation == "update" && s.Find(s.typ, record) == nil {
		w.Operation = "upsert"
	}
	version, data := "null", "null"
	if w.Version > 0 {
		version = strconv.Itoa(w.Version)
	}
	if w.Operation != "delete" {
		w.Values, s.second[w] = model.DrawValues(s.r), model.DrawValues(s.r)
		raw, err := json.Marshal(map[string]map[string]*string{"first": w.Values, "second": s.second[w]})
		require.NoError(s.r, err)
		data = string(raw)
	}
	line := fmt.Sprintf(`{"m":{"Source":%q,"Type":%q,"Id":{%[1]q:%[3]q},"Operation":%q,"Version":%s,"Data":%s}}`,
		source, s.typ, entity, w.Operation, version, data)
	s.r.Log(line)
	reader, err := sendops.On(s.ops()).Reader(sendops.Format{Mapping: "first", Export: id})
	require.NoError(s.r, err)
	receipts, err := intake.Store(s.t.Context(), s.Pool, s.Config, slices.Collect(reader(s.t.Context(), strings.NewReader(line))))
	require.NoError(s.r, err)
	require.NoError(s.r, receipts[0].Err)
	s.Settle()
	w.Name = receipts[0].Messages[0].Name()
	s.Hear(w)
}

func (s *story) merge() {
	keep, _ := among(s, "keep", s.objects(reachable+" and not deleted"))
	drop, ok := among(s, "drop", slices.DeleteFunc(s.objects(reachable), func(id string) bool { return id == keep }))
	if ok && keep != "" {
		s.r.Log("merge", keep, drop)
		records, ids := s.holdings(drop)
		s.repair(step.Repair{Type: s.typ, To: keep, From: drop})
		s.Merge(drop, append(records, ids...))
	}
}

func (s *story) unmerge() {
	if drop, ok := among(s, "dropped", s.objects("merged_into is not null")); ok {
		s.r.Log("unmerge", drop)
		records, ids := s.holdings(s.Local.Object(s.typ, "local:"+drop).ObjectID)
		s.repair(step.Repair{Type: s.typ, From: drop, Unmerge: true})
		s.Unmerge(drop, append(records, ids...))
	}
}

func (s *story) split() {
	from, _ := among(s, "from", s.objects(reachable))
	records, _ := s.holdings(from)
	record, _ := among(s, "record", records)
	to, ok := among(s, "to", slices.DeleteFunc(s.objects(reachable), func(id string) bool { return id == from }))
	if ok && len(records) > 1 {
		s.r.Log("split", record, "to", to)
		s.repair(step.Repair{Type: s.typ, From: from, To: to, Split: []step.Identifier{step.Identifier(testkit.IDs(record)[0])}})
	}
}

func (s *story) counting() []*model.Word {
	return slices.DeleteFunc(slices.Clone(s.Words), func(w *model.Word) bool { return w.Undone })
}

func (s *story) replay() {
	w, ok := among(s, "replayed", slices.DeleteFunc(s.counting(), func(w *model.Word) bool { return s.second[w] == nil }))
	if !ok || w.Operation == "update" && s.Find(s.typ, w.Record) == nil {
		return
	}
	s.r.Log("replay", w.Name)
	_, err := messageops.On(s.ops()).Replay(s.t.Context(), messageops.ReplayRequest{
		Names: []string{w.Name}, Through: "second", By: ann,
		Each: func(r *messageops.ReplayedRecord) error { s.replays[w] = r.Changes[0].Message; return nil },
	})
	require.NoError(s.r, err)
	s.Settle()
	w.Values, s.second[w] = s.second[w], nil
}

func (s *story) fix() {
	id, ok := among(s, "corrected", s.objects(reachable+" and not deleted"))
	if !ok {
		return
	}
	key, w := keyOf(s.typ, "local:"+id), &model.Word{Record: id, Operation: "correct", Values: model.DrawValues(s.r)}
	set, release := map[string]json.RawMessage{}, []string(nil)
	if rapid.Bool().Draw(s.r, "release") {
		w.Operation, w.Values, release = "release", map[string]*string{"a": nil}, []string{"a"}
	} else {
		for field, v := range w.Values {
			set[field], _ = json.Marshal(v)
		}
	}
	s.r.Log("correct", id, set, release)
	done, err := s.correct(key, set, release...)
	if release != nil && errors.Is(err, ops.ErrRefused) {
		return
	}
	require.NoError(s.r, err)
	w.Name = done.Message
	s.Hear(w)
	// A release reaches the corrections that merges have brought along.
	_, ids := s.holdings(id)
	for _, other := range ids {
		if release != nil && other != id && slices.ContainsFunc(s.counting(), func(w *model.Word) bool { return w.Record == other }) {
			s.Hear(&model.Word{Name: w.Name, Record: other, Operation: "release", Values: w.Values})
		}
	}
}

func (s *story) takeBack() {
	var names []string
	for range rapid.IntRange(1, 3).Draw(s.r, "messages") {
		if w, ok := among(s, "undone", s.counting()); ok && w.Operation != "release" {
			names = append(names, w.Name)
			if replay := s.replays[w]; replay != "" {
				names = append(names, replay)
			}
		}
	}
	if len(names) > 0 {
		s.r.Log("undo", names)
		words := slices.DeleteFunc(s.counting(), func(w *model.Word) bool { return !slices.Contains(names, w.Name) })
		s.undos[s.undo(named(names...))] = words
		s.Undo(words, true)
	}
}

func (s *story) revert() {
	id, ok := among(s, "undo", slices.Sorted(maps.Keys(s.undos)))
	words := slices.DeleteFunc(s.undos[id], func(w *model.Word) bool { return !slices.Contains(s.Words, w) })
	if delete(s.undos, id); ok && len(words) > 0 {
		s.r.Log("revert", id)
		s.undo(messageops.UndoRequest{Revert: id})
		s.Undo(words, false)
	}
}

func (s *story) changeRules() {
	s.Rules = model.DrawRules(s.r)
	s.r.Log("choose", s.Choose())
	typ := testkit.Config(s.t, "types: {t: {choose: "+s.Choose()+"}}").Types["t"]
	typ.Table = s.table
	s.Config.Types[s.typ] = typ
	if s.told > 0 {
		_, err := objectops.On(s.ops()).Recompute(s.t.Context(), objectops.RecomputeRequest{Type: s.typ, By: ann})
		require.NoError(s.r, err)
		require.NoError(s.r, s.Runner.Backfill(s.t.Context()))
		s.Settle()
	}
}

func (s *story) erase() {
	id, ok := among(s, "erased", s.objects(reachable))
	// An erasure has rules of its own for the messages of records that have moved between objects.
	if !ok || s.Count(`crosswalk.audit where action in ('split', 'unmerge') and details ->> 'type' = $1`, s.typ) > 0 ||
		s.Count(`crosswalk.unlearned where type = $1`, s.typ) > 0 {
		return
	}
	s.r.Log("erase", id)
	records, ids := s.holdings(id)
	mustErase(s.Local, s.typ, records[0])
	s.Erase(append(records, ids...))
	s.records = slices.DeleteFunc(s.records, func(r string) bool { return slices.Contains(records, r) })
}
