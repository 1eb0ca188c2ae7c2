package jq

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/itchyny/gojq"
)

// jq gives null for a key that is not there, and in a message a null clears a value. So a run notes which members of
// the objects that it makes are null only because the input lacks them. Within the program they stay null, as in jq.

// Absence is a key that a program has looked for in vain.
type Absence struct {
	Key string
	// In is the object that lacks it.
	In map[string]Value
}

// Absences has them by the object whose member they have left null.
type Absences map[uintptr]absences

type absences struct {
	// object keeps its address from being used again.
	object  map[string]Value
	members map[string]Absence
}

func address(object map[string]Value) uintptr { return reflect.ValueOf(object).Pointer() }

func (r *run) noteAbsent(object map[string]Value, member string, absence Absence) {
	if r.absent == nil {
		r.absent = Absences{}
	}
	if r.absent[address(object)].object == nil {
		r.absent[address(object)] = absences{object: object, members: map[string]Absence{}}
	}
	r.spend(2 * memberBytes)
	r.absent[address(object)].members[member] = absence
}

// Without returns a value without such members, and what they had looked for. An object that has no others goes too, and
// emptied says that of the value itself. A list replaces another whole, so its entries stay as they are.
func (all Absences) Without(v Value) (_ Value, lacking []Absence, emptied bool) {
	object, ok := v.(map[string]Value)
	if !ok || len(all) == 0 {
		return v, nil, false
	}
	kept := make(map[string]Value, len(object))
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if absence, absent := all[address(object)].members[key]; absent {
			lacking = append(lacking, absence)
			continue
		}
		member, inner, gone := all.Without(object[key])
		if lacking = append(lacking, inner...); !gone {
			kept[key] = member
		}
	}
	return kept, lacking, len(kept) == 0 && len(object) > 0
}

// reading is a member whose value begins with a path, as in {name}, {mail: (.email | lower)} or {city: $shop.address.city}.
type reading struct {
	member string
	path   []string
	// variable is the number of the one that the path begins at, or -1 for the input.
	variable int
}

// readings has those of each object that a program spells out.
type readings [][]reading

// watch returns what takes the place of an object, or nil if no member of it reads a path.
func (all *readings) watch(object *gojq.Object) *gojq.Query {
	var own []reading
	var variables *gojq.Query
	count := 0
	for _, pair := range object.KeyVals {
		member := keyOf(pair)
		variable, path := "", []string{member}
		if pair.Val != nil {
			variable, path = leadingPath(pair.Val)
		}
		if len(path) == 0 || member == "" || member[0] == '$' && pair.KeyString == nil {
			continue
		}
		own = append(own, reading{member: member, path: path, variable: -1})
		if variable != "" {
			own[len(own)-1].variable, count = count, count+1
			if variables == nil {
				variables = call(variable)
			} else {
				variables = &gojq.Query{Left: variables, Op: gojq.OpComma, Right: call(variable)}
			}
		}
	}
	if len(own) == 0 {
		return nil
	}
	*all = append(*all, own)
	term := func(t *gojq.Term) *gojq.Query { return &gojq.Query{Term: t} }
	return call("_watched", call(runVariable), term(&gojq.Term{Type: gojq.TermTypeNumber, Number: strconv.Itoa(len(*all) - 1)}),
		term(&gojq.Term{Type: gojq.TermTypeArray, Array: &gojq.Array{Query: variables}}),
		term(&gojq.Term{Type: gojq.TermTypeObject, Object: object}))
}

func leadingPath(q *gojq.Query) (variable string, path []string) {
	switch t := q.Term; {
	case q.Op == gojq.OpPipe && len(q.Patterns) == 0:
		return leadingPath(q.Left)
	case t == nil:
		return "", nil
	case t.Query != nil:
		return leadingPath(t.Query)
	case t.Func != nil && strings.HasPrefix(t.Func.Name, "$"):
		variable = t.Func.Name
	case t.Index != nil && keyOfIndex(t.Index) != "":
		path = []string{keyOfIndex(t.Index)}
	case t.Type != gojq.TermTypeIdentity:
		return "", nil
	}
	for _, suffix := range q.Term.SuffixList {
		if suffix.Optional {
			continue
		}
		if suffix.Index == nil || keyOfIndex(suffix.Index) == "" {
			break
		}
		path = append(path, keyOfIndex(suffix.Index))
	}
	return variable, path
}

func keyOfIndex(i *gojq.Index) string {
	if i.Str != nil {
		return i.Str.Str
	}
	return i.Name + plainString(i.Start)
}

// lookFor says where a path ends in an object that lacks the next key. Below a null, the sender has said null.
func lookFor(v Value, path []string) (_ Absence, absent bool) {
	for _, key := range path {
		object, ok := v.(map[string]Value)
		if !ok {
			break
		}
		if v, ok = object[key]; !ok {
			return Absence{Key: key, In: object}, true
		}
	}
	return Absence{}, false
}

// holdsNothing also goes for what (.address | {city}) makes of no address.
func holdsNothing(v Value, depth int) bool {
	object, _ := v.(map[string]Value)
	for _, member := range object {
		if depth == 0 || !holdsNothing(member, depth-1) {
			return false
		}
	}
	return v == nil || len(object) > 0
}

func (all *readings) functions() []gojq.CompilerOption {
	const deepest = 4
	return []gojq.CompilerOption{
		withRun("_watched", 3, 3, func(r *run, input Value, args []Value) Value {
			object := args[2].(map[string]Value)
			for _, read := range (*all)[args[0].(int)] {
				if !holdsNothing(object[read.member], deepest) {
					continue
				}
				root := input
				if read.variable >= 0 {
					root = args[1].([]Value)[read.variable]
				}
				if absence, absent := r.lookFor(root, read.path); absent {
					r.noteAbsent(object, read.member, absence)
				}
			}
			return object
		}),
		withRun("_picked", 1, 1, func(r *run, picked Value, from []Value) Value {
			r.notePicked(picked, from[0])
			return picked
		}),
		// _inherits is for a copy of its arguments, of which the later counts.
		withRun("_inherits", 1, 2, func(r *run, made Value, from []Value) Value {
			r.inherit(made, from, deepest)
			return made
		}),
	}
}

// lookFor also sees through an object that the program has made, as in {email} | {mail: .email}.
func (r *run) lookFor(v Value, path []string) (Absence, bool) {
	if object, ok := v.(map[string]Value); ok && len(r.absent) > 0 {
		if absence, absent := r.absent[address(object)].members[path[0]]; absent {
			return absence, true
		}
	}
	return lookFor(v, path)
}

func (r *run) inherit(made Value, from []Value, depth int) {
	object, ok := made.(map[string]Value)
	if !ok || len(r.absent) == 0 || depth == 0 {
		return
	}
	for key, member := range object {
		var inner []Value
		var absence Absence
		absent := true
		for _, source := range from {
			source, _ := source.(map[string]Value)
			if v, has := source[key]; has {
				var noted bool
				absence, noted = r.absent[address(source)].members[key]
				inner, absent = append(inner, v), absent && noted
			}
		}
		if len(inner) > 0 && absent && holdsNothing(member, depth) {
			r.noteAbsent(object, key, absence)
		} else if len(inner) > 0 {
			r.inherit(member, inner, depth-1)
		}
	}
}

// notePicked is for what pick has made of a value.
func (r *run) notePicked(picked, from Value) {
	object, _ := picked.(map[string]Value)
	source, ok := from.(map[string]Value)
	if !ok || address(object) == address(source) {
		return
	}
	for key, member := range object {
		if inner, has := source[key]; has {
			r.notePicked(member, inner)
		} else {
			r.noteAbsent(object, key, Absence{Key: key, In: source})
		}
	}
}
