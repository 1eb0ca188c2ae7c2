package apply_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/apply"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/loop"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/testkit"
)

// hang has a message's handler ignore its context until the test ends.
func hang(l *testkit.Local, name string) {
	release := make(chan struct{})
	l.T.Cleanup(func() { close(release) })
	l.On(name, func(context.Context, *handler.Delivery) error {
		<-release
		return nil
	})
}

func TestAHandlerThatIgnoresItsContextLosesItsConnectionAndAnAttempt(t *testing.T) {
	testkit.Slow(t)
	l := configured(t, "types: {t: {timeout: 100ms}}")
	hang(l, "S/alone")
	hang(l, "S/b")
	l.Send("S/alone t A:0", "S/a u A:1 next>t/A:2", "S/b t A:2 next>u/A:1")

	for _, name := range []string{"S/alone", "S/b"} {
		require.Equal(t, 1, l.Entry(name).Retries, name)
	}
	require.Contains(t, l.Entry("S/alone").Note, "ignored its context")
	require.Zero(t, l.Entry("S/a").Retries)
	require.Empty(t, l.Effects())
	require.Zero(t, l.Pool.Stat().AcquiredConns())
}

// lockTable gives the type t a handler whose table is locked until unlock is called.
func lockTable(l *testkit.Local) (unlock func()) {
	l.T.Helper()
	l.Exec(`create table things (id bigint generated always as identity)`)
	l.Handle("t", handler.Handler{Apply: func(ctx context.Context, tx pgx.Tx, _ *handler.Delivery) (id string, err error) {
		// It ignores its context, too.
		err = tx.QueryRow(context.WithoutCancel(ctx), `insert into things default values returning id::text`).Scan(&id)
		return id, err
	}})
	return l.LockTable("things")
}

func TestWhyNamesTheTableThatAHandlerWaitsFor(t *testing.T) {
	l := local(t)
	unlock := lockTable(l)
	l.Accept("S/1 t A:1")
	settled := make(chan error)
	go func() { settled <- l.Runner.Settle(t.Context()) }()
	require.NoError(t, loop.Poll(t.Context(), 50*time.Millisecond, func() (bool, error) {
		stalls, err := handler.Stalls(t.Context(), l.Pool, "t", "other")
		return len(stalls) == 1, err
	}))
	require.Regexp(t, `"stall":"the handler of t is slow: .* a lock on things behind the PostgreSQL process \d+"`, explain(l, "S/1"))

	unlock()
	require.NoError(t, <-settled)
	l.Is(status.Done, "S/1")
}

// load adds messages to the backfill, and returns their items.
func load(l *testkit.Local, all ...string) (items []int64) {
	l.T.Helper()
	l.Load(all...)
	for _, line := range all {
		m := testkit.Message(line)
		items = append(items, l.Entry(m.Name()).Number)
	}
	return items
}

func TestABackfillGoesAroundALockedTableAndComesBackToIt(t *testing.T) {
	l := configured(t, "types: {t: {timeout: 200ms}}")
	unlock := lockTable(l)
	items := load(l, slices.Concat(lines(5, "S/t# t A:#"), lines(5, "S/u# u A:#"))...)
	batch, err := l.Runner.Batch(t.Context(), items)
	require.NoError(t, err)
	require.Equal(t, []int{5, 1, 4}, []int{batch.Applied, batch.LetGo, batch.Kept})

	unlock()
	require.NoError(t, l.Runner.Backfill(t.Context()))
	l.Settle()
	require.Equal(t, 5, l.Count(`things`))
	require.Zero(t, l.Count(`crosswalk.messages where status is distinct from 'done' or retries > 0`))
}

func TestABackfillGoesAroundATypeWhoseLiveMessageIsStuck(t *testing.T) {
	testkit.Slow(t)
	l := local(t)
	unlock := lockTable(l)
	l.Accept("S/live t A:9")
	settled := make(chan error)
	go func() { settled <- l.Runner.Start(t.Context()) }()
	require.NoError(t, loop.Poll(t.Context(), 20*time.Millisecond, func() (bool, error) {
		return l.Count(`pg_locks where relation = 'things'::regclass and not granted`) > 0, nil
	}))
	l.Load("S/t t A:1", "S/u u A:1")
	require.NoError(t, l.Runner.Backfill(t.Context()))
	l.Is(status.Done, "S/u")

	unlock()
	require.NoError(t, <-settled)
	l.Settle()
	l.Is(status.Done, "S/live", "S/t")
}

// stick has a live message's handler wait, with the locks of its object, until release is called.
func stick(l *testkit.Local, line string) (release func()) {
	inside, released, settled := make(chan struct{}), make(chan struct{}), make(chan error)
	m := testkit.Message(line)
	l.On(m.Name(), func(context.Context, *handler.Delivery) error {
		close(inside)
		<-released
		return nil
	})
	l.Accept(line)
	go func() { settled <- l.Runner.Start(l.T.Context()) }()
	<-inside
	return func() {
		close(released)
		require.NoError(l.T, <-settled)
	}
}

func TestALaneLeavesOnlyTheMessagesWhoseLocksAnotherHas(t *testing.T) {
	l := local(t)
	l.Send(`S/known t A:1 B:1 {"v": 0}`)
	release := stick(l, `S/stuck t A:1 {"v": 1}`)

	items := load(l, `S/byID t A:1 {"v": 2}`, "S/before t A:2", `S/byAlias t B:1 {"v": 3}`, "S/after t A:3")
	for _, set := range [][]int64{items[:2], items[2:]} {
		batch, err := l.Runner.BatchInLane(t.Context(), set, 2)
		require.NoError(t, err)
		require.Equal(t, apply.Batched{Applied: 1, Kept: 1}, batch)
	}
	l.Is(status.Done, "S/before", "S/after")
	batch, err := l.Runner.BatchInLane(t.Context(), []int64{items[0], items[2]}, 2)
	require.NoError(t, err)
	require.Equal(t, apply.Batched{Kept: 2}, batch)

	release()
	require.NoError(t, l.Runner.Backfill(t.Context()))
	l.Is(status.Done, "S/stuck", "S/byID", "S/byAlias")
	require.JSONEq(t, `{"v": 3}`, string(l.Object("t", "A:1").Data))
}

func TestABatchGoesOnWithTheOtherObjectsOfATypeWhoseHandlerIsStuckOnOne(t *testing.T) {
	testkit.Slow(t)
	l := local(t)
	release := stick(l, `S/stuck t A:1 {"v": 1}`)
	batch, err := l.Runner.Batch(t.Context(), load(l, append(lines(5, "S/t# t B:#"), `S/behind t A:1 {"v": 2}`, "S/u u A:1 r>t/B:4")...))
	require.NoError(t, err)
	require.Equal(t, apply.Batched{Applied: 6, Kept: 1}, batch)

	release()
	require.NoError(t, l.Runner.Backfill(t.Context()))
	require.JSONEq(t, `{"v": 2}`, string(l.Object("t", "A:1").Data))
}
