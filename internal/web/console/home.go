package console

import (
	"cmp"
	"context"
	"slices"

	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/alikeops"
	"github.com/crosswalk/crosswalk/internal/ops/messageops"
	"github.com/crosswalk/crosswalk/internal/ops/systemops"
	"github.com/crosswalk/crosswalk/internal/text"
)

type homePage struct {
	Types []typeFigures
	// Concerns has what is wrong for all types, and for the caller's sources and targets.
	Concerns []systemops.Concern
}

type typeFigures struct {
	Type    string
	Figures []figure
}

// home is the overview of someone who sees only some types.
func (c *Console) home(r *request) error {
	types, err := c.types(r)
	d, failure := systemops.On(c.Ops).Dashboard(r.Context(), false)
	if err := cmp.Or(err, failure); err != nil {
		return err
	}
	feeds, err := c.standings(r)
	sources, failure := c.fetchings(r)
	if err := cmp.Or(err, failure); err != nil {
		return err
	}
	var p homePage
	p.Concerns = slices.DeleteFunc(d.Concerns, func(concern systemops.Concern) bool {
		return concern.Key != "temporal" && !slices.ContainsFunc(sources, func(s fetching) bool { return concern.Key == "source "+s.Name })
	})
	for _, t := range feeds.Targets {
		if t.Refused > 0 {
			what := text.Plural(t.Refused, "change") + " set aside for the target " + t.Name
			p.Concerns = append(p.Concerns, systemops.Concern{Text: what, Page: to("/target", "name", t.Name)})
		}
	}
	for _, typ := range types {
		figures, err := c.figuresOf(r.Context(), typ)
		if p.Types = append(p.Types, typeFigures{typ, figures}); err != nil {
			return err
		}
	}
	return c.show(r, "home", "Overview", p)
}

func (c *Console) figuresOf(ctx context.Context, typ string) (all []figure, _ error) {
	if c.Ops.Config.Types[typ].Alike != nil {
		open, err := alikeops.On(c.Ops).Open(ctx, typ)
		if all = append(all, figure{Text: "look-alikes to review", N: int64(open), Tone: "warn", URL: to("/review", "type", typ)}); err != nil {
			return nil, err
		}
	}
	for _, f := range []struct {
		figure
		ops.Filter
	}{
		{figure{Text: "conflicts", Tone: "bad", URL: to("/conflicts", "type", typ)}, ops.Filter{Conflicts: true}},
		{figure{Text: "failed messages", Tone: "bad", URL: to("/messages", "type", typ, "status", "failed")}, ops.Filter{Statuses: []string{"failed"}}},
		{figure{Text: "waiting messages", Tone: "warn", URL: to("/messages", "type", typ, "status", "waiting")}, ops.Filter{Statuses: []string{"waiting"}}},
	} {
		f.Type = typ
		list, err := messageops.On(c.Ops).Messages(ctx, f.Filter, 0, 1)
		if err != nil {
			return nil, err
		}
		if f.N = list.Count; list.More {
			f.Text = "or more " + f.Text
		}
		all = append(all, f.figure)
	}
	return all, nil
}
