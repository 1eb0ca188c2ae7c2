package jq

import (
	"slices"
	"strconv"
	"strings"

	"github.com/itchyny/gojq"
)

const (
	outside = "a program cannot read files or variables"
	varies  = "a record must give the same result each time"
)

// refused gives the reason against each of jq's functions that a program may not call.
var refused = map[string]string{
	"env/0": outside, "$ENV/0": outside, "input/0": outside, "inputs/0": outside, "input_filename/0": outside,
	"modulemeta/0": outside, "now/0": varies, "localtime/0": varies, "strflocaltime/1": varies,
}

func signature(name string, args int) string { return name + "/" + strconv.Itoa(args) }

func (p *Program) checkCalls(query *gojq.Query) (err error) {
	if len(query.Imports) > 0 {
		return &Error{Line: 1, Cause: "import and include are not available: " + outside}
	}
	walk(query, func(n node, above []node) {
		f, ok := n.(*gojq.Func)
		if pair, isPair := n.(*gojq.ObjectKeyVal); isPair && strings.HasPrefix(pair.Key, "$") {
			f, ok = &gojq.Func{Name: pair.Key}, true // {$name} reads the variable.
		}
		if !ok || err != nil {
			return
		}
		if strings.HasPrefix(f.Name, "_") && !defined(f, above) || f.Name == runVariable {
			err = &Error{Line: lineOf(p.source, f, above), Cause: f.Name + " is not available: it is no part of jq's manual"}
		} else if reason := refused[signature(f.Name, len(f.Args))]; reason != "" && !defined(f, above) {
			err = &Error{Line: lineOf(p.source, f, above), Cause: f.Name + " is not available: " + reason}
		} else if fault := checkPattern(f); fault != nil && !defined(f, above) {
			err = &Error{Line: lineOf(p.source, f, above), Cause: fault.Error()}
		}
	})
	return err
}

// defined reports whether a call is of one of the program's own functions, or of a function's argument.
func defined(f *gojq.Func, above []node) bool {
	for i, n := range above {
		switch n := n.(type) {
		case *gojq.FuncDef:
			if len(f.Args) == 0 && (slices.Contains(n.Args, f.Name) || slices.Contains(n.Args, "$"+f.Name)) {
				return true
			}
		case *gojq.Query:
			for _, def := range n.FuncDefs {
				if def.Name == f.Name && len(def.Args) == len(f.Args) {
					return true
				}
				if i+1 < len(above) && above[i+1] == def {
					break // A function does not see those after it.
				}
			}
		}
	}
	return false
}

// Calls reports whether the program calls a function of one of these names.
func (p *Program) Calls(names ...string) (found bool) {
	walk(p.syntax(), func(n node, _ []node) {
		f, ok := n.(*gojq.Func)
		found = found || ok && slices.Contains(names, f.Name)
	})
	return found
}

// Fields returns the keys that the program reads by name, as in .id, ."Order No", .["Order No"] and {id}.
func (p *Program) Fields() (names []string) {
	walk(p.syntax(), func(n node, _ []node) {
		switch n := n.(type) {
		case *gojq.Index:
			names = append(names, n.Name, plainString(n.Start))
			if n.Str != nil {
				names = append(names, n.Str.Str)
			}
		case *gojq.ObjectKeyVal:
			if n.Val == nil {
				names = append(names, keyOf(n))
			}
		}
	})
	entries := p.Calls("to_entries", "with_entries") // Their keys are jq's own.
	return slices.DeleteFunc(names, func(name string) bool { return name == "" || entries && (name == "key" || name == "value") })
}

// plainString returns the text of a query that is a string and nothing else, and otherwise "".
func plainString(q *gojq.Query) string {
	if !isLiteral(q) || q.Term.Str == nil {
		return ""
	}
	return q.Term.Str.Str
}

// Object is an object as a program spells it out.
type Object struct {
	// Under holds the keys whose values it is part of.
	Under []string
	// Keys gives each key its value if that is a plain string, and otherwise "".
	Keys map[string]string
}

// Objects returns the objects that the program spells out, for checks that need no record.
func (p *Program) Objects() (objects []Object) {
	walk(p.syntax(), func(n node, above []node) {
		object, ok := n.(*gojq.Object)
		if !ok {
			return
		}
		keys := map[string]string{}
		for _, pair := range object.KeyVals {
			keys[keyOf(pair)] = plainString(pair.Val)
		}
		objects = append(objects, Object{Under: keysAbove(above), Keys: keys})
	})
	return objects
}

func isLiteral(q *gojq.Query) bool {
	if q == nil || q.Term == nil || len(q.Term.SuffixList) > 0 {
		return false
	}
	switch q.Term.Type {
	case gojq.TermTypeNull, gojq.TermTypeTrue, gojq.TermTypeFalse, gojq.TermTypeNumber:
		return true
	case gojq.TermTypeString:
		return q.Term.Str.Queries == nil
	}
	return false
}
