package jq

import (
	"strings"

	"github.com/itchyny/gojq"
)

// meters are the functions that count. Each takes the run first, and passes its input on.
var meters = []gojq.CompilerOption{
	// _fits is for a value that is about to be read whole.
	newMeter("_fits", 0, func(r *run, v Value, _ []Value) { r.size(v) }),
	// _made is for a new value, and _copied for one that shares its parts with an older one.
	newMeter("_made", 0, func(r *run, v Value, _ []Value) { r.spend(r.size(v)) }),
	newMeter("_copied", 0, func(r *run, v Value, _ []Value) { r.spend(float64(ownSize(v))) }),
	newMeter("_round", 0, func(r *run, _ Value, _ []Value) { r.round() }),
	newMeter("_spend", 1, func(r *run, _ Value, args []Value) { r.spend(asFloat(args[0])) }),
	newMeter("_product", 2, product),
	newMeter("_pairs", 2, pairs),
	newMeter("_pieces", 1, pieces),
	newMeter("_reaches", 1, reaches),
	gojq.WithFunction("_own", 0, 0, func(v Value, _ []Value) Value { return v }),
}

func newMeter(name string, args int, count func(r *run, v Value, args []Value)) gojq.CompilerOption {
	return gojq.WithFunction(name, args+1, args+1, func(v Value, args []Value) Value {
		if r, ok := args[0].(*run); ok {
			count(r, v, args[1:])
		}
		return v
	})
}

func asFloat(v Value) float64 {
	f, _ := gojq.ToFloat64(v) // What is no number costs nothing, and jq then refuses it.
	return f
}

// product counts a string that is repeated, or two objects that are merged.
func product(r *run, _ Value, args []Value) {
	for i, side := range args {
		if s, ok := side.(string); ok {
			r.spend(float64(len(s)) * asFloat(args[1-i]))
		}
		r.spend(r.size(side))
	}
}

// pairs counts a search for each part of one list in another.
func pairs(r *run, _ Value, args []Value) {
	product := 1.0
	for _, side := range args {
		r.size(side)
		list, _ := side.([]Value)
		product *= float64(len(list))
	}
	r.compare(product)
}

// pieces counts the list that a string is split into.
func pieces(r *run, v Value, args []Value) {
	s, _ := v.(string)
	if separator, ok := args[0].(string); ok {
		r.spend(float64(strings.Count(s, separator)) * memberBytes)
	}
}

// reaches counts what setting some paths copies, and the nulls that fill a list up to an index beyond its end.
func reaches(r *run, v Value, args []Value) {
	paths, _ := args[0].([]Value)
	var before []Value
	for _, path := range paths {
		keys, _ := path.([]Value)
		// jq copies a list or object once for all the paths that lead through it, and those follow one another.
		at, copied := v, before != nil
		for i, key := range keys {
			if !copied {
				r.spend(float64(ownSize(at)))
			}
			copied = copied && i < len(before) && gojq.Compare(before[i], key) == 0
			at = r.step(at, key)
		}
		before = keys
	}
}

// step returns what stands under a key, and counts the nulls up to an index that is beyond a list's end.
func (r *run) step(v, key Value) Value {
	if name, ok := key.(string); ok {
		object, _ := v.(map[string]Value)
		return object[name]
	}
	list, _ := v.([]Value)
	i, _ := gojq.ToInt(key) // A slice has no index, and fills nothing.
	if i >= 0 && i < len(list) {
		return list[i]
	}
	r.spend((float64(i) - float64(len(list))) * entryBytes)
	return nil
}
