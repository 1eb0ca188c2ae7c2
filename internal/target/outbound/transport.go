package outbound

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/crosswalk/crosswalk/internal/caller"
	"github.com/crosswalk/crosswalk/internal/journal"
)

// post sends a JSON array. Any 2xx takes them all, unless the reply has a result for each, as Crosswalk's API does.
func (c *Sender) post(ctx context.Context, messages []stored) answer {
	bodies := make([]string, len(messages))
	for i, l := range messages {
		bodies[i] = l.Body
	}
	header := http.Header{}
	if c.token != "" {
		header.Set("Authorization", "Bearer "+c.token)
	}
	const longestReply = 1 << 20
	response, err := caller.PostJSON(ctx, c.URL, header, []byte("["+strings.Join(bodies, ",\n")+"]"), longestReply)
	if err != nil {
		a := answer{err: fmt.Errorf("the target did not answer: %w", err)}
		if errors.Is(err, context.DeadlineExceeded) {
			a.cause = struggling
		}
		return a
	}

	a := answer{cause: causeOf(response.Code), pause: response.RetryAfter()}
	success := response.Code/100 == 2
	refusals, complete := results(response, len(messages))
	switch {
	case success && len(refusals) == 0:
		return a
	case complete && len(refusals) > 0 && (success || a.cause == refused):
		a.refusals = refusals
		return a
	case success:
		// Something was refused, and the reply does not say which message.
		a.cause = refused
	}
	a.err = fmt.Errorf("the target answered %s", response.Status())
	a.reply = strings.Join(strings.Fields(response.Redact(string(response.Body))), " ")
	return a
}

// causeOf blames the messages only for a status that is about a request's content. Any other, such as 401, 404 or 429,
// would set every object aside in turn.
func causeOf(status int) cause {
	switch status {
	case http.StatusBadRequest, http.StatusConflict, http.StatusUnprocessableEntity:
		return refused
	case http.StatusRequestEntityTooLarge:
		return tooLarge
	case http.StatusInternalServerError, http.StatusRequestTimeout, http.StatusGatewayTimeout:
		return struggling
	}
	return unavailable
}

// results reads the refusals out of a reply in the form of Crosswalk's API, and
// reports whether it has a result for each message.
func results(response caller.Reply, messages int) (refusals map[int]string, complete bool) {
	var reply struct {
		Results []struct {
			Result journal.Result
			Error  string
		}
	}
	complete = json.Unmarshal(response.Body, &reply) == nil && len(reply.Results) == messages
	refusals = map[int]string{}
	for i, r := range reply.Results {
		switch r.Result {
		case journal.Refused:
			refusals[i] = cmp.Or(response.Redact(r.Error), "the target refused it")
		case journal.Accepted, journal.Duplicate:
		default:
			complete = false
		}
	}
	return refusals, complete
}

func (c *Sender) publish(ctx context.Context, messages []stored) answer {
	a := answer{err: c.publishAll(ctx, messages)}
	e, ok := errors.AsType[*amqp.Error](a.err)
	if ok && e.Code == amqp.PreconditionFailed && strings.Contains(e.Reason, "message size") {
		// The broker's limit is on each message, not on the batch.
		a.cause = refused
	}
	return a
}

// publishAll succeeds once the broker has confirmed each message and routed it to a queue.
func (c *Sender) publishAll(ctx context.Context, messages []stored) error {
	conn, err := amqp.DialConfig(c.URL.String(), amqp.Config{Dial: amqp.DefaultDial(sendTimeout)})
	if err != nil {
		return fmt.Errorf("connect to RabbitMQ: %w", err)
	}
	hangUp := func() { _ = conn.CloseDeadline(time.Now().Add(time.Second)) }
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()
	channel, err := conn.Channel()
	if err != nil {
		return err
	}
	returns, closed := channel.NotifyReturn(make(chan amqp.Return, len(messages))), channel.NotifyClose(make(chan *amqp.Error, 1))
	err = channel.Confirm(false)
	confirmations := make([]*amqp.DeferredConfirmation, len(messages))
	for i := 0; err == nil && i < len(messages); i++ {
		confirmations[i], err = channel.PublishWithDeferredConfirmWithContext(
			ctx,
			c.target.Exchange,
			c.target.RoutingKey,
			true,
			false,
			amqp.Publishing{
				ContentType: "application/json", DeliveryMode: amqp.Persistent, Body: []byte(messages[i].Body),
			},
		)
	}
	for i := 0; err == nil && i < len(messages); i++ {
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
	return err
}
