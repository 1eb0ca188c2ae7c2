package systemops

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/journal/traffic"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/ops"
)

// Dashboard is what needs a person. Unlike Status, it reads nothing that grows with the finished messages.
type Dashboard struct {
	Backlog
	// Sources lists every source by name, and Quiet those that have been silent for unusually long.
	Sources []SourceStanding `json:"sources"`
	Quiet   []SourceStanding `json:"quiet"`
	// Concerns lists what needs a person.
	Concerns []Concern `json:"concerns"`
	// Chart counts the messages that were accepted in each of the last 48 hours, or 30 days.
	Chart []traffic.Bar `json:"chart"`
}

// SourceStanding is when a source was last heard from.
type SourceStanding struct {
	Source string    `json:"source"`
	LastAt time.Time `json:"last_at"`
	// QuietAt is when its silence becomes unusual. It is absent for a source that has no habit yet.
	QuietAt *time.Time `json:"quiet_at,omitempty"`
}

// Dashboard returns the overview. With days, the chart has days instead of hours.
func (o *Ops) Dashboard(ctx context.Context, days bool) (*Dashboard, error) {
	d, err := o.dashboard(ctx, days)
	if err != nil {
		return nil, err
	}
	all, err := o.concerns(ctx, d)
	d.Concerns = append([]Concern{}, slices.DeleteFunc(all, func(c Concern) bool { return c.Lingers })...)
	return d, err
}

func (o *Ops) dashboard(ctx context.Context, days bool) (*Dashboard, error) {
	backlog, err := o.Backlog(ctx)
	if err != nil {
		return nil, err
	}
	width, bars := time.Hour, 48
	if days {
		width, bars = 24*time.Hour, 30
	}
	return ops.Read(ctx, o.Ops, func(tx pgx.Tx) (_ *Dashboard, err error) {
		d := &Dashboard{Backlog: backlog, Sources: []SourceStanding{}, Quiet: []SourceStanding{}}
		if d.Chart, err = traffic.Chart(ctx, tx, width, bars); err != nil {
			return nil, err
		}
		sources, err := traffic.Sources(ctx, tx)
		for _, s := range sources {
			standing := SourceStanding{Source: s.Name, LastAt: s.LastAt}
			patience, known := o.patience(s)
			if known {
				standing.QuietAt = new(s.LastAt.Add(patience))
			}
			d.Sources = append(d.Sources, standing)
			if known && s.Silent > patience {
				d.Quiet = append(d.Quiet, standing)
			}
		}
		return d, err
	})
}

// patience returns how long a source may be silent: as configured, or half as long again as its longest recent pause.
func (o *Ops) patience(s traffic.Source) (_ time.Duration, known bool) {
	for name, system := range o.Config.Systems {
		if message.Normalize(name) == s.Name && system.QuietAfter > 0 {
			return time.Duration(system.QuietAfter), true
		}
	}
	// One load is no habit, and a source that stopped long ago is no news.
	const habit, forgotten = 3, 60 * 24 * time.Hour
	return max(s.LongestGap*3/2, 2*time.Hour), s.Hours >= habit && s.Silent < forgotten
}
