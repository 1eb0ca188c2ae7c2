package api_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/feedops"
	"github.com/crosswalk/crosswalk/internal/ops/messageops"
	"github.com/crosswalk/crosswalk/internal/ops/objectops"
	"github.com/crosswalk/crosswalk/internal/ops/repair"
	"github.com/crosswalk/crosswalk/internal/ops/undo"
	"github.com/crosswalk/crosswalk/internal/step"
	"github.com/crosswalk/crosswalk/internal/target/api"
	"github.com/crosswalk/crosswalk/internal/testkit/fickle"
)

var (
	scenarios = flag.Int("scenarios", 24, "how many exchanges the model draws")
	seed      = flag.Uint64("seed", 1, "of the model's exchanges")
)

// play is one drawn exchange. It goes in rounds: things happen at once, all comes to rest, and the promises are checked.
type play struct {
	*exchange
	*rand.Rand
	rules string
	story []string
	// typed has all that a person has ever entered at a target, by target and field, and shown all that a record has had.
	typed, shown map[string][]string
	// exported has each record as its target's last export had it.
	exported map[string]fickle.Record
	// last has, by object and field, each actor's last value in this round. before is the value at its start.
	last   map[string]map[string]string
	before map[string]string
	// repaired means that the round has had a delete or a repair, after which any value may be right.
	repaired bool
	said     []string
	merged   string
	// aside has the objects that a person has had to settle.
	aside map[string]bool
}

var objects = []string{"ERP:1", "ERP:2"}

func pick[T any](r *rand.Rand, among ...T) T { return among[r.IntN(len(among))] }

func (p *play) chance(percent int) bool { return p.IntN(100) < percent }

func drawRemote(r *rand.Rand, name, reads string) *remote {
	half := func() bool { return r.IntN(2) == 0 }
	h := fickle.Habits{Hooks: r.IntN(3) > 0 || reads != byGet, Whole: half(), Times: half(), Silent: r.IntN(4) == 0}
	h.Echoes, h.Versions = h.Hooks && r.IntN(3) > 0, reads == byGet && r.IntN(4) == 0
	h.Reformat = pick(r, nil, strings.TrimSpace, strings.ToUpper, func(s string) string { return s[:min(len(s), 9)] })
	return &remote{name: name, Habits: h, reads: reads, exports: !h.Hooks && r.IntN(3) > 0}
}

func TestAnExchangeKeepsItsPromises(t *testing.T) {
	var mu sync.Mutex
	aside, all := map[bool]int{}, map[bool]int{}
	t.Run("all", func(t *testing.T) {
		for n := range uint64(*scenarios) {
			t.Run(strconv.FormatUint(n, 10), func(t *testing.T) {
				t.Parallel()
				r := rand.New(rand.NewPCG(*seed, n))
				reads := pick(r, byGet, byGet, byGet, byFind)
				rules := pick(r, "", "", "types: {contact: {choose: {deleted_by: ['*']}}}", "types: {contact: {choose: {default: last}}}")
				p := &play{
					exchange: newExchange(t, rules, drawRemote(r, "CRM", reads), drawRemote(r, "SHOP", reads)), Rand: r, rules: rules,
					typed: map[string][]string{}, shown: map[string][]string{}, aside: map[string]bool{}, exported: map[string]fickle.Record{},
				}
				defer func() {
					if t.Failed() {
						p.tell("end")
						t.Logf("%s %s\n%+v\n%+v\n%s", reads, rules, p.remotes[0].Habits, p.remotes[1].Habits, strings.Join(p.story, "\n"))
					}
				}()
				p.run()
				mu.Lock()
				defer mu.Unlock()
				aside[reads == byGet] += len(p.aside)
				all[reads == byGet] += len(objects)
			})
		}
	})
	t.Logf("set aside: with get %d objects of %d, without %d of %d", aside[true], all[true], aside[false], all[false])
	require.LessOrEqual(t, aside[true], 1+all[true]/100)
}

func (p *play) tell(format string, args ...any) {
	for _, r := range p.remotes {
		for _, call := range r.Calls() {
			p.story = append(p.story, "    "+r.name+" got "+call)
		}
	}
	p.story = append(p.story, fmt.Sprintf(format, args...))
}

func (p *play) run() {
	const rounds = 3
	for i, object := range objects {
		p.say(fmt.Sprintf(`ERP contact %s WEB:%d {"name": %q, "phone": %q}`, object, i+1, p.fresh(), p.fresh()))
	}
	p.calm(p.chance(70))
	for range rounds {
		p.last, p.before, p.repaired = map[string]map[string]string{}, map[string]string{}, false
		for _, object := range objects {
			for _, field := range fickle.Fields {
				p.before[object+field] = p.value(object, field)
			}
		}
		for range 2 + p.IntN(8) {
			p.act()
		}
		p.rest()
		p.check()
	}
}

// fresh returns a value that has not been used, and that each way of reformatting changes.
func (p *play) fresh() string {
	p.sent++
	return fmt.Sprintf("%03dv%04d of some length ", p.sent, p.IntN(10000))
}

func (p *play) note(object, field, actor, value string) {
	if p.last[object+field] == nil {
		p.last[object+field] = map[string]string{}
	}
	p.last[object+field][actor] = value
}

func (p *play) act() {
	object, field, i := pick(p.Rand, objects...), pick(p.Rand, fickle.Fields...), p.IntN(len(p.remotes))
	switch r, n := p.remotes[i], p.IntN(100); {
	case n < 22:
		source, value := pick(p.Rand, "ERP", "WEB"), p.fresh()
		p.tell("%s sets %s %s to %q", source, object, field, value)
		p.said = append(p.said, p.say(fmt.Sprintf(`%s contact %[1]s:%s update {%q: %q}`, source, object[4:], field, value)))
		p.note(object, field, "a source", value)
	case n < 44:
		p.edit(r, object, field)
	case n < 68:
		p.say()
		p.call(i)
	case n < 90:
		p.report(r)
	case n < 94:
		p.tell("%s will fail", r.name)
		r.Fail(pick(p.Rand, fickle.BeforeWriting, fickle.AfterWriting))
	default:
		p.repair(r, object, field)
	}
}

// recordOf returns the record that updates of an object go to, or nil.
func (p *play) recordOf(r *remote, object string) *fickle.Record {
	ids := p.Texts(`
		select entity_id from crosswalk.identifiers where (object_id, system_id) = ($1, $2) order by audit_id nulls first, created_at`,
		p.id("contact", object), r.name)
	for _, id := range ids {
		if n, _ := strconv.Atoi(id); !r.Records()[n-1].Deleted {
			return &r.Records()[n-1]
		}
	}
	return nil
}

func (p *play) edit(r *remote, object, field string) {
	record, value := p.recordOf(r, object), p.fresh()
	if record == nil {
		return
	}
	key := r.name + record.ID + field
	if last, has := p.exported[r.name+record.ID]; has && last.Value(field) != record.Value(field) && p.chance(70) {
		// The next export may then repeat the last.
		value, p.shown[key] = last.Value(field), append(p.shown[key], last.Value(field))
	} else if earlier := p.shown[key]; len(earlier) > 0 && p.chance(30) {
		value = pick(p.Rand, earlier...)
	} else if p.chance(10) {
		value = ""
	}
	if value = r.Spell(value); value == record.Value(field) {
		return
	}
	p.tell("a person sets %s %s (%s) %s to %q", r.name, record.ID, object, field, value)
	p.shown[key] = append(p.shown[key], record.Value(field))
	r.Edit(record.ID, field, value)
	p.typed[r.name+field] = append(p.typed[r.name+field], value)
	p.note(object, field, r.name, value)
}

// report delivers one of a target's reports, which may be late, twice or out of order.
func (p *play) report(r *remote) {
	if r.exports {
		p.poll(r)
		return
	}
	if r.pending = append(r.pending, r.Reports()...); len(r.pending) == 0 {
		return
	}
	i := 0
	// With neither a time nor a way to read a record, the order of arrival is all that there is.
	if r.Times || r.reads == byGet {
		i = p.IntN(len(r.pending))
	}
	raw, _ := json.Marshal(r.pending[i])
	p.tell("%s reports %s", r.name, raw)
	p.accept(r, r.pending[i], false)
	if !p.chance(15) {
		r.pending = slices.Delete(r.pending, i, i+1)
	}
	if p.chance(80) {
		p.say()
	}
}

// poll has a target tell of all its records.
func (p *play) poll(r *remote) {
	records := listed(r)
	if r.exports && len(records) > 0 {
		raw, _ := json.Marshal(records)
		p.tell("%s exports %s, which makes %d messages", r.name, raw, p.acceptExport(r, records))
		for _, record := range records {
			p.exported[r.name+record.ID] = record
		}
		return
	}
	for _, record := range records {
		p.accept(r, record, true)
	}
}

func (p *play) repair(r *remote, object, field string) {
	ctx, o := p.T.Context(), objectops.On(p.ops)
	p.repaired = true
	p.say()
	var err error
	switch record, kind := p.recordOf(r, object), p.IntN(5); {
	case kind == 0 && record != nil && r.Hooks:
		p.tell("a person deletes %s %s", r.name, record.ID)
		r.Delete(record.ID)
	case kind == 1:
		p.tell("ERP deletes or restores %s", object)
		p.say("ERP contact " + object + map[bool]string{false: " delete", true: ` {"name": "back"}`}[p.Object("contact", object).Deleted])
	case kind == 2 && len(p.said) > 0:
		name := pick(p.Rand, p.said...)
		p.tell("undo %s", name)
		_, err = messageops.On(p.ops).StartUndo(ctx, messageops.UndoRequest{Names: []string{name}})
		for more := err == nil; more; {
			more, err = undo.ContinueOldest(ctx, p.Runner.Engine)
		}
	case kind == 3:
		p.tell("correct %s %s", object, field)
		_, err = o.Correct(ctx, objectops.CorrectRequest{
			Key: ops.Key{Type: "contact", System: "ERP", Entity: object[4:]}, Set: map[string]json.RawMessage{field: json.RawMessage(strconv.Quote(p.fresh()))},
		})
	default:
		p.mergeOrUnmerge()
	}
	if err != nil {
		require.True(p.T, errors.Is(err, ops.ErrRefused) || errors.Is(err, ops.ErrNotFound), err)
	}
}

func (p *play) mergeOrUnmerge() {
	req := step.Repair{ID: uuid.NewString(), Type: "contact", From: p.merged, Unmerge: true}
	if p.merged == "" {
		req.From, req.To, req.Unmerge = p.id("contact", objects[1]), p.id("contact", objects[0]), false
	}
	result, err := repair.Run(p.T.Context(), p.Runner.Engine, req)
	p.tell("merge or unmerge: %+v %v", result, err)
	if p.merged = req.From; p.id("contact", objects[0]) != p.id("contact", objects[1]) {
		p.merged = ""
	}
}

// rest polls the targets that have no hook, and has a person settle what is set aside.
func (p *play) rest() {
	p.tell("rest")
	for range 6 {
		p.calm(true)
		for _, r := range p.remotes {
			if !r.Hooks {
				p.poll(r)
			}
		}
		p.calm(true)
		open := 0
		require.NoError(p.T, feedops.On(p.ops).Outbox(p.T.Context(), "", false, func(e feedops.OutboxEntry) error {
			open++
			return p.answer(e)
		}))
		if open == 0 {
			return
		}
	}
	require.Empty(p.T, p.outbox())
}

func (p *play) answer(e feedops.OutboxEntry) error {
	p.tell("set aside: %s %s", e.Target, e.Refusal)
	require.Contains(p.T, e.Refusal, api.InDoubt)
	p.aside[e.ObjectID], p.repaired = true, true
	_, err := feedops.On(p.ops).Resend(p.T.Context(), feedops.OutboxRequest{Target: e.Target, MessageIDs: []string{e.MessageID}, Keep: "ours"})
	return err
}

func (p *play) check() {
	p.tell("check")
	require.Zero(p.T, p.Count(`crosswalk.items`))
	for _, object := range objects {
		deleted := p.Object("contact", object).Deleted
		for _, r := range p.remotes {
			record := p.recordOf(r, object)
			require.Equal(p.T, deleted, record == nil, "%s is at %s just if it is here", object, r.name)
			require.True(p.T, record == nil || record.Ext == p.id("contact", object), "%s's record at %s has our id of another", object, r.name)
			for i := 0; record != nil && i < len(fickle.Fields); i++ {
				field := fickle.Fields[i]
				require.Equal(p.T, r.Spell(p.value(object, field)), record.Value(field), "%s's %s at %s", object, field, r.name)
			}
		}
		for i := 0; !deleted && i < len(fickle.Fields); i++ {
			p.checkField(object, fickle.Fields[i])
		}
	}
}

func (p *play) checkField(object, field string) {
	x, err := objectops.On(p.ops).Explain(p.T.Context(), ops.Key{Type: "contact", System: "ERP", Entity: object[4:]})
	require.NoError(p.T, err)
	reason, words := x.Fields[field], map[string][]string{}
	if reason == nil {
		return
	}
	for _, said := range append(reason.Others, reason.Said) {
		var value string
		require.NoError(p.T, json.Unmarshal(said.Value, &value))
		words[said.Source] = append(words[said.Source], value)
	}
	// What we sent is never the target's word.
	for _, r := range p.remotes {
		for _, value := range words[r.name] {
			require.True(p.T, value == "" || slices.Contains(p.typed[r.name+field], value), "nobody has typed %s %q at %s", field, value, r.name)
		}
	}
	if p.repaired || p.merged != "" || reason.Rule == "correction" {
		return
	}
	// No edit is lost: the value is somebody's last, and each target's last has counted, unless it was an earlier one again.
	last, now := p.last[object+field], p.value(object, field)
	allowed := slices.Collect(maps.Values(last))
	for _, r := range p.remotes {
		value, edited := last[r.name]
		again := edited && slices.Contains(p.shown[r.name+p.recordOf(r, object).ID+field], value)
		if edited && !again && value != "" {
			require.Contains(p.T, words[r.name], value, "%s's %s from %s", object, field, r.name)
		}
		// An edit that is taken back before we hear of it is none, and a withdrawn value lets another source's stand.
		if edited && value == r.Spell(p.before[object+field]) {
			allowed = append(allowed, p.before[object+field])
		}
		if edited && value == "" && strings.Contains(p.rules, "deleted_by") {
			return
		}
	}
	if len(last) == 0 {
		allowed = []string{p.before[object+field]}
	}
	require.Contains(p.T, allowed, now, "%s's %s", object, field)
}
