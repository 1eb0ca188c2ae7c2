package mapping

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/crosswalk/crosswalk/internal/format"
	"github.com/crosswalk/crosswalk/internal/format/jq"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/text"
)

// A field that a record lacks changes nothing. That would hide a mistake in the mapping, so the likely ones are refused.

// lack is a field that the mapping reads and a record does not have, with the names that stand in its place.
type lack struct {
	field  string
	beside []string
}

// checkLacks refuses a record that has none of its mapped fields, or one under a name that is a slip away, unless another
// record of its input has the right name.
func (m *Mapping) checkLacks(r format.Record, lacks []lack, hasNone bool) error {
	unread := func(l lack) []string {
		return slices.DeleteFunc(slices.Clone(l.beside), func(name string) bool { return m.reads[name] })
	}
	for _, l := range lacks {
		for _, name := range l.beside {
			if !m.reads[name] && text.Mistyped(l.field, name) && (r.Nearby == nil || !r.Nearby(l.field)) {
				return fmt.Errorf("the mapping reads %s, which the input lacks, and the record has %s; mend the one that is mistyped", l.field, name)
			}
		}
	}
	if !hasNone || len(lacks) == 0 {
		return nil
	}
	var fields, near []string
	for _, l := range lacks {
		fields = append(fields, l.field)
		for _, name := range text.Nearest(l.field, unread(l), 2) {
			if !slices.Contains(near, name) {
				near = append(near, name)
			}
		}
	}
	refusal := "the record has none of the mapping's fields " + text.List(slices.Compact(fields), 10)
	if len(near) > 0 {
		refusal += "; the nearest that it has are " + text.List(near, 10)
	}
	return errors.New(refusal)
}

// leaveOut takes out of a program's results what is null only because the record lacks it.
func (m *Mapping) leaveOut(r format.Record, results []jq.Value, absent jq.Absences) error {
	if len(absent) == 0 {
		return nil
	}
	var lacks []lack
	hasNone := true
	for i, result := range results {
		given, ok := result.(object)
		if !ok {
			continue
		}
		// Encoding it first refuses what is too large to be copied.
		if _, err := m.encode(result); err != nil {
			return nil //nolint:nilerr // Making the message reports it, with its place.
		}
		e, dataKey, refsKey := maps.Clone(given), spelling(given, "Data"), spelling(given, "Refs")
		data, lacking, emptied := absent.Without(e[dataKey])
		refs, lackingRefs := withoutAbsentRefs(e[refsKey], absent)
		for key, v := range map[string]jq.Value{dataKey: data, refsKey: refs} {
			if e[key] != nil {
				e[key] = v
			}
		}
		results[i] = e
		if m.carriesNoValues(e) {
			hasNone = false
			continue
		}
		kept, _ := refs.(object)
		hasNone = hasNone && emptied && len(kept) == 0
		for _, a := range append(lacking, lackingRefs...) {
			lacks = append(lacks, lack{field: a.Key, beside: slices.Sorted(maps.Keys(a.In))})
		}
	}
	return m.checkLacks(r, lacks, hasNone)
}

func (m *Mapping) carriesNoValues(envelope object) bool {
	operation, _ := envelope[spelling(envelope, "Operation")].(string)
	if operation == "" {
		operation = string(m.Operation)
	}
	return strings.EqualFold(operation, string(message.Delete)) || strings.EqualFold(operation, string(message.Identify))
}

// withoutAbsentRefs leaves out each reference none of whose ids the record has.
func withoutAbsentRefs(v jq.Value, absent jq.Absences) (_ jq.Value, lacking []jq.Absence) {
	refs, ok := v.(object)
	if !ok {
		return v, nil
	}
	pruned, lacking, _ := absent.Without(refs)
	kept := object{}
	for name, ref := range refs {
		given, _ := ref.(object)
		left, remains := pruned.(object)[name]
		leftMembers, _ := left.(object)
		_, hadID := given[spelling(given, "Id")]
		if _, hasID := leftMembers[spelling(leftMembers, "Id")]; remains && (hasID || !hadID) {
			kept[name] = ref
		}
	}
	return kept, lacking
}
