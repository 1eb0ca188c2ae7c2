package rabbit

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/intake/runner"
)

// receive waits for one delivery, and takes those that follow close behind it.
func (q *queue) receive(ctx context.Context, run *runner.Run, s *subscription) (batch []*amqp.Delivery, err error) {
	var lull <-chan time.Time
	for len(batch) < prefetch && !run.Full() {
		d, err := s.next(ctx, lull)
		if errors.Is(err, errSilent) {
			break
		}
		if err != nil {
			return nil, err
		}
		run.Add(ctx, intake.Delivery{
			ID: d.MessageId, Mapping: q.broker.Mapping, Headers: headers(d),
			Encoding: d.ContentEncoding, Body: d.Body, FailsByBody: !intake.SeesHeaders(run.Config, q.broker.Mapping),
		})
		if batch = append(batch, d); lull == nil {
			lull = time.After(5 * time.Millisecond)
		}
	}
	return batch, nil
}

// headers returns a delivery's headers as text, with its properties as amqp-NAME.
func headers(d *amqp.Delivery) map[string]string {
	all := map[string]string{}
	for name, value := range d.Headers {
		switch v := value.(type) {
		case string:
			all[name] = v
		case []byte:
			all[name] = string(v)
		case time.Time:
			all[name] = v.UTC().Format(time.RFC3339)
		default:
			if written, err := json.Marshal(v); err == nil {
				all[name] = string(written)
			}
		}
	}
	for name, value := range map[string]string{
		"exchange": d.Exchange, "routing-key": d.RoutingKey, "message-id": d.MessageId, "correlation-id": d.CorrelationId,
		"type": d.Type, "app-id": d.AppId, "content-type": d.ContentType,
	} {
		if value != "" {
			all["amqp-"+name] = value
		}
	}
	if !d.Timestamp.IsZero() {
		all["amqp-timestamp"] = d.Timestamp.UTC().Format(time.RFC3339)
	}
	return all
}
