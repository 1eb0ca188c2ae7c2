package feed

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/crosswalk/crosswalk/internal/pg"
)

// Watch describes the triggers on one table.
type Watch struct {
	Table, Type string
	// Key is the column with the object's id, and Group an optional one with its group.
	Key, Group string
	// ID, if it is set, takes the place of Key. It returns the SQL for the id in a row, which is null if the row is.
	ID func(row string) string
	// Flags gives each flag the columns whose change sets it. A flag with none is always set.
	Flags map[string][]string
	// Child says that the rows are parts of the object, so that every change modifies it.
	Child bool
}

// literal quotes text whatever standard_conforming_strings says.
func literal(s string) string {
	return "E'" + strings.NewReplacer(`\`, `\\`, `'`, `''`).Replace(s) + "'"
}

func column(row, name string) string { return row + "." + pgx.Identifier{name}.Sanitize() + "::text" }

// locate returns the table's quoted name and its columns.
func locate(ctx context.Context, db pg.DB, name string) (table string, columns []string, err error) {
	type row struct {
		Table   string
		Columns []string
	}
	found, err := pg.First[row](ctx, db, `
		select format('%s.%I', relnamespace::regnamespace, relname),
			array(select attname::text from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped order by attnum)
		from pg_class c where oid = to_regclass($1) and relkind in ('r', 'p') and relnamespace <> 'crosswalk'::regnamespace`, name)
	if err == nil && found == nil {
		err = refusef("there is no table %s of yours in Crosswalk's database", name)
	}
	if err != nil {
		return "", nil, err
	}
	return found.Table, found.Columns, nil
}

// Install adds the triggers, in place of any that the table has for the same type.
func Install(ctx context.Context, pool *pgxpool.Pool, w Watch) error {
	return pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error { return InstallIn(ctx, tx, w) })
}

// InstallIn is Install as part of a transaction.
func InstallIn(ctx context.Context, tx pgx.Tx, w Watch) error {
	table, columns, err := locate(ctx, tx, w.Table)
	if err != nil {
		return err
	}
	named := slices.Concat(slices.Collect(maps.Values(w.Flags))...)
	if w.ID == nil {
		named, w.ID = append(named, w.Key), func(row string) string { return column(row, w.Key) }
	}
	if w.Group != "" {
		named = append(named, w.Group)
	}
	for _, name := range named {
		if !slices.Contains(columns, name) {
			return refusef("%s has no column %q; it has %s", table, name, strings.Join(columns, ", "))
		}
	}
	if _, err := uninstall(ctx, tx, table, w.Type); err != nil {
		return err
	}
	// Each watch has a function of its own, which reads only its columns. It runs with Crosswalk's
	// rights, so that whoever may write the table needs none on the feed.
	var unique string
	if err := tx.QueryRow(ctx, `select $1::text::regclass::oid::text || clock_timestamp()`, table).Scan(&unique); err != nil {
		return err
	}
	name := triggerName(w.Type)
	function := fmt.Sprintf("crosswalk.watch_%.8x", sha256.Sum256([]byte(unique+w.Type)))
	_, err = tx.Exec(ctx, fmt.Sprintf(`
		create function %[1]s() returns trigger language plpgsql security definer set search_path = pg_catalog, pg_temp as %[2]s;
		create trigger %[3]s after insert or delete on %[4]s for each row execute function %[1]s();
		create trigger %[3]s_update after update on %[4]s for each row when (old.* *<> new.*) execute function %[1]s()`,
		function, literal(w.body()), name, table))
	return err
}

// Watched returns the quoted names of the tables that have the triggers for a type.
func Watched(ctx context.Context, db pg.DB, typ string) ([]string, error) {
	return pg.Column[string](ctx, db, `
		select format('%s.%I', relnamespace::regnamespace, relname)
		from pg_trigger join pg_class c on c.oid = tgrelid where tgname = $1`, triggerName(typ))
}

func triggerName(typ string) string {
	return fmt.Sprintf("crosswalk_feed_%.6x", sha256.Sum256([]byte(typ)))
}

func (w Watch) body() string {
	var flags []string
	for _, flag := range slices.Sorted(maps.Keys(w.Flags)) {
		changes := []string{fmt.Sprint(len(w.Flags[flag]) == 0)}
		for _, c := range w.Flags[flag] {
			changes = append(changes, column("old", c)+" is distinct from "+column("new", c))
		}
		flags = append(flags, "case when "+strings.Join(changes, " or ")+" then "+literal(flag)+" end")
	}
	emit := func(row, kind string) string {
		group := "''"
		if w.Group != "" {
			group = "coalesce(" + column(row, w.Group) + ", '')"
		}
		return fmt.Sprintf(`insert into crosswalk.new_events (kind, object_type, object_id, group_name, flags, via)
			values (%s, %s, %s, %s, array_remove(array[%s]::text[], null), crosswalk.via(%[2]s));`,
			kind, literal(w.Type), w.ID(row), group, strings.Join(flags, ", "))
	}
	oldKey, newKey, kind := w.ID("old"), w.ID("new"), "'modified'"
	if !w.Child {
		kind = "case when " + oldKey + " = " + newKey + " then 'modified' else 'created' end"
	}
	// A row whose key changes has left one object and joined another.
	return fmt.Sprintf(`begin
		if crosswalk.notes_edits(%[5]s) then
			perform crosswalk.note_edit(%[5]s, %[1]s, %[2]s, tg_relid, to_jsonb(old), to_jsonb(new));
		end if;
		if %[1]s is not null and %[1]s is distinct from %[2]s then %[3]s end if;
		if %[2]s is not null then %[4]s end if;
		return null;
	end`, oldKey, newKey, emit("old", "'modified'"), emit("new", kind), literal(w.Type))
}

// Uninstall removes a table's triggers for one type or, for "", for all. It returns how many watches those were.
func Uninstall(ctx context.Context, pool *pgxpool.Pool, name, typ string) (removed int, err error) {
	err = pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
		table, _, err := locate(ctx, tx, name)
		if err == nil {
			removed, err = uninstall(ctx, tx, table, typ)
		}
		return err
	})
	return removed, err
}

func uninstall(ctx context.Context, tx pgx.Tx, table, typ string) (int, error) {
	prefix := "crosswalk_feed_"
	if typ != "" {
		prefix = triggerName(typ)
	}
	functions, err := pg.Column[string](ctx, tx, `
		select distinct tgfoid::regprocedure::text from pg_trigger
		where tgrelid = $1::text::regclass and tgparentid = 0 and starts_with(tgname::text, $2)`, table, prefix)
	if err == nil && len(functions) > 0 {
		_, err = tx.Exec(ctx, `drop function `+strings.Join(functions, ", ")+` cascade`)
	}
	return len(functions), err
}
