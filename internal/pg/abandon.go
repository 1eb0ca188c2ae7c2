package pg

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Go cannot stop code that ignores its context, and a connection must not be shared with it. So each
// transaction runs in a goroutine of its own, which can be left behind together with its connection.

// abandonKey is where a connection keeps the channel on which its transaction is given up.
const abandonKey = "crosswalk.abandon"

// transact runs fn in a transaction. It returns when fn does, or when AbandonAfter gives up on it.
func transact(ctx context.Context, pool *pgxpool.Pool, options pgx.TxOptions, fn func(pgx.Tx) error) error {
	lent, err := pool.Acquire(ctx)
	if err != nil {
		return err
	}
	conn := lent.Conn()
	abandoned, ended := make(chan error, 1), make(chan struct{})
	conn.PgConn().CustomData()[abandonKey] = abandoned
	var result error
	var panicked string
	go func() {
		defer close(ended)
		defer func() {
			if p := recover(); p != nil {
				panicked = fmt.Sprintf("%v\n%s", p, debug.Stack())
			}
		}()
		result = context.Canceled // In case the goroutine is ended from within.
		result = pgx.BeginTxFunc(ctx, conn, options, fn)
	}()

	select {
	case <-ended:
		// A pool that the user has lent us does not replace such connections by itself.
		if Code(result) == readOnlyTransaction && readOnly(conn) {
			pool.Reset()
		}
		lent.Release()
		if panicked != "" {
			panic(panicked)
		}
		return result
	case err := <-abandoned:
		lent.Hijack()
		cut(context.WithoutCancel(ctx), conn)
		return err
	}
}

// cut makes the server roll back. It uses only calls that are safe while another goroutine has the connection.
func cut(ctx context.Context, conn *pgx.Conn) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	_ = conn.PgConn().Conn().Close()
	// A server process that waits for a lock would not notice that its client has gone.
	_ = conn.PgConn().CancelRequest(ctx)
}

// AbandonAfter guards a call inside InTx. If the call is still running a grace period after ctx has ended, its
// connection is closed and InTx returns the error of why. The caller must call returned when the call is over.
// If the transaction was abandoned by then, that ends the goroutine, since nobody is waiting for it any more.
func AbandonAfter(ctx context.Context, tx pgx.Tx, grace time.Duration, why func() error) (returned func()) {
	abandoned, ok := tx.Conn().PgConn().CustomData()[abandonKey].(chan error)
	if !ok {
		return func() {}
	}
	var decided sync.Once
	stop := context.AfterFunc(ctx, func() {
		time.Sleep(grace)
		decided.Do(func() { abandoned <- why() })
	})
	return func() {
		stop()
		inTime := false
		decided.Do(func() { inTime = true })
		if !inTime {
			runtime.Goexit()
		}
	}
}
