package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"github.com/crosswalk/crosswalk/internal/format/jq"
)

// Program is jq in the file.
type Program struct {
	source string
	// line is that of the program's first. After a | each of its lines is one of the file's.
	line       int
	keepsLines bool
	// Code is set by Compile, which reading the file calls.
	Code *jq.Program
}

// UnmarshalYAML implements yaml.NodeUnmarshaler.
func (p *Program) UnmarshalYAML(node ast.Node) error {
	source, ok := spelling(node)
	if !ok {
		return fmt.Errorf("must be a program, not %s; write | and put the program on the lines below", shape(node))
	}
	*p = Program{source: source, line: node.GetToken().Position.Line}
	if block, ok := node.(*ast.LiteralNode); ok {
		p.line, p.keepsLines = p.line+1, strings.HasPrefix(block.Start.Value, "|")
	}
	return nil
}

// Compile sets Code. Its error has its line in the file, and begins with the program's key.
func (p *Program) Compile(key string, o jq.Options) (err error) {
	if p.Code, err = jq.Compile(p.source, o); err != nil {
		return &fault{line: p.Line(err), text: fmt.Sprintf("%s: %v", key, err)}
	}
	return nil
}

func (p *Program) compileIfSet(key string, o jq.Options) error {
	if p == nil {
		return nil
	}
	return p.Compile(key, o)
}

// Source returns the program as it was written.
func (p *Program) Source() string { return p.source }

// Line returns the line of the file at which an error of the program arose or, failing that, the program's first.
func (p *Program) Line(err error) int {
	if placed, ok := errors.AsType[*jq.Error](err); ok && p.keepsLines && placed.Line > 0 {
		return p.line + placed.Line - 1
	}
	return p.line
}

// MappingProgram is a mapping's jq, and its message_id if it has one.
type MappingProgram struct {
	Program
	Name *Program
	// Columns lists those that each row must have.
	Columns []string
	// Uses is set for XML.
	Uses map[string]jq.Use
	// Reads lists the keys that it and Name read.
	Reads []string
}

func (m *Mapping) validateJQ() error {
	if m.Format == "" || m.Source == "" {
		return errors.New("needs a format and a source")
	}
	var err error
	for _, k := range []struct {
		key, instead string
		set          bool
	}{
		{"type", "Type", m.Type != ""}, {"ids", "Id", m.IDs != nil}, {"refs", "Refs", m.Refs != nil},
		{"data", "Data", m.Data != nil}, {"version", "Version", m.Version != ""}, {"time", "Time", m.Time != ""},
		{"delete_if", "Operation", m.DeleteIf != nil},
	} {
		if k.set {
			err = errors.Join(err, fmt.Errorf("%s does not go with jq; have the program give %s", k.key, k.instead))
		}
	}
	return err
}

func (m *Mapping) compile(idLine int) error {
	o := jq.Options{Notation: m.Notation(), Cells: m.Format.HasRows(), Variables: []string{"$headers"}}
	err := m.JQ.Compile("jq", o)
	if err == nil && m.Format.HasRows() {
		m.JQ.Columns = m.JQ.Code.Needs(m.GroupBy != "")
	}
	if err == nil {
		m.JQ.Reads = m.JQ.Code.Fields()
	}
	if err == nil && m.Format == XML {
		m.JQ.Uses = m.JQ.Code.Uses()
	}
	if m.MessageID == "" {
		return err
	}
	m.JQ.Name = &Program{source: string(m.MessageID), line: idLine}
	if err := errors.Join(err, m.JQ.Name.Compile("message_id", o)); err != nil {
		return err
	}
	m.JQ.Reads = append(m.JQ.Reads, m.JQ.Name.Code.Fields()...)
	return nil
}

func (p *MappingProgram) calls(names ...string) bool {
	return p.Code.Calls(names...) || p.Name != nil && p.Name.Code.Calls(names...)
}

func (p *MappingProgram) hasKey(key string) bool {
	return slices.ContainsFunc(p.Code.Objects(), func(o jq.Object) bool { _, ok := o.Keys[key]; return ok }) ||
		slices.Contains(p.Code.Fields(), key)
}

// types returns those that the program spells out beside an Id. One that it calculates is checked with each record.
func (p *MappingProgram) types() (types []string) {
	if p.Code == nil {
		return nil
	}
	for _, o := range p.Code.Objects() {
		typ, typed := o.Keys["Type"]
		_, hasID := o.Keys["Id"]
		isRef := len(o.Under) == 2 && o.Under[0] == "Refs"
		if isRef && !typed {
			typ = o.Under[1]
		}
		if hasID && (isRef || len(o.Under) == 0) {
			types = append(types, typ)
		}
	}
	return types
}
