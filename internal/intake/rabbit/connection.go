package rabbit

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/crosswalk/crosswalk/internal/config"
)

const (
	brokerTimeout = 10 * time.Second
	prefetch      = 100
	// offsetName is both a consumer's argument and a delivery's header.
	offsetName = "x-stream-offset"
)

// connection is one to the broker, for one queue. Each request gets a channel, since a refusal closes that.
type connection struct {
	amqp   *amqp.Connection
	broker config.Broker
	held   *held
}

func (q *queue) connect() (*connection, error) {
	c := &connection{broker: q.broker, held: newHeld()}
	var err error
	c.amqp, err = amqp.DialConfig(
		q.url,
		amqp.Config{Heartbeat: brokerTimeout, Dial: func(network, address string) (net.Conn, error) {
			conn, err := amqp.DefaultDial(brokerTimeout)(network, address)
			return &pausingConn{Conn: conn, held: c.held}, err
		}},
	)
	if err != nil {
		return nil, fmt.Errorf("connect to RabbitMQ: %w", err)
	}
	return c, nil
}

func (c *connection) close() {
	c.held.lift()
	_ = c.amqp.CloseDeadline(time.Now().Add(brokerTimeout)) // It may be closed already.
}

// consumers finds the queue, and counts its consumers. The broker counts none for a stream.
func (c *connection) consumers() (int, error) {
	channel, err := c.amqp.Channel()
	if err != nil {
		return 0, err
	}
	defer func() { _ = channel.Close() }()
	found, err := channel.QueueDeclarePassive(c.broker.Queue, true, false, false, false, nil)
	if err != nil {
		return 0, fmt.Errorf("find the queue %s, which Crosswalk does not create: %w", c.broker.Queue, err)
	}
	return found.Consumers, nil
}

// mayRead asks to consume with an argument of the wrong type. The broker checks the permission before it refuses that.
func (c *connection) mayRead() error {
	_, err := c.consume(false, amqp.Table{"x-priority": "none"})
	if refusedFor(err, amqp.PreconditionFailed, "x-priority") {
		return nil
	}
	return err
}

// subscribe finds out what kind of queue it is from what the broker refuses, since AMQP has no way to ask.
func (c *connection) subscribe(streamStart amqp.Table) (*subscription, error) {
	s, err := c.consume(false, streamStart)
	if err == nil {
		s.stream = true
	}
	if !refusedFor(err, amqp.PreconditionFailed, offsetName) {
		return s, err
	}
	s, err = c.consume(!c.broker.SingleActiveConsumer, nil)
	if !refusedFor(err, amqp.AccessRefused, "exclusive use") {
		return s, err
	}
	// A queue with a single active consumer gives this refusal even when it has none.
	if consumers, countErr := c.consumers(); countErr != nil || consumers > 0 {
		return nil, errors.Join(err, countErr)
	}
	return c.consume(false, nil)
}

func (c *connection) consume(exclusive bool, args amqp.Table) (*subscription, error) {
	channel, err := c.amqp.Channel()
	if err != nil {
		return nil, err
	}
	if err := channel.Qos(prefetch, 0, false); err != nil {
		return nil, err
	}
	s := &subscription{
		held:    c.held,
		closed:  channel.NotifyClose(make(chan *amqp.Error, 1)),
		arrived: make(chan amqp.Delivery, prefetch),
	}
	s.incoming, err = channel.Consume(c.broker.Queue, "", false, exclusive, false, false, args)
	if err != nil {
		return nil, fmt.Errorf("consume the queue %s: %w", c.broker.Queue, err)
	}
	return s, nil
}

func refusedFor(err error, code int, words string) bool {
	e, ok := errors.AsType[*amqp.Error](err)
	return ok && e.Code == code && strings.Contains(e.Reason, words)
}
