package table

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/text"
)

var emailAddress = regexp.MustCompile(`^[^\s@]+@[^\s@]+\.[^\s@]+$`)

func (c *column) holdsText() bool {
	return c.typ.Base == "text" || c.typ.Base == "varchar" || c.typ.Base == "bpchar" || c.typ.Base == "citext"
}

func (c cell) isEmail() bool {
	return c.holdsText() && emailAddress.MatchString(strings.TrimSpace(c.Text))
}

// folded is the SQL by which two email addresses are compared.
func folded(expr string) string { return `lower(btrim(` + expr + `::text, E' \t\r\n'))` }

// fewRows is how many are read faster than an index would be missed.
const fewRows = 1000

// EmailIndex is one that matching by email address needs, since no ordinary index serves that comparison.
type EmailIndex struct {
	table, name, qualified, column string
}

// SQL makes it.
func (i EmailIndex) SQL() string {
	return `create index concurrently ` + i.name + ` on ` + i.table + ` (` + folded(i.column) + `)`
}

// MissingEmailIndexes returns those that a table lacks, once it has enough rows to need them.
func MissingEmailIndexes(ctx context.Context, db pg.DB, typ string, cfg *config.Table) (missing []EmailIndex, _ error) {
	if len(cfg.Match) == 0 {
		return nil, nil
	}
	t, found := bind(ctx, db, typ, cfg)
	if len(found.fatal) > 0 || t.view() {
		return nil, errors.Join(found.fatal...)
	}
	for _, name := range cfg.Match {
		c := t.column(name)
		if c == nil || !c.holdsText() {
			continue
		}
		var schema, table string
		var needed bool
		err := db.QueryRow(ctx, `
			select relnamespace::regnamespace::text, relname, not exists (
				select from pg_index where indrelid = c.oid and indisvalid and indpred is null
				and pg_get_indexdef(indexrelid, 1, true) like 'lower(btrim(%' and strpos(pg_get_indexdef(indexrelid, 1, true), $2) > 0
			) and (
				select count(*) = $3 and bool_or(value like '%_@_%')
				from (select `+c.ref()+`::text from `+t.from()+` where `+c.ref()+` is not null limit $3) sample(value))
			from pg_class c where oid = $1::text::regclass`, t.SQL, c.Name, fewRows).Scan(&schema, &table, &needed)
		if err != nil {
			return nil, err
		}
		if needed {
			index := pgx.Identifier{fmt.Sprintf("crosswalk_%s_%x", text.Clip(table, 30), uint32(pg.LockKey(table, c.Name)))}.Sanitize() //nolint:gosec // A hash.
			missing = append(missing, EmailIndex{table: t.SQL, name: index, qualified: schema + "." + index, column: c.sql()})
		}
	}
	return missing, nil
}

// AddEmailIndexes makes them without holding up anyone's writes. One worker does so at a time.
func AddEmailIndexes(ctx context.Context, pool *pgxpool.Pool, typ string, cfg *config.Table) error {
	if missing, err := MissingEmailIndexes(ctx, pool, typ, cfg); err != nil || len(missing) == 0 {
		return err
	}
	// The transaction only holds the lock. Its last statement leaves it no snapshot, which the build would wait for.
	return pgx.BeginTxFunc(ctx, pool, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		var mine bool
		err := tx.QueryRow(ctx, `select pg_try_advisory_xact_lock($1)`, pg.LockKey("email index")).Scan(&mine)
		if err != nil || !mine {
			return err
		}
		if _, err := tx.Exec(ctx, `set local idle_in_transaction_session_timeout = '1h'`); err != nil {
			return err
		}
		missing, err := MissingEmailIndexes(ctx, pool, typ, cfg)
		for _, index := range missing {
			// A build that was cut off leaves an index that is not valid.
			for _, sql := range []string{`drop index concurrently if exists ` + index.qualified, index.SQL()} {
				if _, err := pool.Exec(ctx, sql); err != nil {
					return fmt.Errorf("each match by email address reads all of %s until its owner runs %s: %w", index.table, index.SQL(), err)
				}
			}
		}
		return err
	})
}
