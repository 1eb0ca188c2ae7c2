package schema

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/pg"
)

// lastUnconverted is the last version whose programs set no client_encoding. In a LATIN1 database they stored Müller as
// MÃ¼ller, and read that back as Müller.
const lastUnconverted = 9

// reencode makes such text in Crosswalk's own tables what it stands for. Its identifiers would otherwise lead nowhere.
func reencode(ctx context.Context, tx pgx.Tx, from int32) error {
	encoding := pg.Narrow(tx.Conn().PgConn())
	if encoding == "" || from == 0 || from > lastUnconverted {
		return nil
	}
	// The feed and the index must not take this for a change.
	statements, err := pg.Column[string](ctx, tx, `
		select format($$
			alter table %1$s disable trigger user;
			update %1$s set %2$I = convert_from(convert_to(%2$I::text, getdatabaseencoding()), 'UTF8')::%3$s
			where %2$I::text ~ '[^[:ascii:]]';
			alter table %1$s enable trigger user $$, c.oid::regclass, attname, atttypid::regtype)
		from pg_class c join pg_attribute on attrelid = c.oid
		where relnamespace = 'crosswalk'::regnamespace and relkind = 'r' and attgenerated = ''
			and atttypid = any('{text,text[],json,jsonb}'::regtype[])`)
	if err != nil {
		return err
	}
	for _, sql := range statements {
		if _, err := tx.Exec(ctx, sql); err != nil {
			return fmt.Errorf("the last release has stored text that the database's encoding %s cannot hold; "+
				"move to a database in UTF8, as CHANGELOG.md says: %w", encoding, err)
		}
	}
	_, err = tx.Exec(ctx, `
		update crosswalk.mentions set keys = crosswalk.mentions_of(envelope::jsonb)
		from crosswalk.bodies where id = message and envelope::text ~ '[^[:ascii:]]'`)
	return err
}
