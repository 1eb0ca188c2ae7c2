package api

import (
	"context"
	"maps"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format/jq"
	"github.com/crosswalk/crosswalk/internal/handler"
)

// fields holds an object's values by names such as Data.name and Refs.company. A reference is a list of local ids.
type fields map[string]jq.Value

const (
	inData = "Data."
	inRefs = "Refs."
)

// dataOf returns the members of Data, which has none if it is no object.
func dataOf(raw []byte) map[string]jq.Value {
	v, _ := jq.Decode(raw, deepest)
	members, _ := v.(map[string]jq.Value)
	return members
}

func fieldsOf(data []byte, refs map[string][]handler.Ref) fields {
	f := fields{}
	for name, v := range dataOf(data) {
		f[inData+name] = v
	}
	for name, all := range refs {
		if slices.ContainsFunc(all, func(r handler.Ref) bool { return r.Pending }) {
			continue
		}
		var ids []string
		for _, r := range all {
			if r.ID != "" {
				ids = append(ids, r.ID)
			}
		}
		f[inRefs+name] = nil
		if len(ids) > 0 {
			// Local ids differ by their spelling alone, which likeness would not see.
			f[inRefs+name] = digest(slices.Sorted(slices.Values(ids))...)
		}
	}
	return f
}

func snapshotFields(s *handler.Snapshot, keep func(handler.Ref) bool) fields {
	refs := map[string][]handler.Ref{}
	for name, links := range s.Refs {
		refs[name] = slices.DeleteFunc(slices.Clone(links.Refs), func(r handler.Ref) bool { return !keep(r) })
	}
	return fieldsOf(s.Data, refs)
}

func spell(v jq.Value) string {
	raw, _ := jq.Encode(v, math.MaxInt) // It was decoded from JSON.
	return string(raw)
}

var decimal = regexp.MustCompile(`^-?\d{1,40}(\.\d{1,40})?$`)

// likeness is the same for a value and the usual ways in which a target reformats it: another case, other blanks and
// punctuation, a number as text or with more zeros, a time in another zone, and an empty text for null.
func likeness(v jq.Value) string {
	s, isText := v.(string)
	if !isText && v != nil {
		s = spell(v)
	}
	if decimal.MatchString(s) {
		n, _ := new(big.Rat).SetString(s) // It has been matched.
		s = strings.NewReplacer("-", "minus", "/", "over").Replace(n.RatString())
	}
	if t, err := time.Parse(time.RFC3339, s); err == nil {
		s = t.UTC().Format(time.RFC3339)
	}
	return digest(strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || unicode.IsPunct(r) || r == '+' {
			return -1
		}
		return unicode.ToLower(r)
	}, s))
}

// trace is what is remembered of a value: a digest of its spelling, and its likeness.
type trace struct {
	Exact string `json:"e"`
	Like  string `json:"l"`
}

func traceOf(v jq.Value) trace { return trace{Exact: digest(spell(v)), Like: likeness(v)} }

// carried returns the trace of each value that a call takes to the target.
func carried(ctx context.Context, c *config.Call, s *state) map[string]trace {
	all := snapshotFields(s.now, func(r handler.Ref) bool { return s.parents[Key{r.Type, r.ID, s.Target}] != "" })
	named := c.Body.Code.Fields()
	unnamed := func(name string, _ jq.Value) bool { return !slices.Contains(named, name) }
	// A program may also take values without naming them, as .Data + {…} does.
	lessData, lessRefs, data := s.object(), s.object(), dataOf(s.now.Data)
	maps.DeleteFunc(data, unnamed)
	maps.DeleteFunc(lessRefs.Refs, unnamed)
	lessData.Data = []byte(spell(data))
	whole, _ := render(ctx, c, s.object()) // The caller has made the same request.

	traces := map[string]trace{}
	for prefix, less := range map[string]object{inData: lessData, inRefs: lessRefs} {
		for _, name := range named {
			if name != "Data" && name != "Refs" && name != "local_id" {
				traces[prefix+name] = traceOf(all[prefix+name])
			}
		}
		part, err := render(ctx, c, less)
		for name, v := range all {
			if strings.HasPrefix(name, prefix) && (err != nil || part != whole) {
				traces[name] = traceOf(v)
			}
		}
	}
	// PostgreSQL's jsonb cannot hold such a key.
	maps.DeleteFunc(traces, func(name string, _ trace) bool { return strings.ContainsRune(name, 0) })
	return traces
}
