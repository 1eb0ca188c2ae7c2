package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
)

// fault is a mistake at a line of the file.
type fault struct {
	line int
	text string
	// choices has the words that the value could have been.
	choices []string
}

func (f *fault) Error() string { return fmt.Sprintf("line %d: %s", f.line, f.text) }

func faultAt(node ast.Node, format string, args ...any) error {
	return &fault{line: node.GetToken().Position.Line, text: fmt.Sprintf(format, args...)}
}

// inFile puts a file's name before each fault in err, and orders them by line.
func inFile(name string, err error) error {
	all := leaves(err)
	line := func(err error) int {
		f, _ := errors.AsType[*fault](err)
		return cmp.Or(f, &fault{}).line
	}
	slices.SortFunc(all, func(a, b error) int { return cmp.Or(line(a)-line(b), cmp.Compare(a.Error(), b.Error())) })
	// An anchor's fault is met again at each of its aliases.
	all = slices.CompactFunc(all, func(a, b error) bool { return a.Error() == b.Error() })
	for i := range all {
		all[i] = fmt.Errorf("%s: %w", name, all[i])
	}
	return errors.Join(all...)
}

// leaves undoes errors.Join.
func leaves(err error) (all []error) {
	if err == nil {
		return nil
	}
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		return []error{err}
	}
	for _, err := range joined.Unwrap() {
		all = append(all, leaves(err)...)
	}
	return all
}

// Decode reads one YAML document into v, and refuses keys that v does not have.
func Decode(name string, r io.Reader, v any) error {
	node, err := parse(r)
	if err == nil {
		_, err = decodeFile(node, v)
	}
	return inFile(name, err)
}

// places says, for each path such as types.order or channels.2, where its value stands and whether it could be read.
type places map[string]place

type place struct {
	line   int
	broken bool
	// own marks an address or a secret.
	own bool
}

var ownTypes = []reflect.Type{reflect.TypeFor[Secret](), reflect.TypeFor[Secrets](), reflect.TypeFor[TLS]()}

// decodeFile fills in as much of v as it can, and returns every fault. The library's decoder would make a number
// of 0100 before it knows that text is expected, stop at the first fault, and describe that in Go's types.
func decodeFile(node ast.Node, v any) (places, error) {
	p := places{}
	if node == nil {
		return p, nil
	}
	return p, p.decode("", node, reflect.ValueOf(v).Elem())
}

// anything takes any value, for a look at what shape a node has.
type anything struct{}

func (*anything) UnmarshalYAML(ast.Node) error { return nil }

// checkNull lets a key stand with nothing after it only where that plainly means no entries, and the word null only
// where it cannot be meant as text. Anywhere else its writer has meant something, which would be passed over.
func checkNull(path string, null *ast.NullNode, into reflect.Value) error {
	implicit := null.Token.Type == token.ImplicitNullType
	unsets := !implicit && null.Token.Value == "null" && into.Kind() != reflect.String && into.Kind() != reflect.Slice
	holdsKeys := into.Kind() == reflect.Map || into.Kind() == reflect.Struct
	switch into.Addr().Interface().(type) {
	case *anything, *Index:
		return nil
	case yaml.InterfaceUnmarshaler:
	case yaml.NodeUnmarshaler:
		if unsets {
			return nil
		}
	default:
		if unsets || holdsKeys || implicit && into.Kind() == reflect.Slice {
			return nil
		}
	}
	advice := "give it one, or remove it"
	switch t := into.Type(); {
	case t.Kind() == reflect.Pointer && t.Elem() == reflect.TypeFor[Choose]():
		advice = "write {} for its defaults, or remove it"
	case !implicit:
		advice = fmt.Sprintf("YAML reads %s as none, so put that in quotes if it is meant as text", null.Token.Value)
	}
	return faultAt(null, "%s has no value; %s", path, advice)
}

func (p places) decode(path string, node ast.Node, into reflect.Value) error {
	if null, ok := node.(*ast.NullNode); ok {
		return checkNull(path, null, into)
	}
	var err error
	switch custom := into.Addr().Interface().(type) {
	case yaml.NodeUnmarshaler:
		err = custom.UnmarshalYAML(node)
	case yaml.InterfaceUnmarshaler:
		err = custom.UnmarshalYAML(func(v any) error { return p.decode(path, node, reflect.ValueOf(v).Elem()) })
	default:
		return p.decodeKind(path, node, into)
	}
	if _, placed := errors.AsType[*fault](err); err != nil && !placed {
		return faultAt(node, "%s: %v", path, err)
	}
	return err
}

// decodeEntry decodes what stands under a name, and notes its place.
func (p places) decodeEntry(parent, name string, at, node ast.Node, into reflect.Value) error {
	path := below(parent, name)
	err := p.decode(path, node, into)
	p[path] = place{line: at.GetToken().Position.Line, broken: err != nil, own: slices.Contains(ownTypes, into.Type())}
	return err
}

func (p places) decodeKind(path string, node ast.Node, into reflect.Value) error {
	expected := func(what string) error {
		return faultAt(node, "%s must be %s, not %s", cmp.Or(path, "the file"), what, shape(node))
	}
	switch into.Kind() {
	case reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		return p.decode(path, node, into.Elem())
	case reflect.Slice:
		list, ok := node.(*ast.SequenceNode)
		if !ok {
			return expected("a list such as [a, b]")
		}
		return p.decodeList(path, list, into)
	case reflect.Map, reflect.Struct:
		mapping, ok := node.(*ast.MappingNode)
		if !ok {
			return expected("keys with values")
		}
		if into.Kind() == reflect.Map {
			return p.decodeMap(path, mapping, into)
		}
		return p.decodeStruct(path, mapping, into)
	}
	written, ok := spelling(node)
	if !ok {
		return expected("a single value")
	}
	if err := setScalar(into, written); err != nil {
		return faultAt(node, "%s %v", path, err)
	}
	return nil
}

func (p places) decodeList(path string, list *ast.SequenceNode, into reflect.Value) (err error) {
	into.Set(reflect.MakeSlice(into.Type(), len(list.Values), len(list.Values)))
	for i, entry := range list.Values {
		if entry.Type() == ast.NullType {
			err = errors.Join(err, faultAt(entry, "%s has an empty entry", path))
			continue
		}
		err = errors.Join(err, p.decodeEntry(path, strconv.Itoa(i+1), entry, entry, into.Index(i)))
	}
	return err
}

func (p places) decodeMap(path string, mapping *ast.MappingNode, into reflect.Value) (err error) {
	into.Set(reflect.MakeMap(into.Type()))
	for _, pair := range mapping.Values {
		key, value := reflect.New(into.Type().Key()).Elem(), reflect.New(into.Type().Elem()).Elem()
		err = errors.Join(err, p.decode(path, pair.Key, key), p.decodeEntry(path, keyOf(pair), pair.Key, pair.Value, value))
		into.SetMapIndex(key, value)
	}
	return err
}

func (p places) decodeStruct(path string, mapping *ast.MappingNode, into reflect.Value) (err error) {
	fields := keysOfStruct(into.Type())
	for _, pair := range mapping.Values {
		name := keyOf(pair)
		switch field, known := fields[name]; {
		case known:
			err = errors.Join(err, p.decodeEntry(path, name, pair.Key, pair.Value, into.FieldByIndex(field.Index)))
		case path == "" && strings.HasPrefix(name, "x-"): // A place for anchors.
		default:
			keys := strings.Join(slices.Sorted(maps.Keys(fields)), ", ")
			err = errors.Join(err, faultAt(pair.Key, "unknown field %q; the keys here are %s", name, keys))
		}
	}
	return err
}

func keysOfStruct(t reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for _, f := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(f.Tag.Get("yaml"), ","); name != "" && name != "-" {
			fields[name] = f
		}
	}
	return fields
}
