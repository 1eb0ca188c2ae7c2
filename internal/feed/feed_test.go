package feed_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/crosswalk/crosswalk/internal/feed"
	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/testkit"
	"github.com/crosswalk/crosswalk/internal/testkit/pgtest"
)

var server *pgtest.Server

func TestMain(m *testing.M) { pgtest.Main(m, &server) }

// reader is a consumer that describes what it gets.
type reader struct {
	*testkit.Store
	feed.Consumer
	got []string
}

func newReader(s *testkit.Store, c feed.Consumer) *reader {
	s.T.Helper()
	r := &reader{Store: s, Consumer: c}
	r.Handle = func(_ context.Context, _ pgx.Tx, page []feed.Event) error {
		for _, e := range page {
			r.got = append(r.got, fmt.Sprintf("%s %s:%s%s%v", e.Kind, e.ObjectType, e.ObjectID, e.Group, e.Flags))
		}
		return nil
	}
	require.NoError(s.T, feed.Open(s.T.Context(), s.Pool, &r.Consumer, false))
	return r
}

func (r *reader) read() []string {
	r.T.Helper()
	r.got = nil
	require.NoError(r.T, feed.Drain(r.T.Context(), r.Pool, &r.Consumer, time.Minute))
	return r.got
}

func store(t testing.TB) *testkit.Store { return &testkit.Store{T: t, Pool: server.Migrated(t)} }

const emit = `select crosswalk.emit('modified', 't', $1)`

func begin(t *testing.T, s *testkit.Store, sql string, args ...any) pgx.Tx {
	t.Helper()
	tx, err := s.Pool.Begin(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { _ = tx.Rollback(context.Background()) })
	_, err = tx.Exec(t.Context(), sql, args...)
	require.NoError(t, err)
	return tx
}

func TestAnOpenTransactionDelaysNoOtherEventAndLosesNoneOfItsOwn(t *testing.T) {
	s := store(t)
	begin(t, store(t), `create table elsewhere as select 1`)
	r := newReader(s, feed.Consumer{Name: "c"})
	fourth := begin(t, s, emit, "4")
	s.Exec(emit, "5")
	require.Equal(t, []string{"modified t:5[]"}, r.read())

	require.NoError(t, fourth.Commit(t.Context()))
	require.Equal(t, []string{"modified t:4[]"}, r.read())
	require.Empty(t, r.read())
}

func TestTheFeedGoesOnAfterARestoreIntoANewCluster(t *testing.T) {
	url := server.Empty(t)
	s := &testkit.Store{T: t, Pool: pgtest.Migrate(t, url)}
	s.Exec(`create table things (id int primary key)`)
	require.NoError(t, feed.Install(t.Context(), s.Pool, feed.Watch{Table: "things", Key: "id", Type: "t"}))
	r := newReader(s, feed.Consumer{Name: "c"})
	s.Exec(`insert into things values (1)`)
	r.read()
	s.Exec(`insert into things values (2)`)
	_, err := feed.Sequence(t.Context(), s.Pool)
	require.NoError(t, err)
	s.Exec(`insert into things values (3)`)

	fresh, err := pgtest.Start(t.Context())
	require.NoError(t, err)
	t.Cleanup(fresh.Close)
	dump, restored := filepath.Join(t.TempDir(), "dump"), fresh.Empty(t)
	for _, args := range [][]string{{"pg_dump", "-Fc", "-f", dump, url}, {"pg_restore", "-d", restored, dump}} {
		out, err := exec.CommandContext(t.Context(), filepath.Join(server.Bin, args[0]), args[1:]...).CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
	s.Pool = pgtest.Migrate(t, restored)
	s.Exec(`insert into things values (4)`)
	require.Equal(t, []string{"created t:2[]", "created t:3[]", "created t:4[]"}, r.read())
}

func TestEachCommittedEventHasOneEffectInOrderWhileConsumersAreKilled(t *testing.T) {
	testkit.Slow(t)
	const writers, events, objects, perCommit = 8, 100_000, 4000, 50
	s := store(t)
	s.Exec(`create table things as select id, 0 as version from generate_series(1, $1::int) id`, objects)
	s.Exec(`create unique index on things (id); create table seen (n bigint generated always as identity, id int, version int)`)
	// The group carries the row's version, so that the effects show their order.
	require.NoError(t, feed.Install(t.Context(), s.Pool, feed.Watch{Table: "things", Key: "id", Type: "t", Group: "version"}))

	var pages, kills, committed atomic.Int64
	c := &feed.Consumer{Name: "c", Handle: func(ctx context.Context, tx pgx.Tx, page []feed.Event) error {
		_, err := tx.Exec(ctx, `
			insert into seen (id, version) select (e->>'object_id')::int, (e->>'group')::int from json_array_elements($1::json) e`, page)
		if err == nil && pages.Add(1)%20 == 0 {
			kills.Add(1)
			_, err = tx.Exec(ctx, `select pg_terminate_backend(pg_backend_pid())`)
		}
		return err
	}}
	require.NoError(t, feed.Open(t.Context(), s.Pool, c, true))

	g, ctx := errgroup.WithContext(t.Context())
	for w := range uint64(writers) {
		g.Go(func() error {
			for random := rand.New(rand.NewPCG(1, w)); committed.Load() < events; {
				rollBack := errors.New("on purpose")
				err := pgx.BeginFunc(ctx, s.Pool, func(tx pgx.Tx) error {
					_, err := tx.Exec(ctx, `
						with changed as (
							update things set version = version + 1
							where id in (select id from things where id > $1 and id <= $1 + $2 order by id for update) returning 1)
						select pg_sleep($3) from (select count(*) from changed) c`, random.IntN(objects-perCommit+1), perCommit, random.Float64()/200)
					if err == nil && random.IntN(10) == 0 {
						return rollBack
					}
					return err
				})
				if err == nil {
					committed.Add(perCommit)
				} else if !errors.Is(err, rollBack) {
					return err
				}
			}
			return nil
		})
	}
	// Two processes run the one instance. They stop at the first clean drain after the writers.
	var consumers errgroup.Group
	for range 2 {
		consumers.Go(func() error {
			for t.Context().Err() == nil {
				if last := ctx.Err() != nil; feed.Drain(t.Context(), s.Pool, c, time.Minute) == nil && last {
					break
				}
			}
			return t.Context().Err()
		})
	}
	require.NoError(t, g.Wait())
	require.NoError(t, consumers.Wait())

	require.Greater(t, kills.Load(), int64(5))
	require.EqualValues(t, committed.Load(), s.Count("seen"))
	require.Zero(t, s.Count(`(select version, row_number() over (partition by id order by n) as due from seen) s where version <> due`))
}

func TestTriggersSetGroupsAndFlagsAndIgnoreAWriteThatChangesNothing(t *testing.T) {
	s := store(t)
	s.Exec(`create table orders (id int primary key, "it's" text, city text, notes json); create table lines (order_id int)`)
	const typ = `o'\`
	for _, w := range []feed.Watch{
		{Table: "orders", Key: "id", Type: typ},
		{Table: "orders", Key: "id", Type: typ, Group: "it's", Flags: map[string][]string{"address": {"city"}, "add": {"notes"}}},
		{Table: "lines", Key: "order_id", Type: typ, Child: true, Flags: map[string][]string{"lines": nil}},
	} {
		require.NoError(t, feed.Install(t.Context(), s.Pool, w))
	}
	require.ErrorContains(t, feed.Install(t.Context(), s.Pool, feed.Watch{Table: "orders", Key: "nr", Type: typ}), `no column "nr"`)
	all := newReader(s, feed.Consumer{Name: "c", PageSize: 2})
	some := newReader(s, feed.Consumer{Name: "c", Instance: "2", Filter: feed.Filter{
		Kinds: []feed.Kind{feed.Modified}, Types: []string{typ}, Groups: []string{"@n"}, Flags: []string{"add"},
	}})

	s.Exec(`insert into orders values (1, '@n', null, '1'); update orders set city = city; update orders set city = 'Ulm';
		update orders set notes = '2'; insert into lines values (1); update lines set order_id = 2; delete from orders`)
	require.Equal(t, []string{
		`created o'\:1@n[add]`, `modified o'\:1@n[address]`, `modified o'\:1@n[add]`, `modified o'\:1[lines]`,
		`modified o'\:1[lines]`, `modified o'\:2[lines]`, `modified o'\:1@n[add address]`,
	}, all.read())
	require.Equal(t, []string{`modified o'\:1@n[add]`, `modified o'\:1@n[add address]`}, some.read())

	removed, err := feed.Uninstall(t.Context(), s.Pool, "orders", "")
	require.NoError(t, err)
	require.Equal(t, 1, removed)
	s.Exec(`insert into orders values (9); insert into lines values (9)`)
	require.Len(t, all.read(), 1)
	require.Empty(t, some.read())
	require.Equal(t, 2, s.Count(`crosswalk.consumers where watermark = 8`), "a watermark passes what the filter drops")
}

func TestChangesInTheDocumentStoreAreInTheFeed(t *testing.T) {
	l := testkit.NewLocal(t, server, "")
	r := newReader(&l.Store, feed.Consumer{Name: "c"})
	l.Send(`S/1 t A:1 {"a":1}`, `S/same t A:1 {"a":1}`, `S/2 t A:1 {"a":2}`, "S/3 t A:1 delete")
	object := " t:" + l.Entry("S/1").ObjectID + "[]"
	require.Equal(t, []string{"created" + object, "modified" + object, "modified" + object}, r.read())
}

func TestPruningWaitsForTheSlowestAndASeekCannotPassIt(t *testing.T) {
	s := store(t)
	slow := newReader(s, feed.Consumer{Name: "slow"})
	s.Exec(`select crosswalk.emit('created', 't', n::text) from generate_series(1, 10) n`)
	require.Empty(t, newReader(s, feed.Consumer{Name: "new"}).read(), "a new consumer starts at the newest event")
	seek := func(to int64) error {
		_, err := feed.Seek(t.Context(), s.Pool, audit.Author{}, "slow", func(feed.Bounds) int64 { return to })
		return err
	}
	prune := func(keep time.Duration) int64 {
		removed, err := feed.Prune(t.Context(), s.Pool, keep)
		require.NoError(t, err)
		return removed
	}
	require.NoError(t, seek(4))
	require.Zero(t, prune(time.Hour))
	require.EqualValues(t, 4, prune(0))
	require.ErrorContains(t, seek(3), "up to 4 have been pruned")
	require.Len(t, slow.read(), 6)
	require.Len(t, newReader(s, feed.Consumer{Name: "replay", FromOldest: true}).read(), 6)
}

func TestAConsumerStopsAtEventsThatWereDeletedUntilItIsMovedOn(t *testing.T) {
	s := store(t)
	r := newReader(s, feed.Consumer{Name: "c", Filter: feed.Filter{Types: []string{"t"}}})
	s.Exec(`select crosswalk.emit('created', case n when 2 then 'other' else 't' end, n::text) from generate_series(1, 7) n`)
	_, err := feed.Sequence(t.Context(), s.Pool)
	require.NoError(t, err)
	s.Exec(`delete from crosswalk.events where number in (3, 4, 6)`)

	const advice = "starter feed seek c 4"
	require.ErrorContains(t, feed.Peek(t.Context(), s.Pool, &r.Consumer, func([]feed.Event) error { return nil }), advice)
	require.ErrorContains(t, feed.Drain(t.Context(), s.Pool, &r.Consumer, time.Minute), "the events 3 to 4 were deleted")
	require.Equal(t, []string{"created t:1[]"}, r.got)
	standings, err := feed.Standings(t.Context(), s.Pool)
	require.NoError(t, err)
	require.Contains(t, standings[0].LastError, advice)

	_, err = feed.Seek(t.Context(), s.Pool, audit.Author{}, "c", func(feed.Bounds) int64 { return 4 })
	require.NoError(t, err)
	require.NoError(t, feed.Skip(t.Context(), s.Pool, audit.Author{}, "c", 6))
	require.Equal(t, []string{"created t:5[]", "created t:7[]"}, r.read())
}
