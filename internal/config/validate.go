package config

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"slices"
	"strconv"

	"github.com/goccy/go-yaml/ast"
)

// ReadFile reads the configuration file. Its error has every fault, each with name and line.
// The entries that have none are returned even then.
func ReadFile(name string, r io.Reader) (File, error) {
	node, err := parse(r)
	if err != nil {
		return File{}, inFile(name, err)
	}
	return readNode(name, node)
}

func readNode(name string, node ast.Node) (f File, err error) {
	places, err := decodeFile(node, &f)
	v := validator{places: places, faults: []error{err}}
	v.file(&f)
	if err = errors.Join(v.faults...); err == nil {
		f.source = places.node("", node)
	}
	return f, inFile(name, err)
}

// validator finds the faults that lie between an entry's keys.
type validator struct {
	places places
	faults []error
}

func (v *validator) file(f *File) {
	// These come before the mappings, so that a faulty one is not also called missing.
	keepValid(v, "rabbitmq", f.RabbitMQ, func(name string, b Broker) error {
		return cmp.Or(checkWayName(name), b.validate(f.Mappings))
	})
	keepValid(v, "kafka", f.Kafka, func(name string, k Kafka) error {
		return cmp.Or(checkWayName(name), k.validate(f.Mappings), k.checkGroup(name, f.Kafka))
	})
	keepValid(v, "http.hooks", f.HTTP.Hooks, func(name string, h Hook) error {
		return cmp.Or(checkWayName(name), h.validate(f.Mappings))
	})
	keepValid(v, "feed.targets", f.Feed.Targets, func(name string, t Target) error { return t.validate(name, f.Mappings) })
	keepValid(v, "sources", f.Sources, func(name string, s Fetching) error {
		return cmp.Or(checkWayName(name), s.validate(f.Mappings), s.checkShared(name, f.Sources))
	})
	keepValid(v, "mappings", f.Mappings, func(name string, m Mapping) error {
		return errors.Join(m.validate(v.places["mappings."+name+".message_id"].line), m.checkReader(), f.checkTypes(m.types()...))
	})
	keepValid(v, "feed.consumers", f.Feed.Consumers, func(_ string, c Consumer) error { return c.validate() })
	keepValid(v, "queues", f.Queues, func(_ string, p Policy) error {
		if p.Choose != nil {
			return errors.New("choose is for types")
		}
		return nil
	})
	keepValid(v, "types", f.Types, func(name string, t Type) error {
		if err := t.validate(); err != nil {
			return err
		}
		return f.checkAlike(name, func(path string) int { return v.places["types."+name+".alike.fields."+path].line })
	})
	f.inheritDecimals()
	keepValid(v, "http.tokens", f.HTTP.Tokens, func(string, Token) error { return nil })
	if p := f.HTTP.Proxy; p != nil && !v.valid(v.places["http.proxy"], "http.proxy", p.validate()) {
		f.HTTP.Proxy = nil
	}
	keepValid(v, "index.worklists", f.Index.Worklists, func(_ string, w Worklist) error { return w.validate() })
	f.Channels = validOf(v, "channels", f.Channels, func(c Channel) (Text, error) { return c.Name, c.validate() })
	definitions := validOf(v, "index.definitions", f.Index.Definitions, func(d Definition) (Text, error) {
		return cmp.Or(d.EDIFACT, d.JSON), d.Validate()
	})
	if len(definitions) < len(f.Index.Definitions) {
		// They may search the fields of a definition that was left out.
		f.Index.Worklists = nil
	}
	f.Index.Definitions = definitions
}

// valid notes an entry's faults. One that could not be read has been reported, and would only seem to lack keys.
func (v *validator) valid(place place, name string, err error) bool {
	if place.broken {
		return false
	}
	for _, err := range leaves(err) {
		f := &fault{line: place.line, text: err.Error()}
		if own, ok := errors.AsType[*fault](err); ok {
			*f = *own
		}
		f.text = name + ": " + f.text
		v.faults = append(v.faults, f)
	}
	return err == nil
}

func keepValid[T any](v *validator, section string, entries map[string]T, check func(name string, entry T) error) {
	maps.DeleteFunc(entries, func(name string, entry T) bool {
		path := section + "." + name
		return !v.valid(v.places[path], path, check(name, entry))
	})
}

// validOf is keepValid for a list. An entry without a name goes by its number.
func validOf[T any](v *validator, section string, entries []T, check func(T) (name Text, err error)) (valid []T) {
	for i, entry := range entries {
		number := strconv.Itoa(i + 1)
		name, err := check(entry)
		if v.valid(v.places[section+"."+number], section+"."+cmp.Or(string(name), number), err) {
			valid = append(valid, entry)
		}
	}
	return valid
}

// checkTypes refuses the types whose messages would be refused.
func (f *File) checkTypes(types ...string) (err error) {
	for _, typ := range slices.Compact(slices.Sorted(slices.Values(types))) {
		if typ != "" {
			err = errors.Join(err, f.knownTypes().Check(typ))
		}
	}
	return err
}
