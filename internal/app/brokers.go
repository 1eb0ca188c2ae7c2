package app

import (
	"context"
	"time"

	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/intake/kafka"
	"github.com/crosswalk/crosswalk/internal/intake/rabbit"
	"github.com/crosswalk/crosswalk/internal/loop"
)

// addBrokers gives each entry a loop of its own, so that a broker that is down holds up nothing else.
func (g *generation) addBrokers() error {
	for name := range g.config.RabbitMQ {
		in, err := rabbit.New(g.config, name)
		if err != nil {
			return err
		}
		in.Pool, in.Log, in.Stored = g.pool, g.log, g.service.delivered
		g.addBroker("rabbitmq", name, in.Consume)
	}
	for name := range g.config.Kafka {
		in, err := kafka.New(g.config, name)
		if err != nil {
			return err
		}
		in.Pool, in.Log, in.Stored = g.pool, g.log, g.service.delivered
		g.addBroker("kafka", name, in.Consume)
	}
	return nil
}

func (g *generation) addBroker(kind, name string, pass func(context.Context) (bool, error)) {
	failures := g.service.metrics.IntakeErrors.WithLabelValues(kind + ":" + name)
	g.brokers = append(g.brokers, loop.Loop{
		Name: "consume " + kind + "." + name, Every: 5 * time.Second,
		Pass: func(ctx context.Context) (bool, error) {
			more, err := pass(ctx)
			if err != nil && ctx.Err() == nil {
				failures.Inc()
			}
			return more, err
		},
	})
}

// delivered counts what a hook or a broker has stored, and has its workflows started.
func (s *Service) delivered(way string, c intake.Counts) {
	for result, n := range map[string]int{
		"accepted": c.Accepted, "duplicate": c.Duplicates, "refused": c.Refused, "empty": c.Empty,
	} {
		s.metrics.Intake.WithLabelValues(way, result).Add(float64(n))
	}
	s.notifiers.start.Notify()
}
