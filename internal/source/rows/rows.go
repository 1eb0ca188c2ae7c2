// Package rows streams the result of a query on PostgreSQL, MySQL or MariaDB as JSON records.
package rows

import (
	"context"
	"errors"
	"iter"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/crosswalk/crosswalk/internal/format"
	"github.com/crosswalk/crosswalk/internal/format/jq"
)

// Database is one that is only read.
type Database interface {
	// Query lends fn the result. The connection ends with it.
	Query(ctx context.Context, sql string, fn func(*Result) error) error
	// Check has the query planned, and not run.
	Check(ctx context.Context, sql string) error
}

// Result is that of a query.
type Result struct {
	Columns []string
	// Now is the database's time before the query.
	Now  time.Time
	Rows iter.Seq[format.Record]
	// Err is set once Rows has ended, if that was before the last row.
	Err error
	// Abort ends Rows from another goroutine.
	Abort func()
}

const connectTimeout = 15 * time.Second

// New connects to nothing. Its error does not quote the URL.
func New(address string) (Database, error) {
	u, err := url.Parse(address)
	switch {
	case err == nil && (u.Scheme == "mysql" || u.Scheme == "mariadb"):
		return newMySQL(u)
	case strings.HasPrefix(address, "postgres://") || strings.HasPrefix(address, "postgresql://"):
		return newPostgres(address)
	}
	return nil, errors.New("the url must be like postgres://user:password@host/database, or mysql:// or mariadb://")
}

var (
	// token finds :since, and what it could otherwise be found in.
	token = regexp.MustCompile(`(?s)'(?:[^']|'')*'|"[^"]*"|--[^\n]*|/\*.*?\*/|::\w+|:since\b`)
	// plainBound is a comparison in which :since stands alone on the right.
	plainBound = regexp.MustCompile(`(?i)(>=?\s*NULL/\*since\*/(?:::\w+)?)(\s*(?:$|\)|(?:and|or|order|group|limit|union)\b))`)
)

// WithSince returns a query with a time, a number or nil in the place of :since. Both kinds of value are of our own
// making, and hold no quote. For nil, a condition such as "changed >= :since" holds for every row.
func WithSince(sql string, since jq.Value) string {
	literal := "NULL/*since*/"
	if s, isText := since.(string); isText {
		literal = "'" + s + "'"
	} else if since != nil {
		literal = jq.Preview(since)
	}
	sql = token.ReplaceAllStringFunc(strings.TrimRight(sql, "; \t\r\n"), func(t string) string {
		if t == ":since" {
			return literal
		}
		return t
	})
	return plainBound.ReplaceAllString(sql, "$1 is not false$2")
}
