package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"go.temporal.io/sdk/client"

	"github.com/crosswalk/crosswalk/internal/feed"
	"github.com/crosswalk/crosswalk/internal/index/subscribe"
	"github.com/crosswalk/crosswalk/internal/loop"
	"github.com/crosswalk/crosswalk/internal/ops/setup"
	"github.com/crosswalk/crosswalk/internal/step"
	"github.com/crosswalk/crosswalk/internal/target/api"
	"github.com/crosswalk/crosswalk/internal/target/outbound"
)

func consumerError(c *feed.Consumer) error {
	return fmt.Errorf("the consumer %q needs a name of its own, and a Handle", c.Key())
}

func (g *generation) consume(c *feed.Consumer) error {
	name := step.ConsumerName(c.Key())
	if _, taken := g.followers[name]; taken {
		return consumerError(c)
	}
	g.consumers = append(g.consumers, c)
	limit := time.Duration(g.config.QueuePolicy(c.Name).Timeout)
	g.followers[name] = loop.Loop{
		Every: cmp.Or(c.Interval, time.Second),
		Limit: limit + passLimit,
		Pass: func(ctx context.Context) (bool, error) {
			return feed.Advance(ctx, g.pool, c, limit)
		},
	}
	return feed.Check(c)
}

// addFollowers registers the program's consumers and subscribers, the configuration's consumers, and a sender for each target.
func (g *generation) addFollowers() error {
	var errs []error
	for _, c := range g.service.consumers {
		errs = append(errs, g.consume(c))
	}
	for name, fn := range g.service.subscribers {
		limit := time.Duration(g.config.QueuePolicy(name).Timeout)
		g.followers["subscriber "+name] = loop.Loop{
			Every: 250 * time.Millisecond, Limit: limit + passLimit,
			Pass: func(ctx context.Context) (bool, error) { return subscribe.Deliver(ctx, g.pool, name, limit, fn) },
		}
	}
	for name, c := range g.config.Feed.Consumers {
		if consumer := setup.Consumer(name, c); consumer.Handle != nil {
			errs = append(errs, g.consume(consumer))
		}
	}
	if len(g.config.Feed.Targets) == 0 {
		return errors.Join(errs...)
	}
	consumer, err := outbound.Consumer(g.config, g.handlers)
	if err != nil {
		return err
	}
	for name := range g.config.Feed.Targets {
		sender, err := g.newSender(name)
		errs = append(errs, err)
		g.followers["target "+name] = loop.Loop{
			Every: consumer.Interval,
			Limit: passLimit,
			Pass: func(ctx context.Context) (bool, error) {
				return sender.Deliver(ctx, g.pool)
			},
		}
	}
	return errors.Join(append(errs, g.consume(consumer))...)
}

// sender delivers to one target, a pass at a time.
type sender interface {
	Deliver(ctx context.Context, pool *pgxpool.Pool) (more bool, err error)
}

func (g *generation) newSender(name string) (sender, error) {
	if g.config.Feed.Targets[name].API == nil {
		return outbound.NewSender(g.config, name)
	}
	caller, err := api.NewSender(g.config, g.handlers, name)
	g.apiSenders[name] = caller
	return caller, err
}

// stopSenders lets the calls to API targets end, so that a restart leaves no outcome unknown.
func (g *generation) stopSenders() {
	var stopped sync.WaitGroup
	for _, sender := range g.apiSenders {
		stopped.Go(func() { sender.Stop(stopTimeout) })
	}
	stopped.Wait()
}

func (g *generation) checkTargets() error {
	for name, t := range g.config.Feed.Targets {
		for _, typ := range t.Types {
			if g.handlers.For(typ).Read == nil {
				return fmt.Errorf("feed.targets.%s: the handler of %s has no Read, so its objects cannot be sent", name, typ)
			}
		}
	}
	return nil
}

// openFollowers gives new ones their places before the worker handles anything.
func (g *generation) openFollowers(ctx context.Context) error {
	for name := range g.service.subscribers {
		if err := subscribe.Open(ctx, g.pool, name); err != nil {
			return err
		}
	}
	for _, c := range g.consumers {
		if err := feed.Open(ctx, g.pool, c, true); err != nil {
			return err
		}
	}
	return nil
}

// startFollowers starts the workflow of each consumer and sender that has none open.
func (g *generation) startFollowers(ctx context.Context) (err error) {
	for name := range g.followers {
		_, startErr := g.service.cluster.ExecuteWorkflow(ctx,
			client.StartWorkflowOptions{ID: step.SystemWorkflowID(g.config.TaskQueue, name), TaskQueue: g.config.TaskQueue},
			step.FollowWorkflow, step.Follower{Name: name, TaskQueue: step.FollowerQueue(g.config.TaskQueue, name)})
		err = errors.Join(err, startErr)
	}
	return err
}
