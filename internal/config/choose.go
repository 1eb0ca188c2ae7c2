package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"github.com/crosswalk/crosswalk/internal/format/jsonpath"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/text"
)

// Choose says whose value stands where sources disagree. docs/choose/rules.md describes it.
type Choose struct {
	Default Rule `yaml:"default"`
	// Fields is keyed by paths in Data, and Refs by the names of references.
	Fields    map[string]Rule `yaml:"fields"`
	Refs      map[string]Rule `yaml:"refs"`
	DeletedBy Rule            `yaml:"deleted_by"`
}

// Rule lists sources, best first. It is written as a list, as "newest" or as "last".
type Rule struct {
	Sources []string
	// Last lets the last message to arrive win, whatever its time.
	Last bool
	line int
}

// Rest stands in a rule for the sources that it does not name, newest first.
const Rest = "*"

// NewestRule returns the rule "newest".
func NewestRule() Rule { return Rule{Sources: []string{Rest}} }

// LastRule returns the rule "last".
func LastRule() Rule { return Rule{Sources: []string{Rest}, Last: true} }

// Lists reports whether the rule names any source.
func (r Rule) Lists() bool { return len(r.Sources) > 1 || len(r.Sources) == 1 && r.Sources[0] != Rest }

// UnmarshalYAML implements yaml.NodeUnmarshaler.
func (r *Rule) UnmarshalYAML(node ast.Node) error {
	r.line = node.GetToken().Position.Line
	list, ok := node.(*ast.SequenceNode)
	if word, _ := spelling(node); word == "newest" || word == "last" {
		r.Sources, r.Last = []string{Rest}, word == "last"
		return nil
	}
	if !ok || len(list.Values) == 0 {
		return errors.New(`must be last, newest, or a list of sources such as [ERP, CRM, "*"]`)
	}
	for _, entry := range list.Values {
		source, _ := spelling(entry)
		source = message.Normalize(source)
		if source == "" || slices.Contains(r.Sources, source) {
			return errors.New("must name each source once")
		}
		r.Sources = append(r.Sources, source)
	}
	return nil
}

// String writes the rule as the file does.
func (r Rule) String() string {
	if r.Last {
		return "last"
	}
	if slices.Equal(r.Sources, []string{Rest}) {
		return "newest"
	}
	return "[" + strings.Join(r.Sources, ", ") + "]"
}

// Or returns the rule, or the other if it is not set.
func (r Rule) Or(other Rule) Rule {
	if r.Sources == nil {
		return other
	}
	return r
}

// Chooses reports whether a type has rules.
func (f *File) Chooses(typ string) bool {
	return f.Types[typ].Choose != nil || f.Defaults.Choose != nil
}

// ChooseFor returns a type's rules with those of the defaults beneath them. Without any, the last message wins.
func (f *File) ChooseFor(typ string) *Choose {
	if !f.Chooses(typ) {
		return &Choose{Default: LastRule(), DeletedBy: LastRule()}
	}
	own, defaults := cmp.Or(f.Types[typ].Choose, &Choose{}), cmp.Or(f.Defaults.Choose, &Choose{})
	c := &Choose{
		Default: own.Default.Or(defaults.Default).Or(NewestRule()), DeletedBy: own.DeletedBy.Or(defaults.DeletedBy),
		Fields: map[string]Rule{}, Refs: map[string]Rule{},
	}
	if c.Default.Last {
		c.DeletedBy = c.DeletedBy.Or(c.Default)
	}
	for path, rule := range defaults.Fields {
		if !anyKey(own.Fields, func(other string) bool { return Overlap(path, other) }) {
			c.Fields[path] = rule
		}
	}
	maps.Copy(c.Fields, own.Fields)
	maps.Copy(c.Refs, defaults.Refs)
	maps.Copy(c.Refs, own.Refs)
	return c
}

func anyKey(rules map[string]Rule, holds func(string) bool) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(rules)), holds)
}

// Overlap reports whether two paths are the same, or one lies inside the other.
func Overlap(a, b string) bool {
	x, y := jsonpath.Split(a), jsonpath.Split(b)
	n := min(len(x), len(y))
	return slices.Equal(x[:n], y[:n])
}

// Fields returns where the table's columns and its children's lists come from.
func (t *Table) Fields() (fields []Field) {
	for _, name := range slices.Sorted(maps.Keys(t.Columns)) {
		fields = append(fields, t.Columns[name])
	}
	for _, c := range t.Children {
		fields = append(fields, c.Lists()...)
	}
	return fields
}

// Lists returns the list in Data and the lists of references that make a child table's rows, side by side.
func (c *Child) Lists() (lists []Field) {
	if c.Rows.Mapped() {
		lists = append(lists, c.Rows)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Columns)) {
		if f := c.Columns[name]; f.Ref != "" {
			lists = append(lists, f)
		}
	}
	return lists
}

// checkChoose finds the rules that could never do what they say. It needs our own system's id, and so comes after ReadFile.
func (c *Config) checkChoose() error {
	known := c.knownSources()
	errs := []error{c.Defaults.Choose.check("defaults.choose", known, nil)}
	for typ, t := range c.Types {
		errs = append(errs, t.Choose.check("types."+typ+".choose", known, t.Table))
		if t.Table != nil {
			errs = append(errs, c.refuseOwners(typ))
		}
	}
	return errors.Join(errs...)
}

// knownSources returns those that the file names anywhere, or nil if it names none.
func (c *Config) knownSources() []string {
	known := slices.Concat(slices.Collect(maps.Keys(c.Systems)), slices.Collect(maps.Keys(c.Feed.Targets)))
	for _, m := range c.Mappings {
		known = append(known, string(m.Source))
	}
	for _, t := range c.HTTP.Tokens {
		for _, source := range t.Sources {
			known = append(known, string(source))
		}
	}
	known = slices.DeleteFunc(known, func(s string) bool { return s == "" || s == Rest })
	if len(known) == 0 {
		return nil
	}
	for i := range known {
		known[i] = message.Normalize(known[i])
	}
	return slices.Compact(slices.Sorted(slices.Values(append(known, c.SystemID))))
}

func (c *Choose) check(at string, known []string, table *Table) (err error) {
	if c == nil {
		return nil
	}
	refuse := func(key string, r Rule, format string, args ...any) {
		err = errors.Join(err, &fault{line: r.line, text: at + "." + key + ": " + fmt.Sprintf(format, args...)})
	}
	rules := map[string]Rule{"default": c.Default, "deleted_by": c.DeletedBy}
	for path, r := range c.Fields {
		rules["fields."+path] = r
		switch {
		case r.Sources == nil || path == "." || path == "":
			refuse("fields."+path, r, "needs a path in Data and a rule")
		case anyKey(c.Fields, func(other string) bool { return len(other) < len(path) && Overlap(path, other) }):
			refuse("fields."+path, r, "lies inside another path of the rules, which is chosen whole")
		case table != nil && !slices.ContainsFunc(table.Fields(), func(f Field) bool {
			return f.Ref == "" && Overlap(path, f.From(""))
		}):
			refuse("fields."+path, r, "no column of %s comes from this path in Data", table.Name)
		}
	}
	for name, r := range c.Refs {
		rules["refs."+name] = r
		switch {
		case r.Sources == nil:
			refuse("refs."+name, r, "needs a rule")
		case table != nil && !slices.ContainsFunc(table.Fields(), func(f Field) bool { return f.Ref == name }):
			refuse("refs."+name, r, "no column of %s comes from this reference", table.Name)
		case table != nil && table.Leaders()[name].Mapped():
			refuse("refs."+name, r, "stands beside another list in a child table, and is chosen with that; put the rule there")
		}
	}
	for key, r := range rules {
		for _, source := range r.Sources {
			if known != nil && source != Rest && !slices.Contains(known, source) {
				refuse(key, r, "the source %s is unknown; the file names %s, so mend it or add \"%[1]s: {}\" under systems",
					source, text.List(known, 20))
			}
		}
	}
	if slices.Contains(c.DeletedBy.Sources, Rest) && len(c.DeletedBy.Sources) > 1 {
		refuse("deleted_by", c.DeletedBy, `"*" lets any source delete, and so stands alone`)
	}
	return err
}

// Leaders gives, for each reference that stands beside another list in a child table, the first of those lists.
func (t *Table) Leaders() map[string]Field {
	leaders := map[string]Field{}
	for _, c := range t.Children {
		lists := c.Lists()
		for _, f := range lists {
			if f.Ref != lists[0].Ref {
				leaders[f.Ref] = lists[0]
			}
		}
	}
	return leaders
}

// refuseOwners turns down owner on a column, and writes the choose that says the same.
func (f *File) refuseOwners(typ string) error {
	table, chooses := f.Types[typ].Table, f.Chooses(typ)
	owned := slices.Collect(maps.Values(table.Columns))
	for _, c := range table.Children {
		if lists := c.Lists(); len(lists) > 0 {
			lists[0].Owner = c.Rows.Owner
			owned = append(owned, lists[0])
		}
	}
	rules := map[string][]string{}
	for _, field := range owned {
		key, name := "fields", field.From("")
		if field.Ref != "" {
			key = "refs"
		}
		if field.Owner != "" {
			rules[key] = append(rules[key], fmt.Sprintf("%q: [%q]", name, field.Owner))
		}
	}
	if len(rules) == 0 {
		return nil
	}
	var parts []string
	if !chooses {
		parts = append(parts, "default: last")
	}
	for _, key := range slices.Sorted(maps.Keys(rules)) {
		parts = append(parts, key+": {"+strings.Join(slices.Sorted(slices.Values(rules[key])), ", ")+"}")
	}
	return fmt.Errorf("types.%s: owner is no longer a key of a table; take it out, and add this beside table:  choose: {%s}",
		typ, strings.Join(parts, ", "))
}
