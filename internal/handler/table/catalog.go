package table

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/handler/table/pgvalue"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// attribute is a column as the catalog describes it.
type attribute struct {
	Name      string
	TypeOID   uint32
	Modifier  int32
	Required  bool // It refuses NULL.
	Default   string
	Generated bool // It refuses any value.
	// Identity is "a" for GENERATED ALWAYS, "d" for BY DEFAULT, and otherwise empty.
	Identity  string
	MayUpdate bool
	// Partitions says that rows are partitioned by it.
	Partitions bool
	// BarredSequence is a sequence that its default needs and the role may not use.
	BarredSequence string
}

type column struct {
	attribute
	typ *pgvalue.Type
}

func (c *column) sql() string { return pgx.Identifier{c.Name}.Sanitize() }

// ref is the column of a table that has the alias t, as ours has in every statement.
func (c *column) ref() string { return "t." + c.sql() }

func (c *column) hasDefault() bool {
	return c.Default != "" || c.Identity != "" || c.Generated || c.typ.HasDefault
}

// class is a table or a view as the catalog describes it.
type class struct {
	OID uint32
	// SQL is its name, quoted by PostgreSQL.
	SQL  string
	Kind string
	// Defers means that it has constraints which would otherwise be checked only at the commit.
	Defers bool
	// Fills means that a trigger or a rule sees a new row first, and may give it values.
	Fills bool
	// Lockable is false for a view that is written through triggers alone.
	Lockable                         bool
	Insertable, Updatable, Deletable bool
	MayRead, MayInsert, MayDelete    bool
	// Secured means that row-level security applies to the role.
	Secured, HasPolicy, HasPartition bool
}

type uniqueIndex struct {
	Primary bool
	Columns []string
}

type relation struct {
	class
	columns []*column
	uniques []uniqueIndex
}

func (r *relation) view() bool        { return r.Kind == "v" }
func (r *relation) partitioned() bool { return r.Kind == "p" }

// from is the relation with its alias.
func (r *relation) from() string { return r.SQL + " as t" }

// column returns nil if there is none of that name.
func (r *relation) column(name string) *column {
	if i := slices.IndexFunc(r.columns, func(c *column) bool { return c.Name == name }); i >= 0 {
		return r.columns[i]
	}
	return nil
}

func (r *relation) primaryKey() []string {
	if i := slices.IndexFunc(r.uniques, func(u uniqueIndex) bool { return u.Primary }); i >= 0 {
		return r.uniques[i].Columns
	}
	return nil
}

const namePart = `\s*("([^"]|"")+"|[^\s".]+)\s*`

var sqlName = regexp.MustCompile(`^` + namePart + `(\.` + namePart + `){0,2}$`)

// spellings returns a name as SQL reads it, which folds it to lower case, and then exactly as it is written.
func spellings(name string) (all []string) {
	if sqlName.MatchString(name) {
		all = append(all, name)
	}
	return append(all, pgx.Identifier(strings.SplitN(name, ".", 2)).Sanitize())
}

func describe(ctx context.Context, db pg.DB, name string) (*relation, error) {
	// In pg_relation_is_updatable, 4 stands for update, 8 for insert and 16 for delete.
	// In tgtype, 5 is an insert for each row, and 66 before it or instead of it.
	found, err := pg.First[class](ctx, db, `
		select c.oid, format('%s.%I', relnamespace::regnamespace, relname), relkind::text,
			exists (select from pg_trigger where tgrelid = any(tree) and tginitdeferred),
			exists (select from pg_trigger where tgrelid = any(tree) and tgtype & 5 = 5 and tgtype & 66 <> 0)
				or exists (select from pg_rewrite where ev_class = c.oid and ev_type = '3'),
			relkind <> 'v' or not relhastriggers and not exists (select from pg_rewrite where ev_class = c.oid and ev_type <> '1'),
			events & 8 <> 0, events & 4 <> 0, events & 16 <> 0,
			has_table_privilege(c.oid, 'select'), has_table_privilege(c.oid, 'insert'), has_table_privilege(c.oid, 'delete'),
			row_security_active(c.oid), exists (select from pg_policy where polrelid = c.oid), cardinality(tree) > 1
		from unnest($1::text[]) with ordinality spelt (name, n) join pg_class c on c.oid = to_regclass(name),
			pg_relation_is_updatable(c.oid, true) events,
			lateral (select c.oid || array(select inhrelid from pg_inherits where inhparent = c.oid)) below (tree)
		order by n limit 1`, spellings(name))
	switch {
	case err != nil:
		return nil, fmt.Errorf("the table %s: %w", name, err)
	case found == nil:
		return nil, fmt.Errorf("there is no table %s in Crosswalk's database; create it, or name it with its schema", name)
	case strings.HasPrefix(found.SQL, "crosswalk."):
		return nil, fmt.Errorf("%s is in Crosswalk's own schema; name your table with its schema, such as public", found.SQL)
	case !slices.Contains([]string{"r", "p", "v"}, found.Kind):
		return nil, fmt.Errorf("%s is neither a table nor an ordinary view; name the table that holds its rows", found.SQL)
	}
	r := &relation{class: *found}
	r.uniques, err = pg.All[uniqueIndex](ctx, db, `
		select indisprimary, array(
			select attname::text from unnest(indkey) with ordinality k (attnum, n) join pg_attribute a using (attnum)
			where attrelid = indrelid and n <= indnkeyatts order by n)
		from pg_index where indrelid = $1 and indisunique and indpred is null and indexprs is null`, r.OID)
	if err != nil {
		return nil, err
	}
	return r, r.readColumns(ctx, db)
}

func (r *relation) readColumns(ctx context.Context, db pg.DB) error {
	attributes, err := pg.All[attribute](ctx, db, `
		select attname::text, atttypid, atttypmod, attnotnull, coalesce(pg_get_expr(adbin, adrelid), ''),
			attgenerated <> '' or $2 and not pg_column_is_updatable(attrelid, attnum, true), attidentity::text,
			has_column_privilege(attrelid, attnum, 'update'),
			exists (
				select from pg_partitioned_table p join pg_attribute k on k.attrelid = partrelid and k.attnum = any(partattrs)
				where k.attname = a.attname and a.attrelid in (select pg_partition_ancestors(partrelid))),
			coalesce((
				select min(seqrelid::regclass::text) from pg_depend join pg_sequence on seqrelid = refobjid
				where classid = 'pg_attrdef'::regclass and objid = d.oid and refclassid = 'pg_class'::regclass
					and not has_sequence_privilege(seqrelid, 'usage, update')), '')
		from pg_attribute a left join pg_attrdef d on adrelid = attrelid and adnum = attnum
		where attrelid = $1 and attnum > 0 and not attisdropped order by attname`,
		r.OID, r.view() && r.Lockable && r.Insertable)
	if err != nil {
		return err
	}
	type modified struct {
		oid      uint32
		modifier int32
	}
	types := map[modified]*pgvalue.Type{}
	for _, a := range attributes {
		m := modified{a.TypeOID, a.Modifier}
		if types[m] == nil {
			types[m], err = pgvalue.Load(ctx, db, a.TypeOID, a.Modifier)
			if err != nil {
				return err
			}
		}
		a.Required = a.Required || types[m].NotNull
		r.columns = append(r.columns, &column{attribute: a, typ: types[m]})
	}
	return nil
}

// shape returns text that changes whenever the relations' columns or deferred constraints do.
// Its lock keeps them as they are until the transaction ends.
func shape(ctx context.Context, tx pgx.Tx, relations []*relation) (text string, err error) {
	var names, locks []string
	for _, r := range relations {
		names, locks = append(names, r.SQL), append(locks, `exists (select from only `+r.SQL+` where false)`)
	}
	// With fewer digits, two floats could be printed alike, and a change pass for none.
	err = tx.QueryRow(ctx, `
		select concat(
			(select string_agg(concat_ws(' ', attrelid, attname, xmin, format_type(atttypid, atttypmod)),
				',' order by attrelid, attnum)
				from pg_attribute where attrelid = any($1::text[]::regclass[]) and attnum > 0),
			(select count(*) from pg_trigger where tgrelid = any($1::text[]::regclass[]) and tginitdeferred),
			set_config('extra_float_digits', '1', true), `+strings.Join(locks, " or ")+`)`, names).Scan(&text)
	return text, err
}

// constraintColumns returns the columns of a constraint or unique index.
func constraintColumns(ctx context.Context, db pg.DB, schema, table, constraint string) ([]string, error) {
	return pg.Column[string](ctx, db, `
		with named as (
			select c.oid, relname from pg_class c join pg_namespace n on n.oid = relnamespace
			where nspname = $1::text and relname in ($2::text, $3::text))
		select attname::text from pg_attribute
		where attrelid = (select oid from named where relname = $2::text) and attnum in (
			select unnest(conkey) from pg_constraint where conrelid = attrelid and conname = $3::text
			union select refobjsubid from pg_depend
			where objid = (select oid from named where relname = $3::text) and refobjid = attrelid)
		order by attnum`, schema, table, constraint)
}
