package draft

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/text"
)

// document is YAML with comments, which the library's encoder can only attach by path.
type document struct{ text strings.Builder }

// line adds YAML in which each %s is a scalar, and a comment if that is not empty.
func (w *document) line(yaml, comment string, scalars ...string) {
	args := make([]any, len(scalars))
	for i, s := range scalars {
		args[i] = scalar(s)
	}
	yaml = fmt.Sprintf(yaml, args...)
	if comment != "" {
		yaml = fmt.Sprintf("%-40s # %s", yaml, text.Line(comment))
	}
	w.text.WriteString(yaml + "\n")
}

// set is line for a key of the mapping that may be empty, and is then left out.
func (w *document) set(key, value, comment string) {
	if value != "" {
		w.line("    "+key+": %s", comment, value)
	}
}

func (w *document) comment(indent, sentence string) {
	w.text.WriteString(strings.TrimRight(indent+"# "+text.Line(sentence), " ") + "\n")
}

var (
	plain    = regexp.MustCompile(`^\pL[\pL\d_.-]*( [\pL\d_./-]+)*$`)
	reserved = regexp.MustCompile(`(?i)^(null|true|false|yes|no|on|off|y|n)$`)
)

func scalar(s string) string {
	if plain.MatchString(s) && !reserved.MatchString(s) {
		return s
	}
	return strconv.Quote(s)
}

// YAML returns the configuration file.
func (d *Draft) YAML() string {
	var w document
	w.comment("", "A first configuration, made from "+filepath.Base(d.File)+". It rests on these guesses:")
	for _, guess := range d.Guesses {
		w.comment("", "- "+guess)
	}
	w.line("", "")
	if d.Page != nil {
		d.writeSource(&w)
	}
	d.writeMapping(&w)
	w.line("", "")
	d.writeType(&w)
	return w.text.String()
}

func (d *Draft) writeMapping(w *document) {
	o := d.Reading
	w.line("mappings:", "docs/connect/mappings.md and docs/connect/formats.md")
	w.line("  %s:", "its name for --mapping", d.Mapping)
	w.set("format", string(o.Format), "")
	w.set("records", o.Records, "")
	w.set("sheet", o.Sheet, "")
	w.set("charset", o.Charset, "")
	if o.Header > 0 {
		w.line("    header: "+strconv.Itoa(o.Header), "the header's line")
	}
	if len(o.Footer) > 0 {
		w.line("    footer: ["+strings.Repeat(", %s", len(o.Footer))[2:]+"]", "rows that are no data", o.Footer...)
	}
	w.set("source", d.Source, "the system that sends")
	w.set("type", d.Type, "")
	w.line("    ids: {%s: %s}", "system: the field with its id", d.Source, d.id.from)
	w.line("    # message_id: FIELD", "a field that names each change; without one, send with --export")
	w.set("decimal", d.notation.Decimal, "")
	w.set("date_format", d.dateFormat, "")
	if slices.ContainsFunc(d.fields, func(f *field) bool { return f.as == config.Time }) {
		w.line("    # time_zone: Europe/Berlin", "for times that carry none")
	}
	w.line("    data:", "key in Data: field")
	for _, f := range d.fields {
		if f.as == "" {
			w.line("      %s: %s", "", f.key, f.from)
		} else {
			w.line("      %s: {from: %s, as: %s}", "", f.key, f.from, string(f.as))
		}
	}
}

func (d *Draft) writeType(w *document) {
	if d.Table == "" {
		w.comment("", "With no table, each "+d.Type+" is kept as a document. docs/write/tables.md shows how to fill a table of your own.")
		return
	}
	if d.columns == nil {
		d.writeStatement(w)
	}
	w.line("types:", "docs/write/tables.md")
	w.line("  %s:", "", d.Type)
	w.line("    table:", "")
	w.line("      name: %s", "", d.Table)
	w.line("      columns:", "column: key in Data")
	for _, f := range d.fields {
		if f.column != nil {
			w.line("        %s: %s", "", f.column.Name, f.key)
		} else if d.columns == nil {
			w.line("        %s: %s", "", d.newColumn(f), f.key)
		}
	}
	for i, c := range d.columns {
		switch {
		case c.Filled || slices.ContainsFunc(d.fields, func(f *field) bool { return f.column == &d.columns[i] }):
		case c.Refers:
			w.line("        # %s: {ref: NAME}", "refers to another table, so it needs refs in the mapping", c.Name)
		default:
			w.line("        # %s: KEY", "no field has its name", c.Name)
		}
	}
}

// newColumn keeps clear of the table's own key, of PostgreSQL's, and of its limit on names.
func (d *Draft) newColumn(f *field) string {
	const longest = 63
	name := f.key
	if slices.Contains([]string{"id", "tableoid", "xmin", "xmax", "cmin", "cmax", "ctid"}, name) {
		name = snake(d.Source) + "_" + name
	}
	taken := slices.ContainsFunc(d.fields, func(other *field) bool { return other != f && other.key == name })
	if len(name) <= longest && !taken {
		return name
	}
	place := "_" + strconv.Itoa(slices.Index(d.fields, f)+1)
	return strings.ToValidUTF8(name[:min(len(name), longest-len(place))], "") + place
}

func (d *Draft) writeStatement(w *document) {
	w.comment("", "create table "+pgx.Identifier(strings.SplitN(d.Table, ".", 2)).Sanitize()+" (")
	for _, f := range d.fields {
		w.comment("", "  "+pgx.Identifier{d.newColumn(f)}.Sanitize()+" "+f.sqlType()+",")
	}
	w.comment("", "  id bigint generated always as identity primary key")
	w.comment("", ");")
}
