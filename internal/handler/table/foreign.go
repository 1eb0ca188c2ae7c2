package table

import (
	"context"
	"fmt"
	"strings"

	"github.com/crosswalk/crosswalk/internal/pg"
)

// foreignKey points from the columns From of a table to the columns To of another. All names are quoted.
type foreignKey struct {
	OID, Target uint32
	Table       string
	From, To    []string
	// Key has the columns that tell the table's rows apart: its primary key, or else all.
	Key []string
	// OnDelete is as in pg_constraint: c for cascade, n for set null.
	OnDelete string
	Readable bool
}

func foreignKeys(ctx context.Context, db pg.DB, with, condition string, oids []uint32) ([]foreignKey, error) {
	const names = `array(select quote_ident(attname) from unnest(%s) with ordinality k(attnum, n)
		join pg_attribute a using (attnum) where attrelid = %s order by n)`
	const key = `coalesce((select p.conkey from pg_constraint p where p.conrelid = f.conrelid and p.contype = 'p'),
		array(select attnum from pg_attribute where attrelid = f.conrelid and attnum > 0 and not attisdropped))`
	return pg.All[foreignKey](ctx, db, with+`
		select conrelid, confrelid, conrelid::regclass::text, `+fmt.Sprintf(names, "f.conkey", "f.conrelid")+`,
			`+fmt.Sprintf(names, "f.confkey", "f.confrelid")+`, `+fmt.Sprintf(names, key, "f.conrelid")+`,
			confdeltype::text, has_table_privilege(conrelid, 'select')
		from pg_constraint f where contype = 'f' and conparentid = 0 and `+condition+` order by oid`, oids)
}

// foreignKeys returns those that point at the relation.
func (r *relation) foreignKeys(ctx context.Context, db pg.DB) ([]foreignKey, error) {
	return foreignKeys(ctx, db, "", `confrelid = any($1::oid[])`, []uint32{r.OID})
}

// followers returns the foreign keys along which a delete from some relations changes other rows.
func followers(ctx context.Context, db pg.DB, from ...*relation) ([]foreignKey, error) {
	var oids []uint32
	for _, r := range from {
		oids = append(oids, r.OID)
	}
	return foreignKeys(ctx, db, `
		with recursive reached (id) as (
			select unnest($1::oid[]) union
			select conrelid from reached join pg_constraint on confrelid = id where contype = 'f' and confdeltype = 'c')`,
		`confrelid in (table reached) and confdeltype in ('c', 'n')`, oids)
}

// pointingAt is the condition for the rows that refer to those of a table which meet another.
func (k foreignKey) pointingAt(table, condition string) string {
	return fmt.Sprintf(`(%s) in (select %s from %s as t where %s)`, strings.Join(k.From, ", "), strings.Join(k.To, ", "), table, condition)
}
