package rabbit

import (
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"
)

func TestADeliverysHeadersAndPropertiesBecomeText(t *testing.T) {
	require.Equal(t, map[string]string{
		"topic": "orders", "raw": "x", "n": "7", "at": "2026-05-01T00:00:00Z", "table": `{"a":true}`,
		"amqp-routing-key": "eu.order", "amqp-message-id": "m1",
	}, headers(&amqp.Delivery{RoutingKey: "eu.order", MessageId: "m1", Headers: amqp.Table{
		"topic": "orders", "raw": []byte("x"), "n": int32(7), "at": time.Date(2026, 5, 1, 0, 0, 0, 0, time.UTC),
		"table": amqp.Table{"a": true},
	}}))
}
