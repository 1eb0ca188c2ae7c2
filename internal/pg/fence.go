package pg

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// Fence names the rules that a program works by. Each transaction of InTx under a context with a Fence fails with
// ErrOutOfForce unless they are in force both as it begins and as it commits. That takes no round trip of its own.
type Fence struct {
	Schema, Revision int
	// Passed, if set, is told that a transaction has met a later revision. If that changes nothing for the work in
	// hand, it may return the fence for another try.
	Passed func(context.Context) *Fence
	// Lent means that the transaction is the user's, so that only QueueFence can check.
	Lent bool
}

// ErrOutOfForce means that nothing was stored, since the configuration has changed.
var ErrOutOfForce = errors.New("another configuration has been put in force meanwhile")

const outOfForce = "CW001"

// RevisionLock is the key of the lock that keeps every fenced transaction from committing.
var RevisionLock = LockKey("revision")

type fenceKey struct{}

// Fenced returns a context whose transactions have the fence, or none if that is nil.
func Fenced(ctx context.Context, f *Fence) context.Context {
	return context.WithValue(ctx, fenceKey{}, f)
}

// FenceOf returns a context's fence, or nil.
func FenceOf(ctx context.Context) *Fence {
	f, _ := ctx.Value(fenceKey{}).(*Fence)
	return f
}

// QueueFence checks the context's fence in a transaction that is not ours, and leaves that usable if the check fails.
func QueueFence(ctx context.Context, b *pgx.Batch) {
	f := FenceOf(ctx)
	if f == nil || !f.Lent {
		return
	}
	b.Queue(`select crosswalk.in_force($1, $2)`, f.Schema, f.Revision).QueryRow(func(row pgx.Row) error {
		var inForce bool
		if err := row.Scan(&inForce); err != nil || inForce {
			return err
		}
		return ErrOutOfForce
	})
}

// around adds the fence to the statements that begin and end a transaction.
func (f *Fence) around(options pgx.TxOptions) pgx.TxOptions {
	if f != nil {
		require := fmt.Sprintf("select crosswalk.require_in_force(%d, %d, ", f.Schema, f.Revision)
		options.BeginQuery += "; " + require + "null)"
		options.CommitQuery = fmt.Sprintf("%s'%d'); commit", require, RevisionLock)
	}
	return options
}
