package api

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/crosswalk/crosswalk/internal/caller"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format"
	"github.com/crosswalk/crosswalk/internal/format/jq"
	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/target/held"
)

// mappers reads a target's records out of its replies.
type mappers struct {
	config *config.Config
	all    []*intake.Mapper
	// trusted means that the target names its mapping. Otherwise those of its own messages are tried.
	trusted bool
}

func newMappers(cfg *config.Config, system string) (m mappers, _ error) {
	own := cfg.Feed.TargetFor(system).Mapping
	m.config, m.trusted = cfg, own != ""
	for _, name := range slices.Sorted(maps.Keys(cfg.Mappings)) {
		if name == own || own == "" && cfg.Mappings[name].Format == config.JSON && intake.SourceOf(cfg, name) == system {
			mapper, err := intake.NewMapper(cfg, intake.Format{Mapping: name, Export: "reply"})
			if err != nil {
				return m, err
			}
			m.all = append(m.all, mapper)
		}
	}
	return m, nil
}

// shown is a record in a reply.
type shown struct {
	held.Report
	// message is nil if no mapping has read it, and problem then says why not.
	message *message.Message
	problem error
	// record is the object in the reply that has the id.
	record jq.Value
}

// show finds a record in a reply: the outermost object that a mapping reads as that record.
func (m mappers) show(ctx context.Context, k Key, id string, reply caller.Reply, known []string) (s shown) {
	body, err := reply.JSON()
	if s.problem = err; err != nil {
		return s
	}
	const deepestRecord = 6
	level := []jq.Value{body}
	for depth := range deepestRecord {
		var inner []jq.Value
		for _, v := range level {
			members, _ := v.(map[string]jq.Value)
			list, _ := v.([]jq.Value)
			inner = slices.AppendSeq(append(inner, list...), maps.Values(members))
			has := hasID(members, id)
			if has && s.record == nil {
				s.record = v
			}
			if (has || depth == 0 && members != nil) && m.read(ctx, k, id, v, known, &s) {
				s.record = v
				return s
			}
		}
		level = inner
	}
	return s
}

// hasID also takes an id that ends another, such as gid://shopify/Customer/7.
func hasID(members map[string]jq.Value, id string) bool {
	for _, v := range members {
		if s, _ := scalar(v); strings.EqualFold(s, id) || strings.HasSuffix(s, "/"+id) {
			return true
		}
	}
	return false
}

func (m mappers) read(ctx context.Context, k Key, id string, v jq.Value, known []string, s *shown) bool {
	for _, mapper := range m.all {
		r := mapper.Map(ctx, format.Record{Number: 1, JSON: []byte(held.Spell(v))})
		s.problem = cmp.Or(s.problem, r.Err)
		for _, made := range r.Messages {
			if made.Type == k.Type && made.Source == k.Target && made.Subject().Has(k.identifier(id)) {
				told := held.ShapeOf(m.config, k.Type, k.Target).Told(made.Message, held.RefsOf(&made.Message), known)
				s.Report, s.message, s.problem = held.Report{Values: told.Values, Mark: markOf(&made.Message)}, &made.Message, nil
				return true
			}
		}
	}
	return false
}

// heldOf returns what $held is after a reply: its body, or from a search the record in it, and its ETag as etag.
func heldOf(a *config.API, reply caller.Reply, record jq.Value) jsontext.Value {
	if !a.Update.UsesHeld() && !a.Delete.UsesHeld() {
		return nil
	}
	if record == nil {
		record, _ = reply.JSON() // Without a body there may still be the header.
	}
	members, isObject := record.(map[string]jq.Value)
	if tag := reply.Header.Get("ETag"); tag != "" && members["etag"] == nil && (isObject || record == nil) {
		record = with(maps.Collect(maps.All(members)), map[string]jq.Value{"etag": tag})
	}
	if record == nil {
		return nil
	}
	return jsontext.Value(held.Spell(record))
}
