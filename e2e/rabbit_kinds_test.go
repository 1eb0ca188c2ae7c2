package e2e

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/intake/rabbit"
	"github.com/crosswalk/crosswalk/internal/intake/runner"
	"github.com/crosswalk/crosswalk/internal/loop"
	"github.com/crosswalk/crosswalk/internal/testkit"
	"github.com/crosswalk/crosswalk/internal/testkit/process"
)

// brokerQueue is a queue with a Crosswalk of its own, whose readers only store.
type brokerQueue struct {
	*env
	t       *testing.T
	name    string
	channel *amqp.Channel
	log     process.Output
	sent    []string
}

func (b *broker) queue(t *testing.T, name string, args amqp.Table) *brokerQueue {
	t.Helper()
	q := &brokerQueue{t: t, name: name, env: envOn(t, shared, "rabbitmq: {erp: {url: '"+b.url+"', queue: "+name+"}}")}
	q.connect(b, args)
	return q
}

// connect declares the queue on a new connection.
func (q *brokerQueue) connect(b *broker, args amqp.Table) {
	conn, err := amqp.Dial(b.url)
	require.NoError(q.t, err)
	q.t.Cleanup(func() { _ = conn.Close() })
	q.channel, err = conn.Channel()
	require.NoError(q.t, err)
	require.NoError(q.t, q.channel.Confirm(false))
	_, err = q.channel.QueueDeclare(q.name, true, false, false, false, args)
	require.NoError(q.t, err)
}

func (q *brokerQueue) intake() *runner.Runner {
	in, err := rabbit.Kind.Open(q.Config, "erp")
	require.NoError(q.t, err)
	in.Pool, in.Log, in.Stored = q.Pool, slog.New(slog.NewTextHandler(&q.log, nil)), func(string, intake.Counts) {}
	return in
}

func (q *brokerQueue) reader() (stop func()) {
	in := q.intake()
	ctx, cancel := context.WithCancel(q.t.Context())
	var running sync.WaitGroup
	running.Go(func() { loop.Loop{Name: "consume", Every: 100 * time.Millisecond, Pass: in.Pass}.Run(ctx, in.Log) })
	stop = func() {
		cancel()
		running.Wait()
	}
	q.t.Cleanup(stop)
	return stop
}

func (q *brokerQueue) put(deliveries ...amqp.Publishing) {
	var confirmations []*amqp.DeferredConfirmation
	for _, d := range deliveries {
		c, err := q.channel.PublishWithDeferredConfirm("", q.name, true, false, d)
		require.NoError(q.t, err)
		confirmations = append(confirmations, c)
	}
	for _, c := range confirmations {
		require.True(q.t, c.Wait())
	}
}

// message returns the next one. It has no id, so that one which is read twice is stored twice.
func (q *brokerQueue) message(padding int) []byte {
	q.sent = append(q.sent, fmt.Sprint(len(q.sent)))
	return fmt.Appendf(nil, `{"Type":"t","Id":[{"SystemID":"A","EntityID":1}],"Data":{"n":%d,"text":"%s"}}`,
		len(q.sent)-1, strings.Repeat("x", padding))
}

func (q *brokerQueue) send(n, padding int) {
	deliveries := make([]amqp.Publishing, n)
	for i := range deliveries {
		deliveries[i].Body = q.message(padding)
	}
	q.put(deliveries...)
}

func (q *brokerQueue) allAreStoredInOrder() {
	q.t.Helper()
	eventually(q.t, "all are stored", func() bool { return q.Count(`crosswalk.bodies where data is not null`) >= len(q.sent) })
	require.Equal(q.t, q.sent, q.Texts(`select data->>'n' from crosswalk.bodies where data is not null order by id`), q.log.String())
}

// whileStuck runs fn while a reader holds deliveries that it cannot store.
func (q *brokerQueue) whileStuck(send, fn func()) {
	blocker, err := q.Pool.Begin(q.t.Context())
	require.NoError(q.t, err)
	defer func() { _ = blocker.Rollback(q.t.Context()) }()
	_, err = blocker.Exec(q.t.Context(), `lock crosswalk.bodies in share mode`)
	require.NoError(q.t, err)
	send()
	eventually(q.t, "the reader is held up", func() bool {
		return q.Count(`pg_locks where not granted and relation = 'crosswalk.bodies'::regclass`) > 0
	})
	fn()
}

func (q *brokerQueue) says(words string) {
	q.t.Helper()
	eventually(q.t, "the log says "+words, func() bool { return strings.Contains(q.log.String(), words) })
	require.ErrorContains(q.t, q.intake().Try(q.t.Context()), words)
}

func TestEachKindOfRabbitMQQueueIsReadWholeAndInOrder(t *testing.T) {
	t.Parallel()
	b := newBroker(t)
	stream := amqp.Table{"x-queue-type": "stream"}
	for kind, args := range map[string]amqp.Table{
		"classic": nil, "single": {"x-single-active-consumer": true}, "quorum": {"x-queue-type": "quorum"},
		"single-quorum": {"x-queue-type": "quorum", "x-single-active-consumer": true}, "stream": stream,
	} {
		t.Run(kind, func(t *testing.T) {
			q := b.queue(t, kind, args)
			require.NoError(t, q.intake().Try(t.Context()))
			// The bodies have no id, so one that is read twice would be stored twice.
			q.ReadsInOrder(testkit.Outside{Start: q.reader, Put: func(bodies ...string) {
				var deliveries []amqp.Publishing
				for _, body := range bodies {
					deliveries = append(deliveries, amqp.Publishing{Body: []byte(body)})
				}
				q.put(deliveries...)
			}})
		})
		if kind == "stream" {
			continue
		}
		t.Run(kind+" with a foreign consumer", func(t *testing.T) {
			q := b.queue(t, "foreign-"+kind, args)
			_, err := q.channel.Consume(q.name, "foreign", false, false, false, false, nil)
			require.NoError(t, err)
			q.reader()
			q.says("no running worker of this Crosswalk")
			require.NoError(t, q.channel.Cancel("foreign", false))
			q.send(3, 0)
			q.allAreStoredInOrder()
			if kind == "quorum" {
				_, err = q.channel.Consume(q.name, "foreign", false, false, false, false, nil)
				require.NoError(t, err)
				require.ErrorContains(t, q.intake().Try(t.Context()), "has another consumer")
			}
		})
	}

	t.Run("a stream that is created anew", func(t *testing.T) {
		q := b.queue(t, "anew", stream)
		q.send(3, 0)
		stop := q.reader()
		q.allAreStoredInOrder()
		stop()
		_, err := q.channel.QueueDelete(q.name, false, false, false)
		require.NoError(t, err)
		q.connect(b, stream)
		q.send(5, 0)
		q.reader()
		q.says("no longer has the message at offset 2")
	})

	t.Run("a stream that has removed unread messages", func(t *testing.T) {
		q := b.queue(t, "short", amqp.Table{"x-queue-type": "stream", "x-max-length-bytes": 20_000, "x-stream-max-segment-size-bytes": 5000})
		q.send(1, 0)
		stop := q.reader()
		q.allAreStoredInOrder()
		stop()
		for range 40 {
			q.send(1, 5000)
		}
		q.reader()
		eventually(t, "the last is stored", func() bool { return q.Count(`crosswalk.bodies where data->>'n' = '40'`) == 1 })
		require.Equal(t, 1, q.Count(`crosswalk.items where status = 'failed' and note like '%removed the offsets 1 to%'`))
	})

	t.Run("gzip", func(t *testing.T) {
		q := b.queue(t, "gzip", nil)
		q.Config.MaxRequestBytes = 10_000
		pack := func(body []byte) amqp.Publishing {
			var packed bytes.Buffer
			w := gzip.NewWriter(&packed)
			_, err := w.Write(body)
			require.NoError(t, err)
			require.NoError(t, w.Close())
			return amqp.Publishing{Body: packed.Bytes(), ContentEncoding: "gzip"}
		}
		q.put(pack(make([]byte, 20_000)), pack(q.message(0)), amqp.Publishing{Body: q.message(0), ContentEncoding: "UTF-8"})
		q.reader()
		q.allAreStoredInOrder()
		require.Equal(t, 1, q.Count(`crosswalk.items where status = 'failed' and note like '%CROSSWALK_MAX_REQUEST_BYTES%'`))
	})

	t.Run("more bytes than a worker holds", func(t *testing.T) {
		q := b.queue(t, "large", nil)
		q.reader()
		q.whileStuck(func() { q.send(12, 2<<20) }, func() {})
		q.allAreStoredInOrder()
		require.Empty(t, q.log.String())
	})
}
