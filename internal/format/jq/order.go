package jq

import (
	"fmt"
	"maps"
	"slices"

	"github.com/itchyny/gojq"
)

// order is jq's, except that it tells two numbers apart which are one float.
func (r *run) order(a, b Value) int {
	switch a := a.(type) {
	case []Value:
		if b, ok := b.([]Value); ok {
			return slices.CompareFunc(a, b, r.order)
		}
	case map[string]Value:
		if b, ok := b.(map[string]Value); ok {
			keys := slices.Sorted(maps.Keys(a))
			order := slices.Compare(keys, slices.Sorted(maps.Keys(b)))
			for i := 0; order == 0 && i < len(keys); i++ {
				order = r.order(a[keys[i]], b[keys[i]])
			}
			return order
		}
	}
	order := gojq.Compare(a, b)
	if order != 0 || !isNumber(a) || !isNumber(b) || a == b {
		return order
	}
	x, xErr := r.decimal(a)
	y, yErr := r.decimal(b)
	if xErr != nil || yErr != nil {
		return 0
	}
	return x.Cmp(y)
}

// ranks replaces each entry of a list with its place in that order, so that jq's own functions can sort by it.
func (r *run) ranks(v Value) Value {
	list, ok := v.([]Value)
	if !ok {
		return fmt.Errorf("%s cannot be sorted, as it is not an array", Preview(v))
	}
	if r.spend(r.size(v)); r.err != nil {
		return r.err
	}
	places, ranks := make([]int, len(list)), make([]Value, len(list))
	for i := range places {
		places[i] = i
	}
	slices.SortFunc(places, func(i, j int) int { return r.order(list[i], list[j]) })
	for n, i := range places {
		if ranks[i] = n; n > 0 && r.order(list[places[n-1]], list[i]) == 0 {
			ranks[i] = ranks[places[n-1]]
		}
	}
	return ranks
}
