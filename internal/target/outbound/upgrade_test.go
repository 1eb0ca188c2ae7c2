package outbound_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/testkit"
	"github.com/crosswalk/crosswalk/internal/testkit/pgtest"
)

func TestMessagesThatTheReleaseStoredGetTheirObject(t *testing.T) {
	s := testkit.Store{T: t, Pool: pgtest.Connect(t, server.Empty(t))}
	const id = `a "b" \ ü`
	body, err := message.Encode(&message.Message{
		MessageID: `event-1;via="Type":"x"`, Type: "t", ID: []message.Identifier{{SystemID: "hub", EntityID: id}},
		Data: []byte(`{"Type":"u","EntityID":"\u0000"}`),
	})
	require.NoError(t, err)
	s.MigrateAround("_outbox.sql", func() {
		s.Exec(`insert into crosswalk.outbox (target, message_id, body) values ('peer', 'event-1', $1)`, string(body))
	})
	require.Equal(t, []string{"t " + id}, s.Texts(`select object_type || ' ' || object_id from crosswalk.outbox`))
}

func TestARefusalThatTheReleaseStoredHoldsNothingBack(t *testing.T) {
	p := newPeer(t)
	p.add("a1", "a2")
	p.Exec(`update crosswalk.outbox set refusal = 'long ago' where message_id = 'a1'`)
	require.Equal(t, []string{"a1 refused long ago"}, p.outbox())
	require.Equal(t, []string{"a2"}, p.taken)
}

func TestAWatchOfTheReleaseNotesEditsToo(t *testing.T) {
	s := testkit.Store{T: t, Pool: pgtest.Connect(t, server.Empty(t))}
	s.MigrateAround("_edits.sql", func() {
		s.Exec(`
			create table firms ("The ""Id""" integer, name text, secret text);
			create function crosswalk.watch_1() returns trigger language plpgsql as $$begin
				if old."The ""Id"""::text is not null and old."The ""Id"""::text is distinct from new."The ""Id"""::text then null; end if;
				insert into crosswalk.new_events (kind, object_type, object_id, via)
				values ('modified', E'it''s', new."The ""Id"""::text, crosswalk.via(E'it''s'));
				return null;
			end$$;
			create trigger feed after insert on firms for each row execute function crosswalk.watch_1()`)
	})
	s.Exec(`insert into crosswalk.choosing values ('it''s', '{name}'); insert into firms values (7, 'n', 's')`)
	require.Equal(t, []string{`it's 7 {"name": "n"}`}, s.Texts(`select concat_ws(' ', type, object_id, changed) from crosswalk.edits`))
	require.Equal(t, 1, s.Count(`crosswalk.new_events`))
}
