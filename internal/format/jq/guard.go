package jq

import (
	_ "embed"
	"slices"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/crosswalk/crosswalk/internal/format/notation"
)

// gojq has no limit on memory, and one of its instructions can ask for gigabytes. So each program is rewritten to
// count what its operators and functions make: guard.jq says what each costs, and meters.go counts that.

//go:embed guard.jq
var guardSource string

// runVariable holds the *run, for the meters.
const runVariable = "$__run"

// free lists jq's functions whose steps are all that they cost.
var free = strings.Fields(`empty error halt halt_error not select values nulls booleans numbers strings arrays objects
	iterables scalars map has in type length utf8bytelength first last nth limit skip
	path paths getpath isempty any all startswith endswith trimstr trim ltrim rtrim
	sqrt toboolean infinite nan list date time phone _note _watched`)

// loops lists those that call their first argument in each round.
var loops = []string{"repeat", "while", "until", "recurse"}

// operators gives the function of guard.jq that takes each operator's place.
var operators = map[gojq.Operator]string{
	gojq.OpAdd: "_guard_add", gojq.OpSub: "_guard_subtract", gojq.OpMul: "_guard_multiply", gojq.OpDiv: "_guard_divide",
	gojq.OpMod: "_guard_remainder", gojq.OpUpdateMod: "_guard_remainder_of",
	gojq.OpAssign: "_guard_assign", gojq.OpModify: "_guard_modify",
	gojq.OpUpdateAdd: "_guard_add_to", gojq.OpUpdateSub: "_guard_subtract_from",
	gojq.OpUpdateMul: "_guard_multiply_by", gojq.OpUpdateDiv: "_guard_divide_by", gojq.OpUpdateAlt: "_guard_default",
}

var comparisons = []gojq.Operator{gojq.OpEq, gojq.OpNe, gojq.OpLt, gojq.OpLe, gojq.OpGt, gojq.OpGe}

var guards = func() *gojq.Query {
	query, err := gojq.Parse(guardSource)
	if err != nil {
		panic(err)
	}
	return query
}()

// guard rewrites a program in place, and returns it with the functions of guard.jq before it.
func guard(query *gojq.Query, objects *readings) *gojq.Query {
	// This comes first, since it reads the paths as they were written.
	walk(query, func(n node, _ []node) {
		if t, ok := n.(*gojq.Term); ok && t.Object != nil {
			if watched := objects.watch(t.Object); watched != nil {
				t.Type, t.Object, t.Query = gojq.TermTypeQuery, nil, watched
			}
		}
	})
	walk(query, func(n node, above []node) {
		switch n := n.(type) {
		case *gojq.Query:
			if name := operators[n.Op]; name != "" {
				replace(n, func(q *gojq.Query) *gojq.Query { return call(name, q.Left, q.Right) })
			} else if slices.Contains(comparisons, n.Op) && mayBeNumber(n.Left) && mayBeNumber(n.Right) {
				n.Left, n.Right = call("_guard_compare", n.Left, n.Right), &gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeNumber, Number: "0"}}
			}
		case *gojq.Object:
			// gojq would share a constant among all runs, and del writes to each object and list that it passes.
			reads := slices.ContainsFunc(n.KeyVals, func(pair *gojq.ObjectKeyVal) bool { return readsInput(pair.Val) })
			if len(n.KeyVals) > 0 && !reads {
				n.KeyVals[0].Val = pipe(n.KeyVals[0].Val, call("_own"))
			}
		case *gojq.Array:
			if n.Query != nil && !readsInput(n.Query) {
				n.Query = pipe(n.Query, call("_own"))
			}
		case *gojq.Term:
			if guarded := guardCall(n.Func, above); guarded != nil {
				n.Type, n.Func, n.Query = gojq.TermTypeQuery, nil, guarded
			} else if n.Type == gojq.TermTypeNumber && strings.ContainsAny(n.Number, ".eE") {
				n.Type, n.Query = gojq.TermTypeQuery, decimalLiteral(n.Number)
			}
		}
	})
	return &gojq.Query{FuncDefs: guards.FuncDefs, Term: &gojq.Term{Type: gojq.TermTypeQuery, Query: query}}
}

func mayBeNumber(q *gojq.Query) bool { return !isLiteral(q) || q.Term.Type == gojq.TermTypeNumber }

// decimalLiteral keeps the digits that gojq would lose in a float.
func decimalLiteral(written string) *gojq.Query {
	if shifted, err := notation.Shift(written, 0); err == nil {
		written = shifted
	}
	return pipe(&gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeString, Str: &gojq.String{Str: written}}}, call("_decimal"))
}

func meter(name string) *gojq.Query { return call(name, call(runVariable)) }

// guardCall returns what takes a call's place, or nil if it needs no counting.
func guardCall(f *gojq.Func, above []node) *gojq.Query {
	switch {
	case f == nil || f.Name[0] == '$':
		return nil
	case recurses(f, above):
		return pipe(meter("_round"), call(f.Name, f.Args...))
	case defined(f, above) || defined(f, []node{guards}) || slices.Contains(free, f.Name):
		return nil
	case slices.Contains(loops, f.Name):
		if len(f.Args) > 0 {
			f.Args[0] = pipe(f.Args[0], meter("_round"))
		}
		return nil
	}
	for i, arg := range f.Args {
		f.Args[i] = pipe(arg, meter("_fits"))
	}
	return pipe(pipe(meter("_fits"), call(f.Name, f.Args...)), meter("_made"))
}

func recurses(f *gojq.Func, above []node) bool {
	return slices.ContainsFunc(above, func(n node) bool {
		def, ok := n.(*gojq.FuncDef)
		return ok && def.Name == f.Name && len(def.Args) == len(f.Args)
	})
}

// readsInput reports whether a query plainly is no constant. The value of a key that stands alone, as in {id}, is nil.
func readsInput(q *gojq.Query) bool {
	return q == nil || q.Term != nil && q.Term.Type == gojq.TermTypeIndex || q.Op == gojq.OpPipe && readsInput(q.Left)
}
