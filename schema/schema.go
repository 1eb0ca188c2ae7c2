// Package schema holds Crosswalk's migrations. Every table lives in the PostgreSQL schema "crosswalk".
package schema

import (
	"context"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/tern/v2/migrate"

	"github.com/crosswalk/crosswalk/internal/loop"
	"github.com/crosswalk/crosswalk/internal/pg"
)

//go:embed *.sql
var migrations embed.FS

// The views, functions and triggers are not migrated. Each file is installed whole, whenever any of them has changed.
//
//go:embed routines/*.sql
var routineFiles embed.FS

var routines = sync.OnceValues(func() (sql, digest string) {
	names, _ := fs.Glob(routineFiles, "routines/*.sql") // The pattern is sound, and the files are built in.
	for _, name := range names {
		content, _ := routineFiles.ReadFile(name)
		sql += string(content)
	}
	return sql, fmt.Sprintf("routines %.8x", sha256.Sum256([]byte(sql)))
})

// ErrTooNew means that a later release of Crosswalk has migrated the database.
var ErrTooNew = errors.New("the database schema is newer than this program")

// Version is that of the schema which this program works on.
var Version = sync.OnceValue(func() int {
	files, _ := fs.Glob(migrations, "*.sql") // The pattern is sound.
	return len(files)
})

// Migrate brings the database up to date in one transaction. Any number of processes may call it at once.
// It waits for as long as workers of an earlier release are running, and says so.
func Migrate(ctx context.Context, pool *pgxpool.Pool) error {
	var said time.Time
	return loop.Poll(ctx, time.Second, func() (bool, error) {
		if done, err := upToDate(ctx, pool); done || err != nil {
			return done, err
		}
		switch err := migrateOnce(ctx, pool); {
		case err == nil:
			return true, nil
		case !errors.Is(err, errInUse) && pg.Code(err) != pg.Deadlock:
			return false, fmt.Errorf("migrate the database: %w", err)
		case time.Since(said) > 30*time.Second:
			said = time.Now()
			slog.WarnContext(ctx, "the migration waits, since a worker of an earlier release is still using the database; stop it")
		}
		return false, nil
	})
}

func migrateOnce(ctx context.Context, pool *pgxpool.Pool) error {
	conn, err := pool.Acquire(ctx)
	if err != nil {
		return err
	}
	// A failed migration leaves tern's session lock held, so this connection never returns to the pool.
	own := conn.Hijack()
	defer func() { _ = own.Close(ctx) }()
	return pgx.BeginTxFunc(ctx, own, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error { return apply(ctx, tx) })
}

// Check returns the error that Migrate would meet for certain, and that of an encoding which lacks characters.
// It changes nothing.
func Check(ctx context.Context, pool *pgxpool.Pool) error {
	return errors.Join(checkMigration(ctx, pool), pg.CheckEncoding(ctx, pool))
}

func checkMigration(ctx context.Context, pool *pgxpool.Pool) error {
	if done, err := upToDate(ctx, pool); done || err != nil {
		return err
	}
	var allowed bool
	err := pool.QueryRow(ctx, `
		select coalesce(has_schema_privilege(to_regnamespace('crosswalk'), 'create'), has_database_privilege(current_database(), 'create'))`,
	).Scan(&allowed)
	if err == nil && !allowed {
		err = errors.New("the role may not migrate the database; create a schema named crosswalk that it owns")
	}
	return err
}

func upToDate(ctx context.Context, db pg.DB) (bool, error) {
	version, latest := 0, Version()
	var installed string
	err := db.QueryRow(ctx, `select version, coalesce(obj_description(tableoid, 'pg_class'), '') from crosswalk.schema_version`).
		Scan(&version, &installed)
	switch {
	case pg.Code(err) == pg.UndefinedTable:
		return false, nil
	case err != nil:
		return false, fmt.Errorf("read the schema version: %w", err)
	case version > latest:
		return false, fmt.Errorf("%w (version %d, against %d): upgrade Crosswalk", ErrTooNew, version, latest)
	}
	_, digest := routines()
	return version == latest && installed == digest, nil
}

// apply runs tern inside one transaction, which also keeps its session lock on one
// server connection behind a transaction pooler.
func apply(ctx context.Context, tx pgx.Tx) error {
	if err := pg.Lock(ctx, tx, "migrate"); err != nil {
		return err
	}
	// "if not exists" would need the right to create schemas even where an administrator has made this one.
	_, err := tx.Exec(ctx, `do $$ begin if to_regnamespace('crosswalk') is null then create schema crosswalk; end if; end $$`)
	if err != nil {
		return err
	}
	m, err := migrate.NewMigratorEx(ctx, tx.Conn(), "crosswalk.schema_version", &migrate.MigratorOptions{DisableTx: true})
	if err != nil {
		return err
	}
	// tern's table has no key, and a publication of all tables refuses updates to such a table.
	_, err = tx.Exec(ctx, `
		do $$ begin
			if not exists (select from pg_index where indrelid = 'crosswalk.schema_version'::regclass and indisprimary) then
				alter table crosswalk.schema_version add primary key (version);
			end if;
		end $$`)
	if err != nil {
		return err
	}
	if err := m.LoadMigrations(migrations); err != nil {
		return err
	}
	from, err := m.GetCurrentVersion(ctx)
	if err != nil {
		return err
	}
	if err := requireStopped(ctx, tx, from); err != nil {
		return err
	}
	if err := m.Migrate(ctx); err != nil {
		return err
	}
	sql, digest := routines()
	if _, err := tx.Exec(ctx, sql+`comment on table crosswalk.schema_version is '`+digest+`'`); err != nil {
		return err
	}
	return reencode(ctx, tx, from)
}
