package apply_test

import (
	"context"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/apply"
	"github.com/crosswalk/crosswalk/internal/apply/lifecycle"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/pg"
)

func TestATimeoutWhileTheDatabaseDoesNotAnswerIsNoAttempt(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	l := configured(t, "defaults: {timeout: 50ms}")
	l.Accept("S/1 t A:1")
	fence := takeAll(l)[0]
	blocker, err := l.Pool.Begin(t.Context())
	require.NoError(t, err)
	defer func() { _ = blocker.Rollback(t.Context()) }()
	_, err = blocker.Exec(t.Context(), `lock crosswalk.documents, crosswalk.items in share mode`)
	require.NoError(t, err)

	_, err = l.Runner.Step(t.Context(), lifecycle.Run{Fence: fence}, apply.Invoke)
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.NoError(t, blocker.Rollback(t.Context()))
	require.Zero(t, l.Entry("S/1").Retries)
}

// The fault suite's long run shows the effect, which takes that long.
func TestPostgreSQLIsToldToEndASilentTransaction(t *testing.T) {
	l := configured(t, "defaults: {timeout: 15s}")
	limit := func(ctx context.Context, tx pgx.Tx) (s string, err error) {
		err = tx.QueryRow(ctx, `show idle_in_transaction_session_timeout`).Scan(&s)
		return s, err
	}
	own, err := pg.FromTx(t.Context(), l.Pool, func(tx pgx.Tx) (string, error) { return limit(t.Context(), tx) })
	require.NoError(t, err)
	require.Equal(t, "45s", own)

	l.Handle("t", handler.Handler{Apply: func(ctx context.Context, tx pgx.Tx, _ *handler.Delivery) (string, error) { return limit(ctx, tx) }})
	l.Send("S/1 t A:1")
	require.Equal(t, "1min", l.Entry("S/1").ObjectID, "a handler has its timeout on top")
}
