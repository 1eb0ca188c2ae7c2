package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/app"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/ops/feedops"
)

// ringOf returns Crosswalks like those of examples/sync, each with the next as its one target.
// Their workers are not running yet.
func ringOf(t *testing.T, systems ...string) []*env {
	t.Helper()
	return ringWith(t, "", systems...)
}

// ringWith is ringOf with more in the configuration.
func ringWith(t *testing.T, more string, systems ...string) (ring []*env) {
	t.Helper()
	t.Parallel()
	const dir = "../examples/sync/"
	addresses := make([]string, len(systems))
	for i := range systems {
		addresses[i] = freeAddress(t)
	}
	for i, system := range systems {
		next := (i + 1) % len(systems)
		e := envOn(t, shared, strings.NewReplacer("south:", systems[next]+":", "127.0.0.1:8482", addresses[next]).Replace(readFile(t, dir+"north.yaml")+more))
		e.Config.SystemID, e.Config.HTTPAddress = system, addresses[i]
		// Each counts from a number of its own, so that a mixed-up id shows.
		e.Exec(readFile(t, dir+"tables.sql") + fmt.Sprintf(`alter table customers alter id restart with %d`, 100*(i+1)))
		ring = append(ring, e)
	}
	return ring
}

const work = `(
	select from crosswalk.items union all select from crosswalk.outbox union all select from crosswalk.new_events
	union all select from crosswalk.edits union all select from crosswalk.consumers, crosswalk.feed where watermark < newest) work`

// atRest waits until no system has work, twice running with no message in
// between, and requires them all to hold the same rows.
func atRest(t *testing.T, ring []*env, want ...string) {
	t.Helper()
	before := -1
	eventually(t, "the traffic has stopped", func() bool {
		busy, messages := 0, 0
		for _, e := range ring {
			busy, messages = busy+e.Count(work), messages+e.Count(`crosswalk.messages`)
		}
		rested := busy == 0 && messages == before
		before = messages
		if busy > 0 {
			before = -1
		}
		return rested
	})
	for _, e := range ring {
		require.Equal(t, want, e.Texts(`
			select concat_ws(' ', name, case when o.id is not null then 'orders' end, (
				select string_agg(item, ' ' order by line) from order_lines where order_id = o.id))
			from customers c left join orders o on customer_id = c.id order by 1`), e.Config.SystemID)
	}
}

func TestCrosswalksThatFeedEachOtherAgreeAndComeToRest(t *testing.T) {
	t.Parallel()
	for _, systems := range [][]string{{"north", "south"}, {"north", "east", "west"}} {
		t.Run(fmt.Sprint(len(systems)), func(t *testing.T) {
			ring := ringOf(t, systems...)
			first, last := ring[0], ring[len(ring)-1]
			first.Exec(`insert into customers (name) values ('old')`)
			first.starter("feed", "publish", "customer")
			for _, e := range ring {
				e.worker()
			}
			last.Exec(`insert into customers (name) values ('new')`)
			atRest(t, ring, "new", "old")

			last.Exec(`insert into orders (customer_id) select id from customers where name = 'old';
				insert into order_lines select id, 1, 'rye' from orders`)
			// A burst from one side must not come round again over its own later changes.
			for i := range 10 {
				first.Exec(`update customers set name = $1 where name like 'new%'`, fmt.Sprint("new", i))
				eventually(t, "the change is on its way", func() bool { return first.Count(`crosswalk.new_events`) == 0 })
			}
			atRest(t, ring, "new9", "old orders rye")
			require.Zero(t, last.Count(`crosswalk.messages where type = 'order' and operation <> 'identify' and source <> 'crosswalk:repair'`),
				"a change is not sent back")

			first.Exec(`insert into order_lines select id, 2, 'yeast' from orders; delete from customers where name = 'new9'`)
			atRest(t, ring, "old orders rye yeast")

			for i, e := range ring {
				next := ring[(i+1)%len(ring)]
				ours := e.Texts(`select id::text from customers`)[0]
				require.Equal(t, next.Texts(`select id::text from customers`)[0], next.Object("customer", e.Config.SystemID+":"+ours).ObjectID)
			}
		})
	}
}

func TestADeadTargetDelaysNoOtherAndRabbitMQMustRouteWhatItConfirms(t *testing.T) {
	t.Parallel()
	b := newBroker(t, "max_message_size = 3000000")
	e := envOn(t, shared, fmt.Sprintf(`
feed:
  targets:
    dead: {types: [t], url: 'http://%s/'}
    unrouted: {types: [t], url: '%[2]s', routing_key: nowhere}
    bus: {types: [t], url: '%[2]s', routing_key: in}`, freeAddress(t), b.url))
	_, err := app.New(e.Config, nil)
	require.Equal(t, config.DefaultSystemID, e.Config.SystemID)
	require.ErrorContains(t, err, "CROSSWALK_SYSTEM_ID")
	e.Config.SystemID = "hub"
	e.worker()

	var got []message.Message
	receive := func(n int) {
		eventually(t, "the bus has the message", func() bool {
			require.NoError(t, b.with(func(channel *amqp.Channel, _ amqp.Queue) {
				if d, ok, _ := channel.Get("in", true); ok {
					m, err := message.Decode(d.Body)
					require.NoError(t, err)
					got = append(got, m)
				}
			}))
			return len(got) == n
		})
	}
	e.Accept("S/x x X:1", `S/1 t A:1 B:2 r>x/X:1 {"n":9007199254740993}`)
	receive(1)
	e.Accept("S/2 t A:1 delete")
	receive(2)

	require.Equal(t, "t hub:"+e.Entry("S/1").ObjectID+" A:1 B:2", got[0].Subject().String())
	require.Equal(t, "x hub:"+e.Entry("S/x").ObjectID+" X:1", got[0].Refs["r"].Items[0].String())
	require.Contains(t, string(got[0].Data), "9007199254740993")
	require.Equal(t, message.Delete, got[1].Operation)
	require.Greater(t, *got[1].Version, *got[0].Version)
	eventually(t, "the others show their errors", func() bool {
		status := e.starter("feed", "status")
		return !slices.ContainsFunc([]string{"did not answer", "to no queue"}, func(s string) bool { return !strings.Contains(status, s) })
	})
	require.Equal(t, 4, e.Count(`crosswalk.outbox where target <> 'bus'`))

	e.Accept(`S/3 t A:3 {"text":"`+strings.Repeat("x", 3_100_000)+`"}`, "S/4 t A:4")
	receive(3)
	eventually(t, "the one that is too large is set aside", func() bool {
		return strings.Contains(e.starter("feed", "outbox", "bus"), "larger than configured max size")
	})
	refused := ask[feedops.OutboxEntry](e, "feed", "outbox")
	require.Equal(t, e.Entry("S/3").ObjectID, refused.ObjectID)
	require.Contains(t, e.starter("feed", "discard", "bus", refused.MessageID), "1 messages discarded")
	require.Contains(t, e.starter("audit"), "feed discard")
}

func TestWithChooseEditsThatCrossOnRealWorkersEndEqual(t *testing.T) {
	ring := ringWith(t, `defaults: {choose: {deleted_by: ["*"]}}`, "north", "south")
	north, south := ring[0], ring[1]
	stops := []func(){north.worker(), south.worker()}
	north.Exec(`insert into customers (name) values ('first'); insert into orders (customer_id) select id from customers`)
	atRest(t, ring, "first orders")
	for _, stop := range stops {
		stop()
	}
	south.Exec(`update customers set name = 'earlier'; insert into order_lines select id, 1, 'rye' from orders`)
	north.Exec(`update customers set name = 'later'`)
	north.worker()
	south.worker()
	atRest(t, ring, "later orders rye")
	require.Regexp(t, `name +newest +"later" +north`, south.starter("explain", "customer", "north", "100"))
}
