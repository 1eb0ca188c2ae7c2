package draft

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format"
	"github.com/crosswalk/crosswalk/internal/format/jsonpath"
	"github.com/crosswalk/crosswalk/internal/handler/table"
	"github.com/crosswalk/crosswalk/internal/text"
)

// field is a column or a path, with what the sample has in it.
type field struct {
	keys []string
	// from is how a mapping names it, and key where it goes in Data.
	from, key string
	// values leaves out nulls. An object is among them only if the field is taken whole.
	values   []*jsonpath.Node
	children []*field

	as     config.Kind
	column *table.Column
}

const (
	deepestField = 4
	mostFields   = 500
)

// add notes a value, and the members of an object in their order.
func (f *field) add(raw jsontext.Value) {
	if raw.Kind() != 'n' {
		f.values = append(f.values, jsonpath.New(raw))
	}
	if raw.Kind() != '{' || len(f.keys) == deepestField {
		return
	}
	dec := jsontext.NewDecoder(bytes.NewBuffer(raw))
	_, _ = dec.ReadToken() // The record is well formed.
	for dec.PeekKind() == '"' {
		token, _ := dec.ReadToken()
		name := token.String()
		value, _ := dec.ReadValue()
		i := slices.IndexFunc(f.children, func(c *field) bool { return c.name() == name })
		switch {
		case i >= 0:
			f.children[i].add(value.Clone())
		case len(f.children) <= mostFields:
			child := &field{keys: append(slices.Clone(f.keys), name)}
			child.add(value.Clone())
			f.children = append(f.children, child)
		}
	}
}

func (f *field) name() string { return f.keys[len(f.keys)-1] }

func (f *field) all(kinds string) bool {
	return !slices.ContainsFunc(f.values, func(v *jsonpath.Node) bool { return !strings.Contains(kinds, string(rune(v.Kind()))) })
}

// leaves returns the fields below this one. One that is not always an object, or has data for keys, is taken whole.
func (f *field) leaves() (leaves []*field) {
	for _, c := range f.children {
		if c.all("{") && len(c.children) > 0 && len(c.children) <= mostFields/10 {
			leaves = append(leaves, c.leaves()...)
		} else {
			leaves = append(leaves, c)
		}
	}
	return leaves
}

var unnamedColumn = regexp.MustCompile(`^#\d+$`)

func (d *Draft) findFields() {
	root := d.root()
	rows := d.Reading.Format.HasRows()
	names, keys := map[string]int{}, map[string]bool{}
	for _, f := range root.children {
		names[format.FoldColumn(f.name())]++
	}
	var leftOut []string
	for _, f := range root.leaves() {
		f.from = choose(rows, f.name(), joinPath(f.keys))
		if d.Reading.Format == format.XML && slices.ContainsFunc(f.values, func(v *jsonpath.Node) bool { return v.Kind() == '[' }) {
			f.from += ".*"
		}
		twice := rows && (names[format.FoldColumn(f.from)] > 1 || len(f.values) > 0 && f.all("["))
		unnamed := format.FoldColumn(f.from) == "" || f.from == "." || rows && unnamedColumn.MatchString(f.from)
		if twice || unnamed || len(d.fields) == mostFields {
			leftOut = append(leftOut, f.from)
			continue
		}
		stem := cmp.Or(snake(strings.TrimSuffix(strings.Join(f.keys, " "), " #text")), "value")
		f.key = stem
		for n := 2; keys[f.key]; n++ {
			f.key = fmt.Sprint(stem, "_", n)
		}
		keys[f.key], d.fields = true, append(d.fields, f)
	}
	if len(leftOut) > 0 {
		d.guess("These are left out, since they lack a name of their own or pass the limit of %d fields; jq can read them: %s.",
			mostFields, text.List(leftOut, 10))
	}
}

func (d *Draft) root() *field {
	root := &field{}
	for _, r := range d.Sample {
		if r.Err == nil && jsontext.Value(r.JSON).IsValid() {
			root.add(r.JSON)
			d.records++
		}
	}
	return root
}

// How much a field's name sounds like an id.
const (
	notID = iota
	mayBeID
	namedID
)

var idWord = regexp.MustCompile(`(^|_)(id|uuid|guid|key|no|nr|number|nummer|code|sku|handle)$`)

// idRank knows that an order's order_no is its own id, and its customer_no may be another's.
func idRank(name, typ string) int {
	name, typ = snake(name), snake(typ)
	word := strings.TrimPrefix(idWord.FindString(name), "_")
	switch {
	case word == "":
		return notID
	case name == typ+"_"+word, name == word && slices.Contains([]string{"id", "uuid", "guid", "no", "nr"}, word):
		return namedID
	}
	return mayBeID
}

// distinct counts a field's different values.
func (f *field) distinct() int {
	seen := map[string]bool{}
	for _, v := range f.values {
		seen[v.Text()] = true
	}
	return len(seen)
}

func (d *Draft) chooseID() error {
	var froms []string
	for _, f := range d.fields {
		froms = append(froms, f.from)
	}
	given := d.ID != ""
	if given {
		i := slices.IndexFunc(froms, func(from string) bool { return format.FoldColumn(from) == format.FoldColumn(d.ID) })
		if i < 0 {
			return fmt.Errorf("the sample has no field %s, but %s", d.ID, text.List(froms, 20))
		}
		d.id = d.fields[i]
	} else {
		d.id = d.likeliestID()
	}
	if d.id == nil {
		return errors.New("found no field that could be an id; name one with --id, or the records with --records")
	}
	if !given {
		d.guess("%s is the sender's id (--id).", d.id.from)
	}
	if d.id.distinct() < len(d.id.values) {
		d.guess("%s has the same value in several records, so each later one changes the same %s.", d.id.from, d.Type)
	}
	for _, f := range []*field{d.id, d.fields[0]} {
		if d.Reading.Format.HasRows() && f.inRuns() {
			d.guess("Neighbouring rows share their %s. If they are the lines of one %s, use group_by and jq.", f.from, d.Type)
			break
		}
	}
	return nil
}

// inRuns reports whether values repeat, and only next to one another.
func (f *field) inRuns() bool {
	runs := slices.CompactFunc(slices.Clone(f.values), func(a, b *jsonpath.Node) bool { return a.Text() == b.Text() })
	return len(runs) < len(f.values) && len(runs) == f.distinct()
}

// likeliestID goes by a field's name, then by whether each record has a value of its own, and then by its place.
func (d *Draft) likeliestID() *field {
	candidates := slices.DeleteFunc(slices.Clone(d.fields), func(f *field) bool {
		fraction := func(v *jsonpath.Node) bool { return v.Kind() == '0' && strings.Contains(v.Text(), ".") }
		return len(f.values) == 0 || !f.all(`"0`) || slices.ContainsFunc(f.values, fraction) && idRank(f.name(), d.Type) == notID
	})
	if len(candidates) == 0 {
		return nil
	}
	score := func(f *field) (points int) {
		keys := slices.DeleteFunc(slices.Clone(f.keys), func(key string) bool { return key == "#text" })
		rank := idRank(strings.Join(keys, " "), d.Type)
		if rank == namedID {
			points += 4
		}
		if f == d.fields[0] {
			rank = max(rank, mayBeID)
		}
		if f.distinct() == d.records {
			points += 2 + rank
		}
		return points
	}
	return slices.MaxFunc(candidates, func(a, b *field) int { return score(a) - score(b) })
}

// matchColumns gives each of the table's columns the field of the same name.
func (d *Draft) matchColumns() {
	for i, c := range d.columns {
		at := slices.IndexFunc(d.fields, func(f *field) bool {
			return f.column == nil && format.FoldColumn(f.key) == format.FoldColumn(snake(c.Name))
		})
		// Only a key that is a number cannot be made up.
		if at < 0 && c.Key && kindOfColumn(c.Type) == config.Number && d.id.column == nil {
			at = slices.Index(d.fields, d.id)
		}
		if at >= 0 && !c.Filled && !c.Refers {
			d.fields[at].column = &d.columns[i]
		}
	}
	switch {
	case d.columns != nil:
		d.guess("The columns of %s take the fields of the same names. The others are there as comments.", d.Table)
	case d.Table != "":
		d.guess("%s has a column for each field. A comment has the statement that creates such a table.", d.Table)
	}
}
