package outbound_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/feed"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/handler/docstore"
	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/ops/setup"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/target/outbound"
	"github.com/crosswalk/crosswalk/internal/testkit"
)

func TestAnObjectThatCannotBeReadHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	s := testkit.NewLocal(t, server, `
types: {firm: {table: {name: firms, columns: {name: name}}}}
feed: {targets: {s1: {types: [firm, note], url: 'http://127.0.0.1/unused'}}}`)
	s.Config.SystemID = "s0"
	s.Exec(`create table firms (id bigint generated always as identity primary key, name text)`)
	require.NoError(t, setup.AddTables(ctx, s.Pool, s.Config, s.Runner.Handlers))
	require.NoError(t, feed.Install(ctx, s.Pool, feed.Watch{Table: "firms", Type: "firm", Key: "id"}))
	var broken string
	notes := docstore.Handler()
	read := notes.Read
	notes.Read = func(ctx context.Context, tx pgx.Tx, typ, id string) (*handler.Snapshot, error) {
		if id == broken {
			return nil, errors.New("it is broken")
		}
		return read(ctx, tx, typ, id)
	}
	s.Runner.Handlers.Default = notes
	consumer, err := outbound.Consumer(s.Config, s.Runner.Handlers)
	require.NoError(t, err)
	require.NoError(t, feed.Open(ctx, s.Pool, consumer, true))
	s.Send(`A/1 firm A:1 {"name": "Mill"}`)
	s.Send(`A/2 note A:2 {"name": "bad"}`)
	s.Send(`A/3 note A:3 {"name": "good"}`)
	broken = s.Object("note", "A:2").ObjectID
	outbox := func() []string {
		return s.Texts(`select coalesce(body::json -> 'Data' ->> 'name', object_type || ' ' || (refusal is not null)) from crosswalk.outbox order by id`)
	}
	reread := func() {
		s.Exec(`update crosswalk.outbox set refused_at = refused_at - interval '1m'`)
		_, err := pg.FromTx(ctx, s.Pool, func(tx pgx.Tx) (bool, error) { return outbound.Reread(ctx, tx, s.Config, s.Runner.Handlers) })
		require.NoError(t, err)
	}

	unlock := s.LockTable("firms")
	require.NoError(t, feed.Drain(ctx, s.Pool, consumer, time.Minute))
	require.Equal(t, []string{"firm true", "note true", "good"}, outbox())
	resent, err := outbound.Resend(ctx, s.Pool, audit.Author{}, "s1", nil)
	require.NoError(t, err)
	require.Zero(t, resent, "there is nothing to send yet")

	broken = ""
	reread()
	require.Equal(t, []string{"firm true", "bad", "good"}, outbox())
	unlock()
	reread()
	require.Equal(t, []string{"Mill", "bad", "good"}, outbox())
	require.Zero(t, s.Count(`crosswalk.outbox where refusal is not null`))
	m, err := message.Decode([]byte(s.Texts(`select body from crosswalk.outbox order by id`)[0]))
	require.NoError(t, err)
	require.Equal(t, message.OutboundID(*m.Version, []string{"A"}), m.MessageID)
}
