package jq

import (
	"slices"
	"strings"

	"github.com/itchyny/gojq"
)

// Use is what a program takes the value under a key for.
type Use int

// The uses.
const (
	Any      Use = iota // It copes with any shape, or it cannot be told.
	AsValue             // It passes it on, or gives it to a function of single values.
	AsParts             // It reads keys of it.
	AsTagged            // It reads #text or an attribute of it.
	AsList
)

// Uses says that of each key which the program reads by name, and always in the same way. XML needs this, since a
// child's shape there depends on how often it comes, and on whether it has an attribute.
func (p *Program) Uses() map[string]Use {
	uses := map[string]Use{}
	if p.Calls("type", "arrays", "objects", "strings", "flatten") {
		return uses // The program looks for itself.
	}
	note := func(key string, use Use) {
		switch was, seen := uses[key]; {
		case !seen || was == use:
			uses[key] = use
		case min(was, use) == AsParts && max(was, use) == AsTagged:
			uses[key] = AsTagged
		default:
			uses[key] = Any
		}
	}
	walk(p.syntax(), func(n node, above []node) {
		if pair, ok := n.(*gojq.ObjectKeyVal); ok && pair.Val == nil {
			note(keyOf(pair), AsValue)
		}
		t, ok := n.(*gojq.Term)
		if !ok {
			return
		}
		steps := slices.DeleteFunc(append([]*gojq.Suffix{{Index: t.Index}}, t.SuffixList...), func(s *gojq.Suffix) bool {
			return s.Index == nil && !s.Iter
		})
		for i, step := range steps {
			switch {
			case step.Iter || keyOfIndex(step.Index) == "":
			case i+1 < len(steps):
				note(keyOfIndex(step.Index), useBy(steps[i+1]))
			default:
				note(keyOfIndex(step.Index), useAfter(above))
			}
		}
	})
	return uses
}

func useBy(step *gojq.Suffix) Use {
	switch {
	case step.Iter || isLiteral(step.Index.Start) && step.Index.Start.Term.Type == gojq.TermTypeNumber && !step.Index.IsSlice:
		return AsList
	case keyOfIndex(step.Index) == "":
		return Any
	case strings.ContainsAny(keyOfIndex(step.Index)[:1], "@#"):
		return AsTagged
	}
	return AsParts
}

var (
	ofLists  = strings.Fields("map join add first last sort sort_by unique unique_by group_by min max min_by max_by reverse")
	ofValues = strings.Fields(`lower upper number date time scale phone tonumber tostring ascii_downcase ascii_upcase split test match
		capture sub gsub ltrimstr rtrimstr trim startswith endswith fromjson`)
)

// useAfter looks at what becomes of a term, which is the one below the last of the nodes.
func useAfter(above []node) Use {
	for i := len(above) - 1; i > 0; i-- {
		switch around := above[i-1].(type) {
		case *gojq.ObjectKeyVal, *gojq.String:
			return AsValue
		case *gojq.Term:
			if around.Query == nil || len(around.SuffixList) > 0 {
				return Any
			}
		case *gojq.Query:
			switch {
			case len(around.Patterns) > 0:
				return Any
			case around.Op == gojq.OpPipe && around.Left == above[i]:
				return useAtStartOf(around.Right)
			case slices.Contains(comparisons, around.Op):
				return AsValue
			case around.Term == nil && around.Op != gojq.OpPipe && around.Op != gojq.OpAlt:
				return Any
			}
		default:
			return Any
		}
	}
	return Any
}

func useAtStartOf(q *gojq.Query) Use {
	for q.Term == nil && q.Op == gojq.OpPipe && len(q.Patterns) == 0 {
		q = q.Left
	}
	switch t := q.Term; {
	case t == nil:
	case t.Func != nil && slices.Contains(ofLists, t.Func.Name):
		return AsList
	case t.Func != nil && slices.Contains(ofValues, t.Func.Name):
		return AsValue
	case t.Index != nil:
		return useBy(&gojq.Suffix{Index: t.Index})
	case t.Type == gojq.TermTypeIdentity && len(t.SuffixList) > 0 && t.SuffixList[0].Iter:
		return AsList
	}
	return Any
}
