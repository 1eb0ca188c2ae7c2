package app

import (
	"context"
	"time"

	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/intake/runner"
	"github.com/crosswalk/crosswalk/internal/loop"
	"github.com/crosswalk/crosswalk/internal/ops/setup"
)

// addBrokers gives each entry a loop of its own, so that a broker that is down holds up nothing else.
func (g *generation) addBrokers() error {
	for _, kind := range setup.Brokers {
		for name := range kind.Entries(g.config) {
			r, err := kind.Open(g.config, name)
			if err != nil {
				return err
			}
			r.Pool, r.Log, r.Stored = g.pool, g.log, g.service.delivered
			g.addBroker(r, kind.Key+"."+name)
		}
	}
	return nil
}

func (g *generation) addBroker(r *runner.Runner, entry string) {
	failures := g.service.metrics.IntakeErrors.WithLabelValues(r.Way)
	g.brokers = append(g.brokers, loop.Loop{
		Name: "consume " + entry, Every: 5 * time.Second,
		Pass: func(ctx context.Context) (bool, error) {
			more, err := r.Pass(ctx)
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
