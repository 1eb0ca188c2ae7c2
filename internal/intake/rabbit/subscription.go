package rabbit

import (
	"context"
	"errors"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// subscription is the flow of deliveries to one consumer.
type subscription struct {
	incoming <-chan amqp.Delivery
	arrived  chan amqp.Delivery
	closed   <-chan *amqp.Error
	held     *held
	// stream is set if the broker has taken the argument that says where to start.
	stream bool
	// first is a delivery that was looked at, and has yet to be stored.
	first *amqp.Delivery
}

// pump counts each delivery as it arrives, until the channel closes.
func (s *subscription) pump(ctx context.Context) {
	defer close(s.arrived)
	for d := range s.incoming {
		// The broker takes back what arrives while the connection is closing.
		if !s.held.add(len(d.Body)) || ctx.Err() != nil {
			continue
		}
		// A stream sends whole chunks, and so can send more than there is room for.
		select {
		case s.arrived <- d:
		case <-ctx.Done():
		}
	}
}

var errSilent = errors.New("no delivery came in time")

// next waits for a delivery. A nil timeout never fires.
func (s *subscription) next(ctx context.Context, timeout <-chan time.Time) (*amqp.Delivery, error) {
	if d := s.first; d != nil {
		s.first = nil
		return d, nil
	}
	select {
	case d, open := <-s.arrived:
		if !open {
			return nil, s.whyEnded()
		}
		return &d, nil
	case <-timeout:
		return nil, errSilent
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (s *subscription) whyEnded() error {
	if len(s.closed) > 0 {
		return fmt.Errorf("the connection to RabbitMQ was lost: %w", <-s.closed)
	}
	return errors.New("RabbitMQ has ended the subscription, as it does when the queue is deleted")
}

func (s *subscription) acknowledge(batch []*amqp.Delivery) error {
	if len(batch) == 0 {
		return nil
	}
	for _, d := range batch {
		s.held.add(-len(d.Body))
	}
	return batch[len(batch)-1].Ack(true)
}
