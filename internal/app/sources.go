package app

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/crosswalk/crosswalk/internal/ops/setup"
	"github.com/crosswalk/crosswalk/internal/source"
	"github.com/crosswalk/crosswalk/internal/step"
	"github.com/crosswalk/crosswalk/internal/target/api"
	"github.com/crosswalk/crosswalk/internal/temporal/cluster"
)

// checkSources finds each secret that is missing.
func (g *generation) checkSources() (err error) {
	for name := range g.config.Sources {
		_, unfit := source.Kind.Open(g.config, name)
		err = errors.Join(err, unfit)
		g.service.metrics.IntakeErrors.WithLabelValues(source.Way(name))
	}
	return err
}

// keepTimetables gives each source and each target with reconcile its schedule. The first time, it also drops those
// that the configuration no longer has.
func (g *generation) keepTimetables(ctx context.Context) error {
	paused, err := source.Paused(ctx, g.pool)
	if err != nil {
		return err
	}
	var all []cluster.Timetable
	for name, s := range g.config.Sources {
		all = append(all, cluster.Timetable{
			Name: step.SourceSchedule(name), Every: time.Duration(s.Every), Cron: string(s.Cron), Zone: s.TimeZone.Location().String(),
			Workflow: step.FetchWorkflow, Args: []any{step.Fetch{Source: name}}, Paused: slices.Contains(paused, name),
		})
	}
	for name, t := range g.config.Feed.Targets {
		if t.Reconcile != nil {
			all = append(all, cluster.Timetable{
				Name: step.ReconcileSchedule(name), Every: time.Duration(t.Reconcile.Every),
				Workflow: step.ReconcileWorkflow, Args: []any{step.Reconcile{Target: name, Repair: t.Reconcile.Repair}},
			})
		}
	}
	for _, t := range all {
		t.Changed = !g.scheduled
		err = errors.Join(err, g.service.cluster.Keep(ctx, t))
	}
	if err == nil && !g.scheduled {
		err = g.service.cluster.DropSchedules(ctx, func(name string) bool {
			ours := strings.HasPrefix(name, step.SourceSchedule("")) || strings.HasPrefix(name, step.ReconcileSchedule(""))
			return ours && !slices.ContainsFunc(all, func(t cluster.Timetable) bool { return t.Name == name })
		})
	}
	g.scheduled = g.scheduled || err == nil
	return err
}

func (g *generation) reconcile(ctx context.Context, r step.Reconcile) error {
	sender := g.apiSenders[r.Target]
	if sender == nil {
		return nil // It has left the configuration.
	}
	return sender.Reconcile(ctx, g.pool, api.Reconciling{Repair: r.Repair, Live: func(ctx context.Context, typ string) ([]string, error) {
		return setup.LiveObjects(ctx, g.pool, g.config, typ)
	}})
}
