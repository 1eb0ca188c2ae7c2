package action

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/crosswalk/crosswalk/internal/choose"
	"github.com/crosswalk/crosswalk/internal/ops/objectops"
	"github.com/crosswalk/crosswalk/internal/text"
)

func init() {
	add(Def[Key, *objectops.Explanation, None]{
		About: About{
			Command: "explain", Args: keyArgs, Route: "GET identifiers/explain", Right: Read,
			Summary: "Say which source each of an object's values is from, and what the others say", Example: "starter explain customer CRM 42",
		},
		Do: func(ctx context.Context, c Call, in Key) (*objectops.Explanation, error) {
			return objectops.On(c.Ops).Explain(ctx, in.key())
		},
		Tell: tellExplanation,
	})
}

func tellExplanation(out *Report, _ Key, e *objectops.Explanation) {
	var records []string
	for _, r := range e.Records {
		record := r.Source + " (" + r.Record + ")"
		if r.Deleted {
			record = r.Source + " (" + r.Record + ", deleted)"
		}
		records = append(records, record)
	}
	state := "has"
	if e.Deleted {
		state = "is deleted, and has"
	}
	out.say("%s %s %s records of: %s", e.Type, e.ObjectID, state, cmp.Or(strings.Join(records, ", "), "no source yet"))
	out.row("FIELD", "RULE", "VALUE", "SOURCE", "TIME", "MESSAGE")
	tellReasons(out, "", e.Fields)
	tellReasons(out, "reference ", e.Refs)
	if e.Pending != nil {
		out.note("The object does not have these values yet; 'starter recompute %s' applies them.", e.Type)
	}
}

func tellReasons(t *Report, prefix string, reasons map[string]*choose.Reason) {
	row := func(field, rule string, s choose.Said) {
		when := ""
		if s.Time != nil {
			when = clock(*s.Time)
		}
		t.row(field, rule, text.Clip(string(s.Value), 60), cmp.Or(s.Source, "none"), when, s.Message)
	}
	for _, name := range slices.Sorted(maps.Keys(reasons)) {
		r := reasons[name]
		row(prefix+name, r.Rule, r.Said)
		for _, other := range r.Others {
			row("", "  not", other)
		}
	}
}
