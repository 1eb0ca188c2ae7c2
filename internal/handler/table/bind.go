package table

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/handler/table/pgvalue"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// binder joins a mapping to the catalog, and gathers all that is wrong with it.
type binder struct {
	db      pg.DB
	typ     string
	options pgvalue.Options
	// fatal leaves no handler. later holds what some messages would fail on, while others can be applied.
	fatal, later []error
}

func (b *binder) problem(format string, args ...any) error {
	return fmt.Errorf("types.%s.table: %w", b.typ, fmt.Errorf(format, args...))
}

func (b *binder) refuse(format string, args ...any) {
	b.fatal = append(b.fatal, b.problem(format, args...))
}

func (b *binder) warn(format string, args ...any) {
	b.later = append(b.later, b.problem(format, args...))
}

// bind returns a table that can be used unless a problem is fatal.
func bind(ctx context.Context, db pg.DB, typ string, cfg *config.Table) (*table, *binder) {
	b := &binder{db: db, typ: typ, options: pgvalue.Options{Zone: cfg.TimeZone.Location(), False: cfg.FalseAs, Point: cfg.Decimal == "."}}
	t := &table{typ: typ, cfg: cfg, mapped: b.mapped(ctx, cfg.Name, cfg.Columns)}
	if t.relation != nil {
		t.key = b.key(t)
		t.deleted = b.reserved(&t.mapped, cfg.Deleted)
		b.checkTable(t)
	}
	for i := range cfg.Children {
		c := &child{cfg: &cfg.Children[i]}
		c.mapped = b.mapped(ctx, c.cfg.Name, c.cfg.Columns)
		if c.relation != nil {
			b.child(ctx, c)
			b.checkChild(t, c)
			t.children = append(t.children, c)
		}
	}
	return t, b
}

// mapped reads a table and its mapped columns. Its relation is nil if there is no such table.
func (b *binder) mapped(ctx context.Context, name string, fields map[string]config.Field) mapped {
	r, err := describe(ctx, b.db, name)
	if err != nil {
		b.refuse("%w", err)
		return mapped{}
	}
	m := mapped{relation: r}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if c := b.writable(r, name); c != nil {
			f := field{column: c, Field: fields[name], options: b.options}
			f.options.False, f.options.Round = cmp.Or(f.FalseAs, f.options.False), f.Round
			m.fields = append(m.fields, f)
		}
	}
	return m
}

// writable returns a column that the mapping names, or nil.
func (b *binder) writable(r *relation, name string) *column {
	c := r.column(name)
	switch {
	case c == nil:
		b.refuse("%s has no column %q; it has %s", r.SQL, name, names(r.columns))
	case c.Generated:
		b.refuse("the column %s of %s is generated, and cannot be written; take it out of the mapping", name, r.SQL)
	}
	return c
}

// reserved returns a column that the handler fills itself, or nil.
func (b *binder) reserved(m *mapped, name string) *column {
	if name == "" {
		return nil
	}
	c := b.writable(m.relation, name)
	if m.maps(c) {
		b.refuse("the handler fills the column %s of %s itself; take it out of columns", name, m.SQL)
	}
	return c
}

func names(columns []*column) string {
	all := make([]string, len(columns))
	for i, c := range columns {
		all[i] = c.Name
	}
	return strings.Join(all, ", ")
}

// key returns nil if the table has none that can be found.
func (b *binder) key(t *table) (k key) {
	wanted := []string(t.cfg.Key)
	if len(wanted) == 0 {
		wanted = t.defaultKey()
	}
	if len(wanted) == 0 {
		b.refuse("%s has no primary key; name the columns that identify a row under key", t.SQL)
	}
	for _, name := range wanted {
		c := t.column(name)
		if _, mapped := t.cfg.Columns[name]; !mapped {
			c = b.writable(t.relation, name)
		}
		k = append(k, c)
	}
	if slices.Contains(k, nil) {
		return nil
	}
	return k
}

// defaultKey is the primary key. PostgreSQL makes that hold the columns by which a table is partitioned,
// and they are left out where the rest is generated, and so is enough.
func (t *table) defaultKey() []string {
	rest := slices.DeleteFunc(slices.Clone(t.primaryKey()), func(name string) bool {
		return t.column(name).Partitions
	})
	if len(rest) == 1 && !t.maps(t.column(rest[0])) && t.column(rest[0]).fresh() {
		return rest
	}
	return t.primaryKey()
}

// fresh reports whether each new row gets a value of its own: from a function such as nextval, or a UUID of ours.
func (c *column) fresh() bool {
	if !c.hasDefault() {
		return !c.typ.Integer()
	}
	return !constant.MatchString(c.Default)
}

// constant finds a default that is the same for every row, as PostgreSQL prints it.
var constant = regexp.MustCompile(`^(\(?-?[\d.]+\)?|true|false|NULL|'([^']|'')*')(::[\w ."]+(\([\d,-]+\))?[a-z ]*(\[\])?)*$`)

func (b *binder) child(ctx context.Context, c *child) {
	for _, name := range c.cfg.Parent {
		if parent := b.reserved(&c.mapped, name); parent != nil {
			c.parent = append(c.parent, parent)
		}
	}
	c.position = b.reserved(&c.mapped, c.cfg.Position)
	c.unsent = map[*column]pgvalue.Value{}
	for _, f := range c.fields {
		c.compared = append(c.compared, f.column)
		switch {
		case !f.hasDefault():
			c.unsent[f.column] = pgvalue.Null
		case constant.MatchString(f.Default):
			var text *string
			if err := b.db.QueryRow(ctx, `select `+f.typ.Uncast(`(`+f.Default+`)::`+f.typ.SQL)).Scan(&text); err != nil {
				b.refuse("read the default of the column %s of %s: %w", f.Name, c.SQL, err)
			}
			c.unsent[f.column] = valueOf(text)
		}
	}
	if c.position != nil {
		c.compared = append(c.compared, c.position)
	}
	c.address = c.findAddress()
}

// findAddress returns the columns by which a statement finds one of a parent's rows again.
func (c *child) findAddress() (address []*column) {
	names := c.primaryKey()
	switch {
	case c.view() && len(c.cfg.Key) > 0:
		names = c.cfg.Key
	case c.view() && c.position != nil:
		names = []string{c.position.Name}
	case c.view():
		return nil
	case names == nil:
		return rowAddress
	}
	for _, name := range names {
		address = append(address, c.column(name))
	}
	return address
}

// rowAddress finds a row of a table without a primary key, until that row is next updated.
var rowAddress = []*column{
	{attribute: attribute{Name: "tableoid"}, typ: &pgvalue.Type{SQL: "oid"}},
	{attribute: attribute{Name: "ctid"}, typ: &pgvalue.Type{SQL: "tid"}},
}
