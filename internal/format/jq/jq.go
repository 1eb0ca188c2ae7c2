// Package jq runs users' jq programs, with Crosswalk's added functions and within limits.
// docs/connect/mappings.md describes both.
package jq

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/itchyny/gojq"

	"github.com/crosswalk/crosswalk/internal/format/notation"
	"github.com/crosswalk/crosswalk/internal/text"
)

// Value is JSON as jq holds it: nil, a bool, a string, a number (json.Number, int, *big.Int or float64),
// a []Value or a map[string]Value.
type Value = any

// Options is what a program is compiled with.
type Options struct {
	// Notation is for number, date and time.
	Notation notation.Notation
	// Cells says that the input's texts are cells of a file, which may be written for people.
	Cells bool
	// Variables names what Run is given, such as $headers.
	Variables []string
}

// Program is a compiled program. It is safe for concurrent use.
type Program struct {
	source   string
	options  Options
	code     *gojq.Code
	patterns patterns
	// traced is the same program, made slower by noting where an error arises. It is run only after one.
	traced func() (*tracer, error)
}

// Error is a fault of a program, found while it was compiled or run.
type Error struct {
	// Line counts from 1 in the program. It is 0 for the program as a whole.
	Line int
	// Field is the path of the key whose value was being made, such as Data.email, or "".
	Field string
	Cause string
}

func (e *Error) Error() string {
	if e.Field == "" {
		return e.Cause
	}
	return e.Field + ": " + e.Cause
}

// Compile refuses a program that is not jq, or whose result could depend on more than its input. The error is an *Error.
func Compile(source string, o Options) (*Program, error) {
	query, err := gojq.Parse(source)
	if syntax, ok := errors.AsType[*gojq.ParseError](err); ok {
		at := len(strings.TrimRight(source[:min(syntax.Offset, len(source))], " \n"))
		return nil, &Error{Line: lineAt(source, at), Cause: err.Error()}
	}
	if err != nil {
		return nil, &Error{Cause: err.Error()}
	}
	p := &Program{source: source, options: o}
	if err := p.checkCalls(query); err != nil {
		return nil, err
	}
	if p.code, err = p.compile(query); err != nil {
		return nil, p.placeCompileError(err)
	}
	p.traced = sync.OnceValues(p.newTracer)
	return p, nil
}

func (p *Program) compile(query *gojq.Query, more ...gojq.CompilerOption) (*gojq.Code, error) {
	variables := gojq.WithVariables(append([]string{runVariable}, p.options.Variables...))
	objects := &readings{}
	options := slices.Concat(more, functions(p.options), meters, arithmetic, p.patterns.functions(), objects.functions())
	return gojq.Compile(guard(query, objects), append(options, variables)...)
}

// syntax returns a tree of the caller's own, since compiling changes one.
func (p *Program) syntax() *gojq.Query {
	query, _ := gojq.Parse(p.source) // Compile has parsed it before.
	return query
}

// Input is what a program is run on.
type Input struct {
	// Value may be changed in place by jq, so two runs must not share it at one time. The same goes for Variables.
	Value Value
	// Bytes is the size of the value's JSON. A large one raises the limit on steps.
	Bytes int
	// Variables holds a value for each of Options.Variables.
	Variables []Value
}

// Run returns what the program yields. The error is an *Error, or the context's.
func (p *Program) Run(ctx context.Context, in Input) ([]Value, error) {
	values, _, err := p.RunNoting(ctx, in)
	return values, err
}

// RunNoting is Run, and also says which members of the results are null only because the input lacks them.
func (p *Program) RunNoting(ctx context.Context, in Input) ([]Value, Absences, error) {
	r := newRun(ctx, in.Bytes)
	values, err := r.collect(p.code, in)
	if err == nil {
		return values, r.absent, nil
	}
	if ctx.Err() != nil {
		return nil, nil, ctx.Err()
	}
	fault := &Error{Cause: describe(err)}
	if _, overLimit := errors.AsType[*limitError](err); !overLimit {
		p.placeRunError(ctx, in, fault)
	}
	return nil, nil, fault
}

func (r *run) collect(code *gojq.Code, in Input) (values []Value, _ error) {
	results := code.RunWithContext(r, in.Value, append([]Value{r}, in.Variables...)...)
	for {
		v, more := results.Next()
		err, failed := v.(error)
		halt, _ := v.(*gojq.HaltError)
		switch {
		case r.err != nil:
			return nil, r.err
		case !more, halt != nil && halt.ExitCode() == 0:
			return values, nil
		case failed:
			return nil, err
		case len(values) == MaxResults:
			return nil, overLimit("%d results", MaxResults)
		}
		values = append(values, v)
	}
}

const longestCause = 400

// describe does not ask a raised value for its text, which could be of any size.
func describe(err error) string {
	raised, ok := errors.AsType[gojq.ValueError](err)
	if !ok {
		return text.Clip(err.Error(), longestCause)
	}
	return describeValue(raised.Value())
}

func describeValue(v Value) string {
	if s, ok := v.(string); ok {
		return text.Clip(s, longestCause)
	}
	return fmt.Sprintf("the program raised the error %s", Preview(v))
}

// Preview returns the beginning of a value's JSON.
func Preview(v Value) string {
	const longest = 60
	e := encoder{limit: longest}
	if s, ok := v.(string); ok {
		v = text.Clip(s, longest-10)
	}
	if e.value(v, longest) != nil {
		return text.Clip(string(e.out)+"...", longest)
	}
	return string(e.out)
}
