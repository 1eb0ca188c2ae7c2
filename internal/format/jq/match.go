package jq

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/dlclark/regexp2"
	"github.com/itchyny/gojq"
)

// patterns remembers the first of those that a program has used. Later ones may come from records, and have no end.
type patterns struct {
	known sync.Map
	count atomic.Int64
}

func (ps *patterns) get(source, flags string) (*pattern, error) {
	const mostKept, longest = 200, 64 << 10
	if p, ok := ps.known.Load([2]string{source, flags}); ok {
		return p.(*pattern), nil
	}
	if len(source) > longest {
		return nil, fmt.Errorf("a regular expression is over the limit of %d bytes", longest)
	}
	p, err := compilePattern(source, flags)
	if err == nil && ps.count.Add(1) <= mostKept {
		ps.known.Store([2]string{source, flags}, p)
	}
	return p, err
}

// checkPattern compiles the pattern of a call, if that is written out, so that a fault shows as the configuration is read.
func checkPattern(f *gojq.Func) error {
	flagsAt, takesOne := map[string]int{"test": 1, "match": 1, "capture": 1, "scan": 1, "splits": 1, "split": 1, "sub": 2, "gsub": 2}[f.Name]
	if !takesOne || len(f.Args) == 0 || f.Name == "split" && len(f.Args) == 1 {
		return nil
	}
	flags := ""
	if flagsAt < len(f.Args) {
		flags = plainString(f.Args[flagsAt])
	}
	_, err := compilePattern(plainString(f.Args[0]), flags)
	return err
}

// search is one of a text.
type search struct {
	*pattern
	text    []rune
	matches []*regexp2.Match
}

func (ps *patterns) search(r *run, v, source, flags Value) (*search, error) {
	text, isText := v.(string)
	written, isPattern := source.(string)
	letters, areFlags := flags.(string)
	switch {
	case !isText:
		return nil, fmt.Errorf("%s cannot be matched, as it is not a string", Preview(v))
	case !isPattern || !areFlags && flags != nil:
		return nil, fmt.Errorf("a regular expression and its flags must be strings, and are %s and %s", Preview(source), Preview(flags))
	}
	p, err := ps.get(written, letters)
	if err != nil {
		return nil, err
	}
	s := &search{pattern: p, text: []rune(text)}
	for at := 0; at <= len(s.text) && r.fits(float64(len(s.matches)*(1+len(p.names)))*matchBytes); {
		m, err := p.FindRunesMatchStartingAt(s.text, at)
		if err != nil {
			r.stop(overLimit("%s of time", maxTime))
		}
		if m == nil {
			break
		}
		if at = m.Index + max(m.Length, 1); m.Length == 0 && p.nonEmpty {
			continue
		}
		if s.matches = append(s.matches, m); !p.global {
			break
		}
	}
	if len(text) > 1<<10 {
		r.look()
	}
	return s, r.err
}

func (s *search) part(r *run, c regexp2.Capture) map[string]Value {
	if r.spend(float64(c.Length)); r.err != nil {
		c.Length = 0
	}
	return map[string]Value{"offset": c.Index, "length": c.Length, "string": string(s.text[c.Index : c.Index+c.Length])}
}

func (s *search) group(r *run, m *regexp2.Match, i int) map[string]Value {
	if g := m.GroupByNumber(i + 1); g != nil && len(g.Captures) > 0 {
		return s.part(r, g.Capture)
	}
	return map[string]Value{"offset": -1, "length": 0, "string": nil}
}

// found gives what match yields.
func (s *search) found(r *run) Value {
	all := make([]Value, len(s.matches))
	for i, m := range s.matches {
		match, captures := s.part(r, m.Capture), make([]Value, len(s.names))
		for j, name := range s.names {
			group := s.group(r, m, j)
			if group["name"], captures[j] = nil, group; name != "" {
				group["name"] = name
			}
		}
		match["captures"], all[i] = captures, match
	}
	return all
}

// cut gives the texts around the matches, and each match's named groups.
func (s *search) cut(r *run) Value {
	around, named, at := []Value{}, []Value{}, 0
	for _, m := range s.matches {
		groups := map[string]Value{}
		for j, name := range s.names {
			if name != "" {
				groups[name] = s.group(r, m, j)["string"]
			}
		}
		around, named, at = append(around, string(s.text[at:m.Index])), append(named, groups), m.Index+m.Length
	}
	r.spend(float64(len(s.text)))
	return []Value{append(around, string(s.text[at:])), named}
}

// splice joins the texts around the matches with the first of each match's replacements, then with the second, and so on.
func splice(r *run, around, replacements []Value) Value {
	var results []*strings.Builder
	for i, choices := range replacements {
		for n, choice := range choices.([]Value) {
			text, ok := choice.(string)
			if !ok && choice != nil {
				return fmt.Errorf("a replacement must be a string, and is %s", Preview(choice))
			}
			if r.spend(float64(len(text) + len(around[i].(string)))); r.err != nil {
				return r.err
			}
			if n == len(results) {
				results = append(results, &strings.Builder{})
			}
			_, _ = results[n].WriteString(around[i].(string) + text)
		}
	}
	texts := make([]Value, len(results))
	for n, result := range results {
		r.spend(float64(len(around[len(around)-1].(string))))
		texts[n] = result.String() + around[len(around)-1].(string)
	}
	return texts
}

func (ps *patterns) functions() []gojq.CompilerOption {
	searching := func(name string, give func(*search, *run) Value) gojq.CompilerOption {
		return withRun(name, 2, 2, func(r *run, v Value, args []Value) Value {
			s, err := ps.search(r, v, args[0], args[1])
			if err != nil {
				return err
			}
			return give(s, r)
		})
	}
	return []gojq.CompilerOption{
		searching("_found", (*search).found), searching("_cut", (*search).cut),
		searching("_test", func(s *search, _ *run) Value { return len(s.matches) > 0 }),
		withRun("_splice", 2, 2, func(r *run, _ Value, args []Value) Value { return splice(r, args[0].([]Value), args[1].([]Value)) }),
	}
}
