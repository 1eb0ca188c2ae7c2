package pg

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// A connection that is made during a failover may stay read-only after the database takes writes again.

const (
	readOnlyTransaction = "25006"
	connectedKey        = "crosswalk.connected"
	// readOnlyLife is how long such a connection is used. Reading goes on meanwhile, without a connection for each query.
	readOnlyLife = time.Second
)

// readOnly goes by what the server has reported, and so costs no round trip.
func readOnly(conn *pgx.Conn) bool {
	c := conn.PgConn()
	return c.ParameterStatus("default_transaction_read_only") == "on" || c.ParameterStatus("in_hot_standby") == "on"
}

// shunReadOnly has a pool replace its read-only connections, and pick among several hosts the one that takes writes.
func shunReadOnly(cfg *pgxpool.Config, url string) {
	cfg.AfterConnect = func(_ context.Context, conn *pgx.Conn) error {
		conn.PgConn().CustomData()[connectedKey] = time.Now()
		return nil
	}
	cfg.PrepareConn = func(_ context.Context, conn *pgx.Conn) (bool, error) {
		connected, _ := conn.PgConn().CustomData()[connectedKey].(time.Time)
		return !readOnly(conn) || time.Since(connected) < readOnlyLife, nil
	}
	c := cfg.ConnConfig
	another := func(f *pgconn.FallbackConfig) bool { return f.Host != c.Host || f.Port != c.Port }
	if slices.ContainsFunc(c.Fallbacks, another) && c.ValidateConnect == nil && !strings.Contains(url, "target_session_attrs") {
		c.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	}
}

// ErrReadOnly means that the database answers, and takes no writes.
var ErrReadOnly = errors.New("PostgreSQL is read-only")

// Writable returns nil if a connection of the pool takes writes.
func Writable(ctx context.Context, pool *pgxpool.Pool) error {
	var only bool
	if err := pool.QueryRow(ctx, `select current_setting('transaction_read_only')::boolean`).Scan(&only); err != nil || !only {
		return err
	}
	return ErrReadOnly
}
