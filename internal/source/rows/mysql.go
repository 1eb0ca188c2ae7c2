package rows

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/hex"
	"errors"
	"fmt"
	"math/big"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/go-sql-driver/mysql"

	"github.com/crosswalk/crosswalk/internal/format"
)

type mySQL struct{ config *mysql.Config }

func newMySQL(u *url.URL) (Database, error) {
	config, err := mysql.ParseDSN("/?" + u.RawQuery)
	if err != nil {
		return nil, errors.New("the url has a parameter that the MySQL driver does not take")
	}
	config.Net, config.Addr = "tcp", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "3306"))
	config.User, config.DBName = u.User.Username(), strings.TrimPrefix(u.Path, "/")
	config.Passwd, _ = u.User.Password()
	config.Timeout, config.Logger = cmp.Or(config.Timeout, connectTimeout), &mysql.NopLogger{}
	// The driver's own times cannot tell a zero date from the year 1.
	config.ParseTime, config.MultiStatements, config.AllowAllFiles = false, false, false
	if !u.Query().Has("tls") {
		config.TLSConfig = "preferred"
	}
	return mySQL{config}, nil
}

// session lends fn a connection that can only read, and the server's time.
func (m mySQL) session(ctx context.Context, fn func(*sql.Conn, time.Time) error) error {
	connector, err := mysql.NewConnector(m.config)
	if err != nil {
		return err
	}
	db := sql.OpenDB(connector)
	defer func() { _ = db.Close() }()
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	// The server waits while a batch is stored. A TIMESTAMP is written in the session's zone, so UTC makes it exact.
	for _, statement := range []string{
		`set names utf8mb4`, `set session time_zone = '+00:00', net_write_timeout = 3600`, `set session transaction read only`,
	} {
		if _, err := conn.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	var now int64
	if err := conn.QueryRowContext(ctx, `select unix_timestamp()`).Scan(&now); err != nil {
		return err
	}
	return fn(conn, time.Unix(now+1, 0))
}

// A time with a zone is no literal there.
var inUTC = regexp.MustCompile(`'(\d{4}-\d\d-\d\d)T(\d\d:\d\d:\d\d)Z?'`)

func (m mySQL) Check(ctx context.Context, query string) error {
	return m.session(ctx, func(conn *sql.Conn, _ time.Time) error {
		prepared, err := conn.PrepareContext(ctx, query)
		if err != nil {
			return err
		}
		defer func() { _ = prepared.Close() }()
		return nil
	})
}

func (m mySQL) Query(ctx context.Context, query string, fn func(*Result) error) error {
	return m.session(ctx, func(conn *sql.Conn, now time.Time) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		rows, err := conn.QueryContext(ctx, inUTC.ReplaceAllString(query, "'$1 $2'"))
		if err != nil {
			return err
		}
		defer func() { cancel(); _ = rows.Close() }()
		types, err := rows.ColumnTypes()
		r := &Result{Now: now, Abort: cancel}
		values, into := make([][]byte, len(types)), make([]any, len(types))
		for i, t := range types {
			r.Columns, into[i] = append(r.Columns, t.Name()), &values[i]
		}
		if err := cmp.Or(err, distinct(r.Columns)); err != nil {
			return err
		}
		r.Rows = func(yield func(format.Record) bool) {
			for n := 1; r.Err == nil && rows.Next(); n++ {
				if r.Err = rows.Scan(into...); r.Err == nil && !yield(record(n, types, values)) {
					return
				}
			}
			r.Err = cmp.Or(r.Err, rows.Err())
		}
		return fn(r)
	})
}

func record(n int, types []*sql.ColumnType, values [][]byte) format.Record {
	r := format.Record{Line: n, Number: n, JSON: []byte{'{'}}
	for i, t := range types {
		if i > 0 {
			r.JSON = append(r.JSON, ',')
		}
		r.JSON, _ = jsontext.AppendQuote(r.JSON, t.Name()) // The server writes names in UTF-8.
		var err error
		if r.JSON, err = appendValue(append(r.JSON, ':'), strings.TrimPrefix(t.DatabaseTypeName(), "UNSIGNED "), values[i]); err != nil {
			return format.Record{Line: n, Number: n, Err: fmt.Errorf("the column %s %w", t.Name(), err)}
		}
	}
	r.JSON = append(r.JSON, '}')
	return r
}

var leadingZeros = regexp.MustCompile(`^(-?)0+(\d)`)

func appendValue(out []byte, typ string, v []byte) ([]byte, error) {
	text := string(v)
	switch {
	case v == nil:
		return append(out, "null"...), nil
	case strings.HasSuffix(typ, "INT") || slices.Contains([]string{"DECIMAL", "FLOAT", "DOUBLE", "YEAR"}, typ):
		return append(out, leadingZeros.ReplaceAll(v, []byte("$1$2"))...), nil
	case typ == "BIT":
		return new(big.Int).SetBytes(v).Append(out, 10), nil
	case typ == "JSON":
		return append(out, v...), nil
	case strings.HasSuffix(typ, "BINARY") || strings.HasSuffix(typ, "BLOB") || typ == "GEOMETRY" || typ == "VECTOR":
		text = `\x` + hex.EncodeToString(v)
	case typ == "DATE" || typ == "DATETIME" || typ == "TIMESTAMP":
		day, clock, _ := strings.Cut(text, " ")
		if day == "0000-00-00" {
			return append(out, "null"...), nil
		}
		if _, err := time.Parse(time.DateOnly, day); err != nil {
			return nil, fmt.Errorf("holds %s, which is no date", day)
		}
		if text = strings.TrimSuffix(day+"T"+clock, "T"); typ == "TIMESTAMP" {
			text += "Z"
		}
	}
	out, err := jsontext.AppendQuote(out, text)
	if err != nil {
		return nil, errors.New("holds bytes that are no text in its character set")
	}
	return out, nil
}
