package rows

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/crosswalk/crosswalk/internal/format"
)

type postgres struct{ config *pgconn.Config }

func newPostgres(address string) (Database, error) {
	config, err := pgconn.ParseConfig(address)
	if err != nil {
		return nil, errors.New("the url is not one that PostgreSQL takes")
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	config.RuntimeParams["client_encoding"] = "UTF8"
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "crosswalk source")
	return postgres{config}, nil
}

// begin returns the query's columns, in a transaction that can only read.
func (p postgres) begin(ctx context.Context, sql string, fn func(*pgconn.PgConn, *Result) error) error {
	conn, err := pgconn.ConnectConfig(ctx, p.config)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	set, err := conn.Exec(ctx, `
		begin read only; set local extra_float_digits = 3; set local bytea_output = hex; set local intervalstyle = iso_8601;
		select (extract(epoch from now()) * 1000)::bigint`).ReadAll()
	if err != nil {
		return err
	}
	millis, err := strconv.ParseInt(string(set[len(set)-1].Rows[0][0]), 10, 64)
	if err != nil {
		return err
	}
	described, err := conn.Prepare(ctx, "", sql, nil)
	if err != nil {
		return err
	}
	r := &Result{Now: time.UnixMilli(millis)}
	for _, f := range described.Fields {
		r.Columns = append(r.Columns, f.Name)
	}
	if err := distinct(r.Columns); err != nil {
		return err
	}
	return fn(conn, r)
}

func distinct(columns []string) error {
	for i, c := range columns {
		if slices.Contains(columns[:i], c) {
			return fmt.Errorf("it has two columns named %s; give one another name with as", c)
		}
	}
	return nil
}

func (p postgres) Check(ctx context.Context, sql string) error {
	return p.begin(ctx, sql, func(*pgconn.PgConn, *Result) error { return nil })
}

// Query has the server write each row, which keeps every digit and each time's zone.
func (p postgres) Query(ctx context.Context, sql string, fn func(*Result) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return p.begin(ctx, sql, func(conn *pgconn.PgConn, r *Result) error {
		r.Abort = cancel
		r.Rows = func(yield func(format.Record) bool) {
			rows := conn.ExecParams(ctx, "select row_to_json(crosswalk_row) from (\n"+sql+"\n) crosswalk_row", nil, nil, nil, nil)
			for n := 1; rows.NextRow(); n++ {
				if !yield(format.Record{Line: n, Number: n, JSON: rows.Values()[0]}) {
					cancel()
					_, _ = rows.Close() // It only says that it was cut off.
					return
				}
			}
			_, r.Err = rows.Close()
		}
		return fn(r)
	})
}
