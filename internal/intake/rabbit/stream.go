package rabbit

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/crosswalk/crosswalk/internal/intake/runner"
)

// position names a message of a stream. With no Digest, it names none.
type position struct {
	Offset int64  `json:"offset"`
	Digest []byte `json:"digest"`
}

func (s *subscription) position(d *amqp.Delivery) position {
	offset, ok := d.Headers[offsetName].(int64)
	if !ok || !s.stream {
		return position{}
	}
	digest := sha256.Sum256(d.Body)
	return position{Offset: offset, Digest: digest[:]}
}

// start says where to begin if the queue is a stream. The broker takes any offset without complaint, so this asks for
// the last stored message again, and resume sees whether that comes.
func (last position) start() amqp.Table {
	if last.Digest == nil {
		return amqp.Table{offsetName: "first"}
	}
	return amqp.Table{offsetName: last.Offset}
}

// resume makes sure that a stream goes on where it was left.
func (q *queue) resume(ctx context.Context, run *runner.Run, s *subscription, last position) error {
	if !s.stream || last.Digest == nil {
		return nil
	}
	replaced := fmt.Errorf("the stream %s no longer has the message at offset %d, which was read last; if it has been "+
		"created anew, rename rabbitmq.%s to read it from its start", q.broker.Queue, last.Offset, q.name)
	d, err := s.next(ctx, time.After(brokerTimeout))
	if errors.Is(err, errSilent) {
		return replaced
	}
	if err != nil {
		return err
	}
	at := s.position(d)
	switch {
	case at.Offset == last.Offset && bytes.Equal(at.Digest, last.Digest):
		return s.acknowledge([]*amqp.Delivery{d})
	case at.Offset <= last.Offset:
		return replaced
	}
	s.first = d
	if at.Offset == last.Offset+1 {
		return nil
	}
	run.Lost("", fmt.Errorf("the stream %s removed the offsets %d to %d before they were read; have them sent again",
		q.broker.Queue, last.Offset+1, at.Offset-1))
	return nil
}

// after returns the position to store with a batch, or nil if it has none.
func (s *subscription) after(batch []*amqp.Delivery) json.RawMessage {
	if len(batch) == 0 || !s.stream {
		return nil
	}
	raw, _ := json.Marshal(s.position(batch[len(batch)-1])) // It is a number and bytes.
	return raw
}
