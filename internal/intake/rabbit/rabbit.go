// Package rabbit takes messages from RabbitMQ queues and streams.
package rabbit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/intake/runner"
	"github.com/crosswalk/crosswalk/internal/loop"
)

// Kind is the entries under rabbitmq.
var Kind = runner.Kind{
	Key: "rabbitmq", Title: "RabbitMQ", New: open,
	Entries: func(c *config.Config) iter.Seq[string] { return maps.Keys(c.RabbitMQ) },
}

// queue is one entry.
type queue struct {
	name, url string
	broker    config.Broker
}

// open's errors do not show the URL, which holds the password.
func open(cfg *config.Config, name string) (_ runner.Backend, err error) {
	q := &queue{name: name, broker: cfg.RabbitMQ[name]}
	if q.url, err = q.broker.URL.Reveal(); err != nil {
		return nil, err
	}
	if _, err := amqp.ParseURI(q.url); err != nil {
		return nil, errors.New("the url is not of the form amqp://user:password@host:5672/vhost")
	}
	return q, nil
}

// Read returns at once if another worker has the queue, and with an error if anyone else has: two consumers would each
// get a part of the messages, and lose their order. It needs a lease, since only a classic queue honours an exclusive consumer.
func (q *queue) Read(ctx context.Context, run *runner.Run) (more bool, err error) {
	c, err := q.connect()
	if err != nil {
		return false, err
	}
	defer c.close()
	consumers, err := c.consumers()
	if err != nil {
		return false, err
	}
	if consumers > 0 {
		s, err := run.Standing(ctx, q.broker.Queue)
		if err != nil || s.Read {
			return false, err
		}
		return false, q.foreignConsumer()
	}
	return false, run.Alone(ctx, q.broker.Queue, func(ctx context.Context, stored json.RawMessage) error {
		var last position
		_ = json.Unmarshal(stored, &last) // Only a stream has one.
		return q.consume(ctx, run, c, last)
	})
}

func (q *queue) foreignConsumer() error {
	return fmt.Errorf("the queue %s is not read, since it has a consumer that is no running worker of this Crosswalk; "+
		"stop that one, or give Crosswalk a queue of its own", q.broker.Queue)
}

// sharedWith reports a consumer that has joined our worker. Only an exclusive consumer can prevent that.
func (q *queue) sharedWith(consumers int) error {
	if consumers < 2 || q.broker.SingleActiveConsumer {
		return nil
	}
	return fmt.Errorf("the queue %s has another consumer, which takes some of its messages; stop that one, or, "+
		"if it only stands by, set single_active_consumer: true", q.broker.Queue)
}

// consume stores deliveries until the connection or ctx ends.
func (q *queue) consume(ctx context.Context, run *runner.Run, c *connection, last position) error {
	ctx, stop := context.WithCancel(ctx)
	var tasks sync.WaitGroup
	defer func() {
		stop()
		c.close()
		tasks.Wait()
	}()
	s, err := c.subscribe(last.start())
	if err != nil {
		return err
	}
	tasks.Go(func() { s.pump(ctx) })
	tasks.Go(func() {
		loop.Loop{Every: 30 * time.Second, Pass: func(ctx context.Context) (bool, error) {
			// A connection that has failed also ends the deliveries, and is reported there.
			consumers, _ := c.consumers()
			if err := q.sharedWith(consumers); err != nil {
				run.Log.WarnContext(ctx, err.Error())
			}
			return false, nil
		}}.Run(ctx, run.Log)
	})
	if err := q.resume(ctx, run, s, last); err != nil {
		return err
	}
	// An empty batch records that the queue is being read again.
	for batch := []*amqp.Delivery(nil); ; {
		if err := run.Commit(ctx, s.after(batch)); err != nil {
			return err
		}
		if err := s.acknowledge(batch); err != nil {
			return err
		}
		if batch, err = q.receive(ctx, run, s); err != nil {
			return err
		}
	}
}
