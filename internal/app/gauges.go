package app

import (
	"context"

	"github.com/crosswalk/crosswalk/internal/app/metrics"
	"github.com/crosswalk/crosswalk/internal/feed"
	"github.com/crosswalk/crosswalk/internal/index"
	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/source"
	"github.com/crosswalk/crosswalk/internal/target/outbound"
)

// addGauges adds the metrics that describe the database, and so are the same on every worker.
func (s *Service) addGauges() {
	depth := func(value func(queue.Depth) float64) func(context.Context) ([]metrics.Sample, error) {
		return func(ctx context.Context) (samples []metrics.Sample, err error) {
			depths, err := queue.Depths(ctx, s.standing.Load().pool)
			for _, d := range depths {
				samples = append(samples, metrics.Sample{Value: value(d), Labels: []string{d.Queue, string(d.Status)}})
			}
			return samples, err
		}
	}
	labels := []string{"queue", "status"}
	s.metrics.Gauge("crosswalk_items", "Unfinished items.", labels,
		depth(func(d queue.Depth) float64 { return float64(d.Items) }))
	s.metrics.Gauge("crosswalk_oldest_item_seconds", "Age of the oldest unfinished item.", labels,
		depth(func(d queue.Depth) float64 { return d.Oldest.Seconds() }))
	s.metrics.Gauge("crosswalk_feed_lag_events", "Events after a consumer's watermark.", []string{"consumer"},
		func(ctx context.Context) (samples []metrics.Sample, err error) {
			standings, err := feed.Standings(ctx, s.standing.Load().pool)
			for _, c := range standings {
				samples = append(samples, metrics.Sample{Value: float64(c.Lag), Labels: []string{c.Name}})
			}
			return samples, err
		})
	s.metrics.Gauge("crosswalk_source_lag_seconds", "Time since the start of a source's last run that has ended.", []string{"source"},
		s.ofSources(func(s source.Status) float64 { return s.LagSeconds }))
	s.metrics.Gauge("crosswalk_source_failing", "1 if a source's last run has a problem.", []string{"source"},
		s.ofSources(func(s source.Status) float64 { return float64(min(len(s.Problem), 1)) }))
	s.metrics.Gauge("crosswalk_index_entries", "Entries that the index has yet to apply.", []string{"status"},
		func(ctx context.Context) ([]metrics.Sample, error) {
			b, err := index.ReadBacklog(ctx, s.standing.Load().pool, &s.standing.Load().config.Index)
			return []metrics.Sample{
				{Value: float64(b.Depth), Labels: []string{"due"}},
				{Value: float64(b.Deferred), Labels: []string{"deferred"}},
				{Value: float64(b.Aside), Labels: []string{"aside"}},
			}, err
		})

	s.metrics.Gauge(
		"crosswalk_outbound_messages",
		"Outbound messages that their target has not taken.",
		[]string{"target", "status"},
		func(ctx context.Context) (samples []metrics.Sample, err error) {
			standings, err := outbound.Standings(ctx, s.standing.Load().pool)
			for _, t := range standings {
				samples = append(samples,
					metrics.Sample{Value: float64(t.Due), Labels: []string{t.Name, "due"}},
					metrics.Sample{Value: float64(t.Held), Labels: []string{t.Name, "held"}},
					metrics.Sample{Value: float64(t.Refused), Labels: []string{t.Name, "refused"}})
			}
			return samples, err
		},
	)
}

func (s *Service) ofSources(value func(source.Status) float64) func(context.Context) ([]metrics.Sample, error) {
	return func(ctx context.Context) (samples []metrics.Sample, _ error) {
		standings, err := source.Statuses(ctx, s.standing.Load().pool, s.standing.Load().config)
		for _, standing := range standings {
			samples = append(samples, metrics.Sample{Value: value(standing), Labels: []string{standing.Name}})
		}
		return samples, err
	}
}
