// Package pg holds the few things that every package with SQL needs: a pool, transactions and locks.
package pg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// DB is a pool, a connection or a transaction.
type DB interface {
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
	SendBatch(ctx context.Context, b *pgx.Batch) pgx.BatchResults
}

// LockNotAvailable is the SQLSTATE of a wait for a lock that ran out of time.
const LockNotAvailable = "55P03"

// Deadlock is the SQLSTATE of a transaction that PostgreSQL has ended to let others go on.
const Deadlock = "40P01"

// UndefinedTable is the SQLSTATE of a query on a table that does not exist.
const UndefinedTable = "42P01"

// NotText is the SQLSTATE of bytes that are not UTF-8, or hold a NUL.
const NotText = "22021"

// slashInPassword finds a URL whose password would be read as the database's name, which errors show.
var slashInPassword = regexp.MustCompile(`^\w+://[^/@]*:[^/@]*/[^?]*@.*/`)

// Open connects. The URL's pool_max_conns, if any, overrides size.
func Open(ctx context.Context, url string, size int) (*pgxpool.Pool, error) {
	cfg, err := pgxpool.ParseConfig(url)
	if err != nil || slashInPassword.MatchString(url) {
		// pgx quotes the URL, and cannot always find the password in one that is malformed.
		return nil, errors.New("CROSSWALK_DATABASE_URL is not a PostgreSQL URL such as postgres://user:password@host:5432/database")
	}
	if !strings.Contains(url, "pool_max_conns") {
		cfg.MaxConns = int32(min(size, 1000)) //nolint:gosec // Bounded.
	}
	// Without this, a connection that has gone silent holds up whoever takes it next.
	cfg.PingTimeout = cmp.Or(cfg.PingTimeout, 5*time.Second)
	if cfg.ConnConfig.ConnectTimeout == 0 {
		cfg.ConnConfig.ConnectTimeout = 10 * time.Second
	}
	// Go's strings are UTF-8. By default PostgreSQL would take their bytes for text in the database's own encoding.
	cfg.ConnConfig.RuntimeParams["client_encoding"] = "UTF8"
	shunReadOnly(cfg, url)
	pooled, err := behindPooler(ctx, cfg.ConnConfig)
	if err != nil {
		return nil, fmt.Errorf("cannot reach PostgreSQL (start devstack, or set CROSSWALK_DATABASE_URL): %w", err)
	}
	// A transaction pooler may not keep prepared statements. The URL can say that this one does.
	if pooled && !strings.Contains(url, "default_query_exec_mode") {
		cfg.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
	return pgxpool.NewWithConfig(ctx, cfg)
}

// behindPooler knows one by the process id that it makes up for its clients.
func behindPooler(ctx context.Context, cfg *pgx.ConnConfig) (bool, error) {
	conn, err := pgx.ConnectConfig(ctx, cfg)
	if err != nil {
		return false, err
	}
	defer func() { _ = conn.Close(ctx) }()
	var pid uint32
	err = conn.QueryRow(ctx, `select pg_backend_pid()`, pgx.QueryExecModeExec).Scan(&pid)
	return pid != conn.PgConn().PID(), err
}

// Code returns the SQLSTATE of err, or "" if the server did not raise it.
func Code(err error) string {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code
	}
	return ""
}

// All returns every row, scanned by position into the fields of T.
func All[T any](ctx context.Context, db DB, sql string, args ...any) ([]T, error) {
	rows, _ := db.Query(ctx, sql, args...) // The rows carry the error.
	return pgx.CollectRows(rows, pgx.RowToStructByPos[T])
}

// First is All for a query of at most one row. It returns nil if there is none.
func First[T any](ctx context.Context, db DB, sql string, args ...any) (*T, error) {
	rows, err := All[T](ctx, db, sql, args...)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	return &rows[0], nil
}

// Column returns the only column of every row.
func Column[T any](ctx context.Context, db DB, sql string, args ...any) ([]T, error) {
	rows, _ := db.Query(ctx, sql, args...) // The rows carry the error.
	return pgx.CollectRows(rows, pgx.RowTo[T])
}

// Each streams rows to fn, scanned as by All.
func Each[T any](ctx context.Context, db DB, fn func(T) error, sql string, args ...any) error {
	rows, _ := db.Query(ctx, sql, args...) // The rows carry the error.
	return each(rows, fn)
}

// QueueEach is Each as a part of a batch.
func QueueEach[T any](b *pgx.Batch, fn func(T) error, sql string, args ...any) {
	b.Queue(sql, args...).Query(func(rows pgx.Rows) error { return each(rows, fn) })
}

func each[T any](rows pgx.Rows, fn func(T) error) error {
	defer rows.Close()
	for rows.Next() {
		row, err := pgx.RowToStructByPos[T](rows)
		if err != nil {
			return err
		}
		if err := fn(row); err != nil {
			return err
		}
	}
	return rows.Err()
}

// Send runs a batch in one round trip.
func Send(ctx context.Context, db DB, b *pgx.Batch) error {
	if b.Len() == 0 {
		return nil
	}
	return db.SendBatch(ctx, b).Close()
}
