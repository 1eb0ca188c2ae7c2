package outbound

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/crosswalk/crosswalk/internal/journal"
)

// post sends a JSON array. Any 2xx takes them all, unless the reply has a result for each, as Crosswalk's API does.
func (c *Courier) post(ctx context.Context, letters []letter) (map[int]string, error) {
	bodies := make([]string, len(letters))
	for i, l := range letters {
		bodies[i] = l.Body
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.URL.String(), strings.NewReader("["+strings.Join(bodies, ",\n")+"]"))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	if err != nil {
		return nil, fmt.Errorf("the target did not answer: %w", err)
	}
	defer func() { _ = response.Body.Close() }()
	// A reply that breaks off may have listed refusals.
	raw, err := io.ReadAll(io.LimitReader(response.Body, 1<<20))
	if err != nil {
		return nil, fmt.Errorf("the target's reply broke off: %w", err)
	}
	var reply struct {
		Results []struct {
			Result journal.Result
			Error  string
		}
	}
	itemized := json.Unmarshal(raw, &reply) == nil && len(reply.Results) == len(letters)
	code := response.StatusCode
	if code/100 != 2 && (!itemized || code != http.StatusConflict && code != http.StatusUnprocessableEntity) {
		return nil, fmt.Errorf("the target answered %d %s", code, http.StatusText(code))
	}
	refusals := map[int]string{}
	for i, r := range reply.Results {
		if itemized && r.Result == journal.Refused {
			refusals[i] = r.Error
		}
	}
	return refusals, nil
}

// publish succeeds once the broker has confirmed each message and routed it to a queue.
func (c *Courier) publish(ctx context.Context, letters []letter) (map[int]string, error) {
	conn, err := amqp.DialConfig(c.URL.String(), amqp.Config{Dial: amqp.DefaultDial(sendTimeout)})
	if err != nil {
		return nil, fmt.Errorf("connect to RabbitMQ: %w", err)
	}
	hangUp := func() { _ = conn.CloseDeadline(time.Now().Add(time.Second)) }
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()
	channel, err := conn.Channel()
	if err != nil {
		return nil, err
	}
	returns, closed := channel.NotifyReturn(make(chan amqp.Return, len(letters))), channel.NotifyClose(make(chan *amqp.Error, 1))
	err = channel.Confirm(false)
	confirmations := make([]*amqp.DeferredConfirmation, len(letters))
	for i := 0; err == nil && i < len(letters); i++ {
		confirmations[i], err = channel.PublishWithDeferredConfirmWithContext(ctx, c.target.Exchange, c.target.RoutingKey, true, false, amqp.Publishing{
			ContentType: "application/json", DeliveryMode: amqp.Persistent, Body: []byte(letters[i].Body),
		})
	}
	for i := 0; err == nil && i < len(letters); i++ {
		if taken, waitErr := confirmations[i].WaitContext(ctx); !taken {
			err = cmp.Or(waitErr, errors.New("the broker did not confirm a message"))
		}
	}
	switch {
	case len(closed) > 0:
		err = <-closed
	case len(returns) > 0:
		err = fmt.Errorf("the exchange %q routes the key %q to no queue", c.target.Exchange, c.target.RoutingKey)
	}
	return nil, err
}
