package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
)

// Table maps a type to a table of the user's. docs/write/tables.md describes it.
type Table struct {
	Name string `yaml:"name"`
	// Key defaults to the primary key. A column of it that is also under Columns takes its value from the message.
	Key     Names            `yaml:"key"`
	Columns map[string]Field `yaml:"columns"`
	// Match lists the columns by which a row that is there already is adopted.
	Match []string `yaml:"match"`
	// MatchIgnoreCase lists those of them whose letter case does not count.
	MatchIgnoreCase Names `yaml:"match_ignore_case"`
	// Deleted is a boolean or timestamp column that marks a row instead of removing it.
	Deleted  string  `yaml:"deleted"`
	Children []Child `yaml:"children"`
	// Watch, if it is false, leaves it to the user to write the events that a target needs.
	Watch *bool `yaml:"watch"`
	// TimeZone is that of times which carry none, in Data and in timestamp columns.
	TimeZone Zone    `yaml:"time_zone"`
	FalseAs  FalseAs `yaml:"false_as"`
	// Decimal, if it is ".", lets a text such as 7.000 into a column of numbers. The type's mappings set it, if they all agree.
	Decimal Text `yaml:"decimal"`
}

// Child is a table with a row for each entry of a list in Data, of a list of references, or of both side by side.
type Child struct {
	Name string `yaml:"name"`
	// Parent names the columns that hold the parent's key, in its order.
	Parent Names `yaml:"parent"`
	Rows   Field `yaml:"rows"`
	// Key, if set, names the columns that tell one parent's rows apart, so that a changed row is updated.
	Key Names `yaml:"key"`
	// Position, if set, is a column that numbers the rows from 1.
	Position string           `yaml:"position"`
	Columns  map[string]Field `yaml:"columns"`
}

// Field says where a column's value comes from. Written as plain text, it is a Path.
type Field struct {
	Path Text `yaml:"path"`
	// Ref is a key of Refs, and Type the type that it must refer to, which defaults to that key.
	Ref  string `yaml:"ref"`
	Type string `yaml:"type"`
	// Sources gives the path or key that a source uses instead.
	Sources map[string]Text `yaml:"sources"`
	// Owner is refused, with the rule of choose that says the same.
	Owner string `yaml:"owner"`
	// Round lets a number or a time lose the decimals that the column does not keep.
	Round bool `yaml:"round"`
	// FalseAs takes the place of the table's.
	FalseAs FalseAs `yaml:"false_as"`
}

// UnmarshalYAML implements yaml.InterfaceUnmarshaler.
func (f *Field) UnmarshalYAML(unmarshal func(any) error) error {
	type longhand Field
	if unmarshal(&f.Path) == nil {
		return nil
	}
	return unmarshal((*longhand)(f))
}

// From returns the path or the key of Refs that a source uses, or "" if it has none.
// For no source, it returns the one under which the values of all sources meet.
func (f Field) From(source string) string {
	from := cmp.Or(string(f.Sources[source]), f.Ref, string(f.Path))
	if from != "" || source != "" || len(f.Sources) == 0 {
		return from
	}
	// Another column may have the same path for other sources, so the name has them too.
	first := slices.Min(slices.Collect(maps.Keys(f.Sources)))
	return strings.NewReplacer(".", "_", `\`, "_").Replace(first + ":" + string(f.Sources[first]))
}

// Target returns the type that the field refers to, or "" if it is no reference.
func (f Field) Target() string { return cmp.Or(f.Type, f.Ref) }

// Mapped reports whether any source has a value for the field.
func (f Field) Mapped() bool { return f.Path != "" || f.Ref != "" || len(f.Sources) > 0 }

// Names is a list of columns. One alone needs no brackets.
type Names []string

// UnmarshalYAML implements yaml.InterfaceUnmarshaler.
func (n *Names) UnmarshalYAML(unmarshal func(any) error) error {
	var one Text
	if unmarshal(&one) != nil {
		return unmarshal((*[]string)(n))
	}
	if one != "" {
		*n = Names{string(one)}
	}
	return nil
}

// FalseAs says what false means for a column that is no boolean. Without it, false is refused there.
type FalseAs string

// What false can mean.
const (
	FalseAsEmpty FalseAs = "empty" // NULL.
	FalseAsText  FalseAs = "text"  // The word.
)

// UnmarshalYAML implements yaml.NodeUnmarshaler.
func (f *FalseAs) UnmarshalYAML(node ast.Node) error {
	return oneOf(node, f, FalseAsEmpty, FalseAsText)
}

func (t *Table) validate() error {
	if t.Name == "" {
		return errors.New("a table needs a name")
	}
	errs := []error{validateColumns(t.Columns)}
	if t.Decimal != "" && t.Decimal != "." {
		errs = append(errs, errors.New(`a table's decimal can only be "."; for commas, have the mapping read the field as a number`))
	}
	for _, column := range t.Match {
		if !t.Columns[column].Mapped() {
			errs = append(errs, fmt.Errorf("the match column %s is not under columns", column))
		}
	}
	for _, column := range t.MatchIgnoreCase {
		if !slices.Contains(t.Match, column) {
			errs = append(errs, fmt.Errorf("the column %s is under match_ignore_case, and not under match", column))
		}
	}
	for _, c := range t.Children {
		errs = append(errs, c.validate(), validateColumns(c.Columns))
	}
	return errors.Join(errs...)
}

func (c *Child) validate() error {
	refs := false
	for _, f := range c.Columns {
		refs = refs || f.Ref != ""
		if f.Ref == "" && !c.Rows.Mapped() {
			return fmt.Errorf("the child table %s takes columns from Data, and so needs rows", c.Name)
		}
		if f.Owner != "" {
			return fmt.Errorf("the list for the child table %s is one value, and has no owner; give it a rule under choose", c.Name)
		}
	}
	if c.Name == "" || len(c.Parent) == 0 || !refs && !c.Rows.Mapped() {
		return errors.New("a child table needs a name, a parent column, and rows or a column with a ref")
	}
	for _, column := range c.Key {
		if column != c.Position && !c.Columns[column].Mapped() {
			return fmt.Errorf("the key %s of the child table %s is neither its position nor under columns", column, c.Name)
		}
	}
	return nil
}

func validateColumns(columns map[string]Field) (err error) {
	for _, name := range slices.Sorted(maps.Keys(columns)) {
		if f := columns[name]; !f.Mapped() || f.Path != "" && f.Ref != "" || f.Type != "" && f.Ref == "" {
			err = errors.Join(err, fmt.Errorf("the column %s needs either a path or a ref, and only a ref has a type", name))
		}
	}
	return err
}

// inheritDecimals gives a table the decimal point that all of its type's mappings have.
func (f *File) inheritDecimals() {
	for typ, t := range f.Types {
		marks := map[Text]bool{}
		for _, m := range f.Mappings {
			if slices.Contains(m.types(), typ) {
				marks[m.Decimal] = true
			}
		}
		if t.Table != nil && len(marks) == 1 && marks["."] {
			t.Table.Decimal = "."
		}
	}
}
