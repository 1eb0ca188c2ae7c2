package document

import (
	"bytes"
	"cmp"
	_ "embed"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format/edifact"
)

// BuiltIn is the text of the built-in definitions.
//
//go:embed builtin.yaml
var BuiltIn []byte

var builtIn = sync.OnceValue(func() (all []config.Definition) {
	if err := config.Decode("builtin.yaml", bytes.NewReader(BuiltIn), &all); err != nil {
		panic(err)
	}
	return all
})

// Definitions holds the user's and the built-in ones, in the order in which they are tried.
type Definitions struct {
	plans []plan
	kinds map[string]config.Kind
	zone  *time.Location
}

// plan is a definition, ready for use.
type plan struct {
	config.Definition
	header, rows []picker
	each         edifact.Path
}

// picker is one source of a field's values.
type picker struct {
	field string
	config.Source
	segment edifact.Path
	match   *regexp.Regexp
	zone    *time.Location
}

// New takes definitions that have been validated. Among them an exact type or version goes before a pattern.
func New(cfg *config.Index) *Definitions {
	vagueness := func(t config.Text) int {
		switch {
		case t == "":
			return 2
		case strings.ContainsAny(string(t), "*?["):
			return 1
		}
		return 0
	}
	own := slices.SortedStableFunc(slices.Values(cfg.Definitions), func(a, b config.Definition) int {
		return cmp.Or(vagueness(a.EDIFACT+a.JSON)-vagueness(b.EDIFACT+b.JSON), vagueness(a.Version)-vagueness(b.Version))
	})
	d := &Definitions{
		kinds: map[string]config.Kind{"accepted": config.Date, "prepared": config.Date}, zone: cfg.TimeZone.Location(),
	}
	for _, field := range append(config.JournalFields(),
		"id", "ref", "version", "sender", "recipient", "reference", "group_reference", "message_reference", "test", "warning",
	) {
		d.note(field, "")
	}
	for _, field := range []string{"messages", "groups", "segments"} {
		d.note(field, config.Number)
	}
	for _, def := range slices.Concat(own, builtIn()) {
		p := plan{Definition: def, header: d.pickers(def.Header), rows: d.pickers(def.Rows)}
		p.each, _ = edifact.ParsePath(string(def.Each)) // A JSON definition has none.
		for _, a := range def.Answers {
			for field := range a.Set {
				d.note(field, "")
			}
		}
		d.plans = append(d.plans, p)
	}
	return d
}

func (d *Definitions) note(field string, kind config.Kind) {
	d.kinds[field] = cmp.Or(d.kinds[field], kind)
}

func (d *Definitions) pickers(fields map[string]config.Sources) (pickers []picker) {
	for field, sources := range fields {
		for _, s := range sources {
			p := picker{field: field, Source: s, zone: d.zone}
			p.segment, _ = edifact.ParsePath(string(s.Path))
			if s.Match != "" {
				p.match = regexp.MustCompile(s.Match)
			}
			d.note(field, s.As)
			pickers = append(pickers, p)
		}
	}
	return pickers
}

// Kinds returns every field that a definition can fill, with its kind or "".
func (d *Definitions) Kinds() map[string]config.Kind { return d.kinds }

// Zone returns the time zone of days, and of times that name none.
func (d *Definitions) Zone() *time.Location { return d.zone }

// find returns the first plan that fits, laid over the next for as long as they extend. With none it is empty.
func find(plans []plan, fits func(*plan) bool) plan {
	for i := range plans {
		if !fits(&plans[i]) {
			continue
		}
		p := plans[i]
		if p.Extend {
			base := find(plans[i+1:], fits)
			p.header, p.rows = extend(p.header, base.header), extend(p.rows, base.rows)
			p.Answers = slices.Concat(p.Answers, base.Answers)
			if p.Each == "" {
				p.Each, p.each = base.Each, base.each
			}
		}
		return p
	}
	return plan{}
}

func extend(own, base []picker) []picker {
	return slices.Concat(own, slices.DeleteFunc(slices.Clone(base), func(b picker) bool {
		return slices.ContainsFunc(own, func(o picker) bool { return o.field == b.field })
	}))
}

// pick adds a value that was found at the picker's path. One that is not of its kind is kept as it was written.
func (p *picker) pick(into Fields, value string) {
	value = strings.TrimSpace(value)
	if p.match != nil && !p.match.MatchString(value) {
		return
	}
	switch p.As {
	case config.Date:
		value, _ = Date(value, p.zone)
	case config.Number:
		value, _ = Number(value)
	}
	into.Add(p.field, cmp.Or(string(p.Values[value]), value))
}

// In returns the same definitions with days in another zone, for a search.
func (d *Definitions) In(zone *time.Location) *Definitions {
	other := *d
	other.zone = zone
	return &other
}
